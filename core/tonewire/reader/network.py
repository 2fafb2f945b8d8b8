"""The reader's network, from a vector for each token to that token's attention and scores.

Each of its two layers first carries a memory through the text in both directions: at every token, a gate says
how much of the memory the token replaces (a minimal GRU). Then it mixes each token with the
memories on either side of it. A gate does not depend on the memory, so all the matrix products run on many
tokens at once. They are worked out in 16-bit whole numbers, which halves the time that a token takes.

The verdict on any stretch of text is the tokens' scores, averaged by their attention. So every token has an
exact share of it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from tonewire.compiled.compiling import allocating, inline, stage
from tonewire.compiled.processor import prefetch
from tonewire.compiled.records import Array
from tonewire.compiled.vectors import (
    FITS_ONE_REGISTER,
    LANES,
    add_products,
    load,
    positive_part,
    spread,
    square_root,
    store,
    to_floats,
)

LAYERS = 2
WIDTH = 48
"""Of a token's vector."""
MEMORY = 64
"""The first half runs from left to right, and the second from right to left."""

# The activations are one matrix, with a row for each token. Its columns are each layer's input and memory,
# then the last layer's output, then each layer's gates and candidates.
LAYER_COLUMNS = WIDTH + MEMORY
FINAL = LAYERS * LAYER_COLUMNS
GATES = FINAL + WIDTH
COLUMNS = GATES + LAYERS * 2 * MEMORY

# With narrower registers eight sums no longer fit, and under AVX2 they took twice as long as six.
TILE = 8 if FITS_ONE_REGISTER else 6
"""A product takes this many rows at a time, so a matrix of activations needs as many to spare."""
_MOST_LOG_ATTENTION = np.float32(20)
# A product sees each activation rounded to so many steps in 1, which leaves it a range of 256 either way.
_STEPS = 128
_CACHE_LINE = 64

Room = tuple[Array, Array, Array]
"""What `make_room` gives."""


class Network(NamedTuple):
    """The weights. The last row of each matrix is its bias."""

    gates: Array
    """For each layer, from a token to a gate and a candidate for each number of the memory."""
    mixers: Array
    """For each layer, from a token and its memory to what is added to the token."""
    head: Array
    """From a token to its log attention, then a score for each label, then zeros up to a whole vector."""
    bias: Array
    """The logits of a text to which no token draws attention."""

    @staticmethod
    def shapes(labels: int) -> tuple[tuple[int, ...], ...]:
        head = WIDTH + 1, (labels + LANES) // LANES * LANES
        return (LAYERS, WIDTH + 1, 2 * MEMORY), (LAYERS, LAYER_COLUMNS + 1, WIDTH), head, (labels,)

    def rounded(self) -> tuple[Array, Array, Array, float]:
        """The three matrices as `forward` takes them, and what 1 stands for in a product with them."""
        matrices = self[:3]
        # The finest steps at which every weight fits in 16 bits, and every possible sum in 32.
        greatest = max(max(np.abs(each).max(), np.abs(each).sum(axis=-2).max() / 2, 1) for each in matrices)
        steps = 32_000 / float(greatest)
        gates, mixers, head = (_in_pairs(each * steps) for each in matrices)
        return gates, mixers, head, 1 / (steps * _STEPS)


def _in_pairs(matrix: Array) -> Array:
    """Each two rows of weights become one row of pairs. The bias stays last, in the units of a product."""
    whole = np.rint(matrix[..., :-1, :]).astype(np.int32)
    pairs = whole[..., 0::2, :] & 0xFFFF | whole[..., 1::2, :] << 16
    both = np.concatenate([pairs, np.rint(matrix[..., -1:, :] * _STEPS).astype(np.int32)], axis=-2)
    result = _on_cache_line(np.empty(both.size + LANES, np.int32), both.size).reshape(both.shape)
    result[:] = both
    return result


@allocating
def _on_cache_line(numbers: Array, count: int) -> Array:
    """So many of the numbers, from the first that starts a line of the processor's cache."""
    first = -np.int64(numbers.ctypes.data) % _CACHE_LINE // numbers.itemsize
    return numbers[first : first + count]


