"""`tonewire run` as a user meets it, on a real broker."""

import json
import os
import signal
import sys
import time
from collections import defaultdict

import pytest

from tests.support.data import needs_data, read_rows
from tests.support.kafka import unique
from tests.support.replica import Replica, run_tonewire
from tests.support.waiting import settles_at, wait_until
from tonewire_worker.dev.broker import free_port

PRAISE = {"id": "r-1", "text": "Excellent service, I love this app.", "rating": 5, "shop": {"city": "Pune"}}
SECRET = "xylophone-in-a-review"


def test_labels_dead_letters_counts_and_stops(deployment, topics, client):
    name = deployment["input_topic"]
    topics.write(
        name,
        [
            (b"k", PRAISE, [("trace", b"t-1"), ("empty", None)]),
            (b"k", f'{{"text": "{SECRET}'.encode(), [("trace", b"t-2")]),
            (b"k", None, None),
            (b"k", {"id": 2, "text": "Terrible. It crashed and support was rude."}, None),
            (None, None, None),
        ],
    )
    with Replica(**deployment, client=client) as replica:
        replica.wait_ready()
        first, second = topics.read(f"{name}.labelled", 2)
        [letter] = topics.read(f"{name}.dead", 1)
        wait_until(lambda: replica.metric("tonewire_tombstones_total") == 2, "both tombstones to be counted")
        wait_until(lambda: [s.value for s in replica.samples("tonewire_lag_records")] == [0] * 3, "no lag")
        # These two are counted after their batch's labels.
        settles_at(1, lambda: replica.metric("tonewire_dead_letters_total", reason="malformed"))
        settles_at(2, lambda: replica.metric("tonewire_latency_seconds_count"))
        assert replica.metric("tonewire_reviews_total", label="positive") == 1
        assert replica.metric("tonewire_reviews_total", label="negative") == 1
        assert [sample.value for sample in replica.samples("tonewire_reviews_total", label="none")] == [0]
        assert replica.get("/healthz") == (200, "ok\n")
        assert SECRET not in replica.get("/metrics")[1]
        assert replica.stop() == 0
        assert SECRET not in replica.log
        assert all(
            {"time", "level", "message"} <= json.loads(line).keys() for line in replica.log.splitlines()
        )

    event = json.loads(first.value)
    assert (first.key, first.headers) == (
        b"k",
        [("trace", b"t-1"), ("empty", b""), ("tonewire.label", b"positive")],
    )
    assert (event["id"], event["label"], event["review"]) == ("r-1", "positive", PRAISE)
    assert event["source"] == {
        "topic": name,
        "partition": first.partition,
        "offset": event["source"]["offset"],
        "timestamp": next(each for each in topics.stream(name) if each.key == b"k").timestamp,
    }
    assert json.loads(second.value)["id"] == 2
    headers = dict(letter.headers)
    assert (letter.key, letter.value) == (b"k", f'{{"text": "{SECRET}'.encode())
    assert (headers["trace"], headers["tonewire.reason"]) == (b"t-2", b"malformed")
    assert int(headers["tonewire.source.offset"]) == event["source"]["offset"] + 1


@needs_data
def test_two_replicas_label_every_real_review_once_as_the_command_does(deployment, topics, tmp_path):
    name = deployment["input_topic"]
    reviews = [{"id": number, "text": row["text"]} for number, row in enumerate(read_rows("unseen/*"))]
    (tmp_path / "reviews.jsonl").write_text("".join(json.dumps(review) + "\n" for review in reviews))
    lines = run_tonewire("label", tmp_path / "reviews.jsonl").stdout.split("\n")[:-1]
    expected = [json.loads(line)["label"] for line in lines]

    with Replica(**deployment) as one, Replica(**deployment) as two:

        def each(metric, **labels):
            return [replica.metric(metric, **labels) for replica in (one, two)]

        wait_until(
            lambda: sorted(each("tonewire_assigned_partitions", stream="reviews")) == [1, 2], "a share each"
        )
        started = time.monotonic()
        topics.write(name, reviews, key=lambda review: str(review["id"] % 97))
        wait_until(lambda: sum(each("tonewire_reviews_total")) >= len(reviews), "every review to be counted")
        print(f"{len(reviews) / (time.monotonic() - started):,.0f} reviews a second")
        events = topics.events(f"{name}.labelled", len(reviews))
        assert all(each("tonewire_reviews_total"))
        assert sum(each("tonewire_reviews_total")) == len(reviews)
        assert (one.stop(), two.stop()) == (0, 0)

    assert sorted((event["id"], event["label"]) for event in events) == list(enumerate(expected))
    by_key = defaultdict(list)
    for event in events:
        by_key[event["id"] % 97].append(event["id"])
    assert all(ids == sorted(ids) for ids in by_key.values())


