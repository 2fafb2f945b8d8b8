"""Offsets that are lost, topics that are made again, and deployments that meet in one group."""

import json
import signal
import time

import pytest

from tests.support.kafka import unique
from tests.support.replica import Replica, quick_on, run_tonewire
from tests.support.waiting import settles_at, wait_until
from tonewire.training import TrainingOptions, train
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.delivery import resume, start
from tonewire_worker.delivery.resume import OutputSearch
from tonewire_worker.delivery.start import OUTPUT, GroupStart
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.records import Partition

DAY_MS = 86_400_000


def write(topics, name, ids):
    topics.write(name, [{"id": n, "text": "I love it."} for n in ids], key=lambda event: str(event["id"] % 7))


def labelled_ids(topics, output, at_least=0):
    return sorted(event["id"] for event in topics.events(output, at_least))


def backfill(settings, **more):
    done = run_tonewire("run", **settings | more, until_caught_up=True, metrics_port=0)
    assert done.returncode == 0, done.stderr
    return done.stderr


@quick_on("librdkafka")
def test_a_group_with_no_offsets_goes_on_from_the_output(deployment, topics, client):
    name, settings = deployment["input_topic"], deployment | {"client": client, "no_ledger": True}
    output = f"{name}.labelled"
    write(topics, name, range(30))
    topics.write(name, [(b"1", b"junk", None), (b"1", None, None), (b"1", b"more junk", None)])
    backfill(settings)

    topics.delete_group(name)
    write(topics, name, range(30, 60))
    assert "already has labels" in backfill(settings, start_from="newest")
    write(topics, name, range(60, 90))
    wait_until(lambda: not topics.members(name), "the first group to be empty")
    backfill(settings, group=(second := unique("backfill")))
    # The first group's offsets are now behind its output.
    write(topics, name, range(90, 100))
    wait_until(lambda: not topics.members(second), "the second group to be empty")
    backfill(settings)
    assert labelled_ids(topics, output, 100) == list(range(100))
    assert len(topics.read(f"{name}.dead")) == 2

    backfill(settings, group=unique("again"), label_again=True)
    assert labelled_ids(topics, output, 200) == sorted([*range(100)] * 2)


@quick_on("kafka-python")
def test_an_input_that_is_made_again_is_read_whole_and_no_topic_comes_back_by_itself(
    deployment, topics, client
):
    name = deployment["input_topic"]
    output, dead, ledger = f"{name}.labelled", f"{name}.dead", f"{name}.{name}.ledger"
    write(topics, name, range(20))
    with Replica(**deployment, client=client) as replica:
        # A commit that is still unanswered when its input is deleted can never be counted.
        settles_at(20, lambda: replica.metric("tonewire_reviews_total"))
        # Frozen, it sees only a topic of the same name, with more records than its offsets.
        replica.process.send_signal(signal.SIGSTOP)
        topics.delete(name)
        topics.create(name)
        write(topics, name, range(20, 120))
        replica.process.send_signal(signal.SIGCONT)
        assert labelled_ids(topics, output, 120) == list(range(120))
        settles_at(120, lambda: replica.metric("tonewire_reviews_total"))

        planned = {topic: topics.settings(topic) for topic in (output, dead, ledger)}
        for topic in (name, *planned):
            topics.delete(topic)
        wait_until(lambda: f"no topic {name}" in replica.get("/readyz")[1], "readiness to name the input")
        assert (replica.get("/readyz")[0], replica.get("/healthz")[0]) == (503, 200)
        assert topics.partition_count(name) == 0

        topics.create(name)
        write(topics, name, range(120, 150))
        topics.write(name, [b"junk"])
        settles_at(150, lambda: replica.metric("tonewire_reviews_total"))
        assert labelled_ids(topics, output, 30) == list(range(120, 150))
        assert {topic: topics.settings(topic) for topic in planned} == planned
        assert [topics.partition_count(topic) for topic in planned] == [3, 1, 3]
        replica.wait_ready()


@quick_on("librdkafka")
def test_a_second_deployment_is_refused_and_a_new_model_is_not(deployment, topics, client, tmp_path):
    name, settings = deployment["input_topic"], deployment | {"client": client}
    texts = ["I love it", "I hate it", "It is fine"] * 10
    for file, labels in {
        "same": ["positive", "negative", "neutral"],
        "other": ["up", "down", "flat"],
    }.items():
        train(texts, labels * 10, TrainingOptions(algorithm="naive-bayes")).save(tmp_path / file)
    newcomers = {
        f"--output-topic {name}.labelled (here: {name}.other)": {"output_topic": f"{name}.other"},
        "--feedback-topic (none)": {"feedback_topic": topics.create(unique("feedback"))},
        "--ledger-topic": {"no_ledger": True},
        "the labels negative, neutral, positive (here: down, flat, up)": {"model": tmp_path / "other"},
        "is already labelling": {"group": unique("second")},
    }
    with Replica(**settings) as first:
        write(topics, name, range(10))
        topics.read(f"{name}.labelled", 10)
        for reason, differing in newcomers.items():
            done = run_tonewire("run", **settings | differing, metrics_port=0)
            assert done.returncode == 2 and reason in done.stderr, done.stderr
        assert topics.partition_count(f"{name}.other") == 0
        with Replica(**settings, model=tmp_path / "same") as second:
            second.wait_ready()
            assert first.stop() == 0
            write(topics, name, range(10, 20))
            assert labelled_ids(topics, f"{name}.labelled", 20) == list(range(20))


