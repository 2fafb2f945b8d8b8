"""Protobuf, against a local server that follows the registry's API."""

import sys

import pytest
from google.protobuf import descriptor_pb2, timestamp_pb2, wrappers_pb2

from tests.support.events import framing, proto_class, proto_file
from tests.worker.events.reading import (
    POSITION,
    check_damaged_copies,
    read,
    reader,
    refusal,
)

SIMPLE = proto_file("""
    name: "simple.proto"
    message_type {
        name: "Review"
        field { name: "id" number: 1 type: TYPE_INT64 }
        field { name: "text" number: 2 type: TYPE_STRING }
        field { name: "rating" number: 3 type: TYPE_INT32 }
    }
""")
# By Protobuf's encoding guide: field 1 is the varint 17, and field 2 has four bytes.
BY_HAND = b"\x08\x11\x12\x04Fine"
AUTHOR = proto_file("""
    name: "author.proto" package: "shop"
    message_type { name: "Author" field { name: "land" number: 1 type: TYPE_STRING } }
""")
MONEY = proto_file("""
    name: "google/type/money.proto" package: "google.type"
    message_type { name: "Money" field { name: "units" number: 2 type: TYPE_INT64 } }
""")
RICH = proto_file("""
    name: "rich.proto" package: "shop"
    dependency: ["author.proto", "google/type/money.proto"]
    dependency: ["google/protobuf/timestamp.proto", "google/protobuf/wrappers.proto"]
    enum_type { name: "Channel" value { name: "WEB" number: 0 } value { name: "APP" number: 1 } }
    message_type { name: "Other" }
    message_type {
        name: "Outer"
        nested_type {
            name: "Review"
            field { name: "id" number: 1 type: TYPE_UINT64 }
            field { name: "text" number: 2 type: TYPE_STRING }
            field { name: "rating" number: 3 type_name: "google.protobuf.Int32Value" }
            field { name: "by" number: 4 type_name: "Author" label: LABEL_REPEATED }
            field { name: "times" number: 5 type_name: ".google.protobuf.Timestamp" label: LABEL_REPEATED }
            field { name: "price" number: 6 type_name: "google.type.Money" }
            field { name: "channel" number: 7 type_name: "Channel" }
            field { name: "votes" number: 8 type_name: "VotesEntry" label: LABEL_REPEATED }
            nested_type {
                name: "VotesEntry" options { map_entry: true }
                field { name: "key" number: 1 type: TYPE_INT32 }
                field { name: "value" number: 2 type_name: "Channel" }
            }
        }
    }
""")


def rich(registry):
    """The prefix of a record, and a message."""
    modules = timestamp_pb2, wrappers_pb2
    built_in = [descriptor_pb2.FileDescriptorProto.FromString(m.DESCRIPTOR.serialized_pb) for m in modules]
    message = proto_class("shop.Outer.Review", *built_in, AUTHOR, MONEY, RICH)(
        id=2**64 - 1,
        text="Fine",
        rating={"value": 4},
        by=[{"land": "NZ"}],
        times=[{"seconds": 86_400}, {"seconds": 10**15}],
        price={"units": 5},
        votes={7: 1},
    )
    registry.add(AUTHOR, subject="author.proto")
    # Two indices: the file's second message, and the first one inside it.
    return framing(registry.add(RICH, references=["author.proto"])[0]) + b"\x04\x02\x00", message


def test_each_framing(registry):
    number, guid = registry.add(SIMPLE)
    expected = (17, "Fine", None, {"id": 17, "text": "Fine"})
    assert read(framing(number) + b"\0" + BY_HAND, **registry.settings) == expected
    assert read(framing(guid) + b"\x02\0" + BY_HAND, **registry.settings) == expected
    assert (
        read(BY_HAND, headers=[("__value_schema_id", framing(guid) + b"\0")], **registry.settings) == expected
    )


def test_nested_types_references_and_well_known_types(registry):
    prefix, message = rich(registry)
    copy = {"id": 2**64 - 1, "text": "Fine", "rating": 4, "by": [{"land": "NZ"}], "channel": "WEB"}
    copy |= {"times": ["1970-01-02T00:00:00Z", {"seconds": 10**15}], "price": "EAU=", "votes": {"7": "APP"}}
    assert read(prefix + message.SerializeToString(), **registry.settings) == (
        2**64 - 1,
        "Fine",
        "positive",
        copy,
    )


def test_a_number_that_is_left_out_is_no_id_and_no_rating(registry):
    value = framing(registry.add(SIMPLE)[0]) + b"\0"
    assert read(value, rating_scale=10, **registry.settings) == (POSITION, "", None, {"text": ""})


def test_a_key(registry):
    prefix = framing(registry.add(SIMPLE)[0]) + b"\0"
    assert read(prefix + BY_HAND, prefix + b"\x08\xac\x02", id_field="@key.id", **registry.settings)[0] == 300


@pytest.mark.parametrize(
    "body", [b"", b"\x02\x02" + BY_HAND, b"\xff" * 200, b"\0" + BY_HAND[:-1], b"\0\x12\x01\xff"]
)
def test_broken_data_is_bad_data(registry, body):
    assert "not Protobuf of the schema 1" in refusal(
        framing(registry.add(SIMPLE)[0]) + body, **registry.settings
    )


def test_a_schema_that_cannot_be_used_says_why(registry, monkeypatch):
    uncompiled = framing(registry.add('syntax = "proto3";', kind="PROTOBUF")[0])
    assert "format=serialized" in refusal(uncompiled + b"\0", **registry.settings)
    assert "is not valid Protobuf" in refusal(framing(registry.add(RICH)[0]) + b"\0", **registry.settings)
    monkeypatch.delitem(sys.modules, "tonewire_worker.events.protobuf")
    monkeypatch.setitem(sys.modules, "google.protobuf", None)
    assert "needs the `protobuf` extra" in refusal(uncompiled + b"\0", **registry.settings)


def test_any_bytes_give_valid_json_or_bad_data(registry):
    prefix, message = rich(registry)
    good, reviews = message.SerializeToString(), reader(**registry.settings)
    check_damaged_copies(reviews, prefix, good)
