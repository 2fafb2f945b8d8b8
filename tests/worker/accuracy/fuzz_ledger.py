"""Feeds the ledger's compiled functions random entries. `test_properties` runs it with bounds checks on."""

import numba
import numpy as np

from tests.worker.accuracy.entries import LABELS, START, settings
from tonewire.limits import MAX_LABELS
from tonewire_worker.accuracy.format import ENTRY, LedgerKey, encode, entries_for
from tonewire_worker.accuracy.partition import LedgerPartition
from tonewire_worker.kafka.records import PlainRecord


def random_records(random, ids, now):
    count = random.choice([0, 1, 2, 40, 2100])
    entries = np.frombuffer(random.bytes(count * ENTRY.itemsize), ENTRY).copy()
    if ids:
        source = PlainRecord("", 0, 0, now * 1000, None, None)
        named = ["é" * (number % 3) + str(number) for number in random.integers(ids, size=count).tolist()]
        entries[["id", "time"]] = entries_for(named, [source] * count)[["id", "time"]]
        entries["label"], entries["actual"] = random.integers(4, size=(2, count))
    kind = random.choice(["review", "review", "feedback", "audit", "correction"]).item()
    labels = LABELS if random.random() < 0.9 else tuple(map(str, range(MAX_LABELS)))
    model = "m" if kind == "review" or random.random() < 0.5 else None
    key = LedgerKey(version=2, kind=kind, labels=labels, model=model, shadow=model).key()
    return [PlainRecord("", 0, 0, now * 1000, key, value) for _, value, _, _ in encode(key, entries)]


def main():
    assert numba.config.BOUNDSCHECK
    random, fed = np.random.default_rng(0), 0
    for capacity, ids in [(1, 0), (1, 500), (16, 2), (300, 0), (300, 90), (50_000, 1), (50_000, 9_000)]:
        partition, now = LedgerPartition(settings(capacity), START), START
        for step in range(60):
            now += int(random.choice([-3, 0, 0, 0, 0, 1, 1, 20]))
            records = random_records(random, ids, now)
            partition.add(records, now, counted=step < 9)
            fed += sum(len(record.value) for record in records) // ENTRY.itemsize
            if step % 20 == 19:
                partition.pass_time(now)
                partition.figures(now)
        partition.pass_time(now + 1000)
        assert partition.size == partition.waiting == 0
    print(fed)


if __name__ == "__main__":
    main()
