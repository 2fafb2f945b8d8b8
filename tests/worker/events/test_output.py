"""Whatever arrives, the real labeller writes a valid labelled event or a dead letter."""

import logging
import tracemalloc
from collections import defaultdict
from functools import cache, partial
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tonewire
from tests.support.events import UNAVAILABLE, change, connect, encoded, framing, record
from tests.worker.events.reading import reader, strictly
from tonewire.compiled.records import REASONS
from tonewire.labels import SENTIMENTS
from tonewire.limits import MAX_TEXT_BYTES
from tonewire_worker.config.events import EventSettings, FieldSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events.decoder import MAX_VALUE_BYTES
from tonewire_worker.events.feedback import FeedbackReader
from tonewire_worker.events.labelled import LabelledEvent, LabelledReader
from tonewire_worker.kafka.records import PlainRecord, wire_size
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.reviews import Labeller, ReviewHandler, Shadow

model = cache(lambda: tonewire.load("linear"))


def label(records, limit=10**6, **mapping):
    labeller = Labeller(reader(**mapping), model().predict, "out", "dead", defaultdict(lambda: limit))
    return labeller.label(records)


def events(labelled):
    values = [value for _, value, _, _ in labelled.outgoing.get("out", ()) if value is not None]
    return [LabelledEvent.model_validate(strictly(value), extra="forbid") for value in values]


def test_each_kind_of_event_fits_the_model():
    reviews = [
        {"id": 1, "text": 'Great "food", but the staff were rude.'},
        {"id": "b", "rating": 4},
        {"text": "qqzzx"},
        {"text": "Excellent.", "photo": "x" * 5_000},
    ]
    found = events(label([record(review) for review in reviews], limit=3_000))
    assert [event.reason for event in found] == [None, "no_text", "no_known_words", None]
    assert [event.review for event in found] == [*reviews[:-1], None]
    assert [event.review_omitted for event in found] == [False] * 3 + [True]
    assert found[0].evidence


def test_headers_that_describe_the_old_value_are_not_copied_and_the_label_is_added():
    kept = [("traceparent", b"t"), ("__key_schema_id", framing(2)), ("__Key_TypeId__", b"K"), ("center", b"")]
    kept += [("apicurio.key.globalId", b"1")]
    names = "content-type Content-Type contentType content-encoding ce_specversion ce_type ce-id __TypeId__"
    names += " __ContentTypeId__ apicurio.value.globalId apicurio.value.encoding tonewire.label"
    headers = [("__value_schema_id", framing(1)), *((name, b"old") for name in names.split()), *kept]
    values = [{"text": "Terrible, awful service."}, {"rating": 5}, None]
    labelled = label([record(value, b"key", headers) for value in values], debezium=True)
    complaint, abstention, tombstone = (send[2] for send in labelled.outgoing["out"])
    assert complaint == [*kept, ("tonewire.label", b"negative")]
    assert abstention == [*kept, ("tonewire.label", b"none")]
    assert [header for header in tombstone if not header[0].startswith("tonewire.source.")] == kept


def test_no_event_is_too_big_for_its_topic_with_its_label_header():
    review = record({"text": "Fine", "photo": "x" * 300}, b"key")
    [(key, value, headers, _)] = label([review]).outgoing["out"]
    size = wire_size(key, value, headers)
    omitted = [events(label([review], limit))[0].review_omitted for limit in (size - 1, size)]
    assert omitted == [True, False]


def test_the_model_lists_every_reason_to_abstain():
    assert get_args(get_args(LabelledEvent.model_fields["reason"].annotation)[0]) == REASONS[1:]


NAMES = st.sampled_from(
    ["id", "text", "title", "rating", "label", "op", "after", "schema", "payload", "a", "0"]
)
TEXTS = st.sampled_from(["c", "d", "not good", "4/5", "pos"]) | st.text(st.characters(exclude_categories=()))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | TEXTS
VALUES = st.recursive(SCALARS, lambda v: st.lists(v, max_size=3) | st.dictionaries(NAMES, v), max_leaves=4)
ROWS = st.builds(lambda text, rest: {"text": text} | rest, TEXTS, st.dictionaries(NAMES, VALUES, max_size=3))
WHOLE = (ROWS | ROWS.map(connect) | st.builds(change, st.sampled_from("crudtx"), ROWS)).map(encoded)
PREFIXES = st.sampled_from([b"", b"", b"\xef\xbb\xbf", framing(1)])
DAMAGED = st.builds(lambda d, at, noise: d[:at] + noise + d[at + 1 :], WHOLE, st.integers(0, 40), st.binary())
DATA = st.builds(bytes.__add__, PREFIXES, WHOLE) | DAMAGED | st.binary() | st.none()
HEADERS = st.none() | st.lists(st.tuples(st.just("__value_schema_id"), st.none() | PREFIXES), max_size=1)
RECORDS = st.lists(st.builds(record, DATA, DATA, HEADERS), max_size=4)


