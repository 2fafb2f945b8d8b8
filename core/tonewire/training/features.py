"""Runs the kernel over training texts, and makes a sparse matrix of what it finds."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from tonewire.compiled.records import Array
from tonewire.linear.extraction import Extract, extract
from tonewire.linear.parameters import positions
from tonewire.text.settings import PipelineSettings

Matrix: TypeAlias = Any
OnStep: TypeAlias = Callable[[float], None]
"""Is told how much of a step is done, from 0 to 1."""


def _chunks(texts: Sequence[str], settings: PipelineSettings, on_step: OnStep) -> Iterator[Extract]:
    done = 0
    for chunk in extract(texts, settings):
        yield chunk
        done += len(chunk.starts) - 1
        on_step(done / len(texts))


def vocabulary(texts: Sequence[str], settings: PipelineSettings, min_reviews: int, on_step: OnStep) -> Array:
    """The hashes, ascending, of the features that so many texts have."""
    # Only a feature's first occurrence in a text makes up its whole total.
    hashes = np.concatenate(
        [
            features["hash"][features["amount"] == features["total"]]
            for _, features, _ in _chunks(texts, settings, on_step)
        ]
    )
    hashes.sort()
    heads = hashes[: max(len(hashes) - min_reviews + 1, 0)]
    starts_a_long_run = heads == hashes[min_reviews - 1 :]
    starts_a_long_run[1:] &= heads[1:] != heads[:-1]
    keys: Array = heads[starts_a_long_run]
    return keys


def vectorise(texts: Sequence[str], settings: PipelineSettings, keys: Array, on_step: OnStep) -> Matrix:
    """A row for each text and a column for each key."""
    rows = []
    for _, features, starts in _chunks(texts, settings, on_step):
        columns = positions(keys, features["hash"])
        amounts = np.where(columns >= 0, features["amount"], 0)
        layout = (amounts, np.maximum(columns, 0).astype(np.int32), starts.astype(np.int32))
        chunk = sparse.csr_array(layout, shape=(len(starts) - 1, len(keys)))
        chunk.eliminate_zeros()
        chunk.sum_duplicates()
        rows.append(chunk.copy())
    return sparse.vstack(rows, format="csr")
