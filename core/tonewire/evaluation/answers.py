"""What a model answered for labelled reviews, and the measures that follow from it."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from tonewire.evaluation.confusion import ConfusionMatrix, ratio
from tonewire.labels import NEGATIVE, POSITIVE, canonical_label, clean_label, match_label

if TYPE_CHECKING:
    from tonewire.model import Model
    from tonewire.verdicts import Verdict, Verdicts

_BATCH = 2000
_BINS = 10


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's answer for one labelled review."""

    index: int
    """The review's place in the evaluated data."""
    actual: str
    predicted: str | None
    confidence: float
    leaning: str | None
    """Whichever of negative and positive scored higher. Nothing for a tie or an abstention."""
    has_polarity: bool
    """Whether the model has both of those labels."""
    _verdicts: "Verdicts"
    _row: int

    @property
    def verdict(self) -> "Verdict":
        return self._verdicts[self._row]


def label_names(model: "Model") -> list[str]:
    """The model's labels, spelt as a file's are once read."""
    return [clean_label(label) or label for label in model.labels]


def is_polar(labels: Collection[str]) -> bool:
    """Whether a weight's sign means positive or negative. Otherwise it means for or against the verdict."""
    return {NEGATIVE, POSITIVE} <= set(map(canonical_label, labels))


def ask(model: "Model", texts: Sequence[str], labels: Sequence[str], indices: Sequence[int]) -> list[Answer]:
    """The model's answers for the reviews at `indices`."""
    names = label_names(model)
    polar = is_polar(names)
    answers = []
    for start in range(0, len(indices), _BATCH):
        part = indices[start : start + _BATCH]
        verdicts = model.predict([texts[index] for index in part])
        rows = zip(
            part,
            verdicts.label_indices.tolist(),
            verdicts.confidences.tolist(),
            _leanings(verdicts, names),
            strict=True,
        )
        for row, (index, choice, confidence, leaning) in enumerate(rows):
            predicted = names[choice] if choice >= 0 else None
            answers.append(Answer(index, labels[index], predicted, confidence, leaning, polar, verdicts, row))
    return answers


def _leanings(verdicts: "Verdicts", names: list[str]) -> list[str | None]:
    negative, positive = match_label(NEGATIVE, names), match_label(POSITIVE, names)
    if not negative or not positive:
        return [None] * len(verdicts)
    margins = verdicts.scores[:, names.index(positive)] - verdicts.scores[:, names.index(negative)]
    return [positive if margin > 0 else negative if margin < 0 else None for margin in margins.tolist()]


def polar_reviews(matrix: ConfusionMatrix) -> int:
    """How many of the reviews are really negative or positive."""
    return sum(
        matrix.support(each) for each in matrix.labels if canonical_label(each) in (NEGATIVE, POSITIVE)
    )


@dataclass(frozen=True)
class ConfidenceBin:
    """Answers of about the same confidence. They show whether 0.8 is right four times in five."""

    reviews: int
    correct: int
    confidence: float
    """The mean confidence."""

    @property
    def accuracy(self) -> float:
        return self.correct / self.reviews


def confidence_bins(outcomes: Iterable[tuple[float, bool]]) -> list[ConfidenceBin]:
    """Sorts (confidence, was right) pairs into bins of equal width, and leaves out the empty ones."""
    reviews, correct, sums = [0] * _BINS, [0] * _BINS, [0.0] * _BINS
    for confidence, was_right in outcomes:
        place = min(int(confidence * _BINS), _BINS - 1)
        reviews[place] += 1
        correct[place] += was_right
        sums[place] += confidence
    bins = zip(reviews, correct, sums, strict=True)
    return [ConfidenceBin(count, right, total / count) for count, right, total in bins if count]


def calibration_error(bins: Sequence[ConfidenceBin]) -> float | None:
    """The expected calibration error: the mean gap between confidence and accuracy.

    >>> calibration_error(confidence_bins([(0.75, True), (0.75, False), (1.0, True), (1.0, True)]))
    0.125
    """
    gaps = sum(abs(each.accuracy - each.confidence) * each.reviews for each in bins)
    return ratio(gaps, sum(each.reviews for each in bins))


@dataclass(frozen=True)
class Measures:
    """How good a set of answers is."""

    matrix: ConfusionMatrix
    polarity: float | None
    """Of the reviews that are negative or positive, the share for which that label outscored the other."""
    bins: list[ConfidenceBin]

    @property
    def calibration_error(self) -> float | None:
        return calibration_error(self.bins)

    def to_dict(self) -> dict[str, Any]:
        more = {"polarity_accuracy": self.polarity, "expected_calibration_error": self.calibration_error}
        return self.matrix.to_dict() | more


def measure(answers: Sequence[Answer]) -> Measures:
    matrix = ConfusionMatrix()
    for (actual, predicted), count in Counter(
        (answer.actual, answer.predicted) for answer in answers
    ).items():
        matrix.add(actual, predicted, count)
    polarity = ratio(sum(answer.leaning == answer.actual for answer in answers), polar_reviews(matrix))
    answered = (answer for answer in answers if answer.predicted is not None)
    bins = confidence_bins((answer.confidence, answer.predicted == answer.actual) for answer in answered)
    return Measures(matrix, polarity if any(answer.has_polarity for answer in answers) else None, bins)