@pytest.mark.parametrize(
    "mapping",
    [
        {},
        {"debezium": True, "id_field": "@key"},
        {"plain_text": True, "id_field": "@key.id"},
        {"text_field": "text,a.0", "output_fields": "a.text,rating"},
    ],
)
@settings(max_examples=80)
@given(RECORDS)
def test_every_record_ends_as_exactly_one_thing(mapping, records):
    labelled = label(records, **mapping)
    assert len(events(labelled)) + len(labelled.rejections) + labelled.tombstones == len(records)
    # A record's neighbours in its batch, good or bad, change nothing about it.
    alone = [label([each], **mapping).outgoing for each in records]
    for topic in ("out", "dead"):
        assert list(labelled.outgoing.get(topic, ())) == [
            send for each in alone for send in each.get(topic, ())
        ]


def test_a_doubt_counts_once_beside_a_record_that_is_too_large():
    labeller = Labeller(reader(), model().predict, "out", "dead", defaultdict(lambda: 2_000))
    labelled = labeller.label(
        [record({"text": "Fine"}, offset=1), record({"text": "Fine"}, key=b"k" * 2_000)]
    )
    assert (len(labelled.rejections), labelled.reviews.doubts) == (1, {"no_id": 1})


def test_each_event_names_its_own_source():
    sources = [("a", 0, 9, 5), ("a", 0, 10, -1), ("a", 11, 0, 0), ("b.c", 11, 2**62, 2**41), ("a", 0, 11, 4)]
    found = events(label([PlainRecord(*source, None, b'{"text":"Fine"}') for source in sources]))
    assert [tuple(dict(event.source).values()) for event in found] == sources


def test_a_batch_holds_little_memory_for_each_short_review():
    records = [record({"id": number, "text": "Fine", "more": 1}) for number in range(2_000)]
    label(records[:1], output_fields="id")
    tracemalloc.start()
    label(records, output_fields="id")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000 * len(records)


@settings(max_examples=80)
@given(RECORDS)
def test_feedback_is_a_label_of_the_model_or_bad_data(records):
    feedback = FeedbackReader(EventSettings(feedback_id_field="text"), SENTIMENTS)
    for each in records:
        try:
            found = feedback.read(each)
        except BadData as error:
            assert error.reason in ("malformed", "invalid_feedback")
        else:
            assert found is None or found[1] in SENTIMENTS


def handler(metrics, **mapping):
    labeller = Labeller(reader(**mapping), model().predict, "out", "dead", defaultdict(lambda: 10**6))
    return ReviewHandler(labeller, model(), metrics)


def test_doubts_are_counted_and_a_long_streak_is_logged_once(caplog):
    metrics = Metrics()
    reviews = handler(metrics)
    rated, whole = record({"id": 1, "rating": 5}), record({"id": 1, "text": "Fine"})
    with caplog.at_level(logging.WARNING):
        for missing in [150, 149, 150]:
            reviews.count(reviews.process([rated] * missing + [whole] * (150 - missing)))
        assert not caplog.messages
        for _ in range(3):
            reviews.count(reviews.process([rated] * 150))
        reviews.count(reviews.process([record({"id": 1, "text": "Fine", "rating": 9})]))
    assert ["--text-field" in caplog.messages[0], "--rating-scale" in caplog.messages[1]] == [True, True]
    assert len(caplog.messages) == 2
    doubtful = metrics.registry.get_sample_value(
        "tonewire_doubtful_reviews_total", {"reason": "no_text_field"}
    )
    assert doubtful == 899


def counts(metrics):
    samples = (sample for family in metrics.registry.collect() for sample in family.samples)
    ours = (s for s in samples if s.name.startswith("tonewire_") and s.name.endswith("_total"))
    return {(sample.name, *sample.labels.values()): sample.value for sample in ours}


