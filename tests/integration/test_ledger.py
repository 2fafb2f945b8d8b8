"""The ledger as a user meets it, on a real broker."""

import json
import signal

import pytest

import tonewire
from tests.support.replica import Replica, as_flags, run_tonewire
from tests.support.waiting import settles_at, wait_until
from tonewire.errors import TonewireError
from tonewire.training import TrainingOptions, train
from tonewire_worker.app.deployment import Deployment
from tonewire_worker.cli.main import main
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.delivery.ledger_topic import LedgerDestinations, plan_ledger, prepare_ledger
from tonewire_worker.errors import Denied, NoSuchTopic, Outage
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.records import PlainRecord
from tonewire_worker.observe.metrics import Metrics

PRAISE = "Excellent service, I love this app."


@pytest.fixture
def with_feedback(deployment, topics):
    return deployment | {"feedback_topic": topics.create(f"{deployment['input_topic']}.feedback", 2)}


def outcomes(replica):
    return {
        s.labels["outcome"]: s.value for s in replica.samples("tonewire_feedback_outcomes_total") if s.value
    }


def test_a_promotion_keeps_the_figures_and_counts_nothing_twice(with_feedback, topics, client, tmp_path):
    name, settings = with_feedback["input_topic"], with_feedback | {"client": client}
    labels = ["negative", "neutral", "positive"]
    contrary = train(["excellent love", "so so", "awful"], labels, TrainingOptions(algorithm="naive-bayes"))
    contrary.save(path := tmp_path / "contrary.model")
    topics.write(
        name, [{"id": 0, "text": ""}, *({"id": n, "text": PRAISE, "rating": 5} for n in range(1, 11))]
    )
    said = [
        (0, "neutral"),
        (1, "positive"),
        ("1", "Positive"),
        (2, "positive"),
        (2, "negative"),
        (3, "positive"),
    ]
    said += [(4, "meh"), (11, "negative")]
    topics.write(
        settings["feedback_topic"], [{"id": i, "label": label} for i, label in said], key=lambda _: "k"
    )

    def window(replica, **labels):
        cells = replica.samples("tonewire_rolling_feedback", source="feedback", **labels)
        return sorted((s.labels["predicted"], s.labels["actual"]) for s in cells for _ in range(int(s.value)))

    scored = [("positive", "negative"), ("positive", "positive"), ("positive", "positive")]
    with Replica(**settings, shadow_model=path) as replica:
        expected = {"scored": 3, "duplicate": 1, "corrected": 1, "no_text": 1, "invalid": 1}
        settles_at(expected, lambda: outcomes(replica))
        # Reviews that got no feedback may come later, and would be left for the next replica to count.
        settles_at(10, lambda: replica.metric("tonewire_feedback_total", source="rating"))
        wait_until(lambda: replica.metric("tonewire_feedback_waiting") == 1, "the early feedback")
        assert window(replica) == scored
        settles_at(2 / 3, lambda: replica.metric("tonewire_rolling_accuracy_ratio", source="feedback"))
        settles_at(10, lambda: replica.metric("tonewire_shadow_disagreements_total"))
        assert replica.metric("tonewire_rolling_shadow_pairs", source="feedback", right="shadow") == 1
        assert replica.stop() == 0
    [letter] = topics.read(f"{name}.dead", 1)
    assert dict(letter.headers)["tonewire.reason"] == b"invalid_feedback"

    with Replica(**settings, model=path) as replica:
        wait_until(lambda: replica.metric("tonewire_ledger_ready") == 3, "the replay")
        assert window(replica, model=tonewire.load().id) == scored
        topics.write(name, [{"id": 11, "text": PRAISE}])
        wait_until(lambda: replica.metric("tonewire_feedback_total"), "the early feedback to be scored")
        assert (outcomes(replica), replica.metric("tonewire_feedback_total")) == ({"scored": 1}, 1)
        assert window(replica, model=contrary.id) == [("negative", "negative")]
        assert replica.stop() == 0


