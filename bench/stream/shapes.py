"""The shapes that real review events come in, and the settings that read each."""

import functools
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import fastavro
import orjson

from tests.support.events import (
    FakeRegistry,
    avro_record,
    change,
    connect,
    framing,
    proto_class,
    proto_file,
)

Encode = Callable[[int, str, float | None], bytes]


@dataclass(frozen=True)
class Shape:
    """One way to write a review's number, text and rating as a record's value."""

    name: str
    encode: Encode
    settings: dict[str, Any] = field(default_factory=dict)
    peer_reader: str = "flat"
    """The function of bench/peers/reading.py that reads it."""
    needs_registry: bool = False


def _flat(number: int, text: str, rating: float | None) -> dict[str, Any]:
    return {"id": f"r-{number}", "text": text, "rating": rating}


def _nested(number: int, text: str, rating: float | None) -> dict[str, Any]:
    return {
        "meta": {"id": f"r-{number}", "created": "2027-01-02T03:04:05Z", "channel": "app"},
        "review": {"body": text, "stars": rating},
        "author": {"name": f"Customer {number}", "email": f"c{number}@example.com", "country": "NZ"},
        "trip": {"route": f"route-{number % 40}", "operator": f"operator-{number % 7}"},
        "app": {"version": f"8.{number % 5}.0", "platform": "android"},
    }


def _json(make: Callable[..., Any], *wrappers: Callable[[Any], Any]) -> Encode:
    return lambda *review: orjson.dumps(functools.reduce(lambda x, wrap: wrap(x), wrappers, make(*review)))


def _with_connect_schema(event: dict[str, Any]) -> dict[str, Any]:
    """As Debezium writes by default: the schema lists the row's fields twice, and those of the source."""
    parts = {"before": event["after"], "after": event["after"], "source": event["source"]}
    fields = [connect(part)["schema"] | {"field": name} for name, part in parts.items()]
    return {"schema": {"type": "struct", "fields": fields, "optional": False}, "payload": event}


REGISTRY = FakeRegistry()
AVRO_SCHEMA = avro_record("Review", id="string", text="string", rating=["null", "double"])
PROTO_FILE = proto_file("""
    name: "review.proto"
    message_type {
        name: "Review"
        field { name: "id" number: 1 type: TYPE_STRING }
        field { name: "text" number: 2 type: TYPE_STRING }
        field { name: "rating" number: 3 type: TYPE_DOUBLE }
    }
""")
_AVRO_PREFIX, _PROTO_PREFIX = (framing(REGISTRY.add(schema)[0]) for schema in (AVRO_SCHEMA, PROTO_FILE))
_PARSED, _Message = fastavro.parse_schema(AVRO_SCHEMA), proto_class("Review", PROTO_FILE)


def _avro(number: int, text: str, rating: float | None) -> bytes:
    out = io.BytesIO()
    fastavro.schemaless_writer(out, _PARSED, _flat(number, text, rating))
    return _AVRO_PREFIX + out.getvalue()


def _protobuf(number: int, text: str, rating: float | None) -> bytes:
    return _PROTO_PREFIX + b"\0" + _Message(**_flat(number, text, rating)).SerializeToString()


_created = functools.partial(change, "c")
_PATHS = {"id_field": "meta.id", "text_field": "review.body", "rating_field": "review.stars"}
_CHOSEN = {"output_fields": "review,trip.route,app.version,author.country", "aspects": "example"}
_SEGMENTS = {"segment": "route=trip.route,version=app.version", "drop_fields": "author.name,author.email"}

FLAT = Shape("flat JSON", _json(_flat))
SHAPES = [
    FLAT,
    Shape("nested", _json(_nested), _PATHS, "nested"),
    Shape("nested, --output-fields and --aspects", _json(_nested), _PATHS | _CHOSEN, "chosen"),
    Shape("nested, --segment and --drop-fields", _json(_nested), _PATHS | _SEGMENTS, "dropped"),
    Shape("Debezium", _json(_flat, _created), {"debezium": True}, "debezium"),
    Shape(
        "Debezium with its schema",
        _json(_flat, _created, _with_connect_schema),
        {"debezium": True},
        "connect",
    ),
    Shape("Avro", _avro, peer_reader="avro", needs_registry=True),
    Shape("Protobuf", _protobuf, peer_reader="protobuf", needs_registry=True),
]
