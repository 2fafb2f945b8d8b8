"""Everything that a linear model knows: what a trainer produces and a model file holds."""

from dataclasses import dataclass, field, fields
from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from tonewire.compiled.records import Array
from tonewire.limits import MAX_LABELS, MAX_WEIGHT
from tonewire.text.settings import ModelName, PipelineSettings

Weight = Annotated[float, Field(ge=-MAX_WEIGHT, le=MAX_WEIGHT)]


class LinearHeader(BaseModel):
    """A linear model's settings, and its few numbers that belong to no feature."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ModelName
    algorithm: str
    labels: tuple[str, ...] = Field(min_length=2, max_length=MAX_LABELS)
    pipeline: PipelineSettings
    examples: tuple[int, ...]
    """How many reviews of each label it has learned from."""
    bias: tuple[Weight, ...]
    temperature: float = Field(1.0, ge=1e-3)
    """The calibration: the scores are divided by it."""
    norm_floor: float = Field(1.0, ge=1e-6)
    """Added to a vector's squared length, so that one weak word is not scaled up into a strong one."""
    clear_pull: float = 0.6
    """The log odds from which a clause is clear praise or a clear complaint."""
    unknown_word: Weight = 0.0
    """The log odds that a word outside `words` is of the model's language."""


@dataclass(frozen=True, eq=False)
class Parameters:
    """A linear model's header, vocabulary and weights."""

    header: LinearHeader
    keys: Array
    """The vocabulary: the features' hashes, ascending."""
    scales: Array
    weights: Array
    """A row for each feature, and a column for each label."""
    counts: Array = field(default_factory=lambda: np.zeros((0, 0)))
    """Naive Bayes keeps these, in the shape of `weights`, so that it can be continued."""
    words: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    """The hashes of the words of the model's language, ascending. Empty where it does not check."""
    word_odds: Array = field(default_factory=lambda: np.zeros(0, np.float32))

    def __post_init__(self) -> None:
        """The kernel checks no bounds, so nothing of the wrong shape may reach it."""
        labels = len(self.header.labels)
        if {len(set(self.header.labels)), len(self.header.bias), len(self.header.examples)} != {labels}:
            raise ValueError("the labels and their numbers do not match")
        for hashes in (self.keys, self.words):
            if (
                hashes.dtype != np.int64
                or hashes.ndim != 1
                or (hashes[1:] <= hashes[:-1]).any()
                or (hashes <= 0).any()
            ):
                raise ValueError("the vocabulary is out of order")
        for numbers, shapes in (
            (self.scales, [self.keys.shape]),
            (self.weights, [(len(self.keys), labels)]),
            (self.counts, [(len(self.keys), labels), (0, 0)]),
            (self.word_odds, [self.words.shape]),
        ):
            if numbers.dtype.kind != "f" or numbers.shape not in shapes or not np.isfinite(numbers).all():
                raise ValueError("the weights do not match the vocabulary")
        for numbers in (self.scales, self.weights, self.word_odds):
            if numbers.dtype != np.float16 and np.abs(numbers).max(initial=0) > MAX_WEIGHT:
                raise ValueError("a weight is too large")

    def arrays(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ARRAY_NAMES}


ARRAY_NAMES = tuple(member.name for member in fields(Parameters)[1:])


def positions(keys: Array, wanted: Array) -> Array:
    """Where each wanted hash is among the ascending keys, or -1."""
    # A search in ascending order stays in the processor's cache.
    order = np.argsort(wanted)
    found = np.empty(len(wanted), np.int64)
    found[order] = np.searchsorted(keys, wanted[order]).clip(max=len(keys) - 1)
    return np.where(keys[found] == wanted, found, -1)
