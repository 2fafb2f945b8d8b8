"""Splices labelled events, for the worker and for `label`, from parts that are valid JSON already."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson

from tonewire.compiled.compiling import entry_point, stage
from tonewire.compiled.packed import Packed, put_byte, put_part, put_whole, size_of
from tonewire.compiled.records import Array

_FIXED = (b'{"id":', b',"source":{', b'},"review":')
_ID, _SOURCE, _REVIEW, _END = range(4)
_EVENT, _LINE = (Packed.of([*_FIXED, end]) for end in (b"}", b"}\n"))
_LONGEST_WHOLE = 20


class Sources(NamedTuple):
    """Where each review came from: some members, of which the last lacks its value, and that number."""

    members: Packed
    """Such as `"line":`. Reviews share them."""
    choices: Array
    numbers: Array


def write_events(ids: Packed, verdicts: Packed, sources: Sources, reviews: Packed, *, lines: bool) -> Packed:
    return _splice(_LINE if lines else _EVENT, ids, verdicts, sources, reviews)


@entry_point
def _splice(fixed: Packed, ids: Packed, verdicts: Packed, sources: Sources, reviews: Packed) -> Packed:
    count = len(sources.numbers)
    assert len(ids.offsets) == len(verdicts.offsets) == len(reviews.offsets) == count + 1
    room = len(ids.data) + len(verdicts.data) + len(reviews.data)
    for row in range(count):
        room += len(fixed.data) + 1 + size_of(sources.members, sources.choices[row]) + _LONGEST_WHOLE
    out, offsets = np.empty(room, np.uint8), np.zeros(count + 1, np.int64)
    _fill(out, offsets, fixed, ids, verdicts, sources, reviews)
    return Packed(out[: offsets[count]], offsets)


@stage
def _fill(
    out: Array,
    offsets: Array,
    fixed: Packed,
    ids: Packed,
    verdicts: Packed,
    sources: Sources,
    reviews: Packed,
) -> None:
    for row in range(len(sources.numbers)):
        at = put_part(out, put_part(out, offsets[row], fixed, _ID), ids, row)
        at = put_part(out, put_byte(out, at, ord(",")), verdicts, row)
        at = put_part(out, put_part(out, at, fixed, _SOURCE), sources.members, sources.choices[row])
        at = put_part(out, put_whole(out, at, sources.numbers[row]), fixed, _REVIEW)
        offsets[row + 1] = put_part(out, put_part(out, at, reviews, row), fixed, _END)


def each_as_json(values: Sequence[Any]) -> Packed:
    """One call writes them all, since orjson takes kilobytes for each result, however short.

    >>> each_as_json(['a,"b', {"c": [1, 2]}, 2**70]).parts()
    [b'"a,\\\\"b"', b'{"c":[1,2]}', b'1180591620717411303424']
    """
    try:
        array = orjson.dumps(values)
    except orjson.JSONEncodeError:  # an integer beyond 64 bits, or a lone surrogate
        array = json.dumps(values, separators=(",", ":")).encode()
    return _items(array, len(values))


@entry_point
def _items(array: bytes, count: int) -> Packed:
    text = np.frombuffer(array, np.uint8)
    out, offsets = np.empty(len(text), np.uint8), np.zeros(count + 1, np.int64)
    at = item = depth = 0
    in_string = is_escaped = False
    for index in range(1, len(text) - 1):
        byte = text[index]
        if in_string:
            in_string, is_escaped = is_escaped or byte != ord('"'), not is_escaped and byte == ord("\\")
        elif byte == ord(",") and not depth:
            item += 1
            offsets[item] = at
            continue
        else:
            in_string = byte == ord('"')
            depth += int(byte | 0x20 == ord("{")) - int(byte | 0x20 == ord("}"))
        out[np.uint64(at)] = byte
        at += 1
    offsets[count] = at
    return Packed(out[:at], offsets)
