"""Streams that have stopped other workers."""

import json
import random
from contextlib import closing

import pytest
from confluent_kafka import TopicPartition
from kafka import KafkaProducer

from tests.support.kafka import Latin1, unique
from tests.support.replica import Replica, quick_on, run_tonewire
from tests.support.waiting import PATIENCE, wait_until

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
    events = [strictly(record.value) for record in topics.read(f"{name}.labelled", 15)]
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
    letters = topics.read(f"{name}.dead", len(bad))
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


def test_an_aged_out_offset_is_reported(deployment, topics, client):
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


def test_a_backfill_waits_behind_an_open_transaction(deployment, topics, client):
    name = deployment["input_topic"]
    producer = topics.producer(transactional_id=unique("open"), transaction_timeout_ms=900_000)
    producer.init_transactions(30)
    topics.write(name, [(b"k", GOOD, None)])
    producer.begin_transaction()
    producer.produce(name, json.dumps(GOOD), b"k")
    producer.flush(30)
    with Replica(**deployment, client=client, until_caught_up=True) as replica:
        wait_until(lambda: replica.metric("tonewire_lag_records") == 1, "the open transaction to show as lag")
        producer.commit_transaction(30)
        assert replica.process.wait(PATIENCE) == 0
    assert len(topics.read(f"{name}.labelled", 2)) == 2


@quick_on("librdkafka")
def test_junk_costs_only_itself_and_redrive_recovers_what_was_misread(deployment, topics, client):
    name = deployment["input_topic"]
    output, dead, feedback = f"{name}.labelled", f"{name}.dead", topics.create(unique("feedback"), 1)
    deployment |= {"client": client, "feedback_topic": feedback}

    def write(events):
        topics.write(name, [(b"k", event, [("trace", b"t")]) for event in events])

    renamed = [{"id": number, "content": "Terrible, it crashed."} for number in range(3_000)]
    write([*renamed[:1_500], GOOD, b"never readable", *renamed[1_500:1_600]])
    topics.write(feedback, [b"junk"] * 1_500)
    with Replica(**deployment) as replica:
        replica.wait_ready()
        write([*renamed[1_600:], GOOD])
        wait_until(lambda: replica.metric("tonewire_dead_letters_total") == 4_501, "every dead letter")
        wait_until(lambda: [s.value for s in replica.samples("tonewire_lag_records")] == [0] * 4, "no lag")
        assert (len(topics.read(output, 2)), replica.get("/readyz")[0]) == (2, 200)
        assert replica.stop() == 0

    corrected = deployment | {"text_field": "content"}
    dry = run_tonewire("redrive", **corrected, dry_run=True)
    assert "3,000 would be labelled" in dry.stdout and len(topics.read(output)) == 2
    for expected in (3_000, 0):
        done = run_tonewire("redrive", **corrected)
        assert f"{expected:,} labelled" in done.stdout and "1,501 still unreadable" in done.stdout, (
            done.stderr
        )
    records = topics.read(output, 3_002)[2:]
    assert [json.loads(record.value)["id"] for record in records] == list(range(3_000))
    assert (records[7].headers[0], json.loads(records[7].value)["source"]["offset"]) == (("trace", b"t"), 7)
    assert len(topics.read(dead)) > len(topics.read(name)) == 3_003


@quick_on("kafka-python")
def test_settings_that_fit_nothing_fail_at_the_start_with_those_that_fit(deployment, topics, client):
    name = deployment["input_topic"]
    topics.write(name, [{"id": number, "content": "Terrible, it crashed twice."} for number in range(150)])
    done = run_tonewire("run", **deployment, client=client, metrics_port=0)
    assert done.returncode == 2
    assert "no review in the 150 records" in done.stderr and "--text-field content" in done.stderr
    assert (topics.partition_count(f"{name}.dead"), topics.committed(name)) == (0, {})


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


def peak_megabytes(deployment, client, reviews):
    with Replica(**deployment, client=client) as replica:
        memory = []

        def done():
            memory.append(replica.megabytes())
            return replica.metric("tonewire_reviews_total") >= reviews

        replica.wait_ready()
        wait_until(done, "the backlog", 300)
    print(f"at most {max(memory):.0f} MB")
    return max(memory)


@pytest.mark.slow
@pytest.mark.parametrize(("codec", "repeats"), [("none", 20_000), ("zstd", 1)])
def test_a_backlog_of_large_records_fits_the_shipped_pod(deployment, topics, client, codec, repeats):
    words = ["The", "room", "was", "not", "clean,", "but", "our", "staff", "were", "kind."]
    text = " ".join(random.Random(0).choices(words, k=180_000 // repeats) * repeats)
    large = json.dumps({"text": text}).encode()
    topics.write(deployment["input_topic"], [GOOD] * 3_000 + [large] * 600, compression_type=codec)
    assert peak_megabytes(deployment | {"model": "linear"}, client, 3_600) < 700


@pytest.mark.slow
def test_a_backlog_that_compresses_thousands_of_times_fits_the_shipped_pod(deployment, topics, client):
    large = json.dumps(GOOD | {"more": "a " * 450_000}).encode()
    for _ in range(30):
        topics.write(deployment["input_topic"], [large] * 100, compression_type="zstd")
    # Copying 2.7 GB to the output would take minutes, and no more memory.
    assert peak_megabytes(deployment | {"output_fields": "id", "model": "linear"}, client, 3_000) < 700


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


def test_a_header_name_that_is_not_utf8_and_a_keyless_review_for_a_compacted_output(
    deployment, topics, client
):
    name = deployment["input_topic"]
    for suffix in (".labelled", ".dead"):
        topics.create(name + suffix, 1, {"cleanup.policy": "compact"})
    with closing(KafkaProducer(bootstrap_servers=deployment["bootstrap_servers"], linger_ms=500)) as producer:
        for header in ("plain", Latin1("café"), "plain"):
            producer.send(name, json.dumps(GOOD).encode(), headers=[(header, b"1")], partition=0)
        producer.send(name, b"junk", partition=0)
        producer.send(name, json.dumps(GOOD).encode(), b"k", partition=0)
        producer.flush(30)
    done = run_tonewire("run", **deployment, client=client, until_caught_up=True, metrics_port=0)
    assert done.returncode == 0, done.stderr
    records = topics.read(f"{name}.labelled", 4)
    assert [json.loads(record.value)["source"]["offset"] for record in records] == [0, 1, 2, 4]
    # Compaction keeps one record for each key.
    assert len({record.key for record in records} - {None}) == 4 and records[-1].key == b"k"
    assert records[0].headers[0] == records[2].headers[0] == ("plain", b"1")
    assert [letter.value for letter in topics.read(f"{name}.dead", 1)] == [b"junk"]
