"""From the user's events to the ledger's records and the metrics, with no broker."""

import json
from pathlib import Path

import pytest
from prometheus_client import generate_latest
from pydantic import ValidationError

import tonewire
from tonewire.errors import TonewireError
from tonewire.training import TrainingOptions, train
from tonewire_worker.accuracy.book import Book
from tonewire_worker.accuracy.digests import Digester
from tonewire_worker.accuracy.format import Legend, encode, entries_for
from tonewire_worker.accuracy.metrics import LedgerGauges, zeros
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.delivery.ledger_topic import plan_ledger
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.kafka.records import Partition, PlainRecord
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.feedback import FeedbackHandler
from tonewire_worker.streams.labeller import Labeller
from tonewire_worker.streams.ledger import Holding
from tonewire_worker.streams.reviews import ReviewHandler
from tonewire_worker.streams.shadow import Shadow

NOW = 1_800_000_000
SETTINGS = StreamSettings(feedback_topic="feedback", ledger_capacity=1000)
LEDGER = SETTINGS.ledger_name
LIMITS = {SETTINGS.output: 10**6, SETTINGS.dead_letters: 10**6}
STORED = Path(__file__).parent / "version-1.json"


def model_of(good, bad):
    texts = ["lovely great", "great good", "awful bad", "bad broken"]
    return train(texts, [good, good, bad, bad], TrainingOptions(algorithm="naive-bayes"))


def records(*events):
    values = [json.dumps(event).encode() if isinstance(event, dict) else event for event in events]
    return [PlainRecord("in", 0, at, NOW * 1000, None, value) for at, value in enumerate(values)]


def label(model, events, metrics, shadow=None):
    labeller = Labeller(ReviewReader(SETTINGS), model.predict, *LIMITS, LIMITS)
    digest = Digester(LEDGER, model, shadow).digest
    handler = ReviewHandler(labeller, model, metrics, digest, shadow and Shadow(shadow, model, metrics))
    handler.count(result := handler.process(records(*events)))
    return result.outgoing


def book_of(*sends):
    book = Book(SETTINGS, NOW)
    book.add([PlainRecord(LEDGER, 0, 0, NOW * 1000, key, value) for key, value, *_ in sends], NOW)
    return book


def test_feedback_goes_to_its_reviews_partition_and_the_ledger_holds_no_text_or_id():
    model, metrics = tonewire.load(), Metrics()
    ids = [*range(100), *(f"xylophone-{number}" for number in range(100))]
    reviews = label(model, [{"id": each, "text": "Excellent xylophone"} for each in ids], metrics)[LEDGER]
    handler = FeedbackHandler(SETTINGS, model.labels, LIMITS, metrics)
    said = handler.process(records(*({"id": str(each), "label": "POSITIVE"} for each in ids))).outgoing[
        LEDGER
    ]
    assert [send[3] for send in reviews] == [send[3] for send in said] == [0, 1, 2]
    for pair in zip(reviews, said, strict=True):
        book = book_of(*pair)
        assert book.waiting == 0 and 50 < book.news.outcomes["scored"] < 85
        assert not any(b"xylophone" in key + value for key, value, *_ in pair)


def test_invalid_feedback_is_a_dead_letter_and_is_counted():
    metrics = Metrics()
    handler = FeedbackHandler(SETTINGS, ("negative", "positive"), LIMITS, metrics)
    result = handler.process(records({"id": 1, "label": "meh"}, b"{", None, {"id": 1, "rating": 5}))
    handler.count(result)
    reasons = [
        dict(headers)["tonewire.reason"] for _, _, headers, _ in result.outgoing[SETTINGS.dead_letters]
    ]
    assert reasons == [b"invalid_feedback", b"malformed"]
    assert metrics.registry.get_sample_value("tonewire_feedback_outcomes_total", {"outcome": "invalid"}) == 2
    assert book_of(*result.outgoing[LEDGER]).waiting == 1


@pytest.mark.parametrize(
    ("good", "bad", "expected"),
    [("pos", "neg", {("pos", "pos"): 1, ("pos", "neg"): 1}), ("praise", "bug", {})],
)
def test_a_rating_is_scored_only_where_the_model_has_its_label(good, bad, expected):
    events = [{"id": stars, "text": "lovely", "rating": stars} for stars in (1, 3, 5, None)]
    figures = book_of(*label(model_of(good, bad), events, Metrics())[LEDGER]).figures(NOW)
    assert {cell[:2]: count for cell, count in figures.cells.items()} == expected
    assert figures.reviews.total() == 4


