"""From a record's bytes to the event in them: a registry's framing, then the format, then any envelope."""

from codecs import BOM_UTF8
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from typing import Any, TypedDict
from uuid import UUID

import msgspec

from tonewire_worker.config.events import RegistrySettings
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.registry import Registry, SchemaId
from tonewire_worker.kafka.records import Header, Partition, Record, Records

Event = dict[str, Any]

# Room for the longest text twice over, as a change event has it, with every character escaped.
MAX_VALUE_BYTES = 8_000_000
_ID_BYTES, _GUID_BYTES, _LONG_BYTES = 5, 17, 8
_GLUE = (b"\x03\x00", b"\x03\x05")
# The operations of a change event that create, read or update a row.
_LEAVE_ROW = ("c", "r", "u")
_SCHEMA_HEADERS = {"key": "__key_schema_id", "value": "__value_schema_id"}


class Tombstone(Enum):
    """What becomes of a record that holds no event."""

    SKIPPED = "skipped"
    PASSED_ON = "passed on"


class _Change(TypedDict, total=False):
    """The fields that mark a change event. All but `op` are left as JSON."""

    op: Any
    before: msgspec.Raw
    after: msgspec.Raw
    source: msgspec.Raw
    ts_ms: msgspec.Raw


# An envelope is often ten times the size of its event, so it is only split, and not parsed.
_split_object = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_split_change = msgspec.json.Decoder(_Change).decode


class Decoder:
    """Reads keys and values in any of the supported formats.

    Its methods raise `BadData` for a record that can never be read, and `Outage` for a registry that is down.
    `reason` is the dead letter's reason for JSON that is valid, but no object.
    """

    def __init__(self, settings: RegistrySettings) -> None:
        self._registry = Registry(settings) if settings.schema_registry_url else None

    def event(self, record: Record, reason: str) -> tuple[Event | None, bytes]:
        """The event and its JSON. The event of a tombstone is None."""
        document = self._document(record)
        return (None, b"") if document is None else (_object(document, reason), document)

    def row(self, record: Record, reason: str) -> tuple[Event, bytes] | Tombstone:
        """For a topic that Debezium writes: the row as the record leaves it, and its JSON."""
        if (document := self._document(record)) is None:
            return Tombstone.PASSED_ON
        if not is_change(change := _split(_split_change, document)):
            row = changed_row(_object(document, reason))
            return row if isinstance(row, Tombstone) else (row, document)
        if tombstone := _without_row(change["op"]):
            return tombstone
        document = _unquoted(bytes(change.get("after", b"null")))
        return _require_row(strict_json.parse(document)), document

    def text(self, record: Record) -> str | None:
        """For a topic of plain texts. A serialiser may have framed each, or written it as a JSON string."""
        if (value := record.value) is None:
            return None
        if value.startswith(_GLUE) or unframed(value, record.headers, "value")[0] is not None:
            text = strict_json.parse(self._document(record) or b"null")
            if not isinstance(text, str):
                raise BadData("malformed", f"it is {strict_json.kind_of(text)}, not text. See --plain-text")
            return text
        # With no escape in it, a review in quotes is read as it stands.
        if require_size(value).startswith(b'"') and b"\\" in value:
            with suppress(BadData):
                return str(strict_json.parse(value))
        try:
            return value.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise BadData("malformed", f"not UTF-8, at byte {error.start:,}") from None

    def ordinary_events(self, records: Records, are_changes: bool) -> tuple[list[Any], list[bytes]]:
        """`event`, or `row`, for a whole batch, one layer at a time. Change events take half the time.

        It takes off the layers that the first record has. A record that differs, or is bad, gives something
        other than an object, or an object with a `payload`. The caller then reads that record on its own.
        """
        documents: list[Any] = records.values.copy()
        if not all(documents) or max(map(len, documents), default=0) > MAX_VALUE_BYTES:
            documents = [value if value and len(value) <= MAX_VALUE_BYTES else b"" for value in documents]
        if self._registry or not next(filter(None, documents), b"{").startswith(b"{"):
            documents = list(map(self._json_or_empty, documents, records.sources, records.headers))
        if b'"payload"' in next(filter(None, documents), b""):
            documents = list(map(_without_wrapper, documents))
        if are_changes:
            documents = [
                bytes(change["after"])
                if change and "after" in change and change.get("op") in _LEAVE_ROW
                else b""
                for change in strict_json.each(_split_change, documents)
            ]
        return strict_json.parse_all(documents), documents

    def _json_or_empty(self, value: bytes, source: Partition, headers: Sequence[Header] | None) -> bytes:
        schema_id, body = unframed(value, headers, "value")
        if not (schema_id and self._registry):
            return body
        try:
            return require_size(self._registry.to_json(schema_id, f"{source.topic}-value", body))
        except BadData:
            return b""

    def key(self, record: Record) -> Any:
        """What the key holds: an object, text or a number. Other bytes come as hexadecimal."""
        if not (key := record.key):
            return None
        schema_id, body = unframed(require_size(key), record.headers, "key")
        # What Java's LongSerializer writes looks like framing. Only a registry can tell, and it has no id 0.
        is_long = len(key) == _LONG_BYTES and key[0] == 0
        is_framed = schema_id is not None and (not is_long or (self._registry and schema_id != 0))
        if is_framed or key.startswith((b"{", b'"')):
            with suppress(BadData):
                if schema_id is not None and self._registry:
                    body = self._registry.to_json(schema_id, f"{record.topic}-key", body)
                return strict_json.parse(_without_wrapper(body.removeprefix(BOM_UTF8)))
        if is_long:
            return int.from_bytes(key)
        if schema_id is None:
            with suppress(UnicodeDecodeError):
                return key.decode()
        return key.hex()

    def _document(self, record: Record) -> bytes | None:
        """The JSON of the value, out of its framing and its wrapper. None for a tombstone."""
        if (value := record.value) is None:
            return None
        schema_id, body = unframed(require_size(value), record.headers, "value")
        if schema_id and self._registry:
            body = require_size(self._registry.to_json(schema_id, f"{record.topic}-value", body))
        elif not body.startswith(b"{") and not _looks_like_json(body):
            if framing := other_framing(record):
                raise BadData("malformed", framing)
            if schema_id is not None:
                raise BadData(
                    "malformed",
                    "it has a schema registry's framing, and is not JSON. "
                    "Avro and Protobuf need --schema-registry-url",
                )
        if not body.startswith(b"{"):
            body = _unquoted(body.removeprefix(BOM_UTF8))
        if (payload := _without_wrapper(body)) is body:
            return body
        return None if payload == b"null" else _unquoted(payload)


