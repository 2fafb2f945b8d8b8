"""Adapts a model to feedback, and keeps the result only if it is better beyond chance."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.evaluation.trials import folds
from tonewire.files import LabelledReviews
from tonewire.model import Model
from tonewire.training import train

FOLDS = 5
SIGNIFICANCE = 0.05
LEAST_EXAMPLES = 50
# Feedback that agrees with the model less often than this is a list of its mistakes, and no fair sample.
_FAIR_AGREEMENT = 0.5
# Nor is feedback in which a label's share of the model's answers is this far from its share in the stream.
_FAIR_GAP = 0.25
_OTHERS_WHEN_ONE_SIDED = 4


@dataclass(frozen=True)
class Lesson:
    examples: int
    """With the `assumed` ones."""
    assumed: int
    """Reviews that nobody corrected, taken as rightly labelled, to balance one-sided feedback."""
    right_before: int
    fixed: int
    """Examples that only the candidate got right, each predicted by a candidate that had not seen it."""
    broken: int
    """Examples that only the current model got right."""
    p_value: float
    """The chance of such a gain in Brier score by luck. 1 unless it fixes more than it breaks."""
    model: Model | None
    """Fitted on all the examples. None unless it is better beyond chance."""

    @property
    def right_after(self) -> int:
        return self.right_before + self.fixed - self.broken


def learn(
    current: Model,
    texts: Sequence[str],
    labels: Sequence[str],
    unjudged: Sequence[str] = (),
    status: Callable[[str], None] = lambda _: None,
) -> Lesson:
    """`labels` are the model's own. `unjudged` are reviews from the same stream that got no feedback."""
    if unknown := set(labels) - set(current.labels):
        raise TonewireError(f"the model has no label {min(unknown)!r:.40}. Train a new model for new labels.")
    if len(texts) < LEAST_EXAMPLES:
        raise TonewireError(
            f"there are {len(texts)} examples, and a comparison needs {LEAST_EXAMPLES} or more."
        )
    assumed = _counterweight(current, texts, labels, unjudged)
    data = LabelledReviews([*texts, *assumed], [*labels, *assumed.values()])
    if len(set(data.labels)) == 1:
        raise TonewireError(
            f"every example has the label {labels[0]!r:.40}, so a model that always gives it would win. "
            "Give it more of the stream."
        )

    before, losses_before = _mark(current, data.texts, data.labels)
    after, losses_after = np.zeros_like(before), np.zeros_like(losses_before)
    for number, split in enumerate(folds(data, FOLDS), 1):
        status(f"Trying the candidate, {number} of {FOLDS}")
        candidate = train(*_pick(data, split.learn), base=current)
        after[split.test], losses_after[split.test] = _mark(candidate, *_pick(data, split.test))
    fixed, broken = int((after & ~before).sum()), int((before & ~after).sum())
    p_value = _chance_of(losses_before - losses_after) if fixed > broken else 1.0

    model = None
    if p_value < SIGNIFICANCE:
        status("Fitting on all the examples")
        model = train(data.texts, data.labels, base=current)
    return Lesson(len(data), len(assumed), int(before.sum()), fixed, broken, p_value, model)


def _pick(data: LabelledReviews, indices: Sequence[int]) -> tuple[list[str], list[str]]:
    return [data.texts[index] for index in indices], [data.labels[index] for index in indices]


def _mark(model: Model, texts: Sequence[str], labels: Sequence[str]) -> tuple[Array, Array]:
    """Whether each answer is right, and its Brier score: the scores' squared distance from the truth."""
    verdicts, targets = model.predict(texts), [model.labels.index(label) for label in labels]
    misses = verdicts.scores - np.eye(len(model.labels))[targets]
    return verdicts.label_indices == targets, (misses**2).sum(axis=1)


def _chance_of(gains: Array) -> float:
    """How often the gains would add up to as much if a coin gave each its sign, by the normal approximation.

    On gains of 0 and ±1 this is McNemar's test. Few answers change, so that one misses most real gains.
    """
    return float(stats.norm.sf(gains.sum() / (np.linalg.norm(gains) or 1.0)))


def _counterweight(
    current: Model, texts: Sequence[str], labels: Sequence[str], unjudged: Sequence[str]
) -> dict[str, str]:
    """Uncorrected reviews under the model's own labels, where the feedback is no fair sample of the stream.

    On corrections alone, a model that gives the opposite answer would win, so it takes enough to make the
    current one right as often as it is confident. On complaints alone, one that always says negative would.
    """
    others = sorted(set(unjudged) - set(texts))
    random.Random(0).shuffle(others)
    verdicts = current.predict(others)
    usable = np.flatnonzero(verdicts.label_indices >= 0)
    answers = current.predict(texts).label_indices
    answered, right = int((answers >= 0).sum()), int(_mark(current, texts, labels)[0].sum())

    needed = 0
    if len(set(labels)) == 1 or _mixes_differ(answers[answers >= 0], verdicts.label_indices[usable]):
        needed = _OTHERS_WHEN_ONE_SIDED * len(texts)
    if right < _FAIR_AGREEMENT * answered:
        if right + len(usable) < _FAIR_AGREEMENT * (answered + len(usable)):
            raise TonewireError(
                f"the feedback disagrees with the model on {answered - right:,} of {answered:,} reviews, and "
                f"there are only {len(usable):,} other reviews to weigh against those. Learning from "
                "corrections alone would flip its answers. Give it more of the stream, or train a new model."
            )
        accuracy = float(np.clip(verdicts.confidences[usable].mean(), _FAIR_AGREEMENT, 0.95))
        needed = max(needed, math.ceil((answered - right) * accuracy / (1 - accuracy)) - right)
    return {others[row]: current.labels[verdicts.label_indices[row]] for row in usable[:needed].tolist()}


def _mixes_differ(first: Array, second: Array) -> bool:
    """Whether some label is a much larger share of one list of answers than of the other."""
    return min(len(first), len(second)) >= LEAST_EXAMPLES // 2 and any(
        abs(np.mean(first == label) - np.mean(second == label)) > _FAIR_GAP
        for label in np.union1d(first, second)
    )
