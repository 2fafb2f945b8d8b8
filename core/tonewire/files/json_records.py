"""Reads JSON Lines, and JSON documents of any length, a batch at a time."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import msgspec

from tonewire.errors import TonewireError
from tonewire.files.columns import Columns
from tonewire.files.fields import Row, as_text, from_json_text
from tonewire.files.json_wrappers import Unwrapper
from tonewire.files.rows import PLAIN_TEXT, Rows
from tonewire.files.stream import not_utf8, split_lines

MAX_VALUE_BYTES = 1 << 27
"""An object around the reviews is one value, and is held in memory."""

_decode = msgspec.json.Decoder().decode
_NOT_JSON = (ValueError, RecursionError)
# Python writes NaN for an empty cell, and half an emoji as a lone surrogate. msgspec reads neither.
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
_BATCH_ROWS = 2000
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_OBJECT_START = re.compile(r'\{\s*"[^"]{0,100}"')
_BETWEEN_VALUES = re.compile(r"[\s,]*")


def parse_object(line: str) -> Row | None:
    """The JSON object that the line is the whole of, or None."""
    try:
        value = _LENIENT.decode(line)
    except _NOT_JSON:
        return None
    return value if isinstance(value, dict) else None


def read_json_lines(chunks: Iterable[bytes]) -> Iterator[Rows]:
    for first, lines in split_lines(chunks):
        lines = list(map(bytes.strip, lines))
        try:
            rows = list(map(_decode, lines))
        except _NOT_JSON:
            rows = []
        if set(map(type, rows)) == {dict}:
            yield Rows(rows, range(first, first + len(rows)), json=lines)
        else:
            yield _read_untidy_lines(first, lines)


def _read_untidy_lines(first: int, lines: list[bytes]) -> Rows:
    numbers: list[int] = []
    records = Rows([], numbers)
    for number, line in enumerate(lines, first):
        try:
            text = line.decode().lstrip("\ufeff").strip()
        except UnicodeDecodeError:
            raise not_utf8(f"line {number}") from None
        if not text:
            continue
        numbers.append(number)
        try:
            _append(records, _encodable(_LENIENT.decode(text.removesuffix(",")), text))
        except _NOT_JSON as error:
            records.add_unreadable(text, f"it is not valid JSON ({_cause(error)})")
    return records


def _encodable(value: Any, written: str) -> Any:
    """The value without halves of emoji, which JSON can spell and UTF-8 cannot hold."""
    return (
        json.loads(as_text(value)) if _SURROGATE.search(written) and isinstance(value, dict | list) else value
    )


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return error.msg.removesuffix(" at").removesuffix(" starting").lower()
    return "a value is too long or too deeply nested"


def _append(records: Rows, value: Any) -> None:
    if isinstance(inner := from_json_text(value), dict):
        records.rows.append(inner)
    elif isinstance(value, dict | str):
        records.rows.append({PLAIN_TEXT: as_text(value)} if isinstance(value, str) else value)
    else:
        records.add_unreadable(value, "it is neither a JSON object nor a string")


def read_json(chunks: Iterable[bytes], columns: Columns) -> Iterator[Rows]:
    """Reads an array of reviews, reviews one after another, or objects that hold reviews at any depth."""
    unwrapper, count = Unwrapper(columns), 0
    for values, in_array in _values(chunks):
        found = unwrapper.reviews(values, is_document=not in_array)
        for start in range(0, len(found), _BATCH_ROWS):
            items = found[start : start + _BATCH_ROWS]
            records = Rows(items, range(count + 1, count + len(items) + 1), "item")
            if set(map(type, items)) != {dict}:
                records.rows = []
                for item in items:
                    _append(records, item)
            count += len(items)
            yield records


def as_json_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    r"""Each value on a line, where the text may also be an array, or indented as `jq` writes.

    >>> list(as_json_lines(iter([b'[{"a": 1},\n 2]']))), list(as_json_lines(iter([b'{"a": 1}\njunk'])))
    ([b'{"a":1}', b'2'], [b'{"a": 1}\n', b'junk'])
    """
    head = next(chunks, b"").removeprefix(codecs.BOM_UTF8)
    if re.match(rb"\s*(?:\[|\{\s*\n)", head):
        for values, _ in _values(chain([head], chunks)):
            yield from (msgspec.json.encode(as_text(each) if type(each) is str else each) for each in values)
    else:
        for _, lines in split_lines(chain([head], chunks)):
            yield from lines


def _values(chunks: Iterable[bytes]) -> Iterator[tuple[list[Any], bool]]:
    """The values that each chunk completes, and whether they are the items of an outermost array."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    text, line, in_array, retry_at = "", 1, False, 0
    for chunk in chain(chunks, [None]):
        try:
            text += decoder.decode(chunk or b"", final=chunk is None)
        except UnicodeDecodeError as error:
            line += text.count("\n") + error.object.count(b"\n", 0, error.start)
            raise not_utf8(f"line {line}") from None
        if chunk is not None and len(text) < retry_at:
            continue
        values: list[Any] = []
        position, failure, are_items, may_be_quick = 0, None, in_array, True
        while (position := _skip(text, position)) < len(text):
            if text[position] == "[]"[in_array]:
                in_array, position, are_items = not in_array, position + 1, True
                continue
            if may_be_quick:
                may_be_quick = False
                quick, position = _quick_values(text, position, in_array, is_last=chunk is None)
                values += quick
                continue
            try:
                value, end = _LENIENT.raw_decode(text, position)
                value = _encodable(value, text[position:end])
            except _NOT_JSON as error:
                failure = error
                break
            if end == len(text) and chunk is not None and isinstance(value, int | float):
                break
            values.append(value)
            position = end
        yield values, are_items
        if failure and (chunk is None or len(text) - position > MAX_VALUE_BYTES):
            raise _invalid(failure, line, text, whole=chunk is None)
        line += text.count("\n", 0, position)
        text = text[position:]
        # Parsing a huge value again after every chunk would take quadratic time.
        retry_at = min(4 * len(text), MAX_VALUE_BYTES) if len(text) > 1 << 16 else 0
        if retry_at and not in_array:
            retry_at = MAX_VALUE_BYTES
    if in_array:
        raise TonewireError(f"the JSON array is cut short at line {line}.")


def _quick_values(text: str, start: int, in_array: bool, *, is_last: bool) -> tuple[list[Any], int]:
    """Most values, by one call of the quick parser, and their end. Nothing if it meets anything odd."""
    with suppress(*_NOT_JSON):
        if not in_array and is_last:
            return [_decode(text[start:])], len(text)
        # The last item probably starts as the first does. If that place is inside an item, parsing fails.
        if in_array and (first := _OBJECT_START.match(text, start)):
            end = text.rfind(first[0])
            return _decode(f"[{text[start:end].rstrip().removesuffix(',')}]"), end
    return [], start


def _skip(text: str, position: int) -> int:
    match = _BETWEEN_VALUES.match(text, position)
    return match.end() if match else position


def _invalid(error: Exception, line: int, text: str, *, whole: bool) -> TonewireError:
    if isinstance(error, json.JSONDecodeError):
        if not whole and (error.msg.startswith("Unterminated") or error.pos > len(text) - 16):
            return TonewireError(
                f"a JSON value is larger than the limit of {MAX_VALUE_BYTES >> 20} MiB. "
                "Save the reviews as JSON Lines or a bare array."
            )
        line += error.lineno - 1
    return TonewireError(f"line {line} is not valid JSON ({_cause(error)}).")
