import json
from collections import Counter, defaultdict
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tonewire
from tests.worker.delivery.fakes import PARTITIONS, Broker, make_courier, make_relay
from tonewire_worker.app import startup
from tonewire_worker.config.events import EventSettings
from tonewire_worker.delivery.buffer import MAX_BATCH_BYTES, MAX_BATCH_RECORDS, BatchLimit
from tonewire_worker.delivery.lag import WEDGED_SECONDS, LagWatcher, Progress
from tonewire_worker.errors import Denied, Outage
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.reviews import Labeller, ReviewHandler

FIRST, SECOND, THIRD = PARTITIONS
POINTS = ["poll", "committed", "group_commits", "topic", "producer", "send", "add_offsets"]
POINTS += ["before commit", "after commit"]
# A good review, three doubtful ones, junk and a tombstone.
VALUES = [
    b'{"id": 1, "text": "Excellent service, I love it.", "rating": 5}',
    b'{"text": "Terrible, it crashed."}',
    b'{"id": 3, "text": "Fine.", "rating": "lots"}',
    b'{"id": 4, "rating": 2}',
    b"{",
    None,
]
EVENTS = st.one_of(
    st.tuples(st.just("append"), st.tuples(st.sampled_from(PARTITIONS), st.integers(1, 150))),
    st.tuples(st.just("fail"), st.sampled_from(POINTS)),
    st.tuples(st.just("own"), st.sets(st.sampled_from(PARTITIONS))),
    st.tuples(st.just("stable"), st.booleans()),
)


def filled(values_by_partition):
    broker = Broker()
    for partition, values in values_by_partition.items():
        for value in values:
            broker.append(partition, value)
    return broker


@cache
def linear_model():
    return tonewire.load("linear")


def real_handler():
    """The worker's own handler, and a function that gives everything that it has counted."""
    model, metrics = linear_model(), Metrics()
    labeller = Labeller(
        ReviewReader(EventSettings()), model.predict, "out", "dead", defaultdict(lambda: 9999)
    )

    def counts():
        samples = (sample for family in metrics.registry.collect() for sample in family.samples)
        counters = (
            s for s in samples if s.name.startswith("tonewire") and s.name.endswith(("_total", "_count"))
        )
        totals = Counter()
        for sample in counters:
            # A segment's value is counted as `other` until it is common, which depends on the batches.
            totals[sample.name, *(sample.labels | {"value": ""}).values()] += sample.value
        return totals

    return ReviewHandler(labeller, model, metrics), counts


@settings(max_examples=60)
@given(st.lists(st.lists(EVENTS, max_size=4), max_size=25), st.sampled_from([100, MAX_BATCH_RECORDS]))
def test_every_record_is_delivered_and_counted_once_whatever_fails(script, most_records):
    broker, (handler, counts) = Broker(), real_handler()
    relay = make_relay(broker, handler, BatchLimit(most_records))
    relay.step()
    calm = [[("stable", True), ("own", PARTITIONS)]] * 60
    for broker.now, events in enumerate(script + calm):
        for kind, detail in events:
            if kind == "append":
                for number in range(detail[1]):
                    broker.append(detail[0], VALUES[number % len(VALUES)])
            elif kind == "fail":
                broker.failing.add(detail)
            elif kind == "own":
                broker.rebalance(sorted(detail))
            else:
                broker.is_stable = detail
        with suppress(Outage):
            relay.step()

    once, expected_counts = real_handler()
    result = once.process([record for log in broker.logs.values() for record in log])
    once.count(result)

    def by_partition(sends):
        return sorted((value for _, value, *_ in sends), key=lambda v: json.loads(v)["source"]["partition"])

    assert by_partition(broker.output) == by_partition(result.outgoing.get("out", ()))
    assert counts() == expected_counts()


def test_nothing_is_committed_without_a_place_in_the_group():
    broker = filled({FIRST: [b"x"]})
    relay = make_relay(broker)
    broker.is_stable = False
    assert relay.step() == "joining its group"
    assert not broker.output
    broker.is_stable = True
    assert relay.step() is None
    assert broker.output == broker.logs[FIRST]


def test_a_batch_of_large_records_is_bounded_and_the_rest_follows():
    broker = filled({FIRST: [b"x"] * 200 + [b"x" * (1 << 20)] * 100})
    relay = make_relay(broker)
    while len(broker.output) < 300:
        before = len(broker.output)
        relay.step()
        assert 0 < sum(len(record.value) for record in broker.output[before:]) <= MAX_BATCH_BYTES + (2 << 20)
        assert broker.offsets_of_group[FIRST] == len(broker.output)


