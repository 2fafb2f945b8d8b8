"""From the user's events to the ledger's records and the metrics, with no broker."""

import json
from pathlib import Path

import pytest
from pydantic import ValidationError

import tonewire
from tests.worker.accuracy.worker import Worker, model_of, rated
from tonewire.errors import TonewireError
from tonewire.evaluation.study import evaluate
from tonewire.files import LabelledReviews
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.delivery.ledger_topic import plan_ledger
from tonewire_worker.streams.feedback import MAX_NAMED_MODELS
from tonewire_worker.tools.accuracy import as_text

STORED = Path(__file__).parent


def test_feedback_goes_to_its_reviews_partition_and_the_ledger_holds_no_text_or_id():
    worker, ids = Worker(), [*range(100), 2**70, 2**70 + 1, *(f"xylophone-{number}" for number in range(98))]
    worker.label({"id": each, "text": "great xylophone"} for each in ids)
    worker.tell({"id": str(each), "label": "POSITIVE"} for each in ids)
    assert all(50 < partition.increments.outcomes["scored"] < 85 for partition in worker.ledger)
    assert worker.results()["feedback"]["reviews"] == 200
    assert not any(b"xylophone" in key + value for key, value, *_ in worker.sent)


def test_invalid_feedback_is_a_dead_letter_and_is_counted():
    worker = Worker()
    outgoing = worker.tell([{"id": 1, "label": "meh"}, b"{", None, {"id": 1, "rating": 5}])
    reasons = [
        dict(headers)["tonewire.reason"] for _, _, headers, _ in outgoing[worker.settings.dead_letters]
    ]
    assert reasons == [b"invalid_feedback", b"malformed"]
    assert worker.metric("feedback_outcomes_total", outcome="invalid") == 2
    assert worker.metric("feedback_waiting") == 1


@pytest.mark.parametrize(
    ("good", "bad", "expected"),
    [("pos", "neg", {("pos", "pos"): 1, ("pos", "neg"): 1}), ("praise", "bug", {})],
)
def test_a_rating_is_scored_only_where_the_model_has_its_label(good, bad, expected):
    worker = Worker(model_of(good, bad))
    worker.label({"id": stars or "x", "text": "lovely", "rating": stars} for stars in (1, 3, 5, None))
    figures = worker.snapshot().figures
    assert {cell[:2]: count for cell, count in figures.cells.items()} == expected
    assert figures.reviews.total() == 4


def test_every_place_gives_the_accuracy_that_evaluate_gives():
    worker = Worker(shadow=model_of("pos", "neg"))
    texts = ["great"] * 5 + ["awful"] + ["zzz"] * 2
    worker.label({"id": n, "text": text, "rating": 5} for n, text in enumerate([*texts, "", " \n", None]))
    offline = evaluate(worker.model, LabelledReviews(texts, ["positive"] * 8)).pooled.matrix
    result, [shadow] = worker.results()["rating"], worker.report()["shadows"]
    assert offline.accuracy == result["accuracy"] == shadow["live_accuracy"] == shadow["accuracy"] == 5 / 8
    assert offline.share_answered == result["share_answered"] == shadow["share_answered"] == 6 / 8
    assert (
        worker.metric("rolling_accuracy_ratio") == 5 / 8 and worker.metric("rolling_answered_ratio") == 6 / 8
    )
    assert worker.metric("rolling_abstentions") == worker.metric("rolling_feedback", predicted="none") == 2
    assert worker.metric("rolling_reviews_without_text") == worker.report()["without_text"] == 3


def test_audits_have_their_own_figure_and_corrections_have_none():
    worker = Worker()
    worker.label({"id": n, "text": "great"} for n in range(30))
    worker.tell({"id": n, "label": "positive" if n else "negative", "kind": "audit"} for n in range(11))
    worker.tell([{"id": 10, "kind": "audit", "withdrawn": True}])
    worker.tell({"id": n, "label": "negative", "kind": "correction"} for n in range(30))
    assert {source: each["accuracy"] for source, each in worker.results().items()} == {"audit": 0.9}
    assert worker.metric("rolling_corrections") == worker.report()["corrections"] == 30


