"""Makes a text, a label or a rating of whatever a cell holds."""

from typing import Any

from tonewire.files.records import Record
from tonewire.labels import clean_label, read_rating


def as_text(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    try:
        value.encode()
    except UnicodeEncodeError:
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value


as_label = clean_label
as_rating = read_rating


def flattened(record: Record, prefix: str = "", depth: int = 8) -> Record:
    """
    >>> flattened({"id": 1, "review": {"body": "Fine"}})
    {'id': 1, 'review.body': 'Fine'}
    """
    flat = {}
    for key, value in record.items():
        if isinstance(value, dict) and depth:
            flat.update(flattened(value, f"{prefix}{key}.", depth - 1))
        else:
            flat[prefix + key] = value
    return flat
