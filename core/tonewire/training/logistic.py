"""Logistic regression over features that are scaled by how well each tells the labels apart."""

import numpy as np

from tonewire.compiled.records import Array
from tonewire.ratings import NEGATIVE, NEUTRAL, POSITIVE
from tonewire.training.features import OnStep
from tonewire.training.linear import Examples, Linear
from tonewire.training.solver import Prior, directions, solve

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


def log_ratios(examples: Examples) -> Array:
    """For each feature and label, the log of how much likelier the feature is there than on average."""
    # A phrase says more about a short review's label than about a long one's.
    say = examples.importance / np.sqrt(np.diff(examples.matrix.indptr) + _SHORT_REVIEW_FEATURES)
    counts = examples.presence().T @ (examples.one_hot() * (say / say.mean())[:, None]).astype(np.float32)
    # Neutral reviews use the words of both sides, and their few counts would add only noise.
    sides = [0, 2] if examples.labels == (NEGATIVE, NEUTRAL, POSITIVE) else list(range(len(examples.labels)))
    totals = counts[:, sides].sum(axis=0, dtype=np.float64) + 1
    # Smoothing in proportion to a label's size keeps rare features from pointing to the rare label.
    smoothed = counts[:, sides] + _SMOOTHING * totals / totals.mean()
    logs = np.log(smoothed / smoothed.sum(axis=0))
    ratios = np.zeros(counts.shape, np.float32)
    ratios[:, sides] = logs - logs.mean(axis=1, keepdims=True)
    return ratios


def fit(examples: Examples, regularisation: float, on_step: OnStep) -> Linear:
    ratios, idf = log_ratios(examples), examples.idf()
    scales = (np.ptp(ratios, axis=1) ** _SCALE_POWER).clip(min=_LEAST_SCALE)
    reviews = examples.reviews_with() + 1e-3
    scales /= np.sqrt(np.average((scales * idf) ** 2, weights=reviews)) or 1.0
    norms = examples.norms(scales * idf, _NORM_FLOOR)
    # Unnormalised vectors are long, and need smaller weights.
    typical_square = 1.0 if examples.pipeline.normalise else _NORM_FLOOR + reviews.sum() / len(norms)
    expected = _BAYES_SHARE * ratios / (scales[:, None] * np.sqrt(typical_square))
    start = Linear(scales * idf, expected, np.zeros(len(examples.labels)), _NORM_FLOOR)
    spread = np.sqrt(_VARIANCE / (regularisation * typical_square))
    prior = Prior(
        start, spread * start.scales, directions(examples.labels, _NEUTRAL_SPREAD), np.sqrt(_BIAS_VARIANCE)
    )
    return solve(examples, prior, on_step)
