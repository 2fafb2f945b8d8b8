"""Trains the reader by gradient descent, with NumPy and Numba alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tonewire.compiled.batch import pack
from tonewire.compiled.compiling import entry_point
from tonewire.compiled.records import Array
from tonewire.compiled.vectors import LANES, load, spread, store
from tonewire.reader.gradients import Targets, gradients
from tonewire.reader.network import MEMORY, WIDTH, Network
from tonewire.reader.vocabulary import PIPELINE, Encoded, Vocabulary, whole_texts
from tonewire.text.tokens import tokens_in

_TEXTS_AT_A_TIME = 2000
_WARM_UP = 0.03
_GREATEST_GRADIENT = 1.0


class Lessons(NamedTuple):
    """Texts as the network takes them, with their targets."""

    encoded: Encoded
    targets: Targets


@dataclass(frozen=True)
class Schedule:
    """How long and how fast the reader learns."""

    epochs: int = 2
    tokens_per_step: int = 4096
    network_rate: float = 3e-3
    vector_rate: float = 0.05
    forgetting: float = 0.0
    """The chance that a step sees an entry's features alone. Then entries that no text has are of use too."""
    seed: int = 0


def prepare(vocabulary: Vocabulary, texts: Sequence[str], targets: Targets) -> Lessons:
    parts, places = [], np.empty_like(targets.places)
    for start in range(0, len(texts), _TEXTS_AT_A_TIME):
        batch = pack(texts[start : start + _TEXTS_AT_A_TIME])
        tokens = tokens_in(batch, PIPELINE)
        part, _ = vocabulary.encode(batch, tokens, whole_texts(tokens))
        parts.append(part._replace(entries=part.entries.copy(), factors=part.factors.copy()))
        own = slice(*targets.texts.searchsorted([start, start + batch.size]))
        rows = targets.texts[own, None] - start
        starts = tokens.records["start"] + np.repeat(batch.offsets[:-1], np.diff(tokens.offsets))
        within = np.minimum(targets.places[own], np.diff(batch.offsets)[rows])
        places[own] = starts.searchsorted(batch.offsets[rows] + within) - tokens.offsets[rows]
    entries, factors, ends, opens, offsets = zip(*parts, strict=True)
    encoded = Encoded(
        np.concatenate(entries), np.concatenate(factors), _chain(ends), np.concatenate(opens), _chain(offsets)
    )
    return Lessons(encoded, targets._replace(places=places))


def _chain(parts: Sequence[Array]) -> Array:
    return np.concatenate([[0], *map(np.diff, parts)]).cumsum()


