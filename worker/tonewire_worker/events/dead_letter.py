"""A dead letter: the original key, value and headers, with the cause and the source position added."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple, get_args

from tonewire_worker.errors import BadData
from tonewire_worker.kafka.records import Header, Record, Send, wire_size

Reason = Literal["malformed", "invalid_review", "invalid_feedback", "too_large"]
REASONS: tuple[str, ...] = get_args(Reason)

PREFIX = "tonewire."
REASON, DETAIL, OMITTED = (PREFIX + name for name in ("reason", "detail", "omitted"))
TOPIC, PARTITION, OFFSET, TIMESTAMP = (
    f"{PREFIX}source.{name}" for name in ("topic", "partition", "offset", "timestamp")
)
_MAX_DETAIL_CHARACTERS = 300


class Rejection(NamedTuple):
    """A record that can never be read, and why."""

    record: Record
    reason: str
    detail: str

    @classmethod
    def of(cls, record: Record, error: BadData) -> "Rejection":
        return cls(record, error.reason, error.detail[:_MAX_DETAIL_CHARACTERS])


def source_headers(record: Record) -> list[Header]:
    """The headers that say where the record was read."""
    position = {TOPIC: record.topic, PARTITION: record.partition, OFFSET: record.offset}
    return [(name, str(value).encode()) for name, value in (position | {TIMESTAMP: record.timestamp}).items()]


def read_source(headers: Iterable[Header]) -> tuple[str, int, int, int]:
    """The topic, partition, offset and timestamp in `source_headers`. Raises `KeyError` or `ValueError`."""
    found = {name: value or b"" for name, value in headers}
    return found[TOPIC].decode(), int(found[PARTITION]), int(found[OFFSET]), int(found[TIMESTAMP])


def dead_letters(rejections: Sequence[Rejection], max_bytes: int) -> list[Send]:
    return [_dead_letter(rejection, max_bytes) for rejection in rejections]


def _dead_letter(rejection: Rejection, max_bytes: int) -> Send:
    record = rejection.record
    added = [
        (REASON, rejection.reason.encode()),
        (DETAIL, rejection.detail.encode(errors="backslashreplace")),
        *source_headers(record),
    ]
    headers = [*(record.headers or ()), *added]
    if wire_size(record.key, record.value, headers) <= max_bytes:
        return record.key, record.value, headers, None
    # Too big to copy, so it only points at the source. kafka-python refuses a null key with a null value.
    return None, b"", [*added, (OMITTED, b"true")], None
