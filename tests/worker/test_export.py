import json
from contextlib import closing

import tonewire
from tonewire_worker.config.events import EventSettings
from tonewire_worker.kafka.records import PlainRecord, Records
from tonewire_worker.tools.export import Export


def labelled(id_, written, text="Fine", **more):
    source = {"timestamp": written} if written is not None else {}
    return {"id": id_, "label": "positive", "source": source, "review": {"text": text}} | more


def run(*values, time=500, keys=None):
    written = [value if isinstance(value, bytes | None) else json.dumps(value).encode() for value in values]
    keys = keys or [None] * len(values)
    return Records.of([PlainRecord("t", 0, n, time, keys[n], value) for n, value in enumerate(written)])


def exported(runs, feedback=None, since=0, until=1000, **settings):
    with closing(Export(EventSettings(**settings), since, until)) as export:
        export.add_labelled(runs)
        if feedback:
            export.add_feedback(feedback)
        [table] = export.tables()
    return table, export


def test_a_review_of_the_span_comes_once_as_it_is_now():
    edits = run(labelled(1, 150, "first"), labelled(2, 99), labelled(3, 200), labelled("1", 300, "edited"))
    others = run(labelled(1, 160, "redriven"), labelled(4, 100, "a"), labelled(4, 100, "b"), time=600)
    table, _ = exported([edits, others], since=100, until=200)
    assert (table["tonewire_id"], table["text"]) == ([4, "1"], ["b", "edited"])
    assert table["tonewire_time"][0].isoformat() == "1970-01-01T00:00:00.100000+00:00"


def test_a_deleted_review_is_left_out_unless_it_came_back():
    values = labelled(1, 1), labelled(2, 2), None, None, labelled(2, 3, "again")
    table, _ = exported([run(*values, keys=[b"1", b"2", b"1", b"2", b"2"])])
    assert table["text"] == ["again"]


def test_an_older_workers_event_and_junk_stop_nothing():
    odd = labelled(2, "soon", scores=[1], evidence=7, aspects={"price": 3}, review=None)
    table, export = exported([run(labelled(1, None), b"junk", {"no": "id"}, odd)])
    assert (table["tonewire_id"], table["text"], export.other_records) == ([1, 2], ["Fine", None], 2)


def test_the_standing_human_label_is_beside_the_models():
    later = run({"id": "1", "label": "neutral"}, {"id": 2, "kind": "audit", "withdrawn": True}, time=9)
    earlier = run({"id": 1, "label": "NEG"}, {"id": 2, "label": "negative", "kind": "audit"}, b"junk", time=8)
    table, export = exported([run(labelled(1, 1), labelled(2, 2), labelled(3, 3))], [later, earlier])
    assert table["human_label"] == ["neutral", None, None]
    assert list(table).index("human_label") == list(table).index("tonewire_label") + 1
    assert export.unreadable_feedback.total() == 1


def test_the_verdicts_columns_are_those_of_the_library():
    texts = ["Excellent food, but terrible service and a high price.", "Awful delivery", ""]
    verdicts = tonewire.load("linear").predict(texts, tonewire.read_aspects("example"))
    events = [labelled(n, n) | json.loads(b"{%b}" % each) for n, each in enumerate(verdicts.to_json())]
    table, _ = exported([run(*events)])
    for name, column in verdicts.to_dict().items():
        assert table.get(f"tonewire_{name}", [None] * 3) == column, name


def test_fields_can_be_dropped_and_an_empty_span_has_its_columns():
    event = labelled(1, 1, review={"text": "Fine", "by": {"email": "a@example.com", "land": "NZ"}})
    table, _ = exported([run(event)], drop_fields="by.email", segment="land=by.land")
    assert [name for name in table if not name.startswith("tonewire_")] == ["text", "by.land"]
    assert table["tonewire_segment_land"] == ["NZ"]
    assert exported([run(event)], since=2)[0]["tonewire_label"] == []


def test_a_misspelt_field_to_drop_is_named():
    event = labelled(1, 1, review={"text": "Fine", "email": "a@example.com", "phone": "1"})
    _, export = exported([run(event)], drop_fields="emial,phone")
    assert export.named_fields.notes() == ["--drop-fields: found no 'emial' among 'text', 'email', 'phone'."]
