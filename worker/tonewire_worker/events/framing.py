"""How a Confluent serializer says which schema it wrote with."""

from collections.abc import Sequence
from uuid import UUID

from tonewire_worker.kafka.records import Header, Record

SchemaId = int | UUID

_ID_BYTES, _GUID_BYTES = 5, 17


def unframed(record: Record, data: bytes, part: str) -> tuple[SchemaId | None, bytes]:
    """The schema of a record's `key` or `value`, if it names one, and the bytes that follow the framing."""
    for name, content in reversed(record.headers or ()):
        if name == f"__{part}_schema_id" and content and (schema := _prefix(content)[0]) is not None:
            return schema, data
    return _prefix(data)


def without_value_schema(headers: Sequence[Header]) -> list[Header]:
    """For a record with a new value, which a reader would otherwise decode by the old one's schema."""
    return [header for header in headers if header[0] != "__value_schema_id"]


def _prefix(data: bytes) -> tuple[SchemaId | None, bytes]:
    if len(data) >= _ID_BYTES and data[0] == 0:
        return int.from_bytes(data[1:_ID_BYTES]), data[_ID_BYTES:]
    if len(data) >= _GUID_BYTES and data[0] == 1:
        return UUID(bytes=data[1:_GUID_BYTES]), data[_GUID_BYTES:]
    return None, data