def test_a_shadow_is_scored_beside_the_live_model_and_never_in_its_series():
    live, shadow, metrics = model_of("positive", "negative"), model_of("neg", "pos"), Metrics()
    events = [{"id": n, "text": text, "rating": 5} for n, text in enumerate(["great", "good", "bad", "zzz"])]
    outgoing = label(live, events, metrics, shadow)
    assert outgoing[SETTINGS.output] == label(live, events, Metrics())[SETTINGS.output]

    holdings = {Partition(LEDGER, 0): Holding(book_of(*outgoing[LEDGER]), 0, 0, 0, ready=True)}
    metrics.registry.register(LedgerGauges(lambda: holdings, zeros(SETTINGS, live, shadow), lambda: NOW))
    samples = [sample for family in metrics.registry.collect() for sample in family.samples]
    assert all("shadow" in sample.name for sample in samples if shadow.id in sample.labels.values())
    pairs = {s.labels["right"]: s.value for s in samples if s.name.endswith("shadow_pairs") and s.value}
    assert pairs == {"live": 2, "shadow": 1}
    values = {sample.name: sample.value for sample in samples}
    assert values["tonewire_shadow_disagreements_total"] == 3
    assert values["tonewire_rolling_accuracy_ratio"] == 2 / 3


def test_a_shadow_needs_the_live_models_labels():
    with pytest.raises(TonewireError, match="must be the same"):
        Shadow(model_of("positive", "negative"), tonewire.load(), Metrics())


def test_a_replaying_partition_exports_no_window_and_no_feedback_gives_no_figure():
    model, metrics = tonewire.load(), Metrics()
    rated = book_of(*label(model, [{"text": "Excellent", "rating": 5}], metrics)[LEDGER])
    holdings = {Partition(LEDGER, n): Holding(rated, 0, 0, 0, ready=not n) for n in range(2)}
    metrics.registry.register(LedgerGauges(lambda: holdings, zeros(SETTINGS, model, None), lambda: NOW))

    def exported(start):
        return [
            line for line in generate_latest(metrics.registry).decode().split("\n") if line.startswith(start)
        ]

    assert 'tonewire_ledger_ready{partition="1"} 0.0' in exported("tonewire_ledger_ready")
    assert len(exported("tonewire_rolling_feedback{")) == 18
    assert all('partition="0"' in line for line in exported("tonewire_rolling"))
    holdings[Partition(LEDGER, 1)].ready = True
    assert exported("tonewire_rolling_accuracy") == [
        f'tonewire_rolling_accuracy_ratio{{model="{model.id}",source="rating"}} 1.0'
    ]


def test_stored_records_of_version_1_still_read_and_still_meet_new_feedback():
    stored = json.loads(STORED.read_text())
    sends = [
        (record["key"].encode(), bytes.fromhex(record["value"]), record["partition"]) for record in stored
    ]
    assert book_of(*sends).figures(NOW).cells == {
        ("positive", "positive", "live-1", "rating"): 1,
        ("negative", "positive", "live-1", "feedback"): 1,
    }
    key = Legend(version=1, labels=("negative",)).key()
    for identity, partition in (("r-1", sends[0][2]), (17, sends[1][2])):
        entries = entries_for([identity], records(b""))
        entries["actual"] = 1
        [send] = encode(key, entries)
        assert send[3] == partition and book_of(*sends, send).waiting == 0


def test_two_deployments_get_two_ledgers_under_their_groups_prefix():
    others = [
        {},
        {"group": "b"},
        {"input_topic": "b"},
        {"group": "a b"},
        {"group": "a/b"},
        {"group": "x" * 300},
    ]
    deployments = [StreamSettings(**other) for other in others]
    plans = [plan_ledger(settings) for settings in deployments]
    assert len({StreamSettings(ledger_topic=plan.topic.name).ledger_name for plan in plans}) == len(others)
    for settings, plan in zip(deployments, plans, strict=True):
        assert plan.group.startswith(settings.group) and plan.feedback_group.startswith(settings.group)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"feedback_topic": "reviews"}, "both the --input-topic and the --feedback-topic"),
        ({"feedback_topic": "a", "ledger_topic": "a"}, "both the --ledger-topic and the --feedback-topic"),
        ({"ledger_topic": "reviews.dead"}, "both the --dead-letter-topic and the --ledger-topic"),
        ({"feedback_topic": "a", "ledger": False}, "cannot go with --no-ledger"),
    ],
)
def test_settings_that_cannot_work(settings, message):
    with pytest.raises(ValidationError, match=message):
        StreamSettings(**settings)
