"""One run of one system through a backlog."""

import time
from dataclasses import dataclass

import orjson

from bench.stream.shapes import FLAT, Shape
from bench.stream.systems import COPY, Bench, cpu_seconds
from bench.stream.workload import Workload, fresh_topic
from tests.support.waiting import wait_until

_WARM_UP = 2_000
# tonewire reads its ledger back a moment later, and that is part of its cost.
_SETTLE_SECONDS = 0.5


@dataclass
class Run:
    per_cpu_second: float
    per_second: float
    megabytes: float


def run_backlog(
    bench: Bench,
    system: str,
    workload: Workload,
    count: int,
    partitions: int = 6,
    replicas: int = 1,
    shape: Shape = FLAT,
) -> Run:
    """The backlog is written in one transaction. It appears all at once, to a warm and idle system."""
    topics, memory = bench.topics, []
    with fresh_topic(topics, partitions) as topic, bench.running(system, topic, shape, replicas) as processes:

        def wait_for(records: int, what: str) -> None:
            def done() -> bool:
                assert all(process.poll() is None for process in processes), f"{system} has exited"
                return sum(topics.committed(topic).values()) >= records

            wait_until(done, f"{system} to finish {what}", 900)

        def all_written() -> bool:
            memory.extend(process.memory_info().rss for process in processes)
            return sum(topics.ends(f"{topic}.labelled").values()) >= _WARM_UP + count

        wait_until(lambda: topics.members_at_work(topic) == replicas, f"{system} to join its group", 180)
        topics.write(topic, [(*event, None) for event in workload.events(range(_WARM_UP), shape)])
        wait_for(_WARM_UP, "its warm-up")

        producer = topics.producer(
            transactional_id=f"{topic}.load", transaction_timeout_ms=600_000, linger_ms=50
        )
        producer.init_transactions(60)
        producer.begin_transaction()
        for number, (key, value) in enumerate(workload.events(range(_WARM_UP, _WARM_UP + count), shape)):
            producer.produce(topic, value, key)
            if number % 50_000 == 0:
                producer.flush(120)
        producer.flush(120)

        cpu, started = cpu_seconds(processes), time.perf_counter()
        producer.commit_transaction(60)
        # To the last record written, since a system may wait a few seconds before it commits.
        wait_until(all_written, "output", 900)
        wall = time.perf_counter() - started
        wait_for(_WARM_UP + count, "the backlog")
        time.sleep(_SETTLE_SECONDS)
        cpu = cpu_seconds(processes) - cpu
        _verify(bench, system, topic, _WARM_UP + count)
    return Run(count / cpu, count / wall, max(memory) / 1e6)


def _verify(bench: Bench, system: str, topic: str, total: int) -> None:
    ids, events = set(), 0
    for record in bench.topics.stream(f"{topic}.labelled"):
        event = orjson.loads(record.value)
        assert system == COPY or event["label"] or event["reason"], f"{system} left {event['id']} unlabelled"
        ids.add(event["id"])
        events += 1
    assert events == len(ids) == total, (
        f"{system} wrote {events:,} events for {len(ids):,} of {total:,} reviews"
    )