def test_events_in_one_batch_keep_their_order_whatever_their_kind():
    worker = Worker()
    audit = {"id": 1, "kind": "audit", "label": "negative", "predicted": "positive", "model": "old-1"}
    worker.tell([audit, {"id": 1, "kind": "audit", "withdrawn": True}, audit | {"label": "positive"}])
    assert worker.results()["audit"]["accuracy"] == 1


def test_feedback_cannot_name_models_without_limit():
    worker = Worker()
    for n in range(50):
        worker.tell([{"id": n, "label": "positive", "predicted": "positive", "model": f"m-{n}"}])
    assert len(worker.snapshot().figures.matrices()) == MAX_NAMED_MODELS - 1
    assert worker.metric("feedback_waiting") == 50 - (MAX_NAMED_MODELS - 1)


@pytest.mark.parametrize(
    ("reviews", "feedback", "source", "reason"),
    [
        (rated(3000, ids=20), [], "rating", "shared_ids"),
        (rated(300, stars=10), [], "rating", "rating_scale"),
        (rated(300), [{"id": n, "rating": n % 10 + 1} for n in range(300)], "feedback", "rating_scale"),
        (rated(300), [{"id": n, "label": "negative"} for n in range(300)], "feedback", "only_corrections"),
    ],
)
def test_an_accuracy_that_would_mislead_is_withheld_and_says_why(reviews, feedback, source, reason):
    worker = Worker(shadow=model_of("pos", "neg"))
    worker.label(reviews)
    worker.tell(feedback)
    result = worker.results()[source]
    assert (result["withheld"], result["accuracy"], result["macro_f1"]) == (reason, None, None)
    assert source not in [shadow["source"] for shadow in worker.report()["shadows"]]
    assert not worker.samples("rolling_accuracy_ratio", source=source)
    assert "No accuracy is given" in as_text(worker.snapshot())


def test_repeats_a_few_edits_and_a_stray_rating_withhold_nothing():
    worker = Worker()
    worker.label([*rated(100) * 10, {"id": "odd", "text": "great", "rating": 9}])
    worker.label({"id": 1, "text": "great" + "!" * n, "rating": 5} for n in range(8))
    assert worker.results()["rating"]["withheld"] is None


def test_a_replica_that_alone_fills_the_ledger_writes_only_the_sample():
    worker, whole = Worker(ledger_capacity=100), rated(40_000)
    for start in range(0, len(whole), 500):
        worker.label(whole[start : start + 500])
    assert sum(len(value) for _, value, *_ in worker.sent) < 22 * 2_500
    assert 1 / 256 <= worker.report()["share_sampled"] <= 1 / 128
    assert worker.report()["labelled"] == pytest.approx(40_000, rel=0.2)
    low, high = worker.results()["rating"]["accuracy_interval"]
    assert low < 0.5 < high

    # The partitions hear that it is still sampling, although this review is not in the sample.
    worker.now += worker.settings.kept_seconds // 2
    outgoing = worker.label([{"id": "one more", "text": "great"}])[worker.settings.ledger_name]
    assert [send[1:] for send in outgoing] == [(b"", None, partition) for partition in range(3)]
    assert not any(partition.increments.unreadable for partition in worker.ledger)


def test_a_shadow_is_scored_beside_the_live_model_and_never_in_its_series():
    worker = Worker(shadow=(shadow := model_of("neg", "pos")))
    worker.label(
        {"id": n, "text": text, "rating": 5} for n, text in enumerate(["great", "good", "bad", "zzz"])
    )
    samples = [sample for family in worker.metrics.registry.collect() for sample in family.samples]
    assert all("shadow" in sample.name for sample in samples if shadow.id in sample.labels.values())
    pairs = {who: worker.metric("rolling_shadow_pairs", right=who) for who in ("live", "shadow", "neither")}
    assert pairs == {"live": 2, "shadow": 1, "neither": 1}
    assert worker.metric("shadow_disagreements_total") == 3


