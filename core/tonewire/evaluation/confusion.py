"""One table of counts, from which every measure of quality is derived."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

ABSTAINED = "none"
"""How an abstention is spelt where a name is needed, as in a metric's label or a column's heading."""

Z_95 = 1.959963984540054


def name_of(label: str | None) -> str:
    """The name of an answer where an abstention needs one too. No two answers get the same name.

    >>> [name_of(label) for label in ("bug", None, "none", "none_")]
    ['bug', 'none', 'none_', 'none__']
    """
    if label is None:
        return ABSTAINED
    return f"{label}_" if label.rstrip("_") == ABSTAINED else label


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def percent(fraction: float | None) -> str:
    """
    >>> percent(2 / 3), percent(None)
    ('66.7%', 'n/a')
    """
    return "n/a" if fraction is None else f"{fraction:.1%}"


def decimal(fraction: float | None) -> str:
    return "n/a" if fraction is None else f"{fraction:.3f}"


def wilson_interval(hits: int, total: int) -> tuple[float, float] | None:
    """The 95% Wilson score interval of a proportion.

    >>> [round(end, 3) for end in wilson_interval(7, 10)]
    [0.397, 0.892]
    """
    if not total:
        return None
    centre = hits + Z_95**2 / 2
    margin = Z_95 * math.sqrt(hits * (total - hits) / total + Z_95**2 / 4)
    low, high = ((centre + side * margin) / (total + Z_95**2) for side in (-1, 1))
    return (low if hits else 0.0), (high if hits < total else 1.0)


class ConfusionMatrix:
    """Counts of (actual, predicted) pairs. A predicted `None` is an abstention, and counts as wrong.

    A measure with nothing to divide by is `None`.

    >>> matrix = ConfusionMatrix()
    >>> matrix.add(actual="positive", predicted="positive", count=3)
    >>> matrix.add(actual="negative", predicted=None)
    >>> matrix.accuracy, matrix.recall("negative"), matrix.precision("negative")
    (0.75, 0.0, None)
    """

    def __init__(self, labels: Iterable[str] = ()) -> None:
        """`labels` are listed first, in this order, even while nothing is counted for them."""
        self._declared = tuple(labels)
        self._counts: Counter[tuple[str, str | None]] = Counter()

    def add(self, actual: str, predicted: str | None, count: int = 1) -> None:
        if count:
            self._counts[actual, predicted] += count

    def count(self, actual: str, predicted: str | None) -> int:
        return self._counts[actual, predicted]

    def cells(self) -> Iterator[tuple[str, str | None, int]]:
        """Every (actual, predicted, count) whose count is not zero."""
        return ((actual, predicted, count) for (actual, predicted), count in self._counts.items())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConfusionMatrix) and self._counts == other._counts

    def __repr__(self) -> str:
        return f"ConfusionMatrix({dict(self._counts)})"

    @property
    def labels(self) -> tuple[str, ...]:
        seen = {label for pair in self._counts for label in pair if label is not None}
        return (*self._declared, *sorted(seen.difference(self._declared)))

    @property
    def total(self) -> int:
        return self._counts.total()

    @property
    def correct(self) -> int:
        return sum(count for actual, predicted, count in self.cells() if actual == predicted)

    @property
    def abstentions(self) -> int:
        return self.times_predicted(None)

    def support(self, label: str) -> int:
        """How many observations really have this label."""
        return sum(count for actual, _, count in self.cells() if actual == label)

    def times_predicted(self, label: str | None) -> int:
        return sum(count for _, predicted, count in self.cells() if predicted == label)

    @property
    def accuracy(self) -> float | None:
        return ratio(self.correct, self.total)

    @property
    def accuracy_interval(self) -> tuple[float, float] | None:
        return wilson_interval(self.correct, self.total)

    @property
    def share_answered(self) -> float | None:
        """The share of the observations on which the model did not abstain."""
        return ratio(self.total - self.abstentions, self.total)

    def precision(self, label: str) -> float | None:
        return ratio(self.count(label, label), self.times_predicted(label))

    def recall(self, label: str) -> float | None:
        return ratio(self.count(label, label), self.support(label))

    def f1(self, label: str) -> float | None:
        """Unknown for a label that no observation really has, as its recall is."""
        support = self.support(label)
        return 2 * self.count(label, label) / (support + self.times_predicted(label)) if support else None

    @property
    def macro_f1(self) -> float | None:
        """The mean F1 of the labels that really occur."""
        known = [f1 for f1 in map(self.f1, self.labels) if f1 is not None]
        return ratio(sum(known), len(known))

    @property
    def majority_label(self) -> str | None:
        return max(self.labels, key=self.support) if self._counts else None

    @property
    def majority_baseline(self) -> float | None:
        """The accuracy of always answering with the commonest label."""
        return ratio(max(map(self.support, self.labels), default=0), self.total)

    def to_dict(self, *, counts_only: bool = False) -> dict[str, Any]:
        """The JSON form: the counts, and every measure as a fraction, or as None with `counts_only`."""
        labels, measured = self.labels, ConfusionMatrix() if counts_only else self
        return {
            "reviews": self.total,
            "accuracy": measured.accuracy,
            "accuracy_interval": measured.accuracy_interval,
            "share_answered": measured.share_answered,
            "macro_f1": measured.macro_f1,
            "abstentions": self.abstentions,
            "majority_label": measured.majority_label,
            "majority_baseline": measured.majority_baseline,
            "classes": {
                label: {
                    "precision": measured.precision(label),
                    "recall": measured.recall(label),
                    "f1": measured.f1(label),
                    "support": self.support(label),
                    "abstentions": self.count(label, None),
                }
                for label in labels
            },
            "confusion": {actual: {to: self.count(actual, to) for to in labels} for actual in labels},
        }
