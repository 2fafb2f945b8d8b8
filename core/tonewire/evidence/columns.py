"""Joins each verdict's phrases into two cells of a table: those on its side, and those against it."""

import numpy as np

from tonewire.compiled.batch import TextBatch
from tonewire.compiled.compiling import entry_point
from tonewire.compiled.packed import Packed, put_byte
from tonewire.compiled.records import Array

_SEPARATOR = np.frombuffer(b" | ", np.uint8)


def joined_phrases(texts: TextBatch, phrases: Array, counts: Array, is_positive: Array) -> list[str | None]:
    """For each text, its first `counts` phrases that are positive, or else negative. None if it has none."""
    packed = Packed(*_join(texts.data, texts.offsets, phrases, counts, is_positive))
    return [cell or None for cell in map(bytes.decode, packed.parts())]


@entry_point
def _join(
    data: bytes, offsets: Array, phrases: Array, counts: Array, is_positive: Array
) -> tuple[Array, Array]:
    texts, ends, room = np.frombuffer(data, np.uint8), np.zeros(len(counts) + 1, np.int64), 0
    for row in range(len(counts)):
        for phrase in phrases[row, : counts[row]]:
            room += phrase["end"] - phrase["start"] + len(_SEPARATOR)
    out, at = np.empty(room, np.uint8), 0
    for row in range(len(counts)):
        for phrase in phrases[row, : counts[row]]:
            if (phrase["weight"] > 0) == is_positive[row]:
                for byte in _SEPARATOR[: len(_SEPARATOR) * (at > ends[row])]:
                    at = put_byte(out, at, byte)
                for place in range(offsets[row] + phrase["start"], offsets[row] + phrase["end"]):
                    at = put_byte(out, at, texts[place])
        ends[row + 1] = at
    return out, ends
