"""Reads Avro. Each record is read with the schema that wrote it, so a topic may hold many versions."""

import io
import math
from collections.abc import Callable
from typing import Any

import fastavro
from fastavro.read import LOGICAL_READERS

from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.registry import SchemaFiles, ToJson

_LENIENT = "-or-raw"


def _lenient(read: Callable[..., Any]) -> Callable[..., Any]:
    """Gives the underlying value where Python's type cannot hold it, as with a date past the year 9999."""

    def read_or_keep(value: Any, schema: Any, reader_schema: Any) -> Any:
        try:
            return read(value, schema, reader_schema)
        except (ArithmeticError, ValueError):
            return value

    return read_or_keep


# Ours go under new names, so that fastavro's own behave as before for any other caller in the process.
_FASTAVRO_READERS: dict[str, Any] = LOGICAL_READERS
_FASTAVRO_READERS |= {name + _LENIENT: _lenient(read) for name, read in _FASTAVRO_READERS.items()}


def avro_reader(files: SchemaFiles, name: str) -> ToJson:
    """A function from Avro to JSON, for the schema that the registry calls `name`."""
    named: dict[str, Any] = {}
    try:
        *references, own = (_with_lenient_types(strict_json.parse(text.encode())) for _, text in files)
        # A record of one field has that field's bytes. Unlike a bare union, it keeps the types referred to.
        holder = {"type": "record", "name": "TonewireHolder", "fields": [{"name": "value", "type": own}]}
        # A reader has no use for the writer's defaults, and older registries let wrong ones through.
        *_, schema = (
            fastavro.parse_schema(s, named, _ignore_default_error=True) for s in (*references, holder)
        )
    except Exception as error:  # noqa: BLE001 - fastavro has no one type for a bad schema
        raise BadData("malformed", f"the schema {name} is not valid Avro ({type(error).__name__})") from None

    def read(data: bytes) -> bytes:
        stream = io.BytesIO(data)
        try:
            held: Any = fastavro.schemaless_reader(stream, schema, None)
            written = strict_json.write(held["value"])
        except Exception as error:  # noqa: BLE001 - nor for bad data, and its messages may quote the record
            raise BadData("malformed", f"not Avro of the schema {name} ({type(error).__name__})") from None
        if stream.tell() < len(data):
            raise BadData("malformed", f"not Avro of the schema {name} (bytes are left over)")
        return written

    return read


def _with_lenient_types(schema: Any) -> Any:
    """The schema with each logical type made lenient, or taken out if it is invalid, as Avro specifies."""
    if isinstance(schema, list):
        return list(map(_with_lenient_types, schema))
    if not isinstance(schema, dict):
        return schema
    nested = {"type", "fields", "items", "values"}
    copy = {key: _with_lenient_types(value) if key in nested else value for key, value in schema.items()}
    if (logical := copy.pop("logicalType", None)) and _is_valid(logical, schema):
        copy["logicalType"] = f"{logical}{_LENIENT}"
    return copy


def _is_valid(logical: object, schema: dict[str, Any]) -> bool:
    """fastavro itself ignores a logical type that is unknown, or is on the wrong underlying type."""
    size: int | None = schema.get("size") if schema.get("type") == "fixed" else None
    if logical == "decimal":
        precision, scale = schema.get("precision"), schema.get("scale", 0)
        if not (type(precision) is type(scale) is int and 0 <= scale <= precision > 0):
            return False
        return size is None or precision <= (8 * size - 1) * math.log10(2)
    # A duration counts months, which have no fixed length, so it stays as its bytes.
    return logical != "duration"
