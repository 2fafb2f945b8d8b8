"""The ledger against a naive reference, for any order of events, any capacity and any point of restart."""

import os
import subprocess
import sys
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from tests.worker.accuracy import entries as e
from tests.worker.accuracy.entries import START, as_records, counts_of, naive_figures, replayed
from tonewire_worker.accuracy.partition import LedgerPartition

capacities = st.sampled_from([1, 2, 5, 17, 70, 1000])


def random_entry(random, ids, time, appended):
    number, answers = random.randrange(ids), [*e.LABELS, None]
    identity, partition, model = random.choice([int, str])(number), random.randrange(2), random.choice("mn")
    if random.random() < 0.5:
        # One id's feedback either names its answers or does not, except where the ledger holds everything.
        names = number % 2 or (ids == 3 and random.random() < 0.5)
        actual = random.choice(answers if names else e.LABELS)
        named = {"model": model, "label": random.choice(answers[2:])} if names and actual else {}
        kind = random.choice(["feedback", "feedback", "audit", "correction"])
        return e.feedback(identity, actual, time, appended, kind, partition=partition, **named)
    shadow, (label, other) = random.choice([None, "s"]), random.choices(answers, k=2)
    more = {"shadow": shadow, "shadow_label": shadow and other, "text": random.choice([0, 1, 1, 1, 2])}
    rating = random.choice([*answers, e.TOO_HIGH])
    return e.review(identity, label, time, rating, appended, model, partition=partition, **more)


@st.composite
def logs(draw):
    """Few ids and coarse times, so that edits, ties, the horizon and every limit are all met."""
    random, ids = draw(st.integers(0, 2**32).map(Random)), draw(st.sampled_from([1, 2, 3, 20, 100]))
    gaps = draw(st.sampled_from([[0, 0, 0.5], [0, 1, 5], [0, 0, 10, 30, 50]]))
    log, now = [], 0
    for _ in range(draw(st.sampled_from([1, 3, 8, 30, 150]))):
        now += random.choice(gaps)
        log.append(random_entry(random, ids, now - random.choice([0, 0, 0, 1, 5, 40, -9000]), now))
    return log, now + draw(st.sampled_from([0, 0, 10, 28, 29])), 1000 if ids == 3 else draw(capacities)


def follow(partition, records):
    """As a replica that keeps up."""
    for record in records:
        partition.pass_time(record.timestamp / 1000)
        partition.add([record], record.timestamp / 1000)


@given(logs())
def test_a_running_replica_has_the_reference_figures_at_every_moment(case):
    log, end, capacity = case
    partition, seen = LedgerPartition(e.settings(capacity), START), 0
    for record in as_records(log):
        follow(partition, [record])
        seen += e.size_of(record)
        now = log[seen - 1].appended
        if seen < 10 or seen % 7 == 0:
            assert counts_of(partition, now) == naive_figures(log[:seen], now, capacity)
        assert partition.size <= capacity + sum(entry.needs_no_review for entry in log)
    partition.pass_time(START + end)
    assert counts_of(partition, end) == naive_figures(log, end, capacity)


@given(logs(), st.floats(0, 1))
def test_a_replay_gives_the_same_from_wherever_kafka_has_cut_the_log(case, share):
    log, now, capacity = case
    # The topic keeps a further hour, which would leave nothing to cut here.
    expired = sum(entry.appended < now - (e.settings().replayed_seconds - 3600) for entry in log)
    rest = log[round(share * expired) :] or log
    assert counts_of(replayed(rest, now, capacity), now) == naive_figures(log, now, capacity)


@given(st.integers(0, 2**32), st.integers(1, 30))
def test_the_order_of_arrival_does_not_matter(seed, count):
    random = Random(seed)
    log = [random_entry(random, 3, time, 50) for time in random.sample(range(50), count)]
    expected = naive_figures(log, 50)
    for _ in range(5):
        random.shuffle(log)
        assert counts_of(replayed(log, 50), 50) == expected


@given(logs(), st.floats(0, 1))
def test_every_feedback_event_is_counted_once_across_a_handover(case, share):
    log, now, capacity = case
    records = as_records(log)
    whole, first = (LedgerPartition(e.settings(capacity), START) for _ in range(2))
    follow(whole, records)
    at = max(1, round(share * len(records)))
    follow(first, records[:at])
    handover = records[at - 1].timestamp / 1000
    second = LedgerPartition(e.settings(capacity), handover)
    second.add(records[:at], handover, counted=True)
    second.pass_time(handover)
    follow(second, records[at:])
    for partition in (whole, second):
        partition.pass_time(START + now)

    everything, before, after = whole.increments, first.increments, second.increments
    assert everything.outcomes.total() + whole.waiting == sum(entry.kind != "review" for entry in log)
    assert before.outcomes + after.outcomes == +everything.outcomes
    assert before.cells + after.cells == everything.cells
    assert before.evictions + after.evictions == everything.evictions
    assert second.waiting == whole.waiting


def test_the_compiled_functions_stay_within_their_arrays(tmp_path):
    # Numba's cache does not tell checked code from unchecked.
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.worker.accuracy.fuzz_ledger"]
    done = subprocess.run(command, env=checked, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 100_000