def test_the_window_rolls_on_and_waiting_ends_with_nothing_arriving(with_feedback, topics):
    with Replica(**with_feedback, accuracy_window="4s", feedback_horizon="2s") as replica:
        wait_until(lambda: replica.metric("tonewire_ledger_ready") == 3, "the ledger")
        assert replica.samples("tonewire_rolling_accuracy_ratio") == []
        topics.write(with_feedback["feedback_topic"], [{"id": "nobody", "label": "positive"}])
        # Any one review may be older than the window by the time it is scraped, so they keep coming.
        ids = []

        def figure_after_another_review():
            ids.append(len(ids))
            topics.write(with_feedback["input_topic"], [{"id": ids[-1], "text": PRAISE, "rating": 5}])
            return replica.metric("tonewire_rolling_accuracy_ratio", source="rating")

        settles_at(1, figure_after_another_review)
        settles_at(len(ids), lambda: replica.metric("tonewire_feedback_total", source="rating"))
        wait_until(lambda: not replica.samples("tonewire_rolling_accuracy_ratio"), "the figure to go")
        wait_until(lambda: outcomes(replica) == {"never_matched": 1}, "the feedback to be given up")
        assert replica.metric("tonewire_feedback_waiting") == replica.metric("tonewire_rolling_feedback") == 0


def test_accuracy_reads_what_a_backfill_wrote_and_changes_nothing(with_feedback, topics, capsys):
    accuracy = ["accuracy", *as_flags(with_feedback)]
    assert main(accuracy) == 2 and "there is no ledger" in capsys.readouterr().err
    topics.write(with_feedback["input_topic"], [{"id": n, "text": PRAISE, "rating": 5} for n in range(8)])
    topics.write(with_feedback["feedback_topic"], [{"id": n, "rating": 5 if n else 1} for n in range(4)])
    assert run_tonewire("run", **with_feedback, until_caught_up=True, metrics_port=0).returncode == 0

    settings = StreamSettings(**with_feedback)
    topics.wait_for_open_transactions(settings.ledger_name)
    with Admin(settings) as admin:
        before = admin.group_offsets(plan_ledger(settings).group)
        assert main(accuracy) == 0
        text = capsys.readouterr().out
        assert main([*accuracy, "--json", "--client", "librdkafka"]) == 0
        report = json.loads(capsys.readouterr().out)
        assert admin.group_offsets(plan_ledger(settings).group) == before
    assert "75.0%  95% interval 30.1% to 95.4%" in text and "against the reviews' own ratings" in text
    found = [(r["source"], r["reviews"], r["accuracy"], r["coverage"]) for r in report["results"]]
    assert found == [("feedback", 4, 0.75, 0.5), ("rating", 8, 1.0, 1.0)]
    assert (report["labelled"], report["notes"]) == (8, [])


def test_a_full_ledger_gives_the_true_figure_and_the_same_on_a_replay(with_feedback, topics, client, capsys):
    """Mistakes are reported on the newest reviews, and right labels on the oldest."""
    name, settings = with_feedback["input_topic"], with_feedback | {"client": client, "ledger_capacity": 400}
    topics.write(name, [{"id": n, "text": PRAISE} for n in range(11_000)])
    with Replica(**settings) as replica:
        wait_until(lambda: replica.metric("tonewire_reviews_total") == 11_000, "the reviews")
        said = [{"id": n, "label": "positive" if n < 10_000 else "negative"} for n in range(11_000)]
        audit = {"kind": "audit", "predicted": "positive", "model": "retired-1"}
        topics.write(settings["feedback_topic"], said + [each | audit for each in said[::11]])
        wait_until(lambda: sum(outcomes(replica).values()) == 12_000, "every outcome")
        assert set(outcomes(replica)) == {"scored", "not_sampled"}
        live = replica.metric("tonewire_rolling_accuracy_ratio", source="feedback")
    assert main(["accuracy", "--json", *as_flags(settings)]) == 0
    report = json.loads(capsys.readouterr().out)
    results = {result["source"]: result for result in report["results"]}
    low, high = results["feedback"]["accuracy_interval"]
    assert low < 10 / 11 < high and results["feedback"]["accuracy"] == live
    assert (report["share_sampled"], results["audit"]["reviews"], len(report["notes"])) == (1 / 32, 1000, 1)


