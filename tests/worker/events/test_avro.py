"""Avro, against a local server that follows the registry's API."""

import base64
import datetime
import uuid
from decimal import Decimal

import pytest

from tests.support.events import avro, avro_record, change, encoded, framing, record
from tests.support.web import serving
from tests.worker.events.reading import check_damaged_copies, read, read_one, reader, refusal
from tonewire_worker.config.events import EventSettings
from tonewire_worker.dev.broker import free_port
from tonewire_worker.errors import BadData, Denied, Outage
from tonewire_worker.events.decoder import Tombstone
from tonewire_worker.events.registry import Registry
from tonewire_worker.tools.doctor.reviews import propose

FIRST = avro_record("Review", id="long", text="string")
SECOND = avro_record("Review", stars=["null", "int"], id="long", body=["null", "string"])
# By the Avro specification: 17 as a zigzag varint, then a string's length and its bytes.
BY_HAND = b"\x22\x08Fine"


def test_each_framing(registry):
    number, guid = registry.add(FIRST)
    expected = (17, "Fine", None, {"id": 17, "text": "Fine"})
    assert read(framing(number) + BY_HAND, **registry.settings) == expected
    assert read(framing(guid) + BY_HAND, **registry.settings) == expected
    assert read(BY_HAND, headers=[("__value_schema_id", framing(guid))], **registry.settings) == expected


def test_versions_and_json_share_a_topic_and_each_schema_is_fetched_once(registry):
    values = [
        framing(registry.add(FIRST)[0]) + BY_HAND,
        framing(registry.add(SECOND)[0]) + avro(SECOND, {"stars": 1, "id": 2, "body": "Bad"}),
        framing(registry.add({"type": "object"}, kind="JSON")[0]) + encoded({"id": 3, "text": "Framed"}),
        encoded({"id": 4, "text": "Plain"}),
    ]
    reviews = reader(text_field="text,body", rating_field="stars", **registry.settings)
    expected = [(17, "Fine", None), (2, "Bad", "negative"), (3, "Framed", None), (4, "Plain", None)]
    assert [read_one(reviews, record(value))[:3] for value in values * 2] == expected * 2
    assert len(registry.requests) == 3


def test_plain_text_comes_out_of_its_framing_and_its_escapes(registry):
    settings = {"plain_text": True, **registry.settings}
    value = framing(registry.add({"type": "string"})[0]) + b"\x08Fine"
    assert read(value, **settings)[1] == "Fine"
    assert propose(EventSettings(**registry.settings), [record(value)]) == {"plain_text": True}
    assert "need --schema-registry-url" in refusal(value, plain_text=True)
    assert "an object, not text" in refusal(framing(registry.add(FIRST)[0]) + BY_HAND, **settings)
    assert "AWS Glue" in refusal(b"\x03\x00" + bytes(16) + b"Fine", **settings)
    assert read(rb'"Tr\u00e8s bien"', **settings)[1] == "Très bien"
    for text in ('"Fine"', r'"Fine" :\ "ok"'):
        assert read(text.encode(), **settings)[1] == text


def test_logical_types_and_references(registry):
    author = avro_record("shop.Author", name="string")
    kinds = {
        "id": {"type": "string", "logicalType": "uuid"},
        "rating": {"type": "bytes", "logicalType": "decimal", "precision": 2, "scale": 1},
        "at": {"type": "long", "logicalType": "timestamp-millis"},
    }
    schema = avro_record("Review", text="string", by="shop.Author", photo="bytes", odds="double", **kinds)
    registry.add(author, subject="shop/Author")
    number, _ = registry.add(schema, references=["shop/Author"])
    identity, at = uuid.UUID(int=5), datetime.datetime(2027, 1, 1, tzinfo=datetime.UTC)
    row = {"text": "Fine", "by": {"name": "Ann"}, "photo": b"\xff", "odds": float("nan")}
    named = {}
    avro(author, row["by"], named)
    value = avro(schema, row | {"id": identity, "rating": Decimal("4.5"), "at": at}, named)
    copy = row | {
        "photo": "/w==",
        "odds": None,
        "id": str(identity),
        "rating": 4.5,
        "at": "2027-01-01T00:00:00Z",
    }
    assert read(framing(number) + value, **registry.settings) == (str(identity), "Fine", "positive", copy)


