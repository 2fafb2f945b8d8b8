"""Turns training texts into a sparse matrix of features, and scores that matrix with a set of weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from tonewire.compiled.records import Array
from tonewire.linear.extraction import ExtractedFeatures, extract
from tonewire.linear.parameters import positions
from tonewire.text.settings import PipelineSettings
from tonewire.training.data import OnStep

Matrix: TypeAlias = Any


@dataclass(frozen=True)
class Examples:
    """A `TrainingSet` as a linear algorithm sees it."""

    matrix: Matrix
    """A row for each review and a column for each feature, neither scaled nor normalised."""
    targets: Array
    """For each review and label, the probability that the model should give."""
    importance: Array
    ruled_out: Array
    labels: tuple[str, ...]
    pipeline: PipelineSettings

    def rows(self, chosen: Array) -> "Examples":
        parts = ("matrix", "targets", "importance", "ruled_out")
        return replace(self, **{name: getattr(self, name)[chosen] for name in parts})

    def with_values(self, values: Array) -> Matrix:
        """A matrix with other numbers in the same places."""
        return type(self.matrix)((values, self.matrix.indices, self.matrix.indptr), self.matrix.shape)

    def presence(self) -> Matrix:
        return self.with_values(np.ones_like(self.matrix.data))

    def reviews_with(self) -> Array:
        """How many reviews have each feature."""
        counts: Array = self.presence().T @ np.ones(len(self.targets), np.float32)
        return counts

    def idf(self) -> Array:
        """ln(N / df) for TF-IDF, and otherwise ones."""
        if self.pipeline.weighting != "tfidf":
            return np.ones(self.matrix.shape[1], np.float32)
        idf: Array = np.log(len(self.targets) / self.reviews_with().clip(min=1), dtype=np.float32)
        return idf

    def norms(self, scales: Array, floor: float) -> Array:
        """What the kernel divides each review's sums by."""
        if not self.pipeline.normalise:
            return np.ones(len(self.targets), np.float32)
        norms: Array = np.sqrt(self.with_values(self.matrix.data**2) @ (scales**2).astype(np.float32) + floor)
        return norms


@dataclass(frozen=True)
class Linear:
    """What a linear algorithm learns: a scale for each feature, and a weight for each feature and label."""

    scales: Array
    weights: Array
    bias: Array
    norm_floor: float = 1.0
    counts: Array | None = None

    def logits(self, examples: Examples) -> Array:
        """The kernel's score as a matrix product, which is the form whose gradient the solver needs."""
        sums = examples.matrix @ (self.scales[:, None] * self.weights).astype(np.float32)
        logits: Array = sums / examples.norms(self.scales, self.norm_floor)[:, None] + self.bias
        return logits


def _chunks(texts: Sequence[str], settings: PipelineSettings, on_step: OnStep) -> Iterator[ExtractedFeatures]:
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
            chunk.features["hash"][chunk.features["amount"] == chunk.features["total"]]
            for chunk in _chunks(texts, settings, on_step)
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
