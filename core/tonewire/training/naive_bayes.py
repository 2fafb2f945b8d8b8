"""Multinomial Naive Bayes with Laplace smoothing, in log space."""

import numpy as np

from tonewire.compiled.records import Array
from tonewire.training.linear import Examples, Linear


def fit(examples: Examples, earlier_counts: Array | float = 0.0, earlier_reviews: Array | int = 0) -> Linear:
    """Counts add up, so continuing a model equals training on everything at once."""
    one_hot = examples.one_hot().astype(np.float64)
    counts = examples.matrix.T @ one_hot + earlier_counts
    reviews = one_hot.sum(axis=0) + earlier_reviews
    weights = np.log((counts + 1) / (counts + 1).sum(axis=0))
    # What all labels share cancels in the probabilities, and would only use up float32's digits.
    weights -= weights.mean(axis=1, keepdims=True)
    return Linear(np.ones(len(counts)), weights, np.log(reviews / reviews.sum()), counts=counts)
