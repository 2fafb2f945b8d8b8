"""Records in the formats that other people's producers write."""

import base64
import io
import json
import uuid
from urllib.parse import parse_qs, unquote, urlsplit

import fastavro
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

from tonewire_worker.kafka.records import PlainRecord

UNAVAILABLE = "__debezium_unavailable_value"


def encoded(value):
    return json.dumps(value).encode() if isinstance(value, dict | list) else value


def record(value, key=None, headers=None, offset=7):
    return PlainRecord("reviews", 2, offset, 1_700_000_000_000, encoded(key), encoded(value), headers)


def framing(schema):
    """Confluent's wire format: a zero and four bytes of id, or a one and sixteen bytes of GUID."""
    return b"\x01" + schema.bytes if isinstance(schema, uuid.UUID) else b"\x00" + schema.to_bytes(4)


def connect(payload):
    """As JsonConverter writes with `schemas.enable`. The worker does not read the schema."""
    fields = [{"type": "string", "optional": True, "field": name} for name in payload or ()]
    return {"schema": {"type": "struct", "fields": fields, "optional": False}, "payload": payload}


def change(op, after=None, before=None):
    """The envelope of Debezium's PostgreSQL connector."""
    source = {"version": "3.1.0.Final", "connector": "postgresql", "name": "shop", "ts_ms": 1_700_000_000_000}
    source |= {"snapshot": str(op == "r").lower(), "db": "shop", "schema": "public", "table": "reviews"}
    source |= {"txId": 555, "lsn": 24023128, "xmin": None}
    return {"before": before, "after": after, "source": source, "op": op, "ts_ms": 1_700_000_000_123}


def avro(schema, value, named=None):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, fastavro.parse_schema(schema, named), value)
    return out.getvalue()


def avro_record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def proto_file(text):
    """A compiled .proto file, from its descriptor in Protobuf's text format."""
    return text_format.Parse(f'syntax: "proto3" {text}', descriptor_pb2.FileDescriptorProto())


def proto_class(name, *files):
    pool = descriptor_pool.DescriptorPool()
    for file in files:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


class FakeRegistry:
    """The reading half of Confluent's REST API. Pass it to `tests.support.web.serving`."""

    def __init__(self):
        self.paths, self.requests, self.failure = {}, [], None

    def add(self, schema, subject="reviews-value", kind=None, references=()):
        """Gives the schema's id and GUID. As in the real one, Avro has no `schemaType`."""
        if isinstance(schema, descriptor_pb2.FileDescriptorProto):
            serialized = base64.b64encode(schema.SerializeToString()).decode()
            entry = {"schema": 'syntax = "proto3";', "serialized": serialized, "schemaType": "PROTOBUF"}
        else:
            entry = {"schema": json.dumps(schema)} | ({"schemaType": kind} if kind else {})
        if references:
            entry["references"] = [{"name": n, "subject": n, "version": 1} for n in references]
        number, guid = len(self.paths) + 1, uuid.uuid4()
        version = 1 + sum(path.startswith(f"/subjects/{subject}/") for path in self.paths)
        for path in (
            f"schemas/ids/{number}",
            f"schemas/guids/{guid}",
            f"subjects/{subject}/versions/{version}",
        ):
            self.paths[f"/{path}"] = entry
        return number, guid

    def __call__(self, request):
        """A path that is stored with `?subject=` after it stands for a schema in another context."""
        self.requests.append(request)
        if self.failure:
            return self.failure
        url = urlsplit(request.path)
        path, query = unquote(url.path), {name: value for name, [value] in parse_qs(url.query).items()}
        found = self.paths.get(f"{path}?subject={query.get('subject')}") or self.paths.get(path)
        if not found:
            return 404, {"error_code": 40403, "message": "Schema not found"}
        is_serialized = query.get("format") == "serialized" and "serialized" in found
        return 200, found | ({"schema": found["serialized"]} if is_serialized else {})
