"""A review's fields, in a file's row and in an event alike.

A path is names with dots between them, and a number for a place in a list: `reviews.0.body`.
"""

import json
import re
from base64 import b64decode
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import repeat
from typing import Any, cast
from uuid import UUID

import msgspec

Row = dict[str, Any]

NO_FIELD = "none"
"""Given as a path, it says that there is no such field."""

LONGEST_PATH = 200
_MOST_LISTED = 40
_MONGODB_TYPES: dict[str, Callable[[str], object]] = {
    "$oid": str,
    "$uuid": str,
    "$numberInt": int,
    "$numberLong": int,
    "$numberDouble": float,
    "$numberDecimal": float,
}
_JSON_TEXT = re.compile(r'\s*(?:\[\s*)?\{\s*"')

# Anything but white space, control and formatting characters, variation selectors and blank fillers.
_VISIBLE = re.compile(
    r"[^\s\x00-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]"
)


def values_at(rows: Sequence[Row], path: str) -> list[Any]:
    """What each row has at the path, or None. A table has names with dots in them, and those are found too.

    >>> values_at([{"review": {"body": "Fine"}}, {"review.body": "Poor"}, {"review": 5}], "review.body")
    ['Fine', 'Poor', None]
    """
    if path == NO_FIELD:
        return [None] * len(rows)
    values: Any = rows
    for step in path.split("."):
        try:
            values = list(map(dict.get, values, repeat(step)))
        except TypeError:
            values = [_inside(value, step) for value in values]
    if "." in path and None in values and any(map(dict.__contains__, rows, repeat(path))):
        return [row.get(path) if value is None else value for row, value in zip(rows, values, strict=True)]
    return cast(list[Any], values)


def value_at(row: Row, path: str) -> Any:
    """
    >>> value_at({"notes": ["Fine"]}, "notes.0"), value_at({"notes": []}, "notes.0")
    ('Fine', None)
    """
    return values_at([row], path)[0]


def _inside(value: Any, step: str) -> Any:
    if isinstance(value, dict):
        return value.get(step)
    if isinstance(value, list) and step.isdecimal() and len(step) < 10 and int(step) < len(value):
        return value[int(step)]
    return None


def from_mongodb(value: Any) -> Any:
    """The text or number in one of MongoDB's typed values. Any other value is left as it is.

    >>> from_mongodb({"$numberLong": "17"}), from_mongodb({"$oid": "596e"}), from_mongodb({"n": "17"})
    (17, '596e', {'n': '17'})
    >>> from_mongodb({"$binary": {"base64": "AAAAAAAAAAAAAAAAAAAABQ==", "subType": "04"}})
    '00000000-0000-0000-0000-000000000005'
    """
    if isinstance(value, dict) and len(value) == 1:
        [(name, written)] = value.items()
        if name in _MONGODB_TYPES and isinstance(written, str):
            with suppress(ValueError):
                return _MONGODB_TYPES[name](written)
        if name == "$binary" and isinstance(written, dict) and written.get("subType") in ("4", "04"):
            with suppress(ValueError):
                return str(UUID(bytes=b64decode(str(written.get("base64")))))
    return value


def from_json_text(value: Any) -> Any:
    """The object, or the list of them, that a string holds as JSON. Any other value is left as it is.

    >>> from_json_text('{"text": "Fine"}'), from_json_text("{Fine}"), from_json_text('["Fine"]')
    ({'text': 'Fine'}, '{Fine}', '["Fine"]')
    """
    if type(value) is str and _JSON_TEXT.match(value):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(value)
    return value


def leaves(row: Row, prefix: str = "", *, first_items: bool = False) -> Iterator[tuple[str, Any]]:
    """Each value that is no object, with its path. `first_items` also looks into the first of a list.

    >>> list(leaves({"id": 1, "review": {"notes": [{"by": "Ann"}]}}, first_items=True))
    [('id', 1), ('review.notes.0.by', 'Ann')]
    """
    for name, value in row.items():
        # One huge name above many small ones would otherwise be copied for each of them.
        if len(prefix) + len(name) > LONGEST_PATH:
            continue
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{name}.", first_items=first_items)
        elif first_items and isinstance(value, list) and value and isinstance(value[0], dict):
            yield from leaves(value[0], f"{prefix}{name}.0.", first_items=True)
        else:
            yield prefix + name, value


def listing(names: Iterable[str]) -> str:
    """Names for a message: quoted, and cut short if they are long or many."""
    shown = [repr(name if len(name) <= 60 else name[:57] + "...") for name in names]
    rest = f" and {len(shown) - _MOST_LISTED} more" if len(shown) > _MOST_LISTED else ""
    return (", ".join(shown[:_MOST_LISTED]) or "none") + rest


def as_text(value: Any) -> str:
    """Any value as text that UTF-8 can hold. A list, an object and a truth value are written as JSON.

    >>> [as_text(value) for value in (None, 4.5, True, ["é"], "half an emoji: \\ud83d")]
    ['', '4.5', 'true', '["é"]', 'half an emoji: �']
    """
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, list | dict | tuple):
        value = json.dumps(value, ensure_ascii=False, default=str)
    if not isinstance(value, str):
        return "" if value is None or value != value else str(value)
    try:
        value.encode()
    except UnicodeEncodeError:
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value


def is_blank(text: str | None) -> bool:
    r"""Whether a reader would see nothing in the text.

    >>> is_blank(None), is_blank(" \u200b\n"), is_blank(" .")
    (True, True, False)
    """
    return not (text and _VISIBLE.search(text))


def join_text(*parts: str | None) -> str:
    r"""The text that a model reads: a review's title and its bodies, a line each. A blank part adds nothing.

    >>> join_text("Good", "Fits well"), join_text(" ", "Fits well"), join_text("Good", None)
    ('Good\nFits well', 'Fits well', 'Good')
    """
    return "\n".join([part for part in parts if part and _VISIBLE.search(part)])


def join_texts(titles: Sequence[str | None], bodies: Sequence[str | None]) -> list[str]:
    """`join_text` for a column of titles and a column of bodies."""
    # A part that starts with a visible ASCII character is not blank, and that is quick to see.
    return [
        f"{title}\n{body}"
        if title and body and "!" <= title < "\x7f" and "!" <= body < "\x7f"
        else body
        if not title and body and "!" <= body < "\x7f"
        else join_text(title, body)
        for title, body in zip(titles, bodies, strict=True)
    ]