def test_a_consumer_that_stays_in_a_rebalance_is_replaced():
    broker = Broker()
    relay = make_relay(broker)
    broker.is_stable = False
    for broker.now, joined in [
        (0, 1),
        (WEDGED_SECONDS - 1, 1),
        (WEDGED_SECONDS + 1, 2),
        (WEDGED_SECONDS + 2, 2),
    ]:
        relay.step()
        assert broker.joined == joined


def test_a_partition_that_goes_silent_shows_as_lag_and_recovers():
    broker = filled({FIRST: [b"x"] * 3})
    relay = make_relay(broker)
    watcher = relay.intake.watcher

    def lags():
        return [lag for _, lag, _ in watcher.lags()]

    relay.step()
    broker.silent.add(SECOND)
    broker.append(SECOND, b"x")
    for broker.now in (1, WEDGED_SECONDS, WEDGED_SECONDS + 2):
        relay.step()
        watcher.step()
        assert lags() == [0, 1, 0]
    relay.step()
    assert (broker.joined, len(broker.output), lags()) == (2, 4, [0, 0, 0])
    broker.rebalance([THIRD])
    relay.step()
    assert lags() == [0]


def test_a_batch_keeps_to_a_limit_that_is_smaller_than_one_poll():
    broker = filled({FIRST: [b"x"] * 7 + [b"x" * 60] * 3 + [b"x" * 500], SECOND: [b"x"]})
    relay, sizes = make_relay(broker, limit=BatchLimit(3, size=100)), []
    while (before := len(broker.output)) < 12:
        relay.step()
        sizes.append(len(broker.output) - before)
    assert sizes == [3, 3, 2, 1, 1, 1, 1]
    assert broker.output == broker.logs[FIRST] + broker.logs[SECOND]


@pytest.mark.parametrize(("short", "long"), [(0.1, 1.0), (0.005, 0.3), (3.0, 9.0), (5e-6, 1e-4)])
def test_a_models_first_batch_is_sized_by_timing_it(short, long, monkeypatch):
    clock = Counter()

    def predict(texts):
        clock["calls"] += 1
        # The machine stalls once, which says nothing about the model.
        clock["now"] += sum(short if len(text) < 1_000 else long for text in texts) + (clock["calls"] == 2)

    monkeypatch.setattr(startup.time, "perf_counter", lambda: clock["now"])
    limit = startup.measure_batch_limit(predict)
    assert limit.records == pytest.approx(min(max(1, 1 / short), MAX_BATCH_RECORDS), abs=1)
    assert limit.size / 5_000 * long <= 4


def test_a_broker_that_refuses_transactions_is_answered_with_the_flag():
    broker = Broker()
    broker.failing.add("producer")
    with pytest.raises(Denied, match="--delivery at-least-once"):
        make_courier(broker).connect()


def test_a_partition_that_waits_its_turn_behind_a_backlog_is_not_taken_for_silent():
    broker = filled({FIRST: [b"x"] * 10_000, SECOND: [b"x"]})

    def progress():
        return Progress(frozenset(PARTITIONS), drained_at=broker.now, positions={FIRST: 10 * broker.now})

    watcher = LagWatcher(broker, progress, lambda: broker.now)
    for broker.now in range(0, 100, 2):
        watcher.step()
        assert watcher.silence is None


def _relay_that_has_copied(count):
    broker = Broker()
    for _ in range(count):
        broker.append(PARTITIONS[0], b"old")
    relay = make_relay(broker)
    relay.step()
    assert len(broker.output) == count
    return broker, relay


@pytest.mark.parametrize("is_just_gained", [True, False])
@pytest.mark.parametrize("has_records", [True, False])
def test_a_client_that_goes_back_to_the_oldest_record_doubles_nothing(is_just_gained, has_records):
    broker, relay = _relay_that_has_copied(10)
    if is_just_gained:
        broker.rebalance([])
        relay.step()
        broker.rebalance(PARTITIONS)
    broker._cursors[PARTITIONS[0]] = 0
    if not has_records:
        broker.silent, broker.passed = {PARTITIONS[0]}, lambda _known: {PARTITIONS[0]: 0}
        relay.step()
        broker.silent, broker.passed = set(), lambda _known: {}
    broker.append(PARTITIONS[0], b"new")
    for _ in range(3):
        relay.step()
    assert [record.offset for record in broker.output] == [*range(11)]


@pytest.mark.parametrize(("kept", "added"), [(0, 4), (8, 1), (8, 5)])
def test_what_follows_a_cut_in_the_log_is_not_skipped(kept, added):
    broker, relay = _relay_that_has_copied(10)
    del broker.logs[PARTITIONS[0]][kept:]
    broker._cursors[PARTITIONS[0]] = kept
    for _ in range(added):
        broker.append(PARTITIONS[0], b"new")
    for _ in range(3):
        relay.step()
    assert [record.value for record in broker.output].count(b"new") == added
