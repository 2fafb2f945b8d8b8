"""The steps that all the algorithms share: vocabulary, matrix, fitting, pruning, calibration."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.limits import MAX_LABELS
from tonewire.linear.classifier import LinearClassifier
from tonewire.linear.parameters import Header, Parameters, positions
from tonewire.model import Model
from tonewire.training import Progress, adapt, lexicon, logistic, naive_bayes, nbsvm
from tonewire.training.calibration import fit_temperature, held_out_folds
from tonewire.training.earlier import carry_over
from tonewire.training.features import OnStep, vectorise, vocabulary
from tonewire.training.language import NO_CHECK, Language, learn_language, widen
from tonewire.training.linear import Examples, Linear
from tonewire.training.options import TrainingOptions
from tonewire.training.pruning import most_frequent, most_telling
from tonewire.training.recipe import Recipe, choose_recipe
from tonewire.training.sources import importance_of, ruled_out

# The solver needs about 200 bytes for each.
_MAX_WEIGHTS = 10_000_000


def run(
    texts: Sequence[str],
    labels: Sequence[str],
    options: TrainingOptions,
    base: Parameters | None,
    groups: Sequence[Hashable] | None,
    progress: Progress,
) -> Model:
    recipe = choose_recipe(options, base, sum(map(len, texts)))
    if len(labels) != len(texts) or (groups is not None and len(groups) != len(texts)):
        raise TonewireError("give one label, and one group if any, for each text")
    reviews = _count_labels(labels, base)
    names = tuple(sorted(reviews))
    temperature = 1.0
    if recipe.algorithm == "lexicon":
        keys, linear = lexicon.build(options.lexicon, names, recipe.pipeline)
    else:
        keys, examples = _prepare(texts, labels, names, groups, recipe, base, progress)
        keys, linear, temperature = _learn(keys, examples, texts, recipe, base, progress)
    progress("Finishing", 0.97)
    language = _language(texts, recipe, base)
    header = Header(
        name=recipe.name,
        algorithm=recipe.algorithm,
        labels=names,
        pipeline=recipe.pipeline,
        examples=tuple(reviews[name] for name in names),
        bias=tuple(linear.bias.tolist()),
        temperature=temperature,
        norm_floor=linear.norm_floor,
        unknown_word=language.unknown_word,
    )
    numbers = linear.scales.astype(np.float32), linear.weights.astype(np.float32)
    counts = np.zeros((0, 0)) if linear.counts is None else linear.counts
    model = Model(LinearClassifier(Parameters(header, keys, *numbers, counts, language.words, language.odds)))
    progress("Done", 1.0)
    return model


def _count_labels(labels: Sequence[str], base: Parameters | None) -> Counter[str]:
    if not len(labels):
        raise TonewireError("there are no reviews to learn from")
    reviews = Counter(map(str, labels))
    if base:
        reviews.update(dict(zip(base.header.labels, base.header.examples, strict=True)))
    if len(reviews) < 2:
        raise TonewireError(
            f"every review has the label {labels[0]!r:.40}, and a model needs two labels or more"
        )
    if len(reviews) > MAX_LABELS:
        raise TonewireError(f"there are {len(reviews):,} different labels, and the limit is {MAX_LABELS}")
    return reviews


def _numbered(values: Sequence[Hashable]) -> Array:
    """Equal values get the same number."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])


def _prepare(
    texts: Sequence[str],
    labels: Sequence[str],
    names: tuple[str, ...],
    groups: Sequence[Hashable] | None,
    recipe: Recipe,
    base: Parameters | None,
    progress: Progress,
) -> tuple[Array, Examples]:
    keys = vocabulary(
        texts, recipe.pipeline, recipe.min_reviews, lambda done: progress("Counting", 0.1 * done)
    )
    if base:
        keys = np.concatenate([base.keys, keys[positions(base.keys, keys) < 0]])
        keys.sort(kind="stable")
    if not len(keys):
        raise TonewireError(
            f"no word is in {recipe.min_reviews} or more of the reviews, so there is nothing to learn"
        )
    matrix = vectorise(texts, recipe.pipeline, keys, lambda done: progress("Vectorising", 0.1 + 0.15 * done))
    if recipe.algorithm == "logistic" and not base and len(keys) * len(names) > _MAX_WEIGHTS:
        kept = most_frequent(matrix, _MAX_WEIGHTS // len(names))
        keys, matrix = keys[kept], matrix[:, kept]
    sources = _numbered(groups) if groups is not None else np.zeros(len(texts), int)
    targets = _numbered([*names, *map(str, labels)])[len(names) :]
    fairness = importance_of(sources), ruled_out(sources, targets, names)
    return keys, Examples(matrix, targets, *fairness, names, recipe.pipeline)


def _learn(
    keys: Array,
    examples: Examples,
    texts: Sequence[str],
    recipe: Recipe,
    base: Parameters | None,
    progress: Progress,
) -> tuple[Array, Linear, float]:
    folds = held_out_folds(examples.targets, _numbered(texts)) if recipe.calibrate else []
    limit = recipe.max_features or len(keys)
    rounds = (len(keys) > limit) + len(folds) + 1
    started = iter(range(rounds))

    def fit(step: str, chosen: Examples) -> Linear:
        number = next(started)

        def on_step(done: float) -> None:
            progress(step, 0.25 + 0.72 * (number + done) / rounds)

        on_step(0)
        return _fit(chosen, keys, recipe, base, on_step)

    if len(keys) > limit:
        kept = most_telling(fit("Choosing features", examples), examples, keys, texts, base, limit)
        keys, examples = keys[kept], replace(examples, matrix=examples.matrix[:, kept])
    temperature = base.header.temperature if base and recipe.algorithm == "naive-bayes" else 1.0
    if folds:
        logits = [fit("Calibrating", examples.rows(~mask)).logits(examples.rows(mask)) for mask in folds]
        held_out = np.concatenate([np.flatnonzero(mask) for mask in folds])
        temperature = fit_temperature(
            np.vstack(logits), examples.targets[held_out], examples.importance[held_out]
        )
    return keys, fit("Fitting", examples), temperature


def _fit(examples: Examples, keys: Array, recipe: Recipe, base: Parameters | None, on_step: OnStep) -> Linear:
    if base is None:
        if recipe.algorithm == "naive-bayes":
            return naive_bayes.fit(examples)
        if recipe.algorithm == "nbsvm":
            return nbsvm.fit(examples, recipe.regularisation)
        return logistic.fit(examples, recipe.regularisation, on_step)
    earlier = carry_over(base, keys, examples.labels)
    if recipe.algorithm == "naive-bayes":
        return naive_bayes.fit(examples, earlier.counts, earlier.reviews)
    return adapt.fit(examples, earlier, recipe.regularisation, on_step)


def _language(texts: Sequence[str], recipe: Recipe, base: Parameters | None) -> Language:
    if not recipe.check_language:
        return NO_CHECK
    language = learn_language(texts, recipe.pipeline)
    if base and len(base.words):
        return widen(Language(base.words, base.word_odds, base.header.unknown_word), language)
    return language
