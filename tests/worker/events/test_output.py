"""Whatever arrives, the real labeller writes a valid labelled event or a dead letter."""

import logging
import tracemalloc
from collections import Counter, defaultdict
from functools import cache
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tonewire
from tests.support.events import change, connect, encoded, framing, record
from tests.worker.events.reading import reader, strictly
from tonewire.compiled.records import REASONS
from tonewire.ratings import SENTIMENTS
from tonewire_worker.config.events import EventSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events.feedback import FeedbackReader
from tonewire_worker.events.labelled import LabelledEvent
from tonewire_worker.kafka.records import PlainRecord
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.doubts import Doubts
from tonewire_worker.streams.labeller import Labeller

model = cache(tonewire.load)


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


def test_a_header_that_names_the_old_values_schema_is_not_copied():
    kept = [("trace", b"t"), ("__key_schema_id", framing(2))]
    labelled = label([record({"text": "Fine"}, headers=[("__value_schema_id", framing(1)), *kept])])
    assert labelled.outgoing["out"][0][2] == kept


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
    assert (len(labelled.rejections), labeller.reader.doubts) == (1, {"no_id": 1})


def test_each_event_names_its_own_source():
    sources = [("a", 0, 9), ("a", 0, 10), ("a", 11, 0), ("b.c", 11, 2**62), ("a", 0, 11)]
    found = events(label([PlainRecord(*source, 0, None, b'{"text":"Fine"}') for source in sources]))
    assert [tuple(dict(event.source).values()) for event in found] == sources


def test_a_batch_holds_little_memory_for_each_short_review():
    records = [record({"id": number, "text": "Fine", "more": 1}) for number in range(2_000)]
    label(records[:1], output_fields="id")
    tracemalloc.start()
    label(records, output_fields="id")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # What orjson returns holds kilobytes, however short it is.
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


def test_doubts_are_counted_and_a_long_streak_is_logged_once(caplog):
    metrics = Metrics()
    doubts, registry = Doubts(metrics), metrics.registry
    with caplog.at_level(logging.WARNING):
        for missing in [150, 149, 150]:
            doubts.report(Counter(no_text_field=missing), 150)
        assert not caplog.messages
        for _ in range(3):
            doubts.report(Counter(no_text_field=150), 150)
        doubts.report(Counter(unusable_rating=2), 5)
    assert ["--text-field" in caplog.messages[0], "--rating-scale" in caplog.messages[1]] == [True, True]
    assert len(caplog.messages) == 2
    assert registry.get_sample_value("tonewire_doubtful_reviews_total", {"reason": "no_text_field"}) == 899
