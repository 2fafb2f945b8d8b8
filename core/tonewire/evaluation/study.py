"""One evaluation, whole: of a saved model, of a model trained for the purpose, or by cross-validation."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from tonewire.errors import TonewireError, name_settings
from tonewire.evaluation.answers import Answer, Measures, ask, label_names, measure, polar_reviews
from tonewire.evaluation.trials import Curve, Split, Status, options_for, run_trial, same_text
from tonewire.files import LabelledReviews, listing
from tonewire.labels import match_label
from tonewire.limits import MAX_LABELS
from tonewire.training import ALGORITHMS, TrainingOptions

if TYPE_CHECKING:
    from tonewire.model import Model

HEADLINE = ("accuracy", "share_answered", "macro_f1", "polarity_accuracy", "expected_calibration_error")


@dataclass
class Study:
    """A model's answers on labelled reviews, and everything that is reported of them."""

    subject: str
    """A model's id, or the algorithm that was cross-validated."""
    data: LabelledReviews
    answers: list[Answer]
    known_labels: list[str]
    folds: int | None = None
    algorithms: dict[str, Measures] = field(default_factory=dict)
    curves: list[Curve] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    spell: Callable[[str], str] = "`{}`".format
    """How the notes spell the name of a setting."""

    @cached_property
    def pooled(self) -> Measures:
        return measure(self.answers)

    @cached_property
    def by_file(self) -> list[tuple[str, Measures]]:
        parts: list[list[Answer]] = [[] for _ in self.data.files]
        for answer in self.answers:
            parts[self.data.groups[answer.index]].append(answer)
        return list(zip(self.data.files, map(measure, parts), strict=True))

    @property
    def mean_of_files(self) -> dict[str, float | None]:
        """Each file counts the same, whatever its size."""
        forms = [measures.to_dict() for _, measures in self.by_file]
        known = {name: [form[name] for form in forms if form[name] is not None] for name in HEADLINE}
        return {name: sum(values) / len(values) if values else None for name, values in known.items()}

    @property
    def title(self) -> str:
        files = self.data.files[0] if len(self.data.files) == 1 else f"{len(self.data.files)} files"
        return f"{self.subject} on {files}" + (f", {self.folds}-fold cross-validation" if self.folds else "")

    @property
    def notes(self) -> list[str]:
        return [*self.data.notes(), *self._label_notes(), *self.remarks]

    def _label_notes(self) -> list[str]:
        """Says where the accuracy is held down by the choice of labels, and not by the model."""
        matrix, notes = self.pooled.matrix, []
        if unknown := [label for label in matrix.labels if label not in self.known_labels]:
            notes.append(
                f"The model has no label {listing(unknown)}, so those reviews count as wrong "
                f"({sum(map(matrix.support, unknown)):,} of {matrix.total:,}). "
                + name_settings("{label_map} renames labels.", self.spell)
            )
        if absent := [label for label in matrix.labels if not matrix.support(label)]:
            is_polar = polar_reviews(matrix) == matrix.total
            notes.append(
                f"No review is labelled {listing(absent)}, so those answers count as wrong "
                f"({sum(map(matrix.times_predicted, absent)):,} of {matrix.total:,})."
                + (" Polarity is the accuracy with only two labels to choose from." if is_polar else "")
            )
        return notes

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.subject,
            **self.pooled.to_dict(),
            "unlabelled": self.data.unlabelled,
            "without_text": self.data.without_text,
            "odd_ratings": self.data.odd_ratings,
            "columns": self.data.columns,
            "folds": self.folds,
            "files": [{"file": name, **measures.to_dict()} for name, measures in self.by_file],
            "mean_of_files": self.mean_of_files,
            "algorithms": {name: measures.to_dict() for name, measures in self.algorithms.items()},
            "learning_curves": [vars(curve) for curve in self.curves],
            "notes": [*replace(self.data, columns=[]).notes(), *self._label_notes(), *self.remarks],
        }


def aligned(labels: Sequence[str], known: Collection[str]) -> list[str]:
    """The labels as the model spells them. A number is never guessed at: 1 may be praise, or one star.

    >>> aligned(["pos", "negative", "mixed"], known=["negative", "positive"])
    ['positive', 'negative', 'mixed']
    """
    spelling = {label: match_label(label, known) or label for label, _ in Counter(labels).most_common()}
    if len(spelling) > MAX_LABELS:
        raise TonewireError(
            f"there are {len(spelling):,} different labels, and the limit is {MAX_LABELS}.",
            hint="Name the right column with {label_column}.",
        )
    if set(known).isdisjoint(spelling.values()):
        raise TonewireError(
            f"the model knows none of the labels {listing(spelling)}. Its own are {listing(known)}.",
            hint="Rename them, as in {label_map} 0=negative,1=positive, or name a column of stars with "
            "{rating_column}.",
        )
    return [spelling[label] for label in labels]


def evaluate(model: "Model", data: LabelledReviews) -> Study:
    """Scores a model of any kind on labelled reviews.

    >>> import tonewire
    >>> data = LabelledReviews(["Excellent!", "Terrible!"], ["pos", "neg"], [0, 0], ["", ""], ["example"])
    >>> evaluate(tonewire.load(), data).pooled.matrix.accuracy
    1.0
    """
    known = label_names(model)
    data = replace(data, labels=aligned(data.labels, known))
    return Study(model.id, data, ask(model, data.texts, data.labels, range(len(data))), known)


def hold_out(training: LabelledReviews, data: LabelledReviews) -> Split:
    """All of `training` to learn from, and all of `data` to be tested on."""
    data = replace(data, labels=aligned(data.labels, sorted(set(training.labels))))
    return Split(training, range(len(training)), data, range(len(data)))


def overlap_remarks(split: Split) -> list[str]:
    seen = set(map(same_text, split.source.texts))
    shared = sum(same_text(text) in seen for text in split.target.texts)
    remark = f"Reviews that are also in the training data, and so flatter the model: {shared:,}."
    return [remark] if shared else []


def cross_validate(splits: list[Split], options: TrainingOptions, status: Status) -> Study:
    data, answers = splits[0].target, run_trial(splits, options, status)
    return Study(options.chosen_algorithm, data, answers, sorted(set(data.labels)), len(splits))


def compare_algorithms(study: Study, splits: list[Split], options: TrainingOptions, status: Status) -> None:
    """Adds each algorithm's measures on the same splits. One that cannot learn from this data says why."""
    for algorithm in ALGORITHMS:
        if study.folds and algorithm == study.subject:
            study.algorithms[algorithm] = study.pooled
            continue
        try:
            study.algorithms[algorithm] = measure(run_trial(splits, options_for(algorithm, options), status))
        except TonewireError as error:
            study.remarks.append(f"{algorithm} is left out of the comparison: {error}")