def test_debezium_in_avro_with_an_avro_key(registry):
    envelope = avro_record("Envelope", before=["null", FIRST], after=["null", "Review"], op="string")
    key_schema, row = avro_record("Key", review_id="int"), {"id": 1, "text": "Fine"}
    key = framing(registry.add(key_schema, "reviews-key")[0]) + avro(key_schema, {"review_id": 123_456})
    prefix, settings = framing(registry.add(envelope)[0]), {"debezium": True, **registry.settings}
    created, deleted = avro(envelope, change("c", row)), avro(envelope, change("d", before=row))
    assert read(prefix + created, key, id_field="@key", **settings) == (123_456, "Fine", None, row)
    assert read(prefix + deleted, key, **settings) is Tombstone.PASSED_ON


@pytest.mark.parametrize(
    ("schema", "kind", "body", "expected"),
    [
        (FIRST, None, BY_HAND[:-1], "not Avro of the schema 1"),
        (FIRST, None, BY_HAND + b"more", "bytes are left over"),
        (FIRST, None, b"\x22\xfe\xff\xff\xff\xff\xff\xff\xff\x7f", "not Avro"),
        (avro_record("Chain", next=["null", "Chain"]), None, b"\x02" * 500_000 + b"\0", "not Avro"),
        (avro_record("Chain", next=["null", "Chain"]), None, b"\x02" * 61 + b"\0", "malformed"),
        (
            avro_record("Gaps", all={"type": "array", "items": "null"}),
            None,
            b"\xfe" * 8 + b"\1\0",
            "not Avro",
        ),
        ({"type": "nonsense"}, None, BY_HAND, "is not valid Avro"),
        ("syntax = 'proto3';", "THRIFT", b"\0\x08\x11", "is THRIFT"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_is_bad_data(registry, schema, kind, body, expected):
    assert expected in refusal(framing(registry.add(schema, kind=kind)[0]) + body, **registry.settings)


def test_an_unknown_schema_is_bad_data_and_is_asked_for_again_only_later(registry):
    now = [0.0]
    client = Registry(EventSettings(**registry.settings), lambda: now[0])
    for _ in range(3):
        with pytest.raises(BadData, match="no schema 1"):
            client.to_json(1, "reviews-value", BY_HAND)
    assert len(registry.requests) == 2
    registry.add(FIRST)
    now[0] = 60.0
    assert client.to_json(1, "reviews-value", BY_HAND) == b'{"id":17,"text":"Fine"}'


@pytest.mark.parametrize(
    ("failure", "kind"),
    [
        ((500, {"error_code": 50001, "message": "Error in the backend data store"}), Outage),
        ((429, b""), Outage),
        ((404, b"<html>A proxy's page</html>"), Outage),
        ((200, b"<html>A login page</html>"), Outage),
        ((401, {"error_code": 401, "message": "Unauthorized"}), Denied),
    ],
)
def test_a_failing_registry_is_an_outage_that_passes(registry, failure, kind):
    reviews, value = reader(**registry.settings), record(framing(registry.add(FIRST)[0]) + BY_HAND)
    registry.failure = failure
    with pytest.raises(kind, match="schema registry"):
        read_one(reviews, value)
    registry.failure = None
    assert read_one(reviews, value)[1] == "Fine"


def test_a_registry_that_is_down_is_an_outage_for_keys_too():
    settings = {"schema_registry_url": f"http://127.0.0.1:{free_port()}", "id_field": "@key"}
    for value, key in (framing(1) + BY_HAND, None), ({"text": "Fine"}, framing(1) + BY_HAND):
        with pytest.raises(Outage, match="cannot reach the schema registry"):
            read(value, key, **settings)


def test_the_login_goes_to_the_registry_and_follows_no_redirect(registry, tmp_path):
    (tmp_path / "secret").write_text("s3cret\n")
    login = {"schema_registry_username": "ann", "schema_registry_password_file": tmp_path / "secret"}
    number, sent = registry.add(FIRST)[0], []

    def redirect(request):
        sent.append(request.headers["Authorization"])
        return 307, b"", {"Location": registry.settings["schema_registry_url"] + request.path[1:]}

    with serving(redirect) as url:
        assert read(framing(number) + BY_HAND, schema_registry_url=url, **login)[1] == "Fine"
    assert sent == ["Basic " + base64.b64encode(b"ann:s3cret").decode()]
    assert registry.requests[0].headers["Authorization"] is None


def test_any_bytes_give_valid_json_or_bad_data(registry):
    tags = {"type": "map", "values": {"type": "array", "items": ["null", "double", "bytes"]}}
    schema = avro_record("Review", text="string", day={"type": "int", "logicalType": "date"}, tags=tags)
    prefix, reviews = framing(registry.add(schema)[0]), reader(**registry.settings)
    good = avro(schema, {"text": "Fine", "day": 20_000, "tags": {"a": [None, 1.5, b"x"]}})
    check_damaged_copies(reviews, prefix, good)


def test_a_top_level_union_of_references(registry):
    other = avro_record("shop.Order", total="int")
    registry.add(other, subject="Order")
    registry.add(FIRST, subject="Review")
    number, _ = registry.add(["shop.Order", "Review"], references=["Order", "Review"])
    assert read(framing(number) + b"\x02" + BY_HAND, **registry.settings)[:2] == (17, "Fine")
    assert refusal(framing(number) + b"\x00\x02", **registry.settings).startswith("invalid_review")


@pytest.mark.parametrize(
    ("kind", "logical", "written", "copied"),
    [
        ("long", {"logicalType": "timestamp-millis"}, 2**63 - 1, 2**63 - 1),
        ("long", {"logicalType": "timestamp-micros"}, -(2**63), -(2**63)),
        ("long", {"logicalType": "local-timestamp-millis"}, 10**16, 10**16),
        ("int", {"logicalType": "date"}, -(2**31), -(2**31)),
        ("int", {"logicalType": "date"}, 1, "1970-01-02"),
        ("int", {"logicalType": "time-millis"}, 86_400_000, 86_400_000),
        ("string", {"logicalType": "uuid"}, "", ""),
        ("string", {"logicalType": "timestamp-millis"}, "now", "now"),
        ("string", {"logicalType": "invented"}, "x", "x"),
        ("string", {"logicalType": ["decimal"]}, "x", "x"),
        ("bytes", {"logicalType": "decimal"}, b"\x01", "AQ=="),
        ("bytes", {"logicalType": "decimal", "precision": 0}, b"\x01", "AQ=="),
        ("bytes", {"logicalType": "decimal", "precision": "4"}, b"\x01", "AQ=="),
        ("bytes", {"logicalType": "decimal", "precision": 2, "scale": 3}, b"\x01", "AQ=="),
        ("bytes", {"logicalType": "decimal", "precision": 2, "scale": -1}, b"\x01", "AQ=="),
        ("fixed", {"logicalType": "decimal", "precision": 3}, b"\x01", "AQ=="),
        ("fixed", {"logicalType": "decimal", "precision": 2, "scale": 1}, b"\x01", 0.1),
        ("fixed", {"logicalType": "uuid"}, b"\x01", "AQ=="),
        ("fixed", {"logicalType": "duration"}, b"\x01", "AQ=="),
    ],
)
def test_a_logical_type_that_cannot_apply_leaves_the_underlying_value(
    registry, kind, logical, written, copied
):
    def schema(more):
        plain = {"type": kind} | ({"name": "One", "size": 1} if kind == "fixed" else {})
        return avro_record("Review", text="string", odd={"type": "array", "items": ["null", plain | more]})

    value = framing(registry.add(schema(logical))[0]) + avro(schema({}), {"text": "Fine", "odd": [written]})
    assert read(value, **registry.settings)[3] == {"text": "Fine", "odd": [copied]}


def test_an_id_is_looked_up_in_the_context_of_the_topics_subject_and_so_are_its_references(registry):
    number, _ = registry.add(FIRST)
    registry.add(avro_record("Words", text="int"), subject="Words")
    registry.add(avro_record("Words", text="string"), subject=":.eu:Words")
    registry.paths[f"/schemas/ids/{number}?subject=eu-value"] = {
        "schema": encoded(avro_record("Review", inner="Words")).decode(),
        "subject": ":.eu:eu-value",
        "references": [{"name": "Words", "subject": "Words", "version": 1}],
    }
    reviews = reader(text_field="text,inner.text", **registry.settings)
    batch = [record(framing(number) + BY_HAND), record(framing(number) + b"\x06Bad")._replace(topic="eu")]
    assert [read_one(reviews, each)[1] for each in batch] == ["Fine", "Bad"]


@pytest.mark.parametrize("answer", [(404, {"error_code": 40403}), (403, {})])
def test_a_schema_that_is_not_under_the_topics_subject_is_still_found(registry, answer):
    value = framing(registry.add(FIRST, subject="shop.Review")[0]) + BY_HAND
    with serving(lambda request: answer if "subject=" in request.path else registry(request)) as url:
        assert read(value, schema_registry_url=url)[1] == "Fine"