def test_a_backfill_exits_and_a_second_one_repeats_nothing(deployment, topics, client):
    name = deployment["input_topic"]
    for count in (300, 600):
        topics.write(name, [PRAISE] * 300)
        done = run_tonewire("run", **deployment, client=client, until_caught_up=True, metrics_port=0)
        assert done.returncode == 0, done.stderr
        assert len(topics.read(f"{name}.labelled", count)) == count
        assert "already has labels" not in done.stderr


def test_a_new_group_can_start_at_a_time_or_at_the_newest_record(deployment, topics):
    name = deployment["input_topic"]
    producer = topics.producer()
    now = int(time.time())
    for hours in (3, 2, 1):
        # Only records of one key keep their order in the output.
        value = json.dumps(PRAISE | {"id": hours})
        producer.produce(name, value, b"k", partition=0, timestamp=(now - hours * 3600) * 1000)
    assert producer.flush(30) == 0

    def backfill(group, start):
        settings = deployment | {"group": group, "output_topic": f"{group}.out", "start_from": start}
        assert run_tonewire("run", **settings, until_caught_up=True, metrics_port=0).returncode == 0
        topics.wait_for_open_transactions(f"{group}.out")
        return [event["id"] for event in topics.events(f"{group}.out")]

    when = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now - 9000))
    assert backfill(f"{name}-time", when) == [2, 1]
    assert backfill(f"{name}-newest", "newest") == []
    topics.write(name, [PRAISE])
    assert backfill(f"{name}-newest", "newest") == ["r-1"]


def test_a_missing_input_is_named_and_not_created(deployment, topics):
    mistyped = deployment["input_topic"] + "x"
    done = run_tonewire("run", **deployment | {"input_topic": mistyped}, metrics_port=0)
    [message] = done.stderr.splitlines()
    assert done.returncode == 2
    assert f"no topic {mistyped}" in message and f"Did you mean {deployment['input_topic']}?" in message
    assert topics.partition_count(mistyped) == 0


def test_an_unreachable_broker_is_named():
    nowhere = f"127.0.0.1:{free_port()}"
    done = run_tonewire("run", bootstrap_servers=nowhere, group=unique("group"), metrics_port=0)
    [message] = done.stderr.splitlines()
    assert done.returncode == 3
    assert nowhere in message


def test_aspects_are_in_the_event_and_counted(deployment, topics, tmp_path):
    name = deployment["input_topic"]
    (tmp_path / "aspects.toml").write_text('seats = ["seat"]\nstaff = ["staff"]\nfood = ["meal"]')
    topics.write(name, [{"text": "The seats were not comfortable, but the staff was extremely polite."}])
    with Replica(**deployment, aspects=tmp_path / "aspects.toml") as replica:
        wait_until(lambda: replica.metric("tonewire_aspects_total") == 2, "both aspects to be counted")
        counts = {
            (s.labels["aspect"], s.labels["label"]): s.value
            for s in replica.samples("tonewire_aspects_total")
        }
    assert (counts["seats", "negative"], counts["staff", "positive"], counts["food", "negative"]) == (1, 1, 0)
    [event] = topics.events(f"{name}.labelled", 1)
    assert {aspect: verdict["label"] for aspect, verdict in event["aspects"].items()} == {
        "seats": "negative",
        "staff": "positive",
    }


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can address a signal to a thread's id")
def test_a_stop_is_heard_whichever_thread_takes_the_signal(deployment):
    with Replica(**deployment) as replica:
        # Linux lists them by age, whatever their ids, and the oldest last as long as the process.
        _main, oldest, *_ = os.listdir(f"/proc/{replica.wait_ready().process.pid}/task")  # noqa: PTH208
        os.kill(int(oldest), signal.SIGTERM)
        assert replica.process.wait(30) == 0
