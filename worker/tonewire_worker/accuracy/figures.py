"""The window's counts. They add up across partitions, and every ratio is derived from the sum."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from tonewire.evaluation.confusion import ConfusionMatrix, ratio
from tonewire.labels import match_label
from tonewire_worker.accuracy.soundness import are_ids_shared, why_no_accuracy

# Which of the live and the shadow model was right, indexed by `live + 2 * shadow`.
RIGHT = ("neither", "live", "shadow", "both")

Cell = tuple[str | None, str, str, str]
"""Predicted, which is None for an abstention, then actual, model and source."""


class ModelLabel(NamedTuple):
    """What one model said of a review."""

    model: str
    labels: tuple[str, ...]
    label: str | None
    """None for an abstention."""

    def cell(self, actual: str, source: str) -> Cell:
        """The true label is spelled as this model spells it, so that equal labels are equal strings."""
        return self.label, match_label(actual, self.labels) or actual, self.model, source


@dataclass
class Figures:
    """Each count is keyed by the labels of its metric in `observe.metrics.ROLLING_COUNTS`.

    Where the ledger is sampled, the cells, pairs and `beyond_scale` are of the sample, because an interval
    needs its true size. The other counts are scaled up to the whole stream.
    """

    cells: Counter[Cell] = field(default_factory=Counter)
    reviews: Counter[tuple[str]] = field(default_factory=Counter)
    covered: Counter[tuple[str, str]] = field(default_factory=Counter)
    without_text: Counter[tuple[str]] = field(default_factory=Counter)
    corrections: Counter[tuple[str]] = field(default_factory=Counter)
    under_shared_ids: Counter[tuple[str]] = field(default_factory=Counter)
    beyond_scale: Counter[tuple[str]] = field(default_factory=Counter)
    shadow_cells: Counter[Cell] = field(default_factory=Counter)
    pairs: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    pairs_answered: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    """Those of the `pairs` that each model answered, by `live` or `shadow`. It has no metric."""
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each model's labels, in its order."""

    @property
    def abstentions(self) -> Counter[tuple[str, str]]:
        counts: Counter[tuple[str, str]] = Counter()
        for (predicted, _, model, source), count in self.cells.items():
            counts[model, source] += count if predicted is None else 0
        return counts

    def add_sampled_cells(self, counts: Counter[tuple[Cell, int]]) -> None:
        """Adds cells, each with its weight: how many of the stream's reviews one of the sample stands for.

        Weights differ where only some feedback names its answer. The cells are then scaled to add up to the
        effective sample size (Kish's), which keeps the accuracy unbiased and its interval honest.
        """
        weighted: Counter[Cell] = Counter()
        sums: Counter[tuple[str, str]] = Counter()
        squares: Counter[tuple[str, str]] = Counter()
        for (cell, weight), count in counts.items():
            weighted[cell] += count * weight
            sums[cell[2:]] += count * weight
            squares[cell[2:]] += count * weight**2
        for cell, total in weighted.items():
            self.cells[cell] += round(total * sums[cell[2:]] / squares[cell[2:]])

    def add_shadow(self, live: ModelLabel, shadow: ModelLabel, actual: str, source: str, count: int) -> None:
        self.labels.setdefault(shadow.model, shadow.labels)
        cell = shadow.cell(actual, source)
        self.shadow_cells[cell] += count
        right = RIGHT[(live.label == cell[1]) + 2 * (shadow.label == cell[1])]
        self.pairs[right, shadow.model, live.model, source] += count
        for who, answer in (("live", live), ("shadow", shadow)):
            self.pairs_answered[who, shadow.model, live.model, source] += count * (answer.label is not None)

    def merge(self, other: "Figures") -> None:
        for name, counts in vars(self).items():
            counts.update(getattr(other, name))

    def matrices(self, *, shadow: bool = False) -> dict[tuple[str, str], ConfusionMatrix]:
        """By model and source, for those that have anything to score."""
        found: dict[tuple[str, str], ConfusionMatrix] = {}
        cells = self.shadow_cells if shadow else self.cells
        for (predicted, actual, model, source), count in (+cells).items():
            matrix = found.setdefault((model, source), ConfusionMatrix(self.labels.get(model, ())))
            matrix.add(actual, predicted, count)
        return dict(sorted(found.items()))

    def why_no_accuracy(self, model: str, source: str, matrix: ConfusionMatrix) -> str | None:
        """A key of `soundness.REASONS`, or None where this model's matrix gives a sound accuracy."""
        beyond, scored = self.beyond_scale[source,], sum(n for c, n in self.cells.items() if c[3] == source)
        return why_no_accuracy(
            source,
            matrix,
            beyond_scale=ratio(beyond, beyond + scored) or 0,
            under_shared_ids=are_ids_shared(self.under_shared_ids[model,], self.reviews[model,]),
        )