@settings(max_examples=40)
@given(RECORDS)
def test_a_batch_that_is_processed_again_is_counted_once(records):
    records = [*records, record({"rating": 9, "a": "x"})]
    once, twice = Metrics(), Metrics()
    first, second = handler(once, segment="a"), handler(twice, segment="a")
    before, aborted = counts(twice), second.process(records)
    assert counts(twice) == before
    second.count(again := second.process(records))
    first.count(first.process(records))
    assert aborted.outgoing == again.outgoing
    assert counts(twice) == counts(once) != before


def test_segments_are_in_the_event_and_are_counted_though_the_copy_leaves_them_out():
    metrics = Metrics()
    reviews = handler(metrics, segment="route=trip.route,app.version", output_fields="id")
    batch = [
        {"id": 1, "text": "Terrible, awful.", "trip": {"route": 'A"B', "seat": 7}, "app": {"version": 8}},
        {"id": 2, "text": "Terrible, awful.", "trip": None},
    ]
    reviews.count(labelled := reviews.process(list(map(record, batch)) * 100))
    assert [(event.segments, event.review) for event in events(labelled)[:2]] == [
        ({"route": 'A"B', "version": "8"}, {"id": 1}),
        ({}, {"id": 2}),
    ]
    assert counts(metrics)["tonewire_segment_reviews_total", "version", "8", "negative"] == 100


def test_the_shadow_models_answer_is_in_the_event():
    metrics = Metrics()
    labeller = Labeller(reader(), model().predict, "out", "dead", defaultdict(lambda: 10**6))
    batch = [record({"text": "Terrible, awful."}), record({"rating": 5})]
    found = events(labeller.label(batch, Shadow(model(), model(), metrics)))
    assert [dict(event.shadow) for event in found] == [
        {"model": model().id, "label": label} for label in ("negative", None)
    ]


def test_the_longest_text_and_the_longest_value_are_labelled():
    text = ("not good, é " * MAX_TEXT_BYTES).encode()[: MAX_TEXT_BYTES - 1].decode(errors="ignore")
    padded = b'{"text":"Fine","pad":"%b"}' % (b"x" * (MAX_VALUE_BYTES - 24))
    found = events(label([record({"text": text}), record(padded)], limit=2 * MAX_VALUE_BYTES))
    assert (len(padded), found[0].review["text"], found[1].review["text"]) == (MAX_VALUE_BYTES, text, "Fine")


def test_events_are_read_back_as_the_model_read_them():
    mapping = {"text_field": "data.body", "segment": "land", "drop_fields": "land"}
    reviews = [
        {"id": 2**70, "title": "Bad", "data": '{"body": "It broke"}', "rating": "1", "land": "NZ", "app": 8},
        {"id": "b", "title": "Bad", "data": {"body": UNAVAILABLE}, "rating": 9},
    ]
    values = [value for _, value, _, _ in label(list(map(record, reviews)), **mapping).outgoing["out"]]
    junk = [None, b"{", b"[]", b'{"id":1}', b'{"id":1,"label":null,"review":5}']
    found = LabelledReader(FieldSettings(**mapping | {"segment": "land,app"})).read_all(values + junk)
    assert [event and event["id"] for event in found.events] == [2**70, "b"] + [None] * 5
    assert found.texts == ["Bad\nIt broke"] + [""] * 6
    assert (found.ratings[:2], found.rating_labels[:2]) == ([1, None], ["negative", None])
    assert (found.segments[:3], found.beyond_scale[:2]) == (
        [{"land": "NZ", "app": "8"}, {}, {}],
        [False, True],
    )


def test_an_aspect_is_counted_where_the_model_abstains_and_the_language_is_a_segment():
    metrics, aspects = Metrics(), tonewire.Aspects({"money": ["qqzzx"]})
    predict = partial(model().predict, aspects=aspects)
    labeller = Labeller(reader(), predict, "out", "dead", defaultdict(lambda: 10**6))
    reviews = ReviewHandler(labeller, model(), metrics, aspects=aspects.names)
    batch = [record({"text": text}) for text in ("qqzzx", "Terrible, awful qqzzx", "Terrible")]
    reviews.count(labelled := reviews.process(batch))
    assert [list(event.aspects) for event in events(labelled)] == [["money"], ["money"], []]
    found = counts(metrics)
    assert {key[2]: count for key, count in found.items() if key[1:2] == ("money",) and count} == {
        "none": 1,
        "negative": 1,
    }
    assert sum(count for key, count in found.items() if key[1:2] == ("language",)) == 3
