"""Many byte strings end to end, as compiled code reads and writes them."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tonewire.compiled.compiling import inline
from tonewire.compiled.processor import copy_memory
from tonewire.compiled.records import Array

_PARTS_AT_A_TIME = 500


class Packed(NamedTuple):
    """Byte strings in one array."""

    data: Array
    offsets: Array
    """Where each part starts, and where the last one ends."""

    @classmethod
    def of(cls, parts: Sequence[bytes]) -> "Packed":
        offsets = np.zeros(len(parts) + 1, np.int64)
        np.fromiter(map(len, parts), np.int64, len(parts)).cumsum(out=offsets[1:])
        return cls(np.frombuffer(bytearray().join(parts), np.uint8), offsets)

    def sizes(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def parts(self) -> list[Any]:
        parts: list[bytes] = []
        # `BytesIO` copies what it is given, so it gets no more at a time than the processor's cache holds.
        for start in range(0, len(self.offsets) - 1, _PARTS_AT_A_TIME):
            ends = self.offsets[start : start + _PARTS_AT_A_TIME + 1]
            parts += map(io.BytesIO(self.data[ends[0] : ends[-1]].data).read, (ends[1:] - ends[:-1]).tolist())
        return parts


@inline
def size_of(packed: Packed, part: int) -> int:
    size: int = packed.offsets[np.uint64(part + 1)] - packed.offsets[np.uint64(part)]
    return size


@inline
def put_part(out: Array, at: int, packed: Packed, part: int) -> int:
    """Copies one part to `out[at:]`. Like every `put_` function, it returns the end of what it wrote."""
    size = size_of(packed, part)
    assert at + size <= len(out)
    copy_memory(out.ctypes.data + at, packed.data.ctypes.data + packed.offsets[np.uint64(part)], size)
    return at + size


@inline
def put_byte(out: Array, at: int, byte: int) -> int:
    out[np.uint64(at)] = byte
    return at + 1


@inline
def put_digits(out: Array, at: int, number: int, digits: int) -> int:
    """The last so many digits of a number that is not negative."""
    rest, ten = np.uint64(number), np.uint64(10)
    for place in range(digits):
        out[np.uint64(at + digits - 1 - place)] = np.uint64(ord("0")) + rest % ten
        rest //= ten
    return at + digits


@inline
def put_whole(out: Array, at: int, number: int) -> int:
    if number < 0:
        at, number = put_byte(out, at, ord("-")), -number
    digits, rest = 1, np.uint64(number)
    while rest >= np.uint64(10):
        digits, rest = digits + 1, rest // np.uint64(10)
    return put_digits(out, at, number, digits)
