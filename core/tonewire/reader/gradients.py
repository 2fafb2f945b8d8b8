"""Backpropagation through the reader's network. `of_x` is the slope of the loss with respect to `x`."""

from typing import NamedTuple

import numpy as np

from tonewire.compiled.compiling import entry_point, stage
from tonewire.compiled.records import Array
from tonewire.compiled.vectors import LANES, load, spread, square_root, store
from tonewire.reader import network as net
from tonewire.reader.network import FINAL, GATES, LAYER_COLUMNS, LAYERS, MEMORY, WIDTH, Network


class Targets(NamedTuple):
    """What the reader should say about stretches of the texts: a row for each, in the order of the texts."""

    texts: Array
    """The index of its text."""
    places: Array
    """Its start and end, in bytes. `Lessons` holds them in tokens."""
    scores: Array
    """A probability for each label."""
    weights: Array
    shifts: Array
    """Added to the logits while training, so that a source's own mix of labels is not learned."""


def gradients(
    network: Network, vectors: Array, part: tuple[Array, ...], targets: Targets, rows: Array, spans: Array
) -> tuple[float, Network, Array]:
    """The mean cross-entropy of these rows of the targets, and the slopes of its sum."""
    entries, factors, ends, opens = part
    count = len(opens)
    room = net.make_room(count)
    outputs = np.empty((count + net.TILE, network.head.shape[1]), np.float32)
    _forward(vectors, entries, factors, ends, opens, *network.rounded(), room, outputs)
    activations, slopes = room[0][:count], Network(*map(np.zeros_like, network))
    of_outputs = np.zeros((count, outputs.shape[1]), np.float32)
    chosen = targets.scores[rows], targets.weights[rows], targets.shifts[rows]
    loss = _pool_back(outputs, network.bias, spans, *chosen, of_outputs, slopes.bias)

    def back(first: int, weights: Array, of_result: Array, of_weights: Array) -> Array:
        of_weights[:-1] = activations[:, first : first + len(weights) - 1].T @ of_result
        of_weights[-1] = np.ones(count, np.float32) @ of_result
        of_source: Array = of_result @ weights[:-1].T
        return of_source

    of_tokens = back(FINAL, network.head, of_outputs, slopes.head)
    of_gates = np.empty((count, 2 * MEMORY), np.float32)
    for layer in reversed(range(LAYERS)):
        own, following = layer * LAYER_COLUMNS, (layer + 1) * LAYER_COLUMNS
        was_added = activations[:, following : following + WIDTH] > activations[:, own : own + WIDTH]
        of_layer = back(own, network.mixers[layer], of_tokens * was_added, slopes.mixers[layer])
        _remember_back(activations, opens, GATES + layer * 2 * MEMORY, own + WIDTH, of_layer, of_gates)
        of_tokens += of_layer[:, :WIDTH]
        of_tokens += back(own, network.gates[layer], of_gates, slopes.gates[layer])
    return loss, slopes, _embed_back(of_tokens, entries, factors, ends, len(vectors))


@entry_point
def _forward(
    vectors: Array,
    entries: Array,
    factors: Array,
    ends: Array,
    opens: Array,
    gates: Array,
    mixers: Array,
    head: Array,
    unit: float,
    room: net.Room,
    outputs: Array,
) -> None:
    net.embed(vectors, 1.0, entries, factors, ends, room)
    net.forward(gates, mixers, head, unit, opens, room, outputs)


@entry_point
def _pool_back(
    outputs: Array,
    bias: Array,
    spans: Array,
    scores: Array,
    weights: Array,
    shifts: Array,
    of_outputs: Array,
    of_bias: Array,
) -> float:
    logits, errors, loss = np.empty(len(bias)), np.empty(len(bias)), 0.0
    for row in range(len(spans)):
        total = net.pool(outputs[spans[row, 0] : spans[row, 1]], bias, logits)
        loss += weights[row] * _cross_entropy(logits, shifts[row], scores[row], errors)
        for label in range(len(bias)):
            of_bias[label] += weights[row] * errors[label]
        for token in range(spans[row, 0], spans[row, 1]):
            attention = weights[row] * outputs[token, 0] / total
            for label in range(len(bias)):
                of_outputs[token, 1 + label] += attention * errors[label]
                lead = outputs[token, 1 + label] - (logits[label] - bias[label])
                of_outputs[token, 0] += attention * errors[label] * lead
    return loss / max(float(weights.sum()), 1e-9)


@stage
def _cross_entropy(logits: Array, shifts: Array, scores: Array, errors: Array) -> float:
    """Fills in how far each label's probability lies above its score."""
    greatest, total, loss = -np.inf, 0.0, 0.0
    for label in range(len(logits)):
        greatest = max(greatest, logits[label] + shifts[label])
    for label in range(len(logits)):
        errors[label] = np.exp(logits[label] + shifts[label] - greatest)
        total += errors[label]
    for label in range(len(logits)):
        loss -= scores[label] * np.log(errors[label] / total + 1e-12)
        errors[label] = errors[label] / total - scores[label]
    return loss


@entry_point
def _remember_back(
    activations: Array, opens: Array, gate: int, memory: int, of_layer: Array, of_gates: Array
) -> None:
    for at in range(0, MEMORY, LANES):
        carried = spread(0)
        for step in range(len(opens) - 1, -1, -1):
            token, is_fresh = net.step_of(opens, step, at)
            before = (
                spread(0) if is_fresh else load(activations, net.step_of(opens, step - 1, at)[0], memory + at)
            )
            own, candidate = load(activations, token, gate + at), load(activations, token, gate + MEMORY + at)
            of_held, opened, square = (
                carried + load(of_layer, token, WIDTH + at),
                net.opening(own),
                spread(1) + own * own,
            )
            store(
                of_gates,
                token,
                at,
                of_held * (candidate - before) * spread(0.5) / (square * square_root(square)),
            )
            store(of_gates, token, MEMORY + at, of_held * opened)
            carried = spread(0) if is_fresh else of_held * (spread(1) - opened)


@entry_point
def _embed_back(of_tokens: Array, entries: Array, factors: Array, ends: Array, size: int) -> Array:
    of_vectors = np.zeros((size, WIDTH), np.float32)
    for token in range(len(ends) - 1):
        for at in range(ends[token], ends[token + 1]):
            for column in range(0, WIDTH, LANES):
                added = spread(factors[at]) * load(of_tokens, token, column)
                store(of_vectors, entries[at], column, load(of_vectors, entries[at], column) + added)
    return of_vectors
