"""Trains on some reviews and tests on others: folds, trials and learning curves."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from tonewire.errors import TonewireError
from tonewire.evaluation.answers import Answer, ask, measure
from tonewire.files import LabelledReviews
from tonewire.training import ALGORITHMS, Algorithm, TrainingOptions, train

if TYPE_CHECKING:
    from tonewire.model import Model

SEED = 0

# The learning curves: each has up to five points, and each point three times the reviews of the last.
NGRAM_ORDERS = (1, 2, 3)
POINTS = 5
GROWTH = 3
FEWEST_REVIEWS = 20
MOST_TEST_REVIEWS = 5000

Status = Callable[[str], None]
"""Is told which model is being trained."""


@dataclass(frozen=True)
class Split:
    """Which reviews to learn from, and which to be tested on."""

    source: LabelledReviews
    learn: Sequence[int]
    target: LabelledReviews
    test: Sequence[int]

    def fit(self, options: TrainingOptions) -> "Model":
        texts, labels, groups = self.source.texts, self.source.labels, self.source.groups
        return train(
            [texts[index] for index in self.learn],
            [labels[index] for index in self.learn],
            options,
            groups=[groups[index] for index in self.learn],
        )

    def answers(self, model: "Model") -> list[Answer]:
        return ask(model, self.target.texts, self.target.labels, self.test)


def same_text(text: str) -> str:
    """What copies of a review have in common."""
    return " ".join(text.casefold().split())


def folds(data: LabelledReviews, count: int) -> list[Split]:
    """Seeded, stratified folds. Copies of a text share a fold, so that no model is tested on what it saw."""
    copies: dict[str, list[int]] = defaultdict(list)
    for index, text in enumerate(data.texts):
        copies[same_text(text)].append(index)
    if len(copies) < count:
        raise TonewireError(f"{count} folds need as many different reviews, and there are {len(copies)}.")
    bundles = list(copies.values())
    random.Random(SEED).shuffle(bundles)
    held: dict[str, list[int]] = defaultdict(lambda: [0] * count)
    sizes, fold_of = [0] * count, [0] * len(data)
    for bundle in sorted(bundles, key=len, reverse=True):
        of_label = held[data.labels[bundle[0]]]
        *_, fold = min(zip(of_label, sizes, range(count), strict=True))
        of_label[fold] += len(bundle)
        sizes[fold] += len(bundle)
        for index in bundle:
            fold_of[index] = fold
    return [
        Split(
            data,
            [index for index, its in enumerate(fold_of) if its != fold],
            data,
            [index for index, its in enumerate(fold_of) if its == fold],
        )
        for fold in range(count)
    ]


def run_trial(splits: Sequence[Split], options: TrainingOptions, status: Status) -> list[Answer]:
    """Each split's answers, from a model that learned from that split alone, in the data's order."""
    answers = []
    for number, split in enumerate(splits, 1):
        status(f"Training {options.algorithm or 'the model'}, {number} of {len(splits)}")
        answers += split.answers(split.fit(options))
    return sorted(answers, key=lambda answer: answer.index)


def options_for(algorithm: Algorithm, options: TrainingOptions) -> TrainingOptions:
    """The same choices for another algorithm. Only the word counter takes a word list."""
    lexicon = options.lexicon if algorithm == "lexicon" else None
    return options.model_copy(update={"algorithm": algorithm, "lexicon": lexicon})


@dataclass(frozen=True)
class Curve:
    """Accuracy by the amount of training data, for one algorithm and n-gram order."""

    algorithm: str
    ngrams: int
    points: list[tuple[int, float]]
    """The number of training reviews, and the accuracy."""


def learning_curves(split: Split, options: TrainingOptions, largest: int, status: Status) -> list[Curve]:
    order = _stratified_order(split)[:largest]
    steps = {len(order) // GROWTH**step for step in range(POINTS)}
    sizes = sorted(size for size in steps if size >= min(FEWEST_REVIEWS, len(order)))
    test = random.Random(SEED).sample(split.test, min(len(split.test), MOST_TEST_REVIEWS))
    curves = []
    for algorithm in ALGORITHMS:
        for ngrams in (1,) if algorithm == "lexicon" else NGRAM_ORDERS:
            chosen = options_for(algorithm, options).model_copy(update={"ngrams": ngrams})
            points = []
            for size in sizes:
                status(f"Learning curve: {algorithm}, {ngrams}-grams, {size:,} reviews")
                part = replace(split, learn=order[:size], test=test)
                try:
                    model = part.fit(chosen)
                except TonewireError:  # too few reviews, or labels that the word counter has no words for
                    continue
                points.append((size, measure(part.answers(model)).matrix.accuracy or 0.0))
            if points:
                curves.append(Curve(algorithm, ngrams, points))
    return curves


def _stratified_order(split: Split) -> list[int]:
    """A shuffle in which every prefix has every label, in about its true share."""
    order = list(split.learn)
    random.Random(SEED).shuffle(order)
    labels = split.source.labels
    totals, seen = Counter(labels[index] for index in order), Counter[str]()
    rank = {}
    for index in order:
        rank[index] = seen[labels[index]] / totals[labels[index]]
        seen[labels[index]] += 1
    return sorted(order, key=rank.__getitem__)