def require_size(data: bytes) -> bytes:
    if len(data) > MAX_VALUE_BYTES:
        raise BadData("too_large", f"it is longer than {MAX_VALUE_BYTES:,} bytes")
    return data


def unframed(data: bytes, headers: Sequence[Header] | None, part: str) -> tuple[SchemaId | None, bytes]:
    """The schema that a record's `key` or `value` names in Confluent's way, and the bytes that follow."""
    if headers:
        for name, content in reversed(headers):
            if name == _SCHEMA_HEADERS[part] and content and (found := _framing(content))[0] is not None:
                # For Protobuf, the header goes on to say which of the schema's messages this is.
                return found[0], found[1] + data
    return _framing(data)


def _framing(data: bytes) -> tuple[SchemaId | None, bytes]:
    if len(data) >= _ID_BYTES and data[0] == 0:
        return int.from_bytes(data[1:_ID_BYTES]), data[_ID_BYTES:]
    if len(data) >= _GUID_BYTES and data[0] == 1:
        return UUID(bytes=data[1:_GUID_BYTES]), data[_GUID_BYTES:]
    return None, data


def other_framing(record: Record) -> str | None:
    """Says so, if the value is framed for a registry that is not Confluent's."""
    value = record.value or b""
    if value.startswith(_GLUE) and len(value) > 18:
        return "it has the framing of AWS Glue Schema Registry, which is not read. Only Confluent's is"
    # Apicurio's id takes eight bytes, so it begins as Confluent's id 0 would, which no schema has.
    has_long_id = value.startswith(bytes(_ID_BYTES)) and any(value[_ID_BYTES : 1 + _LONG_BYTES])
    if has_long_id or any(name.startswith("apicurio.value.") for name, _ in record.headers or ()):
        return (
            "it has Apicurio's own framing, which is not read. Have the producer write Confluent's, "
            "and give Apicurio's /apis/ccompat/v7 as --schema-registry-url"
        )
    return None


def _looks_like_json(body: bytes) -> bool:
    with suppress(*strict_json.NOT_JSON):
        return bool(msgspec.json.decode(body.removeprefix(BOM_UTF8), type=msgspec.Raw))
    return False


def _without_wrapper(document: bytes) -> bytes:
    """Takes off Kafka Connect's wrapper. Its own converter goes by the same rule: two fields and no other."""
    if b'"payload"' in document:
        fields = _split(_split_object, document)
        if len(fields) == 2 and "schema" in fields and "payload" in fields:
            return bytes(fields["payload"])
    return document


def _unquoted(document: bytes) -> bytes:
    r"""The object in a JSON string. MongoDB's connectors write those, as does a producer that encodes twice.

    >>> _unquoted(rb'"{\"id\": 1}"'), _unquoted(b'"Fine"')
    (b'{"id": 1}', b'"Fine"')
    """
    if document.startswith(b'"') and (text := strict_json.parse(document).lstrip()).startswith("{"):
        return str.encode(text)
    return document


def _split(split: Callable[[bytes], Any], document: bytes) -> Any:
    """Gives no fields for what is not a JSON object, and leaves it to `parse` to say why."""
    try:
        return split(document)
    except strict_json.NOT_JSON:
        return {}


def _object(document: bytes, reason: str) -> Event:
    event = strict_json.parse(document)
    if not isinstance(event, dict):
        raise BadData(reason, f"it is {strict_json.kind_of(event)}, not an object with fields")
    return event


def is_change(event: Mapping[str, Any]) -> bool:
    """Whether it is one of Debezium's change events."""
    return "op" in event and (
        "after" in event or "before" in event or ("source" in event and "ts_ms" in event)
    )


def changed_row(event: Event) -> Event | Tombstone:
    """The row as a change event leaves it. Any other event is a row that was taken out of one already."""
    if not is_change(event):
        return Tombstone.PASSED_ON if event.get("__deleted") in ("true", True) else event
    row = event.get("after")
    return _without_row(event["op"]) or _require_row(
        strict_json.parse(row.encode()) if isinstance(row, str) else row
    )


def _without_row(operation: Any) -> Tombstone | None:
    """What becomes of a change that leaves no row: a delete, a truncation or a logical message."""
    if operation in _LEAVE_ROW:
        return None
    if operation not in ("d", "t", "m"):
        raise BadData("malformed", "a change event needs an `op` of c, r, u or d")
    return Tombstone.PASSED_ON if operation == "d" else Tombstone.SKIPPED


def _require_row(row: Any) -> Event:
    if not isinstance(row, dict):
        raise BadData("malformed", "a change event needs the row in `after`")
    return row
