"""Trains a linear model: the vocabulary, the matrix, an algorithm's fit, pruning and calibration."""

from dataclasses import replace

import numpy as np

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.linear.parameters import LinearHeader, Parameters, positions
from tonewire.training import Progress, baselines, logistic
from tonewire.training.data import OnStep, TrainingSet, fit_temperature
from tonewire.training.features import Examples, Linear, vectorise, vocabulary
from tonewire.training.language import NO_CHECK, LanguageOdds, learn_language, widen
from tonewire.training.options import ALGORITHMS, TrainingOptions, refuse_changes, with_defaults

# The solver needs about 200 bytes for each.
_MAX_WEIGHTS = 10_000_000


def train_linear(
    data: TrainingSet,
    options: TrainingOptions,
    base: Parameters | None,
    keep_languages: bool,
    progress: Progress,
) -> Parameters:
    """A new model, or `base` continued."""
    options = with_defaults(_continuing(options, base) if base else options, sum(map(len, data.texts)))
    temperature = 1.0
    if options.algorithm == "lexicon":
        keys, linear = baselines.count_words(options.lexicon, data.labels, options.pipeline())
    else:
        keys, examples = _prepare(data, options, base, progress)
        keys, linear, temperature = _learn(keys, examples, data, options, base, progress)
    progress("Finishing", 0.97)
    language = _language(data, options, base, keep_languages)
    reviews = data.targets.sum(axis=0, dtype=np.float64) + (
        _earlier_reviews(base, data.labels) if base else 0
    )
    header = LinearHeader(
        name=str(options.name),
        algorithm=str(options.algorithm),
        labels=data.labels,
        pipeline=options.pipeline(),
        examples=tuple(map(round, reviews.tolist())),
        bias=tuple(linear.bias.tolist()),
        temperature=temperature,
        norm_floor=linear.norm_floor,
        unknown_word=language.unknown_word,
    )
    numbers = linear.scales.astype(np.float32), linear.weights.astype(np.float32)
    counts = np.zeros((0, 0)) if linear.counts is None else linear.counts
    return Parameters(header, keys, *numbers, counts, language.words, language.odds)


def _continuing(options: TrainingOptions, base: Parameters) -> TrainingOptions:
    header = base.header
    if header.algorithm not in ALGORITHMS or header.algorithm == "lexicon":
        raise TonewireError(f"a {header.algorithm} model cannot be continued; train a new one")
    fixed = {"algorithm": header.algorithm, **header.pipeline.model_dump()}
    refuse_changes(options, fixed)
    return options.over(TrainingOptions(**fixed, name=header.name, check_language=len(base.words) > 0))


def _language(
    data: TrainingSet, options: TrainingOptions, base: Parameters | None, keep: bool
) -> LanguageOdds:
    if not options.check_language:
        return NO_CHECK
    if base is None or not len(base.words):
        return learn_language(data.texts, options.pipeline())
    earlier = LanguageOdds(base.words, base.word_odds, base.header.unknown_word)
    return earlier if keep else widen(earlier, learn_language(data.texts, options.pipeline()))


