"""A read-only table from hashes to rows of numbers, in which a search is one step and has no branch.

It is a perfect hash. A few keys share a bucket, and each bucket has a pilot: a number, found by trial, that
sends its keys to rows of their own.
"""

from itertools import count
from typing import NamedTuple, TypeAlias

import numpy as np

from tonewire.compiled.compiling import entry_point, inline, stage
from tonewire.compiled.hashing import SEED, extend, times
from tonewire.compiled.processor import prefetch
from tonewire.compiled.records import Array

FIRST_VALUE = 2
"""A row's numbers start at this column of `Table.rows`. The columns before it hold the key."""

MISSING = 0
"""The row of every key that the table lacks. Its numbers are zeros."""

_KEYS_PER_BUCKET, _MOST_KEYS_IN_A_BUCKET = 3, 32
_ROWS_PER_KEY = 1.1
_PILOTS = 1 << 16


class Table(NamedTuple):
    """Made by `build_table`, and searched by `find`."""

    factor: int
    pilots: Array
    keys: Array
    """The rows as 64-bit integers, of which the first is the key, or -1."""
    rows: Array
    """The same memory as float32."""


TableParts: TypeAlias = tuple[int, Array, Array, Array]
"""`table[:]`. An entry point takes this, since Numba spends microseconds on the type of a named tuple."""


def build_table(keys: Array, *columns: Array) -> Table:
    """The keys are positive and distinct. Each column has a number for each key."""
    keys = np.require(keys, np.int64, ["C", "W"])
    pilots = np.zeros(len(keys) // _KEYS_PER_BUCKET + 1, np.uint16)
    rows = np.zeros((int(len(keys) * _ROWS_PER_KEY) + 16, 1 + (len(columns) + 1) // 2), np.int64)
    places = np.empty(len(keys), np.uint32)
    # Hashes spread evenly as they are. Keys that crowd a bucket are scrambled, one way after another.
    for attempt in count():
        table = Table(2 + attempt * SEED % 2**62, pilots, rows, rows.view(np.float32))
        if _find_pilots(table, keys, places):
            break
    rows[:, 0] = -1
    rows[places, 0] = keys
    for index, column in enumerate(columns):
        table.rows[places, FIRST_VALUE + index] = column
    return table


def contents(table: Table) -> tuple[Array, Array]:
    """The keys, ascending, and their rows' numbers."""
    used = np.flatnonzero(table.keys[:, 0] > 0)
    used = used[np.argsort(table.keys[used, 0])]
    return table.keys[used, 0], table.rows[used, FIRST_VALUE:]


@inline
def _scaled(value: int, size: int) -> np.uint32:
    return np.uint32(np.uint64(value >> 32 & 0xFFFFFFFF) * np.uint64(np.uint32(size)) >> np.uint64(32))


@inline
def bucket_of(table: Table, key: int) -> np.uint32:
    return _scaled(times(key, table.factor), len(table.pilots))


@inline
def row_of(table: Table, key: int, pilot: int) -> np.uint32:
    return _scaled(extend(times(pilot, SEED), key), len(table.keys))


@inline
def locate(table: Table, key: int) -> np.uint32:
    """The one row in which the key can be."""
    return row_of(table, key, table.pilots[bucket_of(table, key)])


@inline
def prefetch_row(table: Table, row: np.uint32) -> None:
    """Starts to fetch the row into the processor's cache."""
    start = table.keys.ctypes.data + np.int64(row) * table.keys.strides[0]
    prefetch(start)
    prefetch(start + table.keys.strides[0] - 1)


@inline
def confirm(table: Table, key: int, row: np.uint32) -> np.uint32:
    return np.uint32(np.int64(row) & -np.int64(table.keys[row, 0] == key))


@inline
def find(table: Table, key: int) -> np.uint32:
    """The key's row, or `MISSING`."""
    return confirm(table, key, locate(table, key))


@entry_point
def _find_pilots(table: Table, keys: Array, places: Array) -> bool:
    """Fills in the pilots, and each key's row. The fullest buckets go first, while there is most room."""
    sizes, heads = np.zeros(len(table.pilots), np.int32), np.zeros(len(table.pilots), np.uint32)
    # For each key, the one before it in its bucket.
    links, taken = np.empty(len(keys), np.uint32), np.zeros(len(table.keys), np.bool_)
    taken[MISSING] = True
    for index in range(len(keys)):
        bucket = bucket_of(table, keys[index])
        links[index], heads[bucket] = heads[bucket], index
        sizes[bucket] += 1
        if sizes[bucket] > _MOST_KEYS_IN_A_BUCKET:
            return False
    for size in range(_MOST_KEYS_IN_A_BUCKET, 0, -1):
        for each in range(len(sizes)):
            if sizes[each] == size:
                pilot = _seat(table, keys, links, heads[each], size, taken, places)
                if pilot == _PILOTS:
                    return False
                table.pilots[each] = pilot
    return True


@stage
def _seat(table: Table, keys: Array, links: Array, head: int, size: int, taken: Array, places: Array) -> int:
    """Takes a row for each of a bucket's keys, and returns the pilot that does so, or `_PILOTS`."""
    for pilot in range(_PILOTS):
        seated, index = 0, head
        while seated < size:
            row = row_of(table, keys[index], pilot)
            if taken[row]:
                break
            taken[row], places[index] = True, row
            seated, index = seated + 1, links[index]
        if seated == size:
            return pilot
        index = head
        for _ in range(seated):
            taken[places[index]], index = False, links[index]
    return _PILOTS
