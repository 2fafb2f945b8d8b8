"""What every algorithm learns from, and how a model's confidence is fitted to part of it."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.labels import SENTIMENTS
from tonewire.limits import MAX_LABELS

OnStep: TypeAlias = Callable[[float], None]
"""Is told how much of a step is done, from 0 to 1."""

FAIR_AGREEMENT = 0.5
"""A model that is right less often than this on new examples is being shown its mistakes, and no fair sample.

Learning from those at full strength would teach it to answer the opposite of whatever it thinks.
"""

_SMALL_SOURCE = 1000
_TOO_MANY_FOR_CHANCE = 200
_FOLDS = 5
_ENOUGH_HELD_OUT = 2_000
_LEAST_TO_CALIBRATE = 20


@dataclass(frozen=True)
class TrainingSet:
    """Texts, and what a model should say of each. Every array has a row for each text."""

    texts: Sequence[str]
    labels: tuple[str, ...]
    targets: Array
    """A float32 probability for each label: a teacher's scores, or 1 for the label that a person gave."""
    sources: Array
    """The number of the site or file that the text comes from."""
    reviews: Array
    """A number that the copies of a review, and its sentences, have in common."""

    @classmethod
    def of(
        cls,
        texts: Sequence[str],
        labels: Sequence[str],
        groups: Sequence[Hashable] | None = None,
        known: Sequence[str] = (),
    ) -> Self:
        """From one label for each text. `known` are the labels of a model that is being continued."""
        if len(labels) != len(texts) or (groups is not None and len(groups) != len(texts)):
            raise TonewireError("give one label, and one group if any, for each text")
        if not len(texts):
            raise TonewireError("there are no reviews to learn from")
        names = tuple(sorted({*map(str, labels), *known}))
        if len(names) < 2:
            raise TonewireError(
                f"every review has the label {names[0]!r:.40}, and a model needs two labels or more"
            )
        if len(names) > MAX_LABELS:
            raise TonewireError(f"there are {len(names):,} different labels, and the limit is {MAX_LABELS}")
        targets = np.eye(len(names), dtype=np.float32)[numbered([*names, *map(str, labels)])[len(names) :]]
        sources = np.zeros(len(texts), int) if groups is None else numbered(groups)
        return cls(texts, names, targets, sources, numbered(texts))

    def importance(self) -> Array:
        """How much each text counts, 1 on average. A source with four times the texts has twice the say."""
        importance = np.bincount(self.sources).clip(min=_SMALL_SOURCE)[self.sources] ** -0.5
        shares: Array = (importance / importance.mean()).astype(np.float32)
        return shares

    def ruled_out(self) -> Array:
        """For each text and label, whether the text's source could not have given that label.

        A source with only negative and positive is no evidence that its mixed reviews are not neutral.
        """
        mask = np.zeros(self.targets.shape, bool)
        if self.labels == SENTIMENTS:
            negative, neutral, positive = (np.bincount(self.sources, column) for column in self.targets.T)
            is_binary = (neutral == 0) & (np.minimum(negative, positive) >= _TOO_MANY_FOR_CHANCE)
            mask[:, 1] = is_binary[self.sources]
        return mask

    def held_out_folds(self) -> list[Array]:
        """Masks of the texts to hold out in turn, to calibrate on. There are none if the texts are too few.

        The copies and parts of a review stay together, or one would vouch for another.
        """
        if len(self.texts) < _LEAST_TO_CALIBRATE:
            return []
        fold = np.random.default_rng(0).permutation(self.reviews.max() + 1)[self.reviews] % _FOLDS
        needed = -(-_ENOUGH_HELD_OUT * _FOLDS // len(self.texts))
        masks = [fold == number for number in range(min(needed, _FOLDS))]
        best = self.targets.argmax(axis=1)
        return [mask for mask in masks if mask.any() and set(best[~mask].tolist()) == set(best.tolist())]


def numbered(values: Sequence[Hashable]) -> Array:
    """Equal values get the same number, in the order in which they first come."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def fit_temperature(logits: Array, targets: Array, importance: Array) -> float:
    """The number to divide logits by, so that a model's confidence matches how often it is right.

    It is pulled lightly towards 1, because a few reviews that are all answered rightly would ask for 0.
    """
    from scipy import optimize, special

    def loss(log_temperature: float) -> float:
        logs = special.log_softmax(logits / np.exp(log_temperature), axis=1)
        return float(log_temperature**2 - importance @ (logs * targets).sum(axis=1))

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-4, 6), method="bounded").x))
