"""Adapts a model to feedback, and keeps the result only if it is better beyond chance."""

import math
import random
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tonewire.compiled.records import Array
from tonewire.environment import needs_extra
from tonewire.errors import TonewireError
from tonewire.evaluation.confusion import ConfusionMatrix
from tonewire.evaluation.trials import folds
from tonewire.files import LabelledReviews
from tonewire.linear.classifier import LinearClassifier
from tonewire.model import Model
from tonewire.reader.classifier import ReaderClassifier
from tonewire.training import TrainingOptions, train
from tonewire.training.data import FAIR_AGREEMENT

with needs_extra("train", "learning"):
    from scipy import stats

FOLDS = 5
SIGNIFICANCE = 0.05
LEAST_EXAMPLES = 50
# Examples are no fair sample if a label's share of the model's answers is this far from that in the stream.
_FAIR_GAP = 0.25
_OTHERS_WHEN_ONE_SIDED = 4


@dataclass(frozen=True)
class Lesson:
    """How a candidate compares with the current model. It answers each example without having seen it."""

    labels: list[str]
    """The examples' true labels. `before` and `after` are in step with them."""
    before: list[str | None]
    """The current model's answers. None is an abstention."""
    after: list[str | None]
    other_languages: Counter[str | None]
    """Examples in a language that the current model does not read, by language where that is known."""
    is_one_sided: bool
    """The examples are no fair sample of the stream, so they give no accuracy."""
    assumed: int
    """Unchecked reviews that were learned under their current labels, to balance the examples."""
    assumed_changed: int
    """Those of them on which the candidate gives another answer."""
    brier_scores: tuple[float, float]
    """Before and after: the mean squared distance of the scores from the labels that were learned from."""
    brier_p_value: float
    """The chance of so large a fall in the Brier score by luck."""
    model: Model | None
    """Fitted on all the examples. None unless it is better beyond chance."""

    @property
    def fixed(self) -> int:
        """Examples that only the candidate got right."""
        return sum(old != label == new for label, old, new in self._rows())

    @property
    def broken(self) -> int:
        """Examples that only the current model got right."""
        return sum(old == label != new for label, old, new in self._rows())

    @property
    def p_value(self) -> float:
        """The chance of fixing so many more than it breaks by luck: McNemar's exact test, one-sided."""
        return float(stats.binom.sf(self.fixed - 1, self.fixed + self.broken, 0.5))

    def matrices(self, examples: Iterable[int]) -> tuple[ConfusionMatrix, ConfusionMatrix]:
        """The current model's and the candidate's, on the examples at these places."""
        before, after = ConfusionMatrix(), ConfusionMatrix()
        for index in examples:
            before.add(self.labels[index], self.before[index])
            after.add(self.labels[index], self.after[index])
        return before, after

    def _rows(self) -> Iterable[tuple[str, str | None, str | None]]:
        return zip(self.labels, self.before, self.after, strict=True)


class _Answers(NamedTuple):
    """A model's answers for some texts, as indices into its labels, and its scores."""

    indices: Array
    scores: Array


def require_adaptable(model: Model) -> None:
    """Refuses a transformer now, and not after it has spent hours on reading the examples."""
    if not isinstance(model.classifier, LinearClassifier | ReaderClassifier):
        raise TonewireError(
            f"{model.id} is a transformer, which cannot be adapted this way. Fine-tune it with "
            "`tonewire train`, on an export of the stream."
        )


def learn(
    current: Model,
    texts: Sequence[str],
    labels: Sequence[str],
    unjudged: Sequence[str] = (),
    status: Callable[[str], None] = lambda _: None,
    *,
    corrections: Collection[int] = (),
    name: str = "learned",
) -> Lesson:
    """`labels` are the model's own. `unjudged` are reviews from the same stream that got no feedback.

    `corrections` are the places of the examples that were chosen for being wrong. `name` starts the new id.
    """
    require_adaptable(current)
    if unknown := set(labels) - set(current.labels):
        raise TonewireError(f"the model has no label {min(unknown)!r:.40}. Train a new model for new labels.")
    other_languages = _in_other_languages(current, texts)
    usable = [index for index in range(len(texts)) if index not in other_languages]
    if len(usable) < LEAST_EXAMPLES:
        problem = f"there are {len(usable)} examples, and a comparison needs {LEAST_EXAMPLES} or more."
        if other_languages:
            problem += (
                f" Another {len(other_languages):,} are in a language that the model does not read. "
                "Train a new model for those."
            )
        raise TonewireError(problem)
    is_correction = np.isin(usable, list(corrections))
    others = sorted(set(unjudged) - set(texts))
    assumed, is_one_sided = _counterweight(current, *_pick(texts, labels, usable), is_correction, others)
    data = LabelledReviews([*texts, *assumed], [*labels, *assumed.values()])
    learned = np.array([*usable, *range(len(texts), len(data))])
    if len({data.labels[index] for index in learned}) == 1:
        raise TonewireError(
            f"every example has the label {labels[usable[0]]!r:.40}, so a model that always gives it would "
            "win. Give it more of the stream."
        )

    def fit(indices: Iterable[int]) -> Model:
        chosen = [index for index in indices if index not in other_languages]
        return train(
            *_pick(data.texts, data.labels, chosen),
            TrainingOptions(name=name),
            base=current,
            keep_languages=True,
        )

    before = _ask(current, data.texts, current.labels)
    after = _Answers(before.indices.copy(), before.scores.copy())
    for number, split in enumerate(folds(data, FOLDS), 1):
        status(f"Trying the candidate, {number} of {FOLDS}")
        held_out = [data.texts[index] for index in split.test]
        after.indices[split.test], after.scores[split.test] = _ask(fit(split.learn), held_out, current.labels)

    targets = np.array([current.labels.index(label) for label in data.labels])[learned]
    truth = np.eye(len(current.labels))[targets]
    old_losses, new_losses = (((each.scores[learned] - truth) ** 2).sum(axis=1) for each in (before, after))
    old_right, new_right = (int((each.indices[learned] == targets).sum()) for each in (before, after))
    p_value, model = _chance_of(old_losses - new_losses), None
    if new_right > old_right and p_value < SIGNIFICANCE:
        status("Fitting on all the examples")
        model = fit(range(len(data)))
    names = np.array([*current.labels, None])
    return Lesson(
        labels=list(labels),
        before=names[before.indices[: len(texts)]].tolist(),
        after=names[after.indices[: len(texts)]].tolist(),
        other_languages=Counter(other_languages.values()),
        is_one_sided=is_one_sided,
        assumed=len(assumed),
        assumed_changed=int((before.indices != after.indices)[len(texts) :].sum()),
        brier_scores=(float(old_losses.mean()), float(new_losses.mean())),
        brier_p_value=p_value,
        model=model,
    )


