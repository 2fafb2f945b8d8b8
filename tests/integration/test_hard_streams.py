"""Streams that have stopped other workers."""

import json
import random
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition
from kafka import KafkaProducer

from tests.support.kafka import unique
from tests.support.replica import Replica, run_tonewire
from tests.support.waiting import wait_until

GOOD = {"id": "good", "text": "Excellent service, I love this app."}
DEFAULT_LIMIT = 1_048_588


def strictly(value):
    def refuse(constant):
        raise ValueError(constant)

    return json.loads(value.decode(), parse_constant=refuse)


def test_bad_records_cost_their_batch_nothing(deployment, topics, client):
    name = deployment["input_topic"]
    for suffix in (".labelled", ".dead"):
        topics.create(name + suffix, 1)
    noise = random.Random(0).randbytes(DEFAULT_LIMIT - 200)
    bad = [
        b'{"text": "cut off',
        b'{"text": "\xff\xfe"}',
        b'{"text": "fine", "score": NaN}',
        b'{"text": ["a", {"b": 1}]}',
        b"[" * 50_000 + b"]" * 50_000,
        b"",
        b"\x00" * 9,
        json.dumps({"text": "a" * 1_000_001}).encode(),
        noise,
    ]
    full = {"id": "full", "text": "Terrible, awful service.", "pad": "x" * (DEFAULT_LIMIT - 300)}
    odd = {"id": "nul", "text": "great\u0000app \u2028 </script> \\"}
    topics.write(name, [(b"k", event, None) for record in bad for event in (record, GOOD)])
    topics.write(name, [(b"k", full, None), (b"k", odd, [("null", None)])])
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        topics.write(name, [(b"k", GOOD | {"id": codec, "pad": "x" * 999}, None)], compression_type=codec)

    done = run_tonewire("run", **deployment, client=client, until_caught_up=True, metrics_port=0)

    assert done.returncode == 0, done.stderr
    events = [strictly(record.value) for record in topics.read(f"{name}.labelled")]
    assert [event["id"] for event in events] == ["good"] * 9 + [
        "full",
        "nul",
        "gzip",
        "snappy",
        "lz4",
        "zstd",
    ]
    assert (events[9]["label"], events[9]["review"], events[9]["review_omitted"]) == ("negative", None, True)
    assert events[10]["review"] == odd
    letters = topics.read(f"{name}.dead")
    assert [letter.value for letter in letters] == [*bad[:-1], b""]
    assert [int(dict(letter.headers)["tonewire.source.offset"]) for letter in letters] == list(
        range(0, 18, 2)
    )
    assert dict(letters[-2].headers)["tonewire.reason"] == b"too_large"
    assert dict(letters[-1].headers)["tonewire.omitted"] == b"true"


def test_both_clients_put_a_key_where_java_does(deployment, topics, client):
    name = deployment["input_topic"]
    reference, output = (topics.create(unique("seven"), 7) for _ in range(2))
    records = [(random.Random(n).randbytes(n % 40 + 1), GOOD, None) for n in range(200)]
    topics.write(name, records, partitioner="consistent")
    topics.write(reference, records)
    run_tonewire(
        "run", **deployment, client=client, output_topic=output, until_caught_up=True, metrics_port=0
    )
    assert {(r.key, r.partition) for r in topics.read(output, 200)} == {
        (r.key, r.partition) for r in topics.read(reference)
    }


def test_an_aged_out_offset_and_a_deleted_output(deployment, topics, client):
    name = deployment["input_topic"]
    output = f"{name}.labelled"

    def write(ids):
        topics.write(name, [(b"k", GOOD | {"id": number}, None) for number in ids])

    write(range(10))
    run_tonewire("run", **deployment, client=client, until_caught_up=True, metrics_port=0)
    write(range(10, 100))
    where = TopicPartition(name, topics.read(name)[0].partition, 60)
    topics.admin.delete_records([where])[where].result(30)

    with Replica(**deployment, client=client) as replica:
        assert [event["id"] for event in topics.events(output, 50)] == [*range(10), *range(60, 100)]
        assert replica.metric("tonewire_expired_records_total", stream="reviews") == 50
        assert "deleted offsets 10 to 59" in replica.log

        topics.admin.delete_topics([output])[output].result(30)
        write(range(100, 120))
        wait_until(lambda: replica.metric("tonewire_reviews_total") == 60, "the rest to be labelled", 90)
        assert [event["id"] for event in topics.events(output, 20)] == list(range(100, 120))


def test_a_backfill_waits_behind_an_open_transaction(deployment, topics, client):
    name = deployment["input_topic"]
    producer = topics.producer(transactional_id=unique("open"))
    producer.init_transactions(30)
    topics.write(name, [(b"k", GOOD, None)])
    producer.begin_transaction()
    producer.produce(name, json.dumps(GOOD), b"k")
    producer.flush(30)
    with Replica(**deployment, client=client, until_caught_up=True) as replica:
        wait_until(lambda: replica.metric("tonewire_lag_records") == 1, "the open transaction to show as lag")
        producer.commit_transaction(30)
        assert replica.process.wait(60) == 0
    assert len(topics.read(f"{name}.labelled", 2)) == 2