@pytest.mark.slow
def test_offsets_that_are_deleted_under_a_running_replica(deployment, topics, client):
    name = deployment["input_topic"]
    write(topics, name, range(20))
    with Replica(**deployment, client=client) as replica:
        topics.read(f"{name}.labelled", 20)
        replica.process.send_signal(signal.SIGSTOP)
        topics.delete_group(name)
        write(topics, name, range(20, 40))
        replica.process.send_signal(signal.SIGCONT)
        wait_until(lambda: sum(topics.committed(name).values()) == 40, "the group to catch up")
        assert labelled_ids(topics, f"{name}.labelled", 40) == list(range(40))


class History:
    """An input of one partition, and an output that the test writes as a worker would have."""

    def __init__(self, kafka, topics, client):
        self.topics, self.now = topics, int(time.time() * 1000)
        self.name = topics.create(unique("history"), 1, {"retention.ms": "-1"})
        self.output = topics.create(f"{self.name}.labelled", 2, {"retention.ms": "-1"})
        self.settings = ConnectionSettings(bootstrap_servers=kafka.bootstrap_servers, client=client)
        self.producer = topics.producer()

    def reviews(self, count, days_ago):
        for _ in range(count):
            self.producer.produce(self.name, b"{}", timestamp=self.now - int(days_ago * DAY_MS))

    def labels(self, offsets, days_ago, of_days_ago=None, topic=None, partition=0):
        for offset in offsets:
            source = {"topic": topic or self.name, "partition": 0, "offset": offset}
            if of_days_ago is not None:
                source["timestamp"] = self.now - int(of_days_ago * DAY_MS)
            value, at = json.dumps({"source": source}), self.now - int(days_ago * DAY_MS)
            self.producer.produce(self.output, value, partition=partition, timestamp=at)

    def start(self, stale_offset=None, start_from="oldest", meanwhile_set_to=None):
        assert self.producer.flush(30) == 0
        with Admin(self.settings) as admin:
            group, partition = unique("group"), Partition(self.name, 0)
            if stale_offset:
                note = json.dumps({"tonewire": 1, "topic_id": "that of a deleted topic"})
                admin.set_group_offsets(group, {partition: stale_offset}, {self.name: note})
            search = OutputSearch(make_client(self.settings), admin, self.output, f"{self.name}.dead")
            group_start = GroupStart(admin, group, {OUTPUT: self.output}, start_from, search)
            if meanwhile_set_to:
                group_start.on_searching = lambda: admin.set_group_offsets(
                    group, {partition: meanwhile_set_to}
                )
            group_start.settle([admin.topic(self.name)])
            return admin.group_offsets(group)[partition]


@pytest.fixture
def history(kafka, topics, client):
    return History(kafka, topics, client)


def test_the_last_label_is_found_behind_redriven_ones_other_inputs_and_junk(history):
    history.reviews(100, days_ago=9)
    history.labels(range(60), days_ago=8, of_days_ago=9, partition=1)
    history.labels(range(2_500), days_ago=7, of_days_ago=9, topic="another-input", partition=1)
    history.labels([3], days_ago=1, of_days_ago=9)
    history.topics.write(history.output, [b"junk", b'{"source": 1}', None])
    assert history.start() == 60


@pytest.mark.parametrize("is_made_again", [False, True])
def test_the_search_stops_at_labels_older_than_the_waiting_reviews(history, monkeypatch, is_made_again):
    half_an_hour = 1 / 48
    history.reviews(0 if is_made_again else 19_500, days_ago=half_an_hour)
    history.labels(range(19_500), days_ago=half_an_hour, of_days_ago=half_an_hour)
    history.reviews(510, days_ago=0)
    history.labels(range(19_500, 20_000), days_ago=0, of_days_ago=0)
    read, origins = [], resume.origins
    monkeypatch.setattr(resume, "origins", lambda run, **how: read.append(len(run)) or origins(run, **how))
    assert history.start() == (0 if is_made_again else 20_000)
    assert sum(read) <= 1_000


def test_the_search_ends_when_another_replica_has_set_the_offsets(history, monkeypatch):
    history.reviews(100, days_ago=9)
    history.labels(range(60), days_ago=8, of_days_ago=9)
    monkeypatch.setattr(start, "_SECONDS_BETWEEN_LOOKS", 0)
    monkeypatch.setattr(OutputSearch, "_last_matches", lambda *_: pytest.fail("it searched on"))
    assert history.start(meanwhile_set_to=70) == 70


def test_labels_of_a_topic_since_deleted_are_not_taken_for_the_new_ones(history):
    history.labels(range(80), days_ago=8, of_days_ago=9)
    history.reviews(100, days_ago=2)
    assert history.start(start_from="newest") == 0
    history.labels(range(10), days_ago=1, of_days_ago=2)
    assert history.start(stale_offset=80) == 10


def test_events_of_the_first_release_which_have_no_source_timestamp(history):
    history.reviews(50, days_ago=9)
    history.reviews(50, days_ago=2)
    # Those beyond 50 are older than their records, so they are of an earlier topic.
    history.labels([*range(80), *range(50)], days_ago=8)
    assert history.start() == 50
