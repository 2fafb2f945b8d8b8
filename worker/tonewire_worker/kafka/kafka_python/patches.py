"""Every use of kafka-python's private parts. Each mends a fault of 3.0.13, to which pyproject.toml pins it.

Before raising that version, see whether the fault is still there: each has a test on a real broker.
"""

from typing import Any

from kafka.record.default_records import DefaultRecordBatch


def forbid_creating_topics(client: Any) -> None:
    """Makes `allow_auto_create_topics=False` hold. Call it before a new client is given any topic.

    The option never reaches the object that asks for metadata, so a deleted topic would come back with the
    broker's defaults.
    """
    cluster = client._cluster if hasattr(client, "_cluster") else client._metadata
    cluster.config["allow_auto_create_topics"] = False


def forget_assignment(assignor: Any) -> None:
    """Keeps an evicted member from claiming, when it joins again, partitions that another now owns."""
    assignor.member_assignment = None


class _LenientBytes(bytearray):
    """Bytes whose slices decode with U+FFFD in place of what is not UTF-8."""

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _LenientBytes(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


_read_strictly = DefaultRecordBatch._read_msg


def _read_record(batch: Any) -> Any:
    """Reads past a header name that is not UTF-8, at which every partition of the consumer would stop."""
    try:
        return _read_strictly(batch)
    except UnicodeDecodeError:
        # The batch's position moves only once a record has been read whole.
        batch._buffer = _LenientBytes(batch._buffer)
        return _read_strictly(batch)


DefaultRecordBatch._read_msg = _read_record