def test_a_broken_schema_stops_the_worker_and_redrive_recovers_its_dead_letters(deployment, topics):
    name = deployment["input_topic"]
    output, dead = f"{name}.labelled", f"{name}.dead"

    def write(events):
        topics.write(name, [(b"k", event, [("trace", b"t")]) for event in events])

    renamed = [{"id": number, "content": "Terrible, it crashed."} for number in range(3_300)]
    write([*renamed[:300], b"never readable", *[GOOD] * 50])
    with Replica(**deployment) as replica:
        topics.read(dead, 301)
        replica.wait_ready()
        producer = topics.producer(transactional_id=unique("at-once"))
        producer.init_transactions(30)
        producer.begin_transaction()
        for event in [GOOD] * 5 + renamed[300:]:
            producer.produce(name, json.dumps(event), b"k")
        producer.commit_transaction(30)
        wait_until(lambda: replica.metric("tonewire_halted", stream="reviews"), "the worker to stop reading")
        wait_until(lambda: "unreadable" in replica.get("/readyz")[1], "readiness to say why")
        assert (replica.get("/readyz")[0], replica.get("/healthz")[0]) == (503, 200)
        assert "--max-bad-records" in replica.log
        assert replica.stop() == 0
    assert len(topics.read(output)) == 55
    drained = len(topics.read(dead)) - 1
    assert drained < 1_300

    corrected = deployment | {"text_field": "content"}
    dry = run_tonewire("redrive", **corrected, dry_run=True)
    assert f"{drained:,} would be labelled" in dry.stdout and len(topics.read(output)) == 55
    for expected in (drained, 0):
        done = run_tonewire("redrive", **corrected)
        assert f"{expected:,} labelled" in done.stdout and "1 still unreadable" in done.stdout, done.stderr
    run_tonewire("run", **corrected, until_caught_up=True, metrics_port=0)
    records = topics.read(output, 3_355)[55:]
    assert [json.loads(record.value)["id"] for record in records] == list(range(3_300))
    assert (records[7].headers, json.loads(records[7].value)["source"]["offset"]) == ([("trace", b"t")], 7)
    assert len(topics.read(name)) == 351 + 3_005


def test_a_redrive_with_no_offsets_labels_nothing_twice(deployment, topics, client):
    name = deployment["input_topic"]
    topics.create(f"{name}.dead", 2)
    events = [{"id": number, "content" if number else "words": "Terrible."} for number in range(20)]
    topics.write(name, events, key=lambda event: str(event["id"]))
    run_tonewire("run", **deployment, until_caught_up=True, metrics_port=0, ledger_topic=f"{name}.ledger")
    for field, expected in ("content", 19), ("content,words", 1):
        # A new group stands for one whose offsets Kafka has let expire.
        settings = deployment | {"group": unique("expired"), "ledger_topic": f"{name}.ledger"}
        done = run_tonewire("redrive", **settings, client=client, text_field=field)
        assert done.stdout.startswith(f"{expected} labelled") and "stay too" not in done.stdout, done.stderr
    assert sorted(event["id"] for event in topics.events(f"{name}.labelled", 20)) == list(range(20))


@pytest.mark.slow
@pytest.mark.parametrize(("codec", "repeats"), [("none", 20_000), ("zstd", 1), ("zstd", 20_000)])
def test_a_backlog_of_large_records_stays_under_500_mb(deployment, topics, client, codec, repeats, request):
    if (client, codec, repeats) == ("librdkafka", "zstd", 20_000):
        reason = "librdkafka unpacks a whole fetch at once, and these records shrink thousands of times"
        request.applymarker(pytest.mark.xfail(reason=reason, raises=AssertionError))
    words = ["The", "room", "was", "not", "clean,", "but", "our", "staff", "were", "kind."]
    text = " ".join(random.Random(0).choices(words, k=180_000 // repeats) * repeats)
    large = json.dumps({"text": text}).encode()
    topics.write(deployment["input_topic"], [GOOD] * 3_000 + [large] * 600, compression_type=codec)
    with Replica(**deployment, client=client) as replica:
        memory = []

        def done():
            memory.append(replica.megabytes())
            return replica.metric("tonewire_reviews_total") == 3_600

        replica.wait_ready()
        wait_until(done, "the backlog", 240)
    print(f"at most {max(memory):.0f} MB")
    assert max(memory) < 500


def test_a_full_producer_queue_is_waited_for(deployment, topics):
    name = deployment["input_topic"]
    topics.write(name, [(b"k", GOOD | {"id": number}, None) for number in range(500)])
    small = {"client": "librdkafka", "client_option": "queue.buffering.max.messages=7"}
    done = run_tonewire("run", **deployment, **small, until_caught_up=True, metrics_port=0)
    assert done.returncode == 0, done.stderr
    assert [event["id"] for event in topics.events(f"{name}.labelled", 500)] == list(range(500))


def test_a_batch_of_several_megabytes_for_one_partition_keeps_its_order(deployment, topics, client):
    name, padded = deployment["input_topic"], GOOD | {"more": "x" * 900}
    topics.write(name, [(b"k", padded | {"id": number}, None) for number in range(4_000)])
    done = run_tonewire("run", **deployment, client=client, until_caught_up=True, metrics_port=0)
    assert done.returncode == 0, done.stderr
    assert [event["id"] for event in topics.events(f"{name}.labelled", 4_000)] == list(range(4_000))


def test_a_header_name_that_is_not_utf8_is_dropped_or_named_as_the_cause(deployment, topics):
    class Latin1(str):
        def encode(self, *_):
            return super().encode("latin-1")

    name = deployment["input_topic"]
    with closing(KafkaProducer(bootstrap_servers=deployment["bootstrap_servers"])) as producer:
        producer.send(name, json.dumps(GOOD).encode(), headers=[(Latin1("café"), b"1")]).get(30)
    with Replica(**deployment, client="kafka-python") as stuck:
        wait_until(lambda: "--client librdkafka" in stuck.log, "the advice")
        assert stuck.stop() == 0
    done = run_tonewire("run", **deployment, client="librdkafka", until_caught_up=True, metrics_port=0)
    assert done.returncode == 0, done.stderr
    assert len(topics.events(f"{name}.labelled", 1)) == 1
