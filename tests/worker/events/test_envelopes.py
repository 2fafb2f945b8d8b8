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
