"""Reads an id from a record's key."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.decoder import Decoder, require_size
from tonewire_worker.events.envelopes import is_connect_wrapper
from tonewire_worker.events.framing import unframed
from tonewire_worker.events.identity import Id, WrittenId
from tonewire_worker.events.paths import KEY, first_wrong, is_in_key, picker
from tonewire_worker.kafka.records import Record

_LONG_BYTES = 8


def key_reader(decoder: Decoder, path: str, reason: str) -> Callable[[Record], Id | None] | None:
    """For a path that is `@key`, or leads into it. None for any other."""
    if not is_in_key(path):
        return None
    pick = picker({"id": (WrittenId | None, "key" + path.removeprefix(KEY))})

    def read(record: Record) -> Id | None:
        key = read_key(decoder, record)
        if path == KEY and isinstance(key, dict):
            # A table's primary key: one column is the id itself, and several make it together.
            key = next(iter(key.values())) if len(key) == 1 else strict_json.write(key).decode()
        try:
            identity: Id | None = pick({"key": key}).get("id")
        except ValidationError as error:
            raise BadData(reason, f"`{path}` is {first_wrong(error)[1]}, which cannot be the id") from None
        return identity

    return read


def read_key(decoder: Decoder, record: Record) -> Any:
    """What the key holds: an object, text or a number. Bytes that are none of these come as hexadecimal."""
    key = record.key
    if not key:
        return None
    require_size(key)
    schema_id, body = unframed(record, key, "key")
    # What Java's LongSerializer writes looks like framing. Only a registry can tell, and it has no schema 0.
    is_long = len(key) == _LONG_BYTES and key[0] == 0
    is_framed = schema_id is not None and (not is_long or (decoder.has_registry and schema_id != 0))
    if is_framed or key.startswith((b"{", b'"')):
        with suppress(BadData):
            parsed = strict_json.parse(decoder.as_json(schema_id, body))
            return parsed["payload"] if is_connect_wrapper(parsed) else parsed
    if is_long:
        return int.from_bytes(key)
    if schema_id is None:
        with suppress(UnicodeDecodeError):
            return key.decode()
    return key.hex()
