"""Chooses the features that a model of limited size keeps."""

from collections.abc import Sequence

import numpy as np

from tonewire.compiled.records import Array
from tonewire.linear.parameters import Parameters, positions
from tonewire.training.features import Matrix, vocabulary
from tonewire.training.linear import Examples, Linear


def most_frequent(matrix: Matrix, limit: int) -> Array:
    """The columns, ascending, that the most reviews have."""
    return np.sort(np.argsort(-np.bincount(matrix.indices), kind="stable")[:limit])


def most_telling(
    linear: Linear, examples: Examples, keys: Array, texts: Sequence[str], base: Parameters | None, limit: int
) -> Array:
    """The columns, ascending, of the features that move the scores most over all the reviews."""
    reviews = examples.reviews_with() + (positions(base.keys, keys) >= 0 if base else 0)
    effect = np.ptp(linear.weights, axis=1) * linear.scales * np.sqrt(reviews)
    # A lost n-gram leaves its words to speak for it. A lost word leaves a short review with no verdict.
    words_only = examples.pipeline.model_copy(update={"ngrams": 1, "edges": False})
    is_word = positions(vocabulary(texts, words_only, 1, lambda _: None), keys) >= 0
    if is_word.sum() <= limit // 2:
        effect[is_word] = np.inf
    return np.sort(np.argsort(-effect, kind="stable")[:limit])
