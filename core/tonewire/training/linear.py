"""What every trainer is given, and what it gives back."""

from dataclasses import dataclass, replace

import numpy as np

from tonewire.compiled.records import Array
from tonewire.text.settings import PipelineSettings
from tonewire.training.features import Matrix


@dataclass(frozen=True)
class Examples:
    matrix: Matrix
    """A row for each review and a column for each feature, neither scaled nor normalised."""
    targets: Array
    """Indices into `labels`."""
    importance: Array
    """Of each review; 1 on average."""
    ruled_out: Array
    """For each review and label, whether the review's source could not have given that label."""
    labels: tuple[str, ...]
    pipeline: PipelineSettings

    def rows(self, chosen: Array) -> "Examples":
        parts = ("matrix", "targets", "importance", "ruled_out")
        return replace(self, **{name: getattr(self, name)[chosen] for name in parts})

    def one_hot(self) -> Array:
        return np.eye(len(self.labels), dtype=np.float32)[self.targets]

    def with_values(self, values: Array) -> Matrix:
        """The same layout, shared, with other numbers."""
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
    scales: Array
    weights: Array
    bias: Array
    norm_floor: float = 1.0
    counts: Array | None = None

    def logits(self, examples: Examples) -> Array:
        sums = examples.matrix @ (self.scales[:, None] * self.weights).astype(np.float32)
        logits: Array = sums / examples.norms(self.scales, self.norm_floor)[:, None] + self.bias
        return logits
