"""Fits the temperature that makes a model's confidence match how often it is right."""

import numpy as np
from scipy import optimize, special

from tonewire.compiled.records import Array

_FOLDS = 5
_ENOUGH_HELD_OUT = 2_000
_LEAST_REVIEWS = 20


def held_out_folds(targets: Array, twins: Array) -> list[Array]:
    """Masks of the reviews to hold out in turn; none if there are too few.

    Reviews with the same number in `twins` stay together, or a copy would vouch for its original.
    """
    fold = np.random.default_rng(0).permutation(twins.max() + 1)[twins] % _FOLDS
    if len(targets) < _LEAST_REVIEWS:
        return []
    needed = -(-_ENOUGH_HELD_OUT * _FOLDS // len(targets))
    masks = [fold == number for number in range(min(needed, _FOLDS))]
    return [mask for mask in masks if mask.any() and set(targets[~mask].tolist()) == set(targets.tolist())]


def fit_temperature(logits: Array, targets: Array, importance: Array) -> float:
    """With a light pull towards 1, because a few reviews that are all answered rightly would ask for 0."""

    def loss(log_temperature: float) -> float:
        logs = special.log_softmax(logits / np.exp(log_temperature), axis=1)
        return float(log_temperature**2 - importance @ logs[np.arange(len(targets)), targets])

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-4, 6), method="bounded").x))
