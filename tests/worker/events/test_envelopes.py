"""Registry framing around JSON, Kafka Connect's wrapper, and Debezium's change events."""

import json
import uuid

import pytest

from tests.support.events import UNAVAILABLE, change, connect, encoded, framing
from tests.worker.events.reading import read, refusal
from tonewire_worker.events.decoder import Tombstone

ROW = {"id": 1, "title": "Bad", "text": "It broke", "rating": 1}
READ = (1, "Bad\nIt broke", "negative", ROW)
GUID = uuid.UUID(int=2**100)


@pytest.mark.parametrize("schema", [7, GUID])
def test_json_behind_framing_needs_no_registry(schema):
    assert read(framing(schema) + encoded(ROW)) == READ
    assert read(ROW, headers=[("trace", None), ("__value_schema_id", framing(schema))]) == READ


def test_avro_without_a_registry_names_the_setting():
    assert "--schema-registry-url" in refusal(framing(7) + b"\x02\x10It broke")
    assert "not JSON, at character" in refusal(framing(7) + b'{"text"')


def test_the_connect_wrapper_is_taken_off():
    assert read(connect(ROW)) == READ
    assert read(connect(None)) is Tombstone.SKIPPED


def test_an_event_with_its_own_payload_is_left_whole():
    event = {"schema": "v2", "payload": {"text": "Fine"}, "id": 3}
    assert read(event, text_field="payload.text") == (3, "Fine", None, event)


@pytest.mark.parametrize("wrap", [lambda event: event, connect, lambda event: framing(7) + encoded(event)])
class TestDebezium:
    @pytest.mark.parametrize("op", "cru")
    def test_the_new_row_is_the_review(self, wrap, op):
        before = ROW | {"text": "Lovely"} if op == "u" else None
        assert read(wrap(change(op, ROW, before)), debezium=True) == READ

    def test_a_delete_is_passed_on(self, wrap):
        assert read(wrap(change("d", before=ROW)), debezium=True) is Tombstone.PASSED_ON

    def test_a_truncation_is_skipped(self, wrap):
        event = {name: value for name, value in change("t").items() if name not in ("before", "after")}
        assert read(wrap(event), debezium=True) is Tombstone.SKIPPED

    def test_without_the_setting_the_dead_letter_names_it(self, wrap):
        assert "--debezium" in refusal(wrap(change("c", ROW)))


def test_a_tombstone_is_passed_on():
    assert read(None, debezium=True) is Tombstone.PASSED_ON


def test_rows_that_were_flattened_already():
    assert read(ROW | {"__deleted": "false"}, debezium=True)[:3] == READ[:3]
    assert read(ROW | {"__deleted": "true"}, debezium=True) is Tombstone.PASSED_ON


def test_a_mongodb_document():
    event = change("c", json.dumps({"_id": {"$oid": "596e"}, "text": "Fine"}))
    assert read(event, debezium=True, id_field="_id.$oid")[:2] == ("596e", "Fine")


@pytest.mark.parametrize("event", [change("x", ROW), change("u"), change(["c"], ROW), change("c", "[1]")])
def test_a_change_with_no_row_is_refused(event):
    assert refusal(event, debezium=True).startswith("malformed")


@pytest.mark.parametrize(
    "unavailable", [{"text": UNAVAILABLE}, {"title": UNAVAILABLE}, {"text": [UNAVAILABLE]}]
)
def test_the_placeholder_is_never_text(unavailable):
    assert read(change("u", ROW | unavailable), debezium=True)[:3] == (1, "", "negative")
    assert read(ROW | unavailable)[1] == ""


def test_the_placeholder_can_be_another():
    event = change("u", ROW | {"more": "n/a"})
    assert read(event, debezium=True, debezium_placeholder="n/a", text_field="text,more")[1] == ""


@pytest.mark.parametrize(
    ("written", "identity"),
    [({"$oid": "596e"}, "596e"), ({"$numberLong": "9007199254740993"}, 2**53 + 1), ({"$numberInt": "7"}, 7)],
)
def test_mongodbs_typed_values(written, identity):
    event = change("c", json.dumps({"_id": written, "text": "Fine", "rating": {"$numberDouble": "4.5"}}))
    assert read(event, debezium=True, id_field="_id")[:3] == (identity, "Fine", "positive")
    key = connect({"id": json.dumps(written)})
    assert read(event, key, debezium=True, id_field="@key")[0] == identity


def test_a_typed_value_that_is_broken_is_no_id():
    assert "cannot be the id" in refusal({"id": {"$numberLong": "many"}, "text": "Fine"})


def quoted(event):
    return json.dumps(json.dumps(event)).encode()


def test_json_that_is_encoded_twice_is_read():
    wrapped = {"schema": {"type": "string"}, "payload": json.dumps(ROW)}
    for value in quoted(ROW), framing(7) + quoted(ROW), quoted(connect(ROW)), wrapped:
        assert read(value) == READ
    assert read(quoted(change("c", ROW)), debezium=True) == READ
    assert refusal(b'"{cut sho"').startswith("malformed: not JSON")


def test_paths_lead_into_a_field_that_holds_json():
    event = {"kind": "review", "data": json.dumps(ROW | {"email": "a@example.com"})}
    paths = {f"{name}_field": f"data.{name}" for name in ROW}
    assert read(event, **paths) == (*READ[:3], event)
    assert read(event, drop_fields="data.email", **paths)[3] == {"kind": "review", "data": ROW}


AVRO = b"\x22\x08Fine"


@pytest.mark.parametrize(
    ("value", "headers", "name"),
    [
        (b"\x03\x00" + GUID.bytes + AVRO, None, "AWS Glue"),
        (b"\x03\x05" + GUID.bytes + b"x\x9c", None, "AWS Glue"),
        (b"\0" + (12).to_bytes(8) + AVRO, None, "Apicurio"),
        (b"\0" + (12).to_bytes(8) + encoded(ROW), None, "Apicurio"),
        (AVRO, [("apicurio.value.globalId", (12).to_bytes(8))], "Apicurio"),
    ],
)
def test_another_registrys_framing_is_named(registry, value, headers, name):
    assert name in refusal(value, headers=headers)
    assert name in refusal(value, headers=headers, **registry.settings)


def test_json_with_apicurios_headers_is_read():
    assert read(ROW, headers=[("apicurio.value.globalId", (12).to_bytes(8))]) == READ
