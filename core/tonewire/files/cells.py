"""What the readers and the writers of tables share."""

import json
from collections.abc import Sequence
from typing import Any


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


def distinct_names(header: Sequence[str]) -> list[str]:
    """A distinct name for each column, so that no cell is lost.

    >>> distinct_names(["note", "", " note"])
    ['note', 'column 2', 'note (3)']
    """
    names: dict[str, None] = {}
    for index, cell in enumerate(header, 1):
        name = cell.strip() or f"column {index}"
        while name in names:
            name += f" ({index})"
        names[name] = None
    return list(names)