def test_beside_a_shadow_the_share_answered_is_of_the_reviews_that_both_saw():
    earlier, worker = Worker(), Worker(shadow=model_of("pos", "neg"))
    earlier.label({"id": n, "text": "zzz", "rating": 5} for n in range(6))
    worker.send(earlier.sent)
    worker.label({"id": n, "text": "great", "rating": 5} for n in range(6, 8))
    [pair] = worker.report()["shadows"]
    assert (pair["reviews"], pair["live_accuracy"], pair["live_share_answered"]) == (2, 1, 1)
    assert worker.results()["rating"]["share_answered"] == 2 / 8


def test_a_models_own_label_none_is_never_taken_for_an_abstention():
    worker = Worker(model_of("none", "bug"), shadow=model_of("None", "Bug"))
    outgoing = worker.label({"id": n, "text": text} for n, text in enumerate(["great", "good", "zzz"]))
    worker.tell({"id": n, "label": "none"} for n in range(3))
    events = outgoing[worker.settings.output]
    assert [json.loads(value)["label"] for _, value, *_ in events] == ["none", "none", None]
    assert [dict(headers)["tonewire.label"] for _, _, headers, _ in events] == [b"none_", b"none_", b"none"]
    for name in ("reviews_total", "shadow_reviews_total", "segment_reviews_total"):
        assert [worker.metric(name, label=label) for label in ("none_", "none")] == [2, 1]
    for name in ("rolling_feedback", "rolling_shadow_feedback"):
        counts = [worker.metric(name, predicted=label, actual="none_") for label in ("none_", "none")]
        assert counts == [2, 1]
    samples = [sample for family in worker.metrics.registry.collect() for sample in family.samples]
    assert len({(sample.name, *sample.labels.items()) for sample in samples}) == len(samples)


def test_a_shadow_needs_the_live_models_labels():
    with pytest.raises(TonewireError, match="must be the same"):
        Worker(tonewire.load(), shadow=model_of("positive", "negative"))


def test_a_replaying_partition_exports_no_window_and_no_feedback_gives_no_figure():
    worker = Worker()
    worker.label(rated(30))
    worker.replaying = {1}
    assert worker.metric("ledger_ready") == 2 and not worker.samples("rolling_accuracy_ratio")
    assert {sample.labels["partition"] for sample in worker.samples("rolling_feedback")} == {"0", "2"}
    worker.replaying = set()
    assert [sample.labels["source"] for sample in worker.samples("rolling_accuracy_ratio")] == ["rating"]


def replay_stored(worker, name):
    stored = json.loads((STORED / name).read_text())
    worker.send(
        [(each["key"].encode(), bytes.fromhex(each["value"]), None, each["partition"]) for each in stored]
    )


def test_stored_records_of_version_1_still_read_and_still_meet_new_feedback():
    worker = Worker()
    replay_stored(worker, "version-1.json")
    assert worker.snapshot().figures.cells == {
        ("positive", "positive", "live-1", "rating"): 1,
        ("negative", "positive", "live-1", "feedback"): 1,
    }
    worker.tell({"id": each, "label": "negative", "kind": "audit"} for each in ("r-1", 17))
    assert (worker.results()["audit"]["reviews"], worker.results()["audit"]["accuracy"]) == (2, 0.5)


def test_stored_records_of_version_2_still_read_and_give_the_same_sample():
    worker = Worker()
    replay_stored(worker, "version-2.json")
    report = worker.report()
    assert [(each["source"], each["reviews"]) for each in report["results"]] == [
        ("feedback", 1),
        ("rating", 6),
        ("audit", 2),
    ]
    assert report["share_sampled"] == 0.5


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
