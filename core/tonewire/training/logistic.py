"""Logistic regression: for a new model, and to continue one.

Both find the likeliest weights under a Gaussian prior. A new model's prior is centred on Naive Bayes'
weights, and a continued model's on the weights that it has.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, optimize, special

from tonewire.compiled.records import Array
from tonewire.labels import SENTIMENTS
from tonewire.training.data import FAIR_AGREEMENT, OnStep
from tonewire.training.features import Examples, Linear

# A new model.
_SMOOTHING = 0.5
_SHORT_REVIEW_FEATURES = 20
_SCALE_POWER = 0.6
_LEAST_SCALE = 0.05
_NORM_FLOOR = 12.0
# The weights are held towards this share of Naive Bayes' weights, and not towards zero.
_BAYES_SHARE = 0.3
_VARIANCE = 12.0
_NEUTRAL_SPREAD = 0.45
_BIAS_VARIANCE = 25.0

# A continued model.
_CONTINUED_VARIANCE = 6.0
_CONTINUED_NEUTRAL_SPREAD = 0.8
_CONTINUED_BIAS_SPREAD = 0.5
_NEW_FEATURE_SCALE = 0.25
_LEAST_TRUST = 0.1

# The solver.
_MAX_STEPS = 150
_USUAL_STEPS = 40
_TOLERANCE = 1e-5
# A typical second derivative of the loss, for preconditioning.
_CURVATURE = 0.03
# Some labels are slips, such as one star for "excellent". This bounds how hard any one review can pull.
_SLIP = 0.02


def fit(examples: Examples, regularisation: float, on_step: OnStep) -> Linear:
    """A new model. Each feature is scaled by how well it tells the labels apart."""
    ratios, idf = _log_ratios(examples), examples.idf()
    scales = (np.ptp(ratios, axis=1) ** _SCALE_POWER).clip(min=_LEAST_SCALE)
    reviews = examples.reviews_with() + 1e-3
    scales /= np.sqrt(np.average((scales * idf) ** 2, weights=reviews)) or 1.0
    norms = examples.norms(scales * idf, _NORM_FLOOR)
    # Unnormalised vectors are long, and need smaller weights.
    typical_square = 1.0 if examples.pipeline.normalise else _NORM_FLOOR + reviews.sum() / len(norms)
    expected = _BAYES_SHARE * ratios / (scales[:, None] * np.sqrt(typical_square))
    start = Linear(scales * idf, expected, np.zeros(len(examples.labels)), _NORM_FLOOR)
    spread = np.sqrt(_VARIANCE / (regularisation * typical_square))
    prior = _Prior(
        start, spread * start.scales, _directions(examples.labels, _NEUTRAL_SPREAD), np.sqrt(_BIAS_VARIANCE)
    )
    return _solve(examples, prior, on_step)


def adapt(
    examples: Examples, base: Linear, is_known_label: Array, regularisation: float, on_step: OnStep
) -> Linear:
    """Continues `base`, in which a new feature has a scale of NaN. A few examples move it little."""
    is_new = np.isnan(base.scales)
    base = replace(base, scales=np.nan_to_num(base.scales))
    reviews = examples.reviews_with()
    used = np.flatnonzero(reviews)
    own = replace(examples, matrix=examples.matrix[:, used])
    typical = float(np.sqrt(np.average(base.scales[used] ** 2, weights=reviews[used]))) or 1.0
    scales = np.where(is_new, _NEW_FEATURE_SCALE * typical * (reviews > 0), base.scales)
    mean = replace(base, scales=scales[used], weights=base.weights[used])

    given = own.targets.argmax(axis=1)
    judged = is_known_label[given]
    agreement = np.mean((mean.logits(own).argmax(axis=1) == given)[judged]) if judged.any() else 1.0
    trust = np.clip(agreement / FAIR_AGREEMENT, _LEAST_TRUST, 1.0)

    # A word that said nothing in the old reviews may say much in the new ones.
    freedom = np.maximum(mean.scales, typical)
    typical_square = 1.0 if own.pipeline.normalise else typical**2 * reviews.sum() / len(own.targets)
    spreads = trust * freedom * np.sqrt(_CONTINUED_VARIANCE / (regularisation * typical_square))
    bias_spread = trust**2 * _CONTINUED_BIAS_SPREAD if is_known_label.all() else 5.0
    ways = _directions(own.labels, _CONTINUED_NEUTRAL_SPREAD)
    fitted = _solve(own, _Prior(mean, spreads, ways, bias_spread), on_step)
    weights = base.weights.copy()
    weights[used] = fitted.weights
    return replace(fitted, scales=scales, weights=weights)


def _log_ratios(examples: Examples) -> Array:
    """For each feature and label, the log of how much likelier the feature is there than on average."""
    # A phrase says more about a short review's label than about a long one's.
    say = examples.importance / np.sqrt(np.diff(examples.matrix.indptr) + _SHORT_REVIEW_FEATURES)
    counts = examples.presence().T @ (examples.targets * (say / say.mean())[:, None]).astype(np.float32)
    # Neutral reviews use the words of both sides, and their few counts would add only noise.
    sides = [0, 2] if examples.labels == SENTIMENTS else list(range(len(examples.labels)))
    totals = counts[:, sides].sum(axis=0, dtype=np.float64) + 1
    # Smoothing in proportion to a label's size keeps rare features from pointing to the rare label.
    smoothed = counts[:, sides] + _SMOOTHING * totals / totals.mean()
    logs = np.log(smoothed / smoothed.sum(axis=0))
    ratios = np.zeros(counts.shape, np.float32)
    ratios[:, sides] = logs - logs.mean(axis=1, keepdims=True)
    return ratios


@dataclass(frozen=True)
class _Prior:
    """The weights that are expected before any review is seen, and how far they may stray."""

    mean: Linear
    spreads: Array
    """For each feature, the standard deviation of its scale times its weight."""
    directions: Array
    """A row for each way in which the labels' scores can move."""
    bias_spread: float


def _directions(labels: tuple[str, ...], neutral_spread: float) -> Array:
    """What makes a review neutral is learned from few and noisy labels, so it is held back more."""
    if labels == SENTIMENTS:
        return np.array([[-0.5, 0, 0.5], [0, neutral_spread, 0]], np.float32)
    basis: Array = (linalg.helmert(len(labels)) / np.sqrt(2)).astype(np.float32)
    return basis


def _solve(examples: Examples, prior: _Prior, on_step: OnStep) -> Linear:
    matrix, ways, importance = examples.matrix, prior.directions, examples.importance[:, None]
    offsets = np.where(examples.ruled_out, -np.inf, prior.mean.logits(examples))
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
        pulls = importance * examples.targets * chances / (chances + _SLIP)
        errors = (pulls.sum(axis=1, keepdims=True) * chances - pulls) @ ways.T
        penalty = unknowns * shrink
        gradient = np.vstack([matrix.T @ (errors / norms).astype(np.float32), errors.sum(axis=0)])
        likelihood = (importance * examples.targets * np.log(chances + _SLIP)).sum()
        loss = 0.5 * (penalty * unknowns).sum(dtype=np.float64) - likelihood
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
