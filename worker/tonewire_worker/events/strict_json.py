"""Parses only what any JSON parser would take, because the same bytes are copied into the output."""

import base64
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
import orjson

from tonewire.compiled.compiling import entry_point, stage
from tonewire.compiled.packed import Packed
from tonewire.compiled.records import Array
from tonewire_worker.errors import BadData
from tonewire_worker.events.columns import each

# .NET's parser stops at 64 levels, the fewest among the common ones, and a labelled event adds one.
MAX_DEPTH = 60
_BRACE, _BRACKET = b"{["
_NOT_A_NUMBER = re.compile(r"-?(?:NaN|Infinity)")


def parse(data: bytes) -> Any:
    try:
        parsed = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        raise BadData("malformed", _why(data, error)) from None
    # Each test is far cheaper than the next, and most events are flat.
    if (data.rfind(_BRACE) > 0 or _BRACKET in data) and data.count(_BRACE) + data.count(_BRACKET) > MAX_DEPTH:
        require_shallow(parsed)
    return parsed


def parse_ordinary(documents: Sequence[bytes], packed: Packed) -> list[Any]:
    """Many at once, with None for each that needs `parse` to judge it. `packed` holds the same documents."""
    parsed = each(orjson.loads, documents, orjson.JSONDecodeError)
    for row in np.flatnonzero(_count_openings(packed) > MAX_DEPTH).tolist():
        try:
            require_shallow(parsed[row])
        except BadData:
            parsed[row] = None
    return parsed


@entry_point
def _count_openings(packed: Packed) -> Array:
    counts = np.zeros(len(packed.offsets) - 1, np.int64)
    for row in range(len(counts)):
        counts[row] = _openings(packed.data[packed.offsets[row] : packed.offsets[row + 1]])
    return counts


@stage
def _openings(document: Array) -> int:
    count = 0
    for at in range(len(document)):
        count += document[at] | (_BRACE ^ _BRACKET) == _BRACE
    return count


def write(value: Any) -> bytes:
    """Also takes what Avro has and JSON lacks. NaN becomes null, and a time is written in ISO 8601."""
    # The copy has only its own length, where orjson's result holds kilobytes to spare.
    return memoryview(orjson.dumps(value, default=_plain)).tobytes()


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, Decimal):
        return orjson.Fragment(str(value))
    raise TypeError(type(value).__name__)


def require_shallow(value: Any) -> None:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return
        level = [item for held in containers for item in (held.values() if isinstance(held, dict) else held)]
    raise BadData("malformed", f"it is nested more than {MAX_DEPTH} levels deep")


def _why(data: bytes, error: orjson.JSONDecodeError) -> str:
    if not data.strip():
        return "the value is empty"
    try:
        text = data.decode()
    except UnicodeDecodeError as broken:
        return f"not UTF-8, at byte {broken.start:,}"
    cause = "JSON has no NaN or Infinity" if _NOT_A_NUMBER.match(text, error.pos) else error.msg
    return f"not JSON, at character {error.pos:,}: {cause}"
