from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.worker.delivery.fakes import PARTITIONS, Broker, make_relay
from tonewire_worker.delivery.courier import Courier
from tonewire_worker.delivery.intake import MAX_BATCH_BYTES, WEDGED_SECONDS
from tonewire_worker.delivery.lag import LagWatcher
from tonewire_worker.errors import Denied, Halt, Outage
from tonewire_worker.kafka.port import STARTING_TRANSACTIONS

FIRST, SECOND, THIRD = PARTITIONS
POINTS = [
    "poll",
    "committed",
    "group_offsets",
    STARTING_TRANSACTIONS,
    "send",
    "add_offsets",
    "before commit",
    "after commit",
]
EVENTS = st.one_of(
    st.tuples(st.just("append"), st.tuples(st.sampled_from(PARTITIONS), st.integers(1, 300))),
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


@given(st.lists(st.lists(EVENTS, max_size=4), max_size=25))
def test_every_record_is_delivered_and_counted_once_whatever_fails(script):
    broker = Broker()
    relay, handler = make_relay(broker)
    relay.step()
    calm = [[("stable", True), ("own", PARTITIONS)]] * 25
    for events in script + calm:
        for kind, detail in events:
            if kind == "append":
                for _ in range(detail[1]):
                    broker.append(detail[0], b"x")
            elif kind == "fail":
                broker.failing.add(detail)
            elif kind == "own":
                broker.rebalance(sorted(detail))
            else:
                broker.is_stable = detail
        with suppress(Outage):
            relay.step()
    for partition, log in broker.logs.items():
        assert [record for record in broker.output if record.partition == partition.partition] == log
    assert handler.counted == broker.output


def test_nothing_is_committed_without_a_place_in_the_group():
    broker = filled({FIRST: [b"x"]})
    relay, _ = make_relay(broker)
    broker.is_stable = False
    assert relay.step() == "joining its group"
    assert not broker.output
    broker.is_stable = True
    assert relay.step() is None
    assert broker.output == broker.logs[FIRST]


def test_a_batch_of_large_records_is_bounded_and_the_rest_follows():
    broker = filled({FIRST: [b"x"] * 200 + [b"x" * (1 << 20)] * 100})
    relay, _ = make_relay(broker)
    while len(broker.output) < 300:
        before = len(broker.output)
        relay.step()
        assert 0 < sum(len(record.value) for record in broker.output[before:]) <= MAX_BATCH_BYTES + (2 << 20)
        assert broker.offsets_of_group[FIRST] == len(broker.output)


def test_a_consumer_that_stays_in_a_rebalance_is_replaced():
    broker = Broker()
    relay, _ = make_relay(broker)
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
    relay, _ = make_relay(broker)
    watcher = LagWatcher(broker, [relay.intake], ["in"], clock=lambda: broker.now)

    def lags():
        return [sample.value for sample in next(watcher.collect()).samples]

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


def test_a_broken_schema_halts_after_the_readable_records_and_commits_none_of_the_rest():
    broker = filled({FIRST: [b"x"] * 200 + [b"bad"] * 600, SECOND: [b"bad"] * 600})
    relay, _ = make_relay(broker, max_bad_records=1_000)
    with pytest.raises(Halt, match="unreadable"):
        relay.step()
    assert broker.output == broker.logs[FIRST][:200]
    assert broker.offsets_of_group == {FIRST: 200, SECOND: 0}


@pytest.mark.parametrize(
    "values",
    [
        [b"bad"] * 900,
        ([b"bad"] * 900 + [b"x"] * 100) * 3,
        [b"bad"] * 4_000 + [b"x"] * 500,
        [b"bad", b"x"] * 4_000,
    ],
    ids=["a burst", "several bursts", "mended since", "half bad"],
)
def test_bad_records_short_of_a_broken_schema_do_not_halt(values):
    broker = filled({FIRST: values})
    relay, _ = make_relay(broker, max_bad_records=1_000)
    for _ in range(3):
        relay.step()
    assert len(broker.output) == len(values)


def test_a_slow_stream_of_bad_records_halts_too_and_a_retry_does_not_count():
    broker = Broker()
    relay, _ = make_relay(broker, max_bad_records=10)
    with pytest.raises(Halt):
        for _ in range(20):
            broker.append(FIRST, b"bad")
            broker.failing.add("send")
            with suppress(Outage):
                relay.step()
            relay.step()
    assert len(broker.output) == 9


def test_a_broker_that_refuses_transactions_is_answered_with_the_flag():
    broker = Broker()
    broker.failing.add(STARTING_TRANSACTIONS)
    with pytest.raises(Denied, match="--delivery at-least-once"):
        Courier(broker, "group", "exactly-once", lambda: [1]).connect()


def test_a_partition_that_waits_its_turn_behind_a_backlog_is_not_taken_for_silent():
    broker = filled({FIRST: [b"x"] * 10_000, SECOND: [b"x"]})
    intake = make_relay(broker)[0].intake
    intake.owned = frozenset(PARTITIONS)
    watcher = LagWatcher(broker, [intake], ["in"], clock=lambda: broker.now)
    for broker.now in range(0, 100, 2):
        intake.positions[FIRST], intake.drained_at = 10 * broker.now, broker.now
        watcher.step()
    assert intake.restart_because is None
