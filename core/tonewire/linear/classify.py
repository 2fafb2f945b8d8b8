"""Adds up the weights of a text's known features, and shares the sum out among its tokens."""

import math

import numpy as np

from tonewire.compiled.compiling import inline, stage, summing
from tonewire.compiled.records import Array, Record
from tonewire.compiled.table import FIRST_VALUE, Table, bucket_of, confirm, prefetch_row, row_of
from tonewire.text.clauses import CONTRAST
from tonewire.text.workspace import ENDING, OPENING, PAIRS, ROOM, SINGLES, STEMS, TRIPLES, padded

SCALE = FIRST_VALUE
WEIGHTS = FIRST_VALUE + 1
_HALF, _THIRD = np.float32(1 / 2), np.float32(1 / 3)


@stage
def look_up(work: Record, count: int, table: Table) -> None:
    """Finds each feature's row, and prefetches them all at once: the table is larger than the cache."""
    for token in range(padded(count)):
        for lane in range(4):
            work["row"][lane * ROOM + token] = bucket_of(table, work["key"][lane * ROOM + token])
    for token in range(count):
        for lane in range(4):
            work["row"][lane * ROOM + token] = table.pilots[work["row"][lane * ROOM + token]]
    for token in range(padded(count)):
        for lane in range(4):
            place = lane * ROOM + token
            work["row"][place] = row_of(table, work["key"][place], work["row"][place])
    for token in range(count):
        for lane in range(4):
            prefetch_row(table, work["row"][lane * ROOM + token])


@stage
def _fetch(work: Record, count: int, table: Table, first: int, second: int, third: int) -> None:
    """Each feature's scale, and its weights for these labels. They are zeros for an unknown feature."""
    for token in range(count):
        for lane in range(4):
            place = lane * ROOM + token
            work["row"][place] = row = confirm(table, work["key"][place], work["row"][place])
            numbers = table.rows[row]
            work["scale"][place] = numbers[SCALE]
            work["weights"][0, place] = numbers[np.uint64(WEIGHTS + first)]
            work["weights"][1, place] = numbers[np.uint64(WEIGHTS + second)]
            work["weights"][2, place] = numbers[np.uint64(WEIGHTS + third)]


@stage
def add_up(work: Record, count: int, table: Table, numbers: Record, sums: Array) -> float:
    """Fills in the logit of each label, and returns the norm by which the weights were divided."""
    square = 0.0
    for first in range(0, len(sums), 3):
        second, third = min(first + 1, len(sums) - 1), min(first + 2, len(sums) - 1)
        _fetch(work, count, table, first, second, third)
        sums[first], sums[second], sums[third], square = _sums(work, count)
    norm = _norm_of(square, numbers)
    for label in range(len(sums)):
        sums[label] = numbers["bias"][label] + sums[label] / norm
    return norm


@summing
def _sums(work: Record, count: int) -> tuple[float, float, float, float]:
    first = second = third = square = 0.0
    for token in range(padded(count)):
        to_first = to_second = to_third = to_square = np.float32(0)
        for lane in range(4):
            place = lane * ROOM + token
            value = work["amount"][place] * work["scale"][place]
            to_first += value * work["weights"][0, place]
            to_second += value * work["weights"][1, place]
            to_third += value * work["weights"][2, place]
            to_square += _square_gain(work, place)
        first, second = first + np.float64(to_first), second + np.float64(to_second)
        third, square = third + np.float64(to_third), square + np.float64(to_square)
    return first, second, third, square


@inline
def _square_gain(work: Record, place: int) -> float:
    """What this occurrence adds to the squared length of the vector."""
    amount, total, scale = work["amount"][place], work["total"][place], work["scale"][place]
    gain: float = amount * (total + total - amount) * scale * scale
    return gain


@inline
def _norm_of(square: float, numbers: Record) -> float:
    return math.sqrt(square + numbers["norm_floor"]) if numbers["normalise"] else 1.0


@stage
def share_out(
    work: Record,
    count: int,
    table: Table,
    numbers: Record,
    labels: int,
    axis: tuple[int, int],
    norm: float,
    tokens: Array,
) -> None:
    """Fills in each token's share of the log odds of the two labels in `axis`, and each clause's opinion."""
    up, down = axis
    if labels > 3:
        # `add_up` has left only the last three labels' weights.
        _fetch(work, count, table, up, down, down)
        up, down = 0, 1
    _find_pulls(work, count, (_side(0, up, down), _side(1, up, down), _side(2, up, down)))
    pull, square, scale = 0.0, 0.0, 1 / norm
    for token in range(count):
        tokens[token]["share"] = work["pull"][token] * scale
        # `but` itself leans negative, and says nothing about the clause that it opens.
        pull += work["pull"][token] if work["role"][token] < CONTRAST else 0.0
        square += work["square"][token]
        if token + 1 == count or work["clause"][token + 1] != work["clause"][token]:
            tokens[token]["opinion"] = pull / _norm_of(square, numbers)
            pull = square = 0.0


@stage
def _find_pulls(work: Record, count: int, sides: tuple[np.float32, ...]) -> None:
    """An n-gram's pull goes to its tokens in equal parts, so the tokens' pulls add up to the whole."""
    opening, opening_square = _pull(work, OPENING, sides), _square_gain(work, OPENING)
    ending, ending_square = _pull(work, ENDING, sides), _square_gain(work, ENDING)
    work["amount"][OPENING] = work["amount"][ENDING] = 0
    for token in range(padded(count)):
        single, stem, pair, triple = SINGLES + token, STEMS + token, PAIRS + token, TRIPLES + token
        work["pull"][token] = (
            _pull(work, single, sides)
            + _pull(work, stem, sides)
            + _HALF * (_pull(work, pair, sides) + _pull(work, pair + 1, sides))
            + _THIRD
            * (_pull(work, triple, sides) + _pull(work, triple + 1, sides) + _pull(work, triple + 2, sides))
        )
        own = _square_gain(work, single) + _square_gain(work, stem)
        work["square"][token] = own + _square_gain(work, pair + 1) + _square_gain(work, triple + 2)
    work["pull"][0] += opening
    work["square"][0] += opening_square
    work["pull"][count - 1] += ending
    work["square"][count - 1] += ending_square


@inline
def _side(label: int, up: int, down: int) -> np.float32:
    return np.float32(int(label == up) - int(label == down))


@inline
def _pull(work: Record, place: int, sides: tuple[np.float32, ...]) -> np.float32:
    weights = work["weights"]
    lean = sides[0] * weights[0, place] + sides[1] * weights[1, place] + sides[2] * weights[2, place]
    pull: np.float32 = work["amount"][place] * work["scale"][place] * lean
    return pull
