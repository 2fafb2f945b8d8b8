"""Kafka's murmur2 partitioning, for a whole batch at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tonewire.compiled.compiling import entry_point, inline
from tonewire.compiled.hashing import times
from tonewire.compiled.packed import Packed, size_of
from tonewire.compiled.records import Array
from tonewire_worker.kafka.records import Sends

_SEED, _FACTOR, _32_BITS = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF
# What Kafka adds to a record's key and value, with the header that every labelled event has.
_RECORD_FRAMING_BYTES = 52


def partitions_of(keys: Sequence[bytes], count: int) -> Array:
    """Where Java's producer would put each key, in a topic of `count` partitions."""
    partitions: Array = _murmur2_all(Packed.of(keys)) % count
    return partitions


def rounds(sends: Sends, count: int, max_bytes: int) -> list[Sends]:
    """Cuts the sends, in order, wherever one partition's share would pass `max_bytes`. It is an estimate.

    >>> sends = Sends.of([(key, b"x" * 48, None, None) for key in [b"a", b"d"] * 3])
    >>> [len(each) for each in rounds(sends, 2, 250)]
    [4, 2]
    """
    sizes = np.fromiter(map(len, _nulls_as_empty(sends.values)), np.int64, len(sends)) + _RECORD_FRAMING_BYTES
    cuts = _cuts(Packed.of(_nulls_as_empty(sends.keys)), sizes, count, max_bytes).tolist()
    return [sends[start:end] for start, end in zip([0, *cuts], [*cuts, len(sends)], strict=True)]


def _nulls_as_empty(column: list[Any]) -> list[bytes]:
    return column if all(column) else [part or b"" for part in column]


@entry_point
def _cuts(keys: Packed, sizes: Array, count: int, max_bytes: int) -> Array:
    cuts, found = np.empty(len(sizes), np.int64), 0
    # What each partition holds, and in which round that was.
    filled, filled_in = np.zeros(count, np.int64), np.zeros(count, np.int64)
    for row in range(len(sizes)):
        partition, size = _murmur2(keys, row) % count, sizes[row] + size_of(keys, row)
        before = filled[partition] if filled_in[partition] == found else 0
        if before and before + size > max_bytes:
            cuts[found], found, before = row, found + 1, 0
        filled[partition], filled_in[partition] = before + size, found
    return cuts[:found]


@entry_point
def _murmur2_all(keys: Packed) -> Array:
    hashes = np.empty(len(keys.offsets) - 1, np.int64)
    for row in range(len(hashes)):
        hashes[row] = _murmur2(keys, row)
    return hashes


@inline
def _mix(value: int) -> int:
    return times(value, _FACTOR) & _32_BITS


@inline
def _little_endian(data: Array, start: int, end: int) -> int:
    number: Any = 0
    for at in range(start, end):
        number |= np.int64(data[np.uint64(at)]) << 8 * (at - start)
    return int(number)


@inline
def _murmur2(keys: Packed, row: int) -> int:
    """Without its sign bit."""
    at, end = keys.offsets[row], keys.offsets[row + 1]
    state = _SEED ^ (end - at)
    while at + 4 <= end:
        word = _mix(_little_endian(keys.data, at, at + 4))
        state, at = _mix(state) ^ _mix(word ^ word >> 24), at + 4
    if at < end:
        state = _mix(state ^ _little_endian(keys.data, at, end))
    state = _mix(state ^ state >> 13)
    return (state ^ state >> 15) & 0x7FFFFFFF