def test_the_retention_is_made_to_fit_and_never_shortened(deployment):
    with Admin(StreamSettings(**deployment)) as admin:

        def prepare(horizon):
            plan = plan_ledger(StreamSettings(**deployment, feedback_horizon=horizon))
            prepare_ledger(admin, plan)
            return lambda: int(admin.topic_config(plan.topic.name)["retention.ms"]) // 86_400_000

        assert prepare("7d")() == 16
        days = prepare("30d")
        wait_until(lambda: days() == 63, "the longer retention")
        assert prepare("1d")() == 63


@pytest.mark.parametrize(
    ("partitions", "config", "message"),
    [(4, {}, "has 4 partitions, and must have 3"), (3, {"cleanup.policy": "compact"}, "is compacted")],
)
def test_a_topic_that_cannot_be_the_ledger_is_refused(deployment, topics, partitions, config, message):
    settings = StreamSettings(**deployment)
    topics.create(settings.ledger_name, partitions, config)
    topics.write(settings.ledger_name, [(b"%d" % key, b"not ours", None) for key in range(50)])
    with Admin(settings) as admin:
        with pytest.raises(TonewireError, match=message):
            prepare_ledger(admin, plan_ledger(settings))
        # A worker that is running already keeps its reviews, and says the same.
        with pytest.raises(Outage, match=message):
            LedgerDestinations(admin, [], plan_ledger(settings)).prepare()


@pytest.mark.parametrize("partitions", [1, 6])
def test_a_ledger_that_the_broker_made_with_its_own_defaults_serves(deployment, topics, partitions):
    name, ledger = deployment["input_topic"], StreamSettings(**deployment).ledger_name
    with Replica(**deployment, client="librdkafka") as replica:
        replica.wait_ready()
        replica.process.send_signal(signal.SIGSTOP)
        topics.delete(ledger)
        topics.create(ledger, partitions)
        replica.process.send_signal(signal.SIGCONT)
        topics.write(name, [{"id": n, "text": PRAISE, "rating": 5} for n in range(60)])
        assert len(topics.read(f"{name}.labelled", 60)) == 60
        wait_until(lambda: replica.metric("tonewire_ledger_entries") == 60, "the ledger to hold them")


class ForgetsTheLedgerOnce(Admin):
    """Like a broker that has not yet heard of a topic which another has just created."""

    has_forgotten = False

    def readable_topic(self, name):
        if not self.has_forgotten:
            self.has_forgotten = True
            raise NoSuchTopic(f"there is no topic {name}")
        return super().readable_topic(name)


def test_a_ledger_that_is_missing_for_a_moment_does_not_stop_a_start(deployment, topics):
    settings = StreamSettings(**deployment)
    with ForgetsTheLedgerOnce(settings) as admin:
        prepare_ledger(admin, plan_ledger(settings))
    assert admin.has_forgotten and topics.partition_count(settings.ledger_name) == 3


class NoLedgerAllowed(Admin):
    def create_topic(self, name, *more, **how):
        if name.endswith(".ledger"):
            raise Denied(f"creating the topic {name}: PolicyViolationError")
        super().create_topic(name, *more, **how)


def test_a_refused_ledger_stops_only_a_user_who_asked_for_feedback(deployment, with_feedback, caplog):
    def label(settings):
        with NoLedgerAllowed(settings) as admin:
            parts = Deployment(settings, tonewire.load(), make_client(settings), admin, Metrics())
            destinations = parts.destinations(parts.output_plan)
            destinations.prepare()
            record = PlainRecord("in", 0, 0, 0, None, json.dumps({"text": PRAISE}).encode())
            return list(parts.review_handler(destinations).process([record]).outgoing)

    assert label(StreamSettings(**deployment)) == [f"{deployment['input_topic']}.labelled"]
    assert "Labelling without rolling accuracy" in caplog.text
    with pytest.raises(Denied, match=r"kafka-topics.sh .* --partitions 3 --config cleanup.policy=delete"):
        label(StreamSettings(**with_feedback))