def random_network(labels: int, seed: int = 0) -> Network:
    rng = np.random.default_rng(seed)
    gates, mixers, head, bias = Network.shapes(labels)
    matrices = [rng.normal(0, shape[-2] ** -0.5, shape).astype(np.float32) for shape in (gates, mixers, head)]
    for matrix in matrices:
        matrix[..., -1, :] = 0
    # Some of the memory starts out short, and some long.
    matrices[0][:, -1, :MEMORY] = np.tile(np.linspace(-2, 1, MEMORY // 2), 2)
    matrices[2] *= 0.2 * (np.arange(head[1]) <= labels)
    return Network(matrices[0], matrices[1], matrices[2], np.zeros(bias, np.float32))


class Learner:
    """A network and its entries' vectors while they are trained.

    With `features`, a row for each entry from a larger model, a vector is a learned projection of its
    features plus a correction of its own.
    """

    def __init__(self, network: Network, vectors: Array, features: Array | None = None) -> None:
        self.network = Network(*(part.copy() for part in network))
        self._corrections = vectors.astype(np.float32)
        self._features = np.zeros((len(vectors), 0), np.float32) if features is None else features
        size = self._features.shape[1]
        self._projection = np.random.default_rng(0).normal(0, 0.4 / max(size, 1) ** 0.5, (size, WIDTH))
        self._projection = self._projection.astype(np.float32)
        self._squares = np.full(len(vectors), 0.01, np.float32)
        self._places = np.full(len(vectors), -1, np.int32)

    @property
    def vectors(self) -> Array:
        vectors: Array = self._corrections + self._features @ self._projection
        return vectors

    def fit(self, lessons: Lessons, schedule: Schedule, on_step: Callable[[float, float], None]) -> None:
        """`on_step` is told how much is done, from 0 to 1, and the step's mean loss."""
        rng, sizes = np.random.default_rng(schedule.seed), np.diff(lessons.encoded.offsets)
        order = np.concatenate([rng.permutation(len(sizes)) for _ in range(schedule.epochs)])
        cuts = np.flatnonzero(np.diff(sizes[order].cumsum() // schedule.tokens_per_step)) + 1
        steps = list(pairwise([0, *cuts.tolist(), len(order)]))
        own_targets = lessons.targets.texts.searchsorted(np.arange(len(sizes) + 1))
        weights = [*self.network, self._projection]
        optimiser = _Adam(weights, lessons.targets.weights.sum() * schedule.epochs / len(steps))
        for number, (start, end) in enumerate(steps):
            done = (number + 0.5) / len(steps)
            pace = min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
            used, part, rows, spans = _gather(
                *lessons.encoded, own_targets, lessons.targets.places, order[start:end], self._places
            )
            features, kept = self._features[used], rng.random((len(used), 1)) >= schedule.forgetting
            vectors = features @ self._projection + self._corrections[used] * kept
            loss, of_network, of_vectors = gradients(
                self.network, vectors, part, lessons.targets, rows, spans
            )
            optimiser.step([*of_network, features.T @ of_vectors], schedule.network_rate * pace)
            rate = schedule.vector_rate * (0.5 + 0.5 * pace)
            _move_vectors(self._corrections, self._squares, used, of_vectors * kept, rate)
            on_step(done, loss)


class _Adam:
    def __init__(self, weights: list[Array], weight_per_step: float) -> None:
        self._weights, self._scale, self._steps = weights, 1 / weight_per_step, 0
        self._means = [np.zeros_like(each) for each in weights]
        self._squares = [np.zeros_like(each) for each in weights]

    def step(self, slopes: list[Array], rate: float) -> None:
        self._steps += 1
        size = self._scale * sum(float(np.vdot(slope, slope)) for slope in slopes) ** 0.5
        scale = float(self._scale * _GREATEST_GRADIENT / max(size, _GREATEST_GRADIENT))
        corrected = rate * (1 - 0.995**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for weights, slope, mean, square in zip(
            self._weights, slopes, self._means, self._squares, strict=True
        ):
            slope *= scale
            mean += 0.1 * (slope - mean)
            square += 0.005 * (slope * slope - square)
            weights -= corrected * mean / (np.sqrt(square) + 1e-8) + 0.02 * rate * weights


@entry_point
def _gather(
    entries: Array,
    factors: Array,
    ends: Array,
    opens: Array,
    offsets: Array,
    own_targets: Array,
    places: Array,
    texts: Array,
    places_of_entries: Array,
) -> tuple[Array, tuple[Array, ...], Array, Array]:
    """One step's texts, end to end. Returns the entries that they use, and numbers them by that list.

    Also returns the rows of their targets, and each one's first token and end.
    """
    size = count = targets = 0
    for text in texts:
        size += ends[offsets[text + 1]] - ends[offsets[text]]
        count += offsets[text + 1] - offsets[text]
        targets += own_targets[text + 1] - own_targets[text]
    used, own_entries = np.empty(size, np.int32), np.empty(size, np.int32)
    own_factors, own_ends = np.empty(size, np.float32), np.zeros(count + 1, np.int64)
    own_opens, rows, spans = (
        np.empty(count, np.bool_),
        np.empty(targets, np.int64),
        np.empty((targets, 2), np.int64),
    )
    distinct = size = count = targets = 0
    for text in texts:
        for row in range(own_targets[text], own_targets[text + 1]):
            rows[targets], spans[targets, 0], spans[targets, 1] = (
                row,
                count + places[row, 0],
                count + places[row, 1],
            )
            targets += 1
        for token in range(offsets[text], offsets[text + 1]):
            for at in range(ends[token], ends[token + 1]):
                if places_of_entries[entries[at]] < 0:
                    places_of_entries[entries[at]], used[distinct] = distinct, entries[at]
                    distinct += 1
                own_entries[size], own_factors[size] = places_of_entries[entries[at]], factors[at]
                size += 1
            own_opens[count], own_ends[count + 1] = opens[token], size
            count += 1
    for entry in used[:distinct]:
        places_of_entries[entry] = -1
    return used[:distinct], (own_entries, own_factors, own_ends, own_opens), rows, spans


@entry_point
def _move_vectors(vectors: Array, squares: Array, used: Array, slopes: Array, rate: float) -> None:
    """AdaGrad, with one rate for each entry: an entry moves less the more it has moved."""
    for row in range(len(used)):
        square = np.float32(0)
        for column in range(WIDTH):
            square += slopes[row, column] * slopes[row, column]
        squares[used[row]] += square / WIDTH
        step = spread(rate / np.sqrt(squares[used[row]]))
        for column in range(0, WIDTH, LANES):
            store(
                vectors,
                used[row],
                column,
                load(vectors, used[row], column) - step * load(slopes, row, column),
            )
