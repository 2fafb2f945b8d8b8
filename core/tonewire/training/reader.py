"""Trains a reader: a linear model, and a network that starts from the bundled one or from a given one."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special

from tonewire.compiled.batch import pack
from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.labels import match_label
from tonewire.limits import MAX_TEXT_BYTES
from tonewire.linear.classifier import LinearClassifier
from tonewire.model import load
from tonewire.reader.classifier import ReaderClassifier, can_share_tokens, to_whole_numbers
from tonewire.reader.descent import Learner, Schedule, prepare, random_network
from tonewire.reader.gradients import Targets
from tonewire.reader.network import Network
from tonewire.reader.vocabulary import PIPELINE, UNKNOWN_LANGUAGE
from tonewire.text.tokens import tokens_in
from tonewire.training import Progress
from tonewire.training.data import FAIR_AGREEMENT, TrainingSet
from tonewire.training.linear import train_linear
from tonewire.training.options import TrainingOptions, with_defaults

_TUNING = Schedule(epochs=2, network_rate=3e-4, vector_rate=0.02)
_NEW_TASK = Schedule(epochs=5, network_rate=2e-3, vector_rate=0.1)
_STEPS_PER_EPOCH, _FEWEST_TOKENS_PER_STEP = 60, 256
_TEXTS_AT_A_TIME = 2000
# A new linear model is used in the languages that make up this share of its texts.
_LEARNED_SHARE = 0.05
_MOST_HELD_OUT = 4000


def train_reader(
    data: TrainingSet,
    options: TrainingOptions,
    base: ReaderClassifier | None,
    keep_languages: bool,
    progress: Progress,
) -> ReaderClassifier:
    """A new reader, or `base` continued."""
    start = base or load().classifier
    assert isinstance(start, ReaderClassifier)
    if options.algorithm not in (None, "reader"):
        raise TonewireError(
            f"the model to continue is a reader, and not {options.algorithm}.",
            hint="Leave out {algorithm}, or continue the model `linear`.",
        )
    name = options.name or (base.header.name if base else "reader")
    options = options.model_copy(update={"name": name})
    if not base and not can_share_tokens(with_defaults(_for_linear(options), 0).pipeline()):
        raise TonewireError(
            "a reader reads every word and mark, in lower case.",
            hint="Leave out {lowercase}, {punctuation} and {drop_stop_words}.",
        )
    folds = data.held_out_folds()[:1] if options.calibrate is not False else []

    def fit(chosen: TrainingSet, number: int) -> ReaderClassifier:
        def report(step: str, done: float) -> None:
            progress(step, (number + done) / (len(folds) + 1))

        return _fit(chosen, options, start, base is None, keep_languages, report)

    factors = np.ones(2)
    for held_out in folds:
        factors = _calibrate(fit(_rows(data, ~held_out), 0), _rows(data, held_out))
    return fit(data, len(folds)).reweighted(factors)


def _for_linear(options: TrainingOptions) -> TrainingOptions:
    return options.model_copy(update={"algorithm": None, "epochs": None})


def _rows(data: TrainingSet, mask: Array) -> TrainingSet:
    texts = [data.texts[row] for row in np.flatnonzero(mask).tolist()]
    return TrainingSet(texts, data.labels, data.targets[mask], data.sources[mask], data.reviews[mask])


def _fit(
    data: TrainingSet,
    options: TrainingOptions,
    start: ReaderClassifier,
    is_new: bool,
    keep_languages: bool,
    progress: Progress,
) -> ReaderClassifier:
    languages = _languages(start, data)
    linear, header = start.linear, start.header
    if is_new:
        shares = np.bincount(languages[languages >= 0], minlength=len(start.languages)) / len(languages)
        header = header.with_linear_in(shares >= _LEARNED_SHARE)
    # A text in a language that the network does not know is for the linear model alone.
    is_linear = np.array([each.on_long[0] > 0 for each in header.languages])[languages.clip(min=0)]
    is_linear[languages == UNKNOWN_LANGUAGE] = not keep_languages
    own = data if is_new or not is_linear.any() else _rows(data, is_linear)
    if is_new or is_linear.any() or data.labels != start.labels:
        earlier = None if is_new else linear.parameters
        linear = LinearClassifier(
            train_linear(
                own,
                _for_linear(options),
                earlier,
                keep_languages,
                lambda step, done: progress(step, done / 2),
            )
        )
    network, vectors = _teach_network(start, data, options.epochs, progress)
    whole, scale = to_whole_numbers(vectors)
    header = header.model_copy(update={"name": options.name, "scale": scale})
    return ReaderClassifier(header, linear, start.vocabulary, whole, network)


def _languages(reader: ReaderClassifier, data: TrainingSet) -> Array:
    starts = range(0, len(data.texts), _TEXTS_AT_A_TIME)
    batches = (pack(data.texts[start : start + _TEXTS_AT_A_TIME]) for start in starts)
    return np.concatenate(
        [reader.vocabulary.identify(batch, tokens_in(batch, PIPELINE)) for batch in batches]
    )


def _teach_network(
    start: ReaderClassifier, data: TrainingSet, epochs: int | None, progress: Progress
) -> tuple[Network, Array]:
    count = len(data.texts)
    whole_texts = np.tile([0, MAX_TEXT_BYTES], (count, 1))
    shifts = np.float32(-20) * data.ruled_out()
    targets = Targets(np.arange(count), whole_texts, data.targets, data.importance(), shifts)
    lessons = prepare(start.vocabulary, data.texts, targets)
    network, is_known = _relabelled(start, data.labels)
    schedule = _TUNING if is_known.all() else _NEW_TASK
    schedule = replace(schedule, epochs=epochs or schedule.epochs)
    if data.labels == start.labels:
        sample = slice(None, None, count // _TEXTS_AT_A_TIME + 1)
        answers = start.read(pack(data.texts[sample])).logits.argmax(axis=1)
        trust = min(np.mean(answers == data.targets[sample].argmax(axis=1)) / FAIR_AGREEMENT, 1) ** 2
        schedule = replace(
            schedule, network_rate=schedule.network_rate * trust, vector_rate=schedule.vector_rate * trust
        )
    size = np.clip(
        len(lessons.encoded.opens) // _STEPS_PER_EPOCH, _FEWEST_TOKENS_PER_STEP, schedule.tokens_per_step
    )
    learner = Learner(network, start.vectors * np.float32(start.header.scale))
    learner.fit(
        lessons,
        replace(schedule, tokens_per_step=int(size)),
        lambda done, _: progress("Reading", 0.5 + done / 2),
    )
    return learner.network, learner.vectors


def _relabelled(start: ReaderClassifier, labels: tuple[str, ...]) -> tuple[Network, Array]:
    """The network with a head for these labels, and which of them it already knew."""
    fresh, known = random_network(len(labels)), [match_label(label, start.labels) for label in labels]
    fresh.head[:, 0] = start.network.head[:, 0]
    for column, label in enumerate(known):
        if label is not None:
            fresh.head[:, 1 + column] = start.network.head[:, 1 + start.labels.index(label)]
            fresh.bias[column] = start.network.bias[start.labels.index(label)]
    return start.network._replace(head=fresh.head, bias=fresh.bias), np.array(
        [each is not None for each in known]
    )


def _calibrate(reader: ReaderClassifier, held_out: TrainingSet) -> Array:
    """The factors for the linear model's weights and the network's that fit unseen texts best.

    They are pulled towards 1, so that a few texts move them little.
    """
    sample = slice(None, None, len(held_out.texts) // _MOST_HELD_OUT + 1)
    batch = pack(held_out.texts[sample])
    reading, weights, _ = reader.read_in_detail(batch, always_ask=True)
    linear = weights[:, :1] * reader.linear.read(batch).logits
    halves = np.stack([linear, reading.logits - linear], axis=2) / reader.rules.temperature

    def loss(logs: Array) -> float:
        scores = special.log_softmax(halves @ np.exp(logs), axis=1)
        return float(8 * logs @ logs - (scores * held_out.targets[sample]).sum())

    factors: Array = np.exp(optimize.minimize(loss, np.zeros(2), bounds=[(-3, 1)] * 2).x)
    return factors