@allocating
def make_room(tokens: int) -> tuple[Array, Array, Array]:
    """The activations for so many tokens. Then those that products read, as int16 and again as pairs."""
    rows = tokens + TILE
    activations = _on_cache_line(np.empty(rows * COLUMNS + LANES, np.float32), rows * COLUMNS)
    pairs = _on_cache_line(np.empty(rows * GATES // 2 + LANES, np.int32), rows * GATES // 2)
    return activations.reshape(rows, -1), pairs.view(np.int16).reshape(rows, -1), pairs.reshape(rows, -1)


@inline
def _keep(room: Room, token: int, column: int, vector: Any) -> None:
    """Stores activations that a product will read."""
    store(room[0], token, column, vector)
    store(room[1], token, column, vector * spread(_STEPS))


@stage
def embed(vectors: Array, scale: float, entries: Array, factors: Array, ends: Array, room: Room) -> None:
    """A token's vector is the weighted sum of those of its entries, from `ends[token]` to the next end."""
    for at in range(ends[0], ends[-1]):
        row = vectors.ctypes.data + np.int64(entries[at]) * vectors.strides[0]
        prefetch(row)
        prefetch(row + vectors.strides[0] - 1)
    for token in range(len(ends) - 1):
        first = second = third = spread(0)
        for at in range(ends[token], ends[token + 1]):
            entry, factor = entries[at], spread(factors[at] * scale)
            first = first + factor * load(vectors, entry, 0)
            second = second + factor * load(vectors, entry, LANES)
            third = third + factor * load(vectors, entry, 2 * LANES)
        _keep(room, token, 0, first)
        _keep(room, token, LANES, second)
        _keep(room, token, 2 * LANES, third)


@stage
def forward(
    gates: Array, mixers: Array, head: Array, unit: float, opens: Array, room: Room, outputs: Array
) -> None:
    """Fills in the activations after `embed`, and the outputs. No memory crosses a token that `opens`."""
    count, (activations, _, pairs) = len(opens), room
    for layer in range(LAYERS):
        own, gate = layer * LAYER_COLUMNS, GATES + layer * 2 * MEMORY
        _multiply(pairs, own, gates[layer], unit, count, activations, gate)
        _remember(room, opens, gate, own + WIDTH)
        following = own + LAYER_COLUMNS
        _multiply(pairs, own, mixers[layer], unit, count, activations, following)
        for token in range(count):
            for at in range(0, WIDTH, LANES):
                added = positive_part(load(activations, token, following + at))
                _keep(room, token, following + at, load(activations, token, own + at) + added)
    _multiply(pairs, FINAL, head, unit, count, outputs, 0)
    for token in range(count):
        outputs[token, 0] = math.exp(min(outputs[token, 0], _MOST_LOG_ATTENTION))


@stage
def _multiply(
    source: Array, first: int, weights: Array, unit: float, count: int, target: Array, into: int
) -> None:
    """Puts `source[:count] @ weights[:-1] + weights[-1]` in `target`. Each starts at the column given."""
    depth = len(weights) - 1
    for row in range(0, count, TILE):
        for column in range(0, weights.shape[1], LANES):
            a = b = c = d = e = f = g = h = load(weights, depth, column)
            for step in range(depth):
                pairs, at = load(weights, step, column), np.uint64(first // 2 + step)
                a, b = _add(a, pairs, source, row, at), _add(b, pairs, source, row + 1, at)
                c, d = _add(c, pairs, source, row + 2, at), _add(d, pairs, source, row + 3, at)
                e, f = _add(e, pairs, source, row + 4, at), _add(f, pairs, source, row + 5, at)
                if TILE == 8:
                    g, h = _add(g, pairs, source, row + 6, at), _add(h, pairs, source, row + 7, at)
            for offset, sums in enumerate((a, b, c, d, e, f, g, h)):
                if offset < TILE:
                    store(target, row + offset, into + column, to_floats(sums) * spread(unit))


@inline
def _add(sums: Any, pairs: Any, source: Array, row: int, column: np.uint64) -> Any:
    return add_products(sums, pairs, source[np.uint64(row), column])


@inline
def opening(gate: Any) -> Any:
    """From 0 to 1, like the logistic function but with no exponential."""
    return spread(0.5) + spread(0.5) * gate / square_root(spread(1) + gate * gate)


@inline
def step_of(opens: Array, step: int, at: int) -> tuple[int, bool]:
    """The token at this step of the memory's column `at`, and whether the memory starts afresh there."""
    if at < MEMORY // 2:
        return step, step == 0 or bool(opens[step])
    token = len(opens) - 1 - step
    return token, step == 0 or bool(opens[token + 1])


@stage
def _remember(room: Room, opens: Array, gate: int, memory: int) -> None:
    activations = room[0]
    for at in range(0, MEMORY, LANES):
        held = spread(0)
        for step in range(len(opens)):
            token, is_fresh = step_of(opens, step, at)
            held = spread(0) if is_fresh else held
            candidate = load(activations, token, gate + MEMORY + at)
            held = held + opening(load(activations, token, gate + at)) * (candidate - held)
            _keep(room, token, memory + at, held)


@stage
def pool(outputs: Array, bias: Array, logits: Array) -> float:
    """Fills in the logits of these tokens, and returns the total attention.

    The total starts at 1, so a text with nothing worth attention keeps the bias.
    """
    total = 1.0
    for token in range(len(outputs)):
        total += outputs[token, 0]
    for label in range(len(logits)):
        weighted = 0.0
        for token in range(len(outputs)):
            weighted += outputs[token, 0] * outputs[token, 1 + label]
        logits[label] = bias[label] + weighted / total
    return total
