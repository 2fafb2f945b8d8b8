"""Finds the likeliest weights under a Gaussian prior. Training and continuing differ only in that prior."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, optimize, special

from tonewire.compiled.records import Array
from tonewire.ratings import NEGATIVE, NEUTRAL, POSITIVE
from tonewire.training.features import OnStep
from tonewire.training.linear import Examples, Linear

_MAX_STEPS = 150
_USUAL_STEPS = 40
_TOLERANCE = 1e-5
# A typical second derivative of the loss, for preconditioning.
_CURVATURE = 0.03
# Some labels are slips, such as one star for "excellent". This bounds how hard any one review can pull.
_SLIP = 0.02


@dataclass(frozen=True)
class Prior:
    mean: Linear
    spreads: Array
    """For each feature, the standard deviation of its scale times its weight."""
    directions: Array
    """A row for each way in which the labels' scores can move."""
    bias_spread: float


def directions(labels: tuple[str, ...], neutral_spread: float) -> Array:
    """What makes a review neutral is learned from few and noisy labels, so it is held back more."""
    if labels == (NEGATIVE, NEUTRAL, POSITIVE):
        return np.array([[-0.5, 0, 0.5], [0, neutral_spread, 0]], np.float32)
    basis: Array = (linalg.helmert(len(labels)) / np.sqrt(2)).astype(np.float32)
    return basis


def solve(examples: Examples, prior: Prior, on_step: OnStep) -> Linear:
    matrix, ways, importance = examples.matrix, prior.directions, examples.importance[:, None]
    offsets, one_hot = prior.mean.logits(examples), examples.one_hot()
    offsets = np.where(examples.ruled_out, -np.inf, offsets)
    norms = examples.norms(prior.mean.scales, prior.mean.norm_floor)[:, None]

    # The unknowns are a row for each feature and one for the bias, each in units that give it a curvature
    # near 1. That takes L-BFGS a few dozen steps, and not hundreds.
    exposure = examples.with_values(matrix.data**2).T @ (importance / norms**2).astype(np.float32)
    spreads = np.append(prior.spreads, prior.bias_spread)[:, None]
    exposure = np.vstack([exposure, [importance.sum()]]) * (ways**2).sum(axis=1) * 2 * _CURVATURE
    shrink = (1 / (1 + exposure * spreads**2)).astype(np.float32)
    units = (spreads * np.sqrt(shrink)).astype(np.float32)

    def loss_and_gradient(flat: Array) -> tuple[float, Array]:
        unknowns = flat.astype(np.float32).reshape(units.shape)
        moves = unknowns * units
        chances = special.softmax(offsets + (matrix @ moves[:-1] / norms + moves[-1]) @ ways, axis=1)
        right = (chances * one_hot).sum(axis=1, keepdims=True)
        errors = (importance * right / (right + _SLIP) * (chances - one_hot)) @ ways.T
        penalty = unknowns * shrink
        gradient = np.vstack([matrix.T @ (errors / norms).astype(np.float32), errors.sum(axis=0)])
        loss = 0.5 * (penalty * unknowns).sum(dtype=np.float64) - (importance * np.log(right + _SLIP)).sum()
        return float(loss), (gradient * units + penalty).ravel().astype(np.float64)

    steps = iter(range(1, _MAX_STEPS + 2))
    result = optimize.minimize(
        loss_and_gradient,
        np.zeros(units.size),
        jac=True,
        method="L-BFGS-B",
        options={"maxcor": 5, "maxiter": _MAX_STEPS, "ftol": _TOLERANCE},
        callback=lambda _: on_step(1 - np.exp(-2 * next(steps) / _USUAL_STEPS)),
    )
    moves = (result.x.reshape(units.shape) * units) @ ways
    scales = prior.mean.scales[:, None]
    change = np.divide(moves[:-1], scales, out=np.zeros_like(moves[:-1]), where=scales > 0)
    return replace(prior.mean, weights=prior.mean.weights + change, bias=prior.mean.bias + moves[-1])
