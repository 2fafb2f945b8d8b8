"""Reads and writes JSON. It reads only what any parser would take, since those bytes go into the output."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
import orjson

from tonewire_worker.errors import BadData

# .NET's parser stops at 64 levels, the fewest among the common ones, and a labelled event adds one.
MAX_DEPTH = 60
NOT_JSON = (ValueError, RecursionError)
"""What msgspec raises. Unlike orjson, it keeps whole numbers beyond 64 bits exact."""

_BRACE, _BRACKET = b"{["
_NOT_A_NUMBER = re.compile(r"-?(?:NaN|Infinity)")
_TOO_DEEP = f"it is nested more than {MAX_DEPTH} levels deep"

_decode = msgspec.json.Decoder().decode
_encoder = msgspec.json.Encoder(decimal_format="number")

write: Callable[[Any], bytes] = _encoder.encode
"""Also takes what Avro has and JSON lacks. Bytes become Base64, NaN null, and a time ISO 8601."""


def write_all(values: Sequence[Any], before: bytes = b"", after: bytes = b"") -> list[bytes]:
    r"""Each value as JSON, between `before` and `after`. Neither may hold a line break.

    >>> write_all(["a\nb", 2**70], after=b",")
    [b'"a\\nb",', b'1180591620717411303424,']
    """
    lines = before + _encoder.encode_lines(values).replace(b"\n", after + b"\n" + before)
    return lines.split(b"\n")[:-1]


def parse(document: bytes) -> Any:
    """Raises `BadData`, which says what is wrong and where."""
    try:
        parsed = _decode(document)
    except RecursionError:
        raise BadData("malformed", _TOO_DEEP) from None
    except ValueError:
        raise BadData("malformed", _explain(document)) from None
    # Each test is far cheaper than the next, and most events are flat.
    is_nested = document.rfind(_BRACE) > 0 or _BRACKET in document
    if is_nested and document.count(_BRACE) + document.count(_BRACKET) > MAX_DEPTH and _is_too_deep(parsed):
        raise BadData("malformed", _TOO_DEEP)
    return parsed


def each(decode: Callable[[bytes], Any], documents: Sequence[bytes]) -> list[Any]:
    """Calls a msgspec decoder with the loop in C. A document that it refuses gives None."""
    parsed: list[Any] = []
    rest = map(decode, documents)
    while len(parsed) < len(documents):
        try:
            parsed.extend(rest)
        except NOT_JSON:
            parsed.append(None)
    return parsed


def parse_all(documents: Sequence[bytes], *, check_depth: bool = True) -> list[Any]:
    """`parse` for a batch. A document that it would refuse gives None.

    >>> parse_all([b"[1]", b"[", b"{}"])
    [[1], None, {}]
    """
    parsed = each(_decode, documents)
    if check_depth:
        for row in np.flatnonzero(_count_openings(documents) > MAX_DEPTH).tolist():
            if _is_too_deep(parsed[row]):
                parsed[row] = None
    return parsed


def _count_openings(documents: Sequence[bytes]) -> Any:
    """How many `{` and `[` each document has, which its depth cannot exceed."""
    joined = np.frombuffer(bytearray().join(documents), np.uint8)
    joined |= _BRACE ^ _BRACKET
    ends = np.fromiter(map(len, documents), np.int64, len(documents)).cumsum()
    return np.diff(np.flatnonzero(joined == _BRACE).searchsorted(ends), prepend=0)


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [item for held in containers for item in (held.values() if isinstance(held, dict) else held)]
    return True


def _explain(document: bytes) -> str:
    """Never quotes the document."""
    if not document.strip():
        return "the value is empty"
    try:
        text = document.decode()
        # msgspec often says no more than that the input is truncated.
        orjson.loads(text)
    except UnicodeDecodeError as broken:
        return f"not UTF-8, at byte {broken.start:,}"
    except orjson.JSONDecodeError as error:
        cause = "JSON has no NaN or Infinity" if _NOT_A_NUMBER.match(text, error.pos) else error.msg
        return f"not JSON, at character {error.pos:,}: {cause}"
    return "not JSON that can be read: a number is out of range"


def kind_of(value: object) -> str:
    """What a parsed value is, for a message that must not quote it."""
    kinds = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}
    return kinds.get(type(value), "a number")
