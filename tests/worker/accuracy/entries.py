"""Ledger records for tests, and what a naive reading of the manual makes of them."""

from collections import Counter, defaultdict
from itertools import groupby
from typing import NamedTuple

from tonewire_worker.accuracy.book import Book
from tonewire_worker.accuracy.format import Legend, entries_for
from tonewire_worker.config.accuracy import LedgerSettings
from tonewire_worker.kafka.records import PlainRecord

LABELS = ("negative", "neutral", "positive")
HORIZON, WINDOW = 100, 30
START = 1_800_000_000
KIN = 32


class Entry(NamedTuple):
    """Times are seconds after `START`. Feedback has no model."""

    id: object
    time: float
    appended: float
    actual: str | None = None
    model: str | None = None
    label: str | None = None
    shadow: str | None = None
    shadow_label: str | None = None
    partition: int = 0


def review(identity, label, at, rating=None, appended=None, model="m", **more):
    return Entry(identity, at, at if appended is None else appended, rating, model, label, **more)


def feedback(identity, actual, at, appended=None, **more):
    return Entry(identity, at, at if appended is None else appended, actual, **more)


def as_records(entries, labels=LABELS):
    """Neighbours that can share a record do."""
    places, records = {None: 0} | {label: n for n, label in enumerate(labels, 1)}, []
    for (model, shadow, appended), group in groupby(entries, lambda e: (e.model, e.shadow, e.appended)):
        group = list(group)
        sources = [PlainRecord("in", e.partition, 0, int((START + e.time) * 1000), None, None) for e in group]
        packed = entries_for([e.id for e in group], sources)
        for column, name in (("label", "label"), ("shadow", "shadow_label"), ("actual", "actual")):
            packed[column] = [places[getattr(e, name)] for e in group]
        key = Legend(version=1, labels=labels, model=model, shadow=shadow).key()
        stamp = int((START + appended) * 1000)
        records.append(PlainRecord("ledger", 0, len(records), stamp, key, packed.tobytes()))
    return records


def settings(capacity=1000):
    return LedgerSettings(feedback_horizon=HORIZON, accuracy_window=WINDOW, ledger_capacity=capacity)


def book_of(entries, now, capacity=1000):
    book = Book(settings(capacity), START + now)
    book.add(as_records(entries), START + now)
    book.pass_time(START + now)
    return book


def naive_figures(entries, now, capacity=1000):
    """The window's counts, from the whole log at once."""
    counts = defaultdict(Counter)

    def when(entry):
        return min(entry.time, entry.appended)

    def in_order(some):
        return sorted(some[-KIN:], key=lambda entry: (when(entry), entry.partition))

    def near(one, other):
        return abs(int(one.appended) - int(other.appended)) <= HORIZON

    def score(version, actual, source):
        if version.label:
            counts["cells"][version.label, actual, version.model, source] += 1
        else:
            counts["abstentions"][version.model, source] += 1
        if version.shadow and version.shadow_label:
            counts["shadow_cells"][version.shadow_label, actual, version.shadow, source] += 1
        if version.shadow and (version.label or version.shadow_label):
            live, shadow = version.label == actual, version.shadow_label == actual
            right = "both" if live and shadow else "live" if live else "shadow" if shadow else "neither"
            counts["pairs"][right, version.shadow, version.model, source] += 1

    remembered = [e for e in entries[-capacity:] if int(e.appended) >= int(now) - HORIZON - WINDOW]
    for identity in {str(entry.id) for entry in remembered}:
        own = [entry for entry in remembered if str(entry.id) == identity]
        versions = in_order([entry for entry in own if entry.model])
        said = [f for f in in_order([e for e in own if not e.model]) if any(near(f, v) for v in versions)]
        if said:
            *_, standing = (next(run) for _, run in groupby(said, lambda entry: entry.actual))
            candidates = [version for version in versions if near(version, standing)]
            earlier = [version for version in candidates if when(version) <= when(standing)]
            if when(standing) >= now - WINDOW:
                score(earlier[-1] if earlier else candidates[0], standing.actual, "feedback")
        if versions and when(latest := versions[-1]) >= now - WINDOW:
            counts["reviews"][latest.model,] += 1
            if said:
                counts["covered"][latest.model, "feedback"] += 1
            if latest.actual:
                counts["covered"][latest.model, "rating"] += 1
                score(latest, latest.actual, "rating")
    return dict(counts)


def counts_of(book, now):
    figures = vars(book.figures(START + now))
    return {name: counts for name, counts in figures.items() if counts and name != "labels"}
