"""How the hand-written loop reads each shape of event: a function from its value to its id, text and copy.

Each does the least that it can. It knows its one schema, validates nothing, and finds no aspects or segments.
"""

import io

import fastavro
import orjson
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_FIELDS = {"id": "string", "text": "string", "rating": ["null", "double"]}
_AVRO = fastavro.parse_schema(
    {"type": "record", "name": "Review", "fields": [{"name": n, "type": t} for n, t in _FIELDS.items()]}
)


def _message_class() -> type:
    kinds = {"id": "TYPE_STRING", "text": "TYPE_STRING", "rating": "TYPE_DOUBLE"}
    fields = [{"name": name, "number": n, "type": kind} for n, (name, kind) in enumerate(kinds.items(), 1)]
    pool = descriptor_pool.Default()
    pool.Add(
        descriptor_pb2.FileDescriptorProto(name="review", message_type=[{"name": "Review", "field": fields}])
    )
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Review"))


_Review = _message_class()


def flat(value: bytes) -> tuple:
    review = orjson.loads(value)
    return review["id"], review["text"], review


def nested(value: bytes) -> tuple:
    review = orjson.loads(value)
    return review["meta"]["id"], review["review"]["body"], review


def chosen(value: bytes) -> tuple:
    whole = orjson.loads(value)
    review = {
        "review": whole["review"],
        "author": {"country": whole["author"]["country"]},
        "trip": {"route": whole["trip"]["route"]},
        "app": {"version": whole["app"]["version"]},
    }
    return whole["meta"]["id"], whole["review"]["body"], review


def dropped(value: bytes) -> tuple:
    review = orjson.loads(value)
    del review["author"]["name"], review["author"]["email"]
    return review["meta"]["id"], review["review"]["body"], review


def debezium(value: bytes) -> tuple:
    review = orjson.loads(value)["after"]
    return review["id"], review["text"], review


def connect(value: bytes) -> tuple:
    review = orjson.loads(value)["payload"]["after"]
    return review["id"], review["text"], review


def avro(value: bytes) -> tuple:
    review = fastavro.schemaless_reader(io.BytesIO(value[5:]), _AVRO)
    return review["id"], review["text"], review


def protobuf(value: bytes) -> tuple:
    message = _Review.FromString(value[6:])
    review = {"id": message.id, "text": message.text, "rating": message.rating}
    return review["id"], review["text"], review