def _pick(texts: Sequence[str], labels: Sequence[str], indices: Sequence[int]) -> tuple[list[str], list[str]]:
    return [texts[index] for index in indices], [labels[index] for index in indices]


def _ask(model: Model, texts: Sequence[str], labels: Sequence[str]) -> _Answers:
    """In the order of `labels`, which a model that is trained again need not keep."""
    verdicts = model.predict(texts)
    places = np.array([*map(labels.index, model.labels), -1])
    return _Answers(places[verdicts.label_indices], verdicts.scores[:, np.argsort(places[:-1])])


def _in_other_languages(current: Model, texts: Sequence[str]) -> dict[int, str | None]:
    """The place and language of each text that the model does not read.

    A few examples of a language would teach the model to answer in it, and not to answer well.
    """
    verdicts = current.predict(texts)
    found = enumerate(zip(verdicts.reasons, verdicts.languages, strict=True))
    return {index: language for index, (reason, language) in found if reason == "unsupported_language"}


def _chance_of(gains: Array) -> float:
    """How often the gains would add up to as much if a coin gave each its sign, by the normal approximation.

    Few answers change, so a test of right and wrong alone would miss most real gains.
    """
    return float(stats.norm.sf(gains.sum() / (np.linalg.norm(gains) or 1.0)))


def _counterweight(
    current: Model, texts: Sequence[str], labels: Sequence[str], is_correction: Array, others: list[str]
) -> tuple[dict[str, str], bool]:
    """Some of the `others`, under the model's own labels, and whether the unmarked examples are one-sided.

    On corrections alone, a model that gives the opposite answer would win, so it takes enough to make the
    current one right as often as it is confident. On complaints alone, one that always says negative would.
    """
    random.Random(0).shuffle(others)
    verdicts, answers = current.predict(others), current.predict(texts).label_indices
    usable = np.flatnonzero(verdicts.label_indices >= 0)
    is_right = answers == [current.labels.index(label) for label in labels]
    is_wrong, is_sample = (answers >= 0) & ~is_right, (answers >= 0) & ~is_correction
    right, wrong = int(is_right.sum()), int(is_wrong.sum())
    if right + len(usable) < FAIR_AGREEMENT * (right + wrong + len(usable)):
        raise TonewireError(
            f"the feedback disagrees with the model on {wrong:,} of {right + wrong:,} reviews, and "
            f"there are only {len(usable):,} other reviews to weigh against those. Learning from "
            "corrections alone would flip its answers. Give it more of the stream, or train a new model."
        )
    confidence = float(np.clip(verdicts.confidences[usable].mean(), 0.5, 0.95)) if len(usable) else 0.5
    right_for_each_wrong = confidence / (1 - confidence)
    is_mistakes = bool(is_right[is_sample].sum() < FAIR_AGREEMENT * is_sample.sum())
    is_slanted = len(set(labels)) == 1 or _mixes_differ(answers[is_sample], verdicts.label_indices[usable])
    needed = max(
        math.ceil((is_wrong & is_correction).sum() * right_for_each_wrong),
        math.ceil(wrong * right_for_each_wrong) - right if is_mistakes else 0,
        _OTHERS_WHEN_ONE_SIDED * len(texts) if is_slanted else 0,
    )
    assumed = {others[row]: current.labels[verdicts.label_indices[row]] for row in usable[:needed].tolist()}
    return assumed, is_mistakes or is_slanted


def _mixes_differ(first: Array, second: Array) -> bool:
    """Whether some label is a much larger share of one list of answers than of the other."""
    return min(len(first), len(second)) >= LEAST_EXAMPLES // 2 and any(
        abs(np.mean(first == label) - np.mean(second == label)) > _FAIR_GAP
        for label in np.union1d(first, second)
    )
