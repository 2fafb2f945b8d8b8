import random
from collections import Counter

import numpy as np
import pytest
from prometheus_client import CollectorRegistry

from tonewire_worker.observe.segments import MAX_VALUES, MIN_REVIEWS, OTHER, SegmentCounter

LABELS = ("none", "negative", "positive")


class Replica:
    def __init__(self):
        self.counter = SegmentCounter("reviews", "Reviews.", CollectorRegistry())

    def send(self, values, label=1, batch=200):
        for start in range(0, len(values), batch):
            part = values[start : start + batch]
            self.counter.count({"route": part}, np.full(len(part), label), LABELS)
        return self

    def series(self):
        [family] = self.counter.collect()
        return {(each.labels["value"], each.labels["label"]): each.value for each in family.samples}

    def totals(self):
        totals = Counter()
        for (value, _), count in self.series().items():
            totals[value] += count
        return totals


def steady(values, reviews, seed=0):
    return random.Random(seed).choices([f"route {number}" for number in range(values)], k=reviews)


def test_it_counts_by_value_and_label_and_a_missing_value_is_unknown():
    replica = Replica().send(["a"] * 6 + [None] * 4 + [""] * 3).send(["a"] * 2, label=2)
    counted = {series: count for series, count in replica.series().items() if count}
    assert counted == {("a", "negative"): 6, ("a", "positive"): 2, ("unknown", "negative"): 7}
    assert replica.series()["a", "none"] == 0


def test_reviews_that_come_one_at_a_time_get_a_series_at_the_fifth():
    assert Replica().send(["a"] * 8, batch=1).totals() == {OTHER: MIN_REVIEWS - 1, "a": 9 - MIN_REVIEWS}


def test_ids_get_no_series():
    assert Replica().send([f"u{number // 2}" for number in range(20_000)]).totals() == {OTHER: 20_000}


@pytest.mark.parametrize("value", ["ann@example.org", "+44 20 7946 0000", "(202) 555-0100", "x" * 81, "a\nb"])
def test_contact_details_and_free_text_get_none_however_common(value):
    assert Replica().send([value] * 500).totals() == {OTHER: 500}


@pytest.mark.parametrize("value", ["10.2.0.1", "app@2.10.0", "4006381333931", "東京–大阪", "2027-01-02"])
def test_versions_and_product_numbers_are_not_taken_for_those(value):
    assert Replica().send([value] * 500).totals()[value] == 500


@pytest.mark.parametrize("history", [3_000, 100_000])
def test_a_full_cap_makes_room_for_a_new_value_that_is_smaller_than_all_the_rest(history):
    replica = Replica().send(steady(150, history))
    for seed in range(15):
        replica.send([*steady(150, 199 if history < 10_000 else 499, seed + 1), "new"])
    assert replica.totals()["new"] >= 5 and len(replica.totals()) == MAX_VALUES + 1


def test_and_for_an_old_value_that_starts_to_grow():
    replica = Replica().send(steady(300, 100_000))
    hidden = min(set(steady(300, 5_000)) - set(replica.totals()))
    for seed in range(20):
        replica.send(steady(300, 196, seed + 1) + [hidden] * 4)
    assert replica.totals()[hidden] >= 40


def test_and_for_a_new_value_in_a_flood_of_ids():
    values = ["new" if number % 200 == 0 and number > 20_000 else f"u{number}" for number in range(30_000)]
    assert Replica().send(values).totals()["new"] >= 40


def test_a_steady_stream_keeps_its_series():
    replica = Replica().send(steady(300, 50_000))
    ever = set(replica.totals())
    for seed in range(50):
        ever |= set(replica.send(steady(300, 2_000, seed + 1)).totals())
    assert len(ever) <= 1.1 * MAX_VALUES


@pytest.mark.parametrize("seed", range(5))
def test_what_each_batch_adds_to_the_series_is_its_size(seed):
    rng, replica, before = random.Random(seed), Replica(), {}
    for step in range(100):
        values = [f"v{int(rng.paretovariate(0.5)) + 3 * step}" for _ in range(rng.randint(1, 300))]
        after = replica.send(values, rng.randrange(3), batch=300).series()
        rises = [count - before.get(series, 0) for series, count in after.items()]
        assert sum(rises) == len(values) and min(rises) >= 0
        assert len(after) <= (MAX_VALUES + 1) * len(LABELS)
        before = after
