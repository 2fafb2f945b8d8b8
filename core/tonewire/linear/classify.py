"""Stage 5: adds up the weights of the known features, and turns the sums into probabilities."""

import math

import numpy as np

from tonewire.compiled.compiling import inline, stage, summing
from tonewire.compiled.records import Array, Record
from tonewire.compiled.table import FIRST_VALUE, Table, bucket_of, confirm, expect, row_of
from tonewire.text.workspace import ROOM, padded

SCALE = FIRST_VALUE
WEIGHTS = FIRST_VALUE + 1


@stage
def look_up(work: Record, count: int, table: Table) -> None:
    """The rows are larger than the processor's caches. Asked for together, they arrive together."""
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
            expect(table, work["row"][lane * ROOM + token])


@stage
def fetch(work: Record, count: int, table: Table, first: int, second: int, third: int) -> None:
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
def add_up(work: Record, count: int, table: Table, config: Record, sums: Array) -> float:
    """Fills in a sum for each label, and returns the norm to divide it by."""
    square = 0.0
    for first in range(0, len(sums), 3):
        second, third = min(first + 1, len(sums) - 1), min(first + 2, len(sums) - 1)
        fetch(work, count, table, first, second, third)
        sums[first], sums[second], sums[third], square = _sums(work, count)
    return norm_of(square, config)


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
            to_square += square_gain(work, place)
        first, second = first + np.float64(to_first), second + np.float64(to_second)
        third, square = third + np.float64(to_third), square + np.float64(to_square)
    return first, second, third, square


@inline
def square_gain(work: Record, place: int) -> float:
    """What this occurrence adds to the squared length of the vector."""
    amount, total, scale = work["amount"][place], work["total"][place], work["scale"][place]
    gain: float = amount * (total + total - amount) * scale * scale
    return gain


@inline
def norm_of(square: float, config: Record) -> float:
    return math.sqrt(square + config["norm_floor"]) if config["normalise"] else 1.0


@stage
def to_probabilities(sums: Array, norm: float, config: Record) -> int:
    """In place. Returns the likeliest label."""
    best = 0
    for label in range(len(sums)):
        sums[label] = (config["bias"][label] + sums[label] / norm) / config["temperature"]
        if sums[label] > sums[best]:
            best = label
    # Taking the greatest away keeps the longest text from underflowing.
    greatest, total = sums[best], 0.0
    for label in range(len(sums)):
        sums[label] = math.exp(sums[label] - greatest)
        total += sums[label]
    for label in range(len(sums)):
        sums[label] /= total
    return best
