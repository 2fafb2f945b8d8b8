"""The fold against a naive reference, for any order of events and any point of restart."""

from random import Random

from hypothesis import given
from hypothesis import strategies as st

from tests.worker.accuracy import entries as e
from tests.worker.accuracy.entries import START, Entry, as_records, book_of, counts_of, naive_figures
from tonewire_worker.accuracy.book import Book

capacities = st.sampled_from([1, 2, 5, 17, 70, 1000])


def random_entry(random, ids, time, appended):
    identity = random.choice([int, str])(random.randrange(ids))
    partition, answers = random.randrange(2), [*e.LABELS, None]
    if random.random() < 0.5:
        return Entry(identity, time, appended, random.choice(e.LABELS), partition=partition)
    shadow = random.choice([None, "s"])
    rating, label, other = random.choices(answers, k=3)
    return Entry(
        identity, time, appended, rating, random.choice("mn"), label, shadow, shadow and other, partition
    )


@st.composite
def logs(draw):
    """Few ids and coarse times, so that edits, ties, the horizon and every limit are all met."""
    random, ids = draw(st.integers(0, 2**32).map(Random)), draw(st.sampled_from([1, 3, 20]))
    gaps = draw(st.sampled_from([[0, 0, 0.5], [0, 1, 5], [0, 0, 10, 30, 50]]))
    log, now = [], 0
    for _ in range(draw(st.sampled_from([1, 3, 8, 30, 150]))):
        now += random.choice(gaps)
        log.append(random_entry(random, ids, now - random.choice([0, 0, 0, 1, 5, 40, -9000]), now))
    return log, now + draw(st.sampled_from([0, 0, 10, 30, 31]))


def follow(book, records, **how):
    """As a replica that keeps up."""
    for record in records:
        book.pass_time(record.timestamp / 1000)
        book.add([record], record.timestamp / 1000, **how)


@given(logs(), capacities)
def test_a_running_replica_has_the_reference_figures_at_every_moment(timeline, capacity):
    log, end = timeline
    book, records, seen = Book(e.settings(capacity), START), as_records(log), 0
    for record in records:
        follow(book, [record])
        seen += len(record.value) // 21
        now = log[seen - 1].appended
        assert counts_of(book, now) == naive_figures(log[:seen], now, capacity)
    book.pass_time(START + end)
    assert counts_of(book, end) == naive_figures(log, end, capacity)
    assert book.size <= capacity


@given(logs(), capacities, st.floats(0, 1))
def test_a_replay_gives_the_same_from_wherever_kafka_has_cut_the_log(timeline, capacity, share):
    log, now = timeline
    expired = sum(entry.appended < now - e.HORIZON - e.WINDOW - 1 for entry in log)
    cut = round(share * max(expired, len(log) - capacity))
    replayed, running = book_of(log[cut:] or log, now, capacity), Book(e.settings(capacity), START)
    follow(running, as_records(log))
    running.pass_time(START + now)
    assert counts_of(replayed, now) == naive_figures(log, now, capacity) == counts_of(running, now)


@given(st.integers(0, 2**32), st.integers(1, 30))
def test_the_order_of_arrival_does_not_matter(seed, count):
    random = Random(seed)
    log = [random_entry(random, 3, time, 50) for time in random.sample(range(50), count)]
    expected = naive_figures(log, 50)
    for _ in range(5):
        random.shuffle(log)
        assert counts_of(book_of(log, 50), 50) == expected


@given(logs(), capacities, st.floats(0, 1))
def test_every_feedback_event_is_counted_once_across_a_handover(timeline, capacity, share):
    log, now = timeline
    records = as_records(log)
    whole, first = Book(e.settings(capacity), START), Book(e.settings(capacity), START)
    follow(whole, records)
    at = max(1, round(share * len(records)))
    follow(first, records[:at])
    handover = records[at - 1].timestamp / 1000
    second = Book(e.settings(capacity), handover)
    second.add(records[:at], handover, counted=True)
    follow(second, records[at:])
    for book in (whole, second):
        book.pass_time(START + now)

    assert whole.news.outcomes.total() + whole.waiting == sum(not entry.model for entry in log)
    assert first.news.outcomes + second.news.outcomes == whole.news.outcomes
    assert first.news.scored.cells + second.news.scored.cells == whole.news.scored.cells
    assert first.news.evictions + second.news.evictions == whole.news.evictions
    assert second.waiting == whole.waiting