def _prepare(
    data: TrainingSet, options: TrainingOptions, base: Parameters | None, progress: Progress
) -> tuple[Array, Examples]:
    """The vocabulary, and the texts as rows over it."""
    pipeline, least = options.pipeline(), options.min_reviews or 1
    keys = vocabulary(data.texts, pipeline, least, lambda done: progress("Counting", 0.1 * done))
    if base:
        keys = np.concatenate([base.keys, keys[positions(base.keys, keys) < 0]])
        keys.sort(kind="stable")
    if not len(keys):
        raise TonewireError(f"no word is in {least} or more of the reviews, so there is nothing to learn")
    matrix = vectorise(data.texts, pipeline, keys, lambda done: progress("Vectorising", 0.1 + 0.15 * done))
    if options.algorithm == "logistic" and not base and len(keys) * len(data.labels) > _MAX_WEIGHTS:
        kept = _greatest(np.bincount(matrix.indices), _MAX_WEIGHTS // len(data.labels))
        keys, matrix = keys[kept], matrix[:, kept]
    return keys, Examples(matrix, data.targets, data.importance(), data.ruled_out(), data.labels, pipeline)


def _learn(
    keys: Array,
    examples: Examples,
    data: TrainingSet,
    options: TrainingOptions,
    base: Parameters | None,
    progress: Progress,
) -> tuple[Array, Linear, float]:
    """The features that are kept, their weights, and the temperature."""
    folds = data.held_out_folds() if options.calibrate else []
    limit = options.max_features or len(keys)
    rounds = (len(keys) > limit) + len(folds) + 1
    started = iter(range(rounds))

    def fit(step: str, chosen: Examples) -> Linear:
        number = next(started)

        def on_step(done: float) -> None:
            progress(step, 0.25 + 0.72 * (number + done) / rounds)

        on_step(0)
        return _fit(chosen, keys, options, base, on_step)

    if len(keys) > limit:
        kept = _most_telling(fit("Choosing features", examples), examples, keys, data, base, limit)
        keys, examples = keys[kept], replace(examples, matrix=examples.matrix[:, kept])
    temperature = base.header.temperature if base and options.algorithm == "naive-bayes" else 1.0
    if folds:
        logits = [fit("Calibrating", examples.rows(~mask)).logits(examples.rows(mask)) for mask in folds]
        held_out = np.concatenate([np.flatnonzero(mask) for mask in folds])
        temperature = fit_temperature(
            np.vstack(logits), examples.targets[held_out], examples.importance[held_out]
        )
    return keys, fit("Fitting", examples), temperature


def _fit(
    examples: Examples, keys: Array, options: TrainingOptions, base: Parameters | None, on_step: OnStep
) -> Linear:
    regularisation = options.regularisation or 1.0
    if base is None:
        if options.algorithm == "naive-bayes":
            return baselines.naive_bayes(examples)
        if options.algorithm == "nbsvm":
            return baselines.nbsvm(examples, regularisation)
        return logistic.fit(examples, regularisation, on_step)
    earlier, reviews = _lay_over(base, keys, examples.labels), _earlier_reviews(base, examples.labels)
    if options.algorithm == "naive-bayes":
        return baselines.naive_bayes(examples, 0.0 if earlier.counts is None else earlier.counts, reviews)
    return logistic.adapt(examples, earlier, reviews > 0, regularisation, on_step)


def _columns(base: Parameters, labels: tuple[str, ...]) -> Array:
    """Multiplying by this moves each of the base's labels to its place among `labels`."""
    return np.eye(len(labels), dtype=np.float32)[[labels.index(label) for label in base.header.labels]]


def _earlier_reviews(base: Parameters, labels: tuple[str, ...]) -> Array:
    reviews: Array = np.array(base.header.examples) @ _columns(base, labels)
    return reviews


def _lay_over(base: Parameters, keys: Array, labels: tuple[str, ...]) -> Linear:
    """The base, calibrated, over the new vocabulary and labels. A new feature has a scale of NaN."""
    header, rows, columns = base.header, positions(base.keys, keys), _columns(base, labels)

    def moved(numbers: Array) -> Array:
        laid_out: Array = (numbers[rows] * (rows >= 0)[:, None]) @ columns
        return laid_out

    scales = np.where(rows < 0, np.nan, base.scales[rows]).astype(np.float32)
    weights = moved(base.weights.astype(np.float32)) / header.temperature
    bias = np.array(header.bias) @ columns / header.temperature
    return Linear(scales, weights, bias, header.norm_floor, moved(base.counts) if base.counts.size else None)


def _most_telling(
    linear: Linear, examples: Examples, keys: Array, data: TrainingSet, base: Parameters | None, limit: int
) -> Array:
    """The columns, ascending, of the features that move the scores most over all the reviews."""
    reviews = examples.reviews_with() + (positions(base.keys, keys) >= 0 if base else 0)
    effect = np.ptp(linear.weights, axis=1) * linear.scales * np.sqrt(reviews)
    # A lost n-gram leaves its words to speak for it. A lost word leaves a short review with no verdict.
    words_only = examples.pipeline.model_copy(update={"ngrams": 1, "edges": False})
    is_word = positions(vocabulary(data.texts, words_only, 1, lambda _: None), keys) >= 0
    if is_word.sum() <= limit // 2:
        effect[is_word] = np.inf
    return _greatest(effect, limit)


def _greatest(values: Array, limit: int) -> Array:
    """The places, ascending, of so many of the greatest values."""
    return np.sort(np.argsort(-values, kind="stable")[:limit])
