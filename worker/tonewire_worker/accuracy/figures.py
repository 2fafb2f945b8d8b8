"""The window's counts. They add up across partitions, and every ratio is derived from the sum."""

from collections import Counter
from dataclasses import dataclass, field

from tonewire.evaluation.confusion import ConfusionMatrix
from tonewire_worker.accuracy.names import Answer

FROM_FEEDBACK, FROM_RATING = SOURCES = ("feedback", "rating")
# Which of the live and the shadow model was right, indexed by `live + 2 * shadow`.
RIGHT = ("neither", "live", "shadow", "both")


@dataclass
class Figures:
    """Each count is keyed by the labels of its metric."""

    cells: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    """Predicted, actual, model and source."""
    abstentions: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Model and source."""
    reviews: Counter[tuple[str]] = field(default_factory=Counter)
    """Model."""
    covered: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Model and source: those of the reviews that have feedback, or a rating."""
    shadow_cells: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    pairs: Counter[tuple[str, str, str, str]] = field(default_factory=Counter)
    """Who was right, shadow model, live model and source."""
    labels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each model's labels, in its order."""

    def add_review(self, answer: Answer, sources: list[str], count: int) -> None:
        self.reviews[answer.model,] += count
        for source in sources:
            self.covered[answer.model, source] += count

    def score(self, answer: Answer, shadow: Answer | None, actual: str, source: str, count: int) -> None:
        actual = answer.spell(actual)
        self.labels[answer.model] = answer.labels
        if answer.label is None:
            self.abstentions[answer.model, source] += count
        else:
            self.cells[answer.label, actual, answer.model, source] += count
        if shadow is None:
            return
        self.labels.setdefault(shadow.model, shadow.labels)
        if shadow.label is not None:
            self.shadow_cells[shadow.label, actual, shadow.model, source] += count
        # A model that abstains where the other answers must not look the better for it.
        if answer.label is not None or shadow.label is not None:
            right = RIGHT[(answer.label == actual) + 2 * (shadow.label == actual)]
            self.pairs[right, shadow.model, answer.model, source] += count

    def merge(self, other: "Figures") -> None:
        for name, counts in vars(self).items():
            counts.update(getattr(other, name))

    def matrices(self, *, shadow: bool = False) -> dict[tuple[str, str], ConfusionMatrix]:
        """By model and source, for those that have anything to score."""
        found: dict[tuple[str, str], ConfusionMatrix] = {}
        for (predicted, actual, model, source), count in (
            self.shadow_cells if shadow else self.cells
        ).items():
            if count:
                matrix = found.setdefault((model, source), ConfusionMatrix(self.labels.get(model, ())))
                matrix.add(actual, predicted, count)
        return dict(sorted(found.items()))
