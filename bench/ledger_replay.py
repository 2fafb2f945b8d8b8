"""Times taking over a ledger partition, and what the ledger costs a worker.

python -m bench.ledger_replay REVIEWS.jsonl.gz [--bootstrap-servers HOST:PORT]
"""

import argparse
import statistics
import time
from contextlib import ExitStack, closing
from itertools import cycle, islice

import numpy as np

from tests.support.kafka import Topics, unique
from tests.support.replica import CLIENTS, Replica
from tests.support.waiting import wait_until
from tonewire.files import read_labelled
from tonewire.labels import SENTIMENTS
from tonewire_worker.accuracy.format import LedgerKey, encode, entries_for
from tonewire_worker.accuracy.partition import warm_up_ledger
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.delivery.ledger_topic import plan_ledger, prepare_ledger
from tonewire_worker.dev.broker import local_kafka
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.records import PlainRecord
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.ledger import PAUSE_SECONDS, LedgerReader

RUNS = 3
STARS = {"negative": 1, "neutral": 3, "positive": 5}


def fill_partition(topics, name, count, per_transaction):
    key = LedgerKey(version=2, kind="review", labels=SENTIMENTS, model="default-00000000").key()
    source = PlainRecord("reviews", 0, 0, int(time.time() * 1000), None, None)
    producer = topics.producer(transactional_id=name, retry_backoff_ms=1)
    producer.init_transactions(30)
    for start in range(0, count, per_transaction):
        entries = entries_for(range(start, start + per_transaction), [source] * per_transaction)
        entries["label"], entries["actual"] = np.random.default_rng(start).integers(1, 4, (2, len(entries)))
        entries["text"] = 1
        producer.begin_transaction()
        for _, value, _, _ in encode(key, entries):
            producer.produce(name, value, key, partition=0)
        producer.commit_transaction(30)


def take_over(settings, admin, count):
    """Seconds from gaining the partition to exporting its window: on the clock, and of CPU."""
    plan, stream = plan_ledger(settings), Metrics().stream("ledger")
    with closing(
        LedgerReader(settings, plan, make_client(settings), admin, stream, lambda _: None)
    ) as reader:
        while not reader.intake.owned:
            wall, cpu = time.monotonic(), time.process_time()
            reader.intake.poll()
        reader.step()
        while not all(each.ready for each in reader.owned.values()):
            time.sleep(PAUSE_SECONDS)
            reader.step()
        found = sum(each.entries.figures(time.time()).cells.total() for each in reader.owned.values())
        assert found == count, found
        return time.monotonic() - wall, time.process_time() - cpu


def time_replays(servers, topics, count, per_transaction):
    name = unique("bench")
    with Admin(
        settings := StreamSettings(bootstrap_servers=servers, group=name, ledger_capacity=count)
    ) as admin:
        prepare_ledger(admin, plan_ledger(settings))
        fill_partition(topics, settings.ledger_name, count, per_transaction)
        for client in CLIENTS:
            runs = [
                take_over(settings.model_copy(update={"client": client}), admin, count) for _ in range(RUNS)
            ]
            wall, cpu = map(statistics.median, zip(*runs, strict=True))
            print(
                f"replay {count:,} entries, {per_transaction} a transaction, {client}: "
                f"{wall:.2f} s, {cpu:.2f} s of CPU"
            )
    topics.admin.delete_topics([settings.ledger_name])[settings.ledger_name].result(30)


def work_through(servers, topics, name, count, client, ledger):
    """CPU microseconds a review, until it is scored if there is a ledger, and the memory in MB."""
    group = unique(name)
    settings = {"bootstrap_servers": servers, "input_topic": name, "group": group, "client": client}
    settings |= {"output_topic": f"{group}.out", "ledger_topic": f"{group}.ledger"}
    with Replica(**settings, **{"ledger" if ledger else "no_ledger": True}) as replica:

        def progress(at_least):
            # A scrape costs the worker CPU, so ask seldom.
            time.sleep(0.5)
            done, cpu = replica.metric("tonewire_reviews_total"), replica.metric("process_cpu_seconds_total")
            return (done, cpu) if done >= at_least else None

        replica.wait_ready()
        first, start = progress(0)
        wait_until(lambda: progress(count), "every review", 600)
        scored = count if ledger else 0
        wait_until(lambda: replica.metric("tonewire_feedback_total") == scored, "every entry")
        cpu, memory = (
            replica.metric(f"process_{part}") for part in ("cpu_seconds_total", "resident_memory_bytes")
        )
    topics.admin.delete_topics([f"{group}.out", f"{group}.ledger"])[f"{group}.out"].result(30)
    return (cpu - start) / (count - first) * 1e6, memory / 1e6


def time_overhead(servers, topics, path, client, count):
    data, name = read_labelled([path]), topics.create(unique("bench"))
    reviews = enumerate(islice(cycle(zip(data.texts, data.labels, strict=True)), count))
    topics.write(
        name, ({"id": f"r-{n}", "text": text, "rating": STARS[label]} for n, (text, label) in reviews)
    )
    runs = [
        [work_through(servers, topics, name, count, client, on) for on in (False, True)] for _ in range(RUNS)
    ]
    (without, small), (with_it, large) = np.median(runs, axis=0)
    print(
        f"{count:,} reviews, {client}: {without:.1f} µs of CPU each and {small:.0f} MB without the ledger, "
        f"{with_it:.1f} µs and {large:.0f} MB with it, so {1 - without / with_it:.0%} less throughput"
    )
    topics.admin.delete_topics([name])[name].result(30)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reviews", help="a file of labelled reviews")
    parser.add_argument("--bootstrap-servers", help="a running broker, in place of a throw-away one")
    arguments = parser.parse_args()
    warm_up_ledger()
    with ExitStack() as stack:
        servers = arguments.bootstrap_servers or stack.enter_context(local_kafka()).bootstrap_servers
        topics = Topics(servers)
        time_replays(servers, topics, 1_000_000, 1_000)
        time_replays(servers, topics, 5_000, 1)
        # Nearly as many reviews as the ledger holds without sampling.
        for client in ("librdkafka", "kafka-python"):
            time_overhead(servers, topics, arguments.reviews, client, 1_400_000)


if __name__ == "__main__":
    main()
