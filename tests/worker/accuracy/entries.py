"""Ledger records for tests, and what a naive reading of the manual makes of them."""

from collections import Counter, defaultdict
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from tonewire_worker.accuracy.format import BEYOND_SCALE, ENTRY, LedgerKey, entries_for
from tonewire_worker.accuracy.partition import LedgerPartition
from tonewire_worker.accuracy.sampling import halvings_survived
from tonewire_worker.config.accuracy import LedgerSettings
from tonewire_worker.kafka.records import PlainRecord

LABELS = ("negative", "neutral", "positive")
TOO_HIGH = "too high"
HORIZON, WINDOW = 100, 28
KEPT, PERIOD = HORIZON + WINDOW, 2
START = 1_800_000_000
HISTORY = 32


class Entry(NamedTuple):
    """Times are seconds after `START`."""

    kind: str
    id: object
    time: float
    appended: float
    actual: str | None = None
    model: str | None = None
    label: str | None = None
    shadow: str | None = None
    shadow_label: str | None = None
    partition: int = 0
    text: int = 1

    @property
    def needs_no_review(self):
        return self.kind != "review" and bool(self.model or not self.actual)


def review(identity, label, at, rating=None, appended=None, model="m", **more):
    return Entry("review", identity, at, at if appended is None else appended, rating, model, label, **more)


def feedback(identity, actual, at, appended=None, kind="feedback", **more):
    return Entry(kind, identity, at, at if appended is None else appended, actual, **more)


def as_records(entries, labels=LABELS):
    """Neighbours that can share a record do."""
    places = {None: 0, TOO_HIGH: BEYOND_SCALE} | {label: n for n, label in enumerate(labels, 1)}
    records = []
    for (kind, model, shadow, at), group in groupby(
        entries, lambda e: (e.kind, e.model, e.shadow, e.appended)
    ):
        group = list(group)
        sources = [PlainRecord("in", e.partition, 0, int((START + e.time) * 1000), None, None) for e in group]
        packed = entries_for([e.id for e in group], sources)
        for column, name in (("label", "label"), ("shadow", "shadow_label"), ("actual", "actual")):
            packed[column] = [places[getattr(e, name)] for e in group]
        packed["text"] = [e.text for e in group]
        key = LedgerKey(version=2, kind=kind, labels=labels, model=model, shadow=shadow).key()
        records.append(
            PlainRecord("ledger", 0, len(records), int((START + at) * 1000), key, packed.tobytes())
        )
    return records


def size_of(record):
    return len(record.value) // ENTRY.itemsize


def settings(capacity=1000):
    return LedgerSettings(feedback_horizon=HORIZON, accuracy_window=WINDOW, ledger_capacity=capacity)


def replayed(entries, now, capacity=1000):
    partition = LedgerPartition(settings(capacity), START + now)
    partition.add(as_records(entries), START + now)
    partition.pass_time(START + now)
    return partition


def counts_of(partition, now):
    figures = vars(partition.figures(START + now))
    return {name: +counts for name, counts in figures.items() if name != "labels" and +counts}


@cache
def survived(identity):
    return halvings_survived(int(entries_for([identity], [PlainRecord("", 0, 0, 0, None, None)])["id"][0]))


def naive_halvings(entries, now, capacity):
    """The most that any period still kept has needed, to fit itself and those kept before it."""
    placed = [(int(e.appended) // PERIOD, survived(e.id)) for e in entries if not e.needs_no_review]
    most = 0
    for last in {period for period, _ in placed if period >= (int(now) - KEPT) // PERIOD}:
        recent = [count for period, count in placed if last - KEPT // PERIOD <= period <= last]
        while sum(count >= most for count in recent) > capacity:
            most += 1
    return most


def naive_figures(entries, now, capacity=1000):
    """The window's counts, from the whole log at once."""
    counts, weights = defaultdict(Counter), defaultdict(list)
    halvings = naive_halvings(entries, now, capacity)
    weight = 2**halvings

    def when(entry):
        return min(entry.time, entry.appended)

    def in_window(entry):
        return when(entry) >= now - WINDOW

    def in_order(some):
        return sorted(some[-HISTORY:], key=lambda entry: (when(entry), entry.partition))

    def near(one, other):
        return abs(int(one.appended) - int(other.appended)) <= HORIZON

    def score(answer, actual, source, weight):
        weights[answer.model, source].append((answer.label, actual, weight))
        if answer.shadow:
            counts["shadow_cells"][answer.shadow_label, actual, answer.shadow, source] += 1
            live, shadow = answer.label == actual, answer.shadow_label == actual
            right = "both" if live and shadow else "live" if live else "shadow" if shadow else "neither"
            counts["pairs"][right, answer.shadow, answer.model, source] += 1
            for who, label in (("live", answer.label), ("shadow", answer.shadow_label)):
                if label:
                    counts["pairs_answered"][who, answer.shadow, answer.model, source] += 1

    def standing(said, versions):
        said = [f for f in said if f.needs_no_review or any(near(f, v) for v in versions)]
        runs = [next(run) for _, run in groupby(said, lambda f: (f.actual, f.model, f.label))]
        return runs[-1] if runs and runs[-1].actual else None

    def score_feedback(said, versions):
        candidates = [version for version in versions if near(version, said)]
        earlier = [version for version in candidates if when(version) <= when(said)]
        answer = earlier[-1] if earlier else candidates[0] if candidates else None
        if not answer or not answer.text or (said.model and said[5:7] != answer[5:7]):
            answer = said
        if answer.model and said.kind == "correction":
            counts["corrections"][answer.model,] += 1 if said.model else weight
        elif answer.model:
            score(answer, said.actual, said.kind, 1 if said.model else weight)

    def score_review(latest, stands):
        if not latest.text:
            counts["without_text"][latest.model,] += weight
            return
        counts["reviews"][latest.model,] += weight
        for source in {"feedback", "audit"} & stands.keys():
            counts["covered"][latest.model, source] += weight
        if latest.actual == TOO_HIGH:
            counts["beyond_scale"]["rating",] += 1
        elif latest.actual:
            counts["covered"][latest.model, "rating"] += weight
            score(latest, latest.actual, "rating", weight)

    remembered = [e for e in entries if int(e.appended) >= int(now) - KEPT]
    remembered = [e for e in remembered if e.needs_no_review or survived(e.id) >= halvings]
    for identity in {str(entry.id) for entry in remembered}:
        own = [entry for entry in remembered if str(entry.id) == identity]
        every_version = [entry for entry in own if entry.kind == "review"]
        versions, said = in_order(every_version), in_order([e for e in own if e.kind != "review"])
        kinds = {f.kind for f in said}
        stands = {k: f for k in kinds if (f := standing([f for f in said if f.kind == k], versions))}
        for each in filter(in_window, stands.values()):
            score_feedback(each, versions)
        if versions and in_window(versions[-1]):
            score_review(versions[-1], stands)
        if sum((a.text, a.actual) != (b.text, b.actual) for a, b in pairwise(versions)) >= 4:
            for version in filter(in_window, every_version):
                counts["under_shared_ids"][version.model,] += weight
    for key, scored in weights.items():
        scale = sum(w for *_, w in scored), sum(w * w for *_, w in scored)
        for cell in {each[:2] for each in scored}:
            total = sum(each[2] for each in scored if each[:2] == cell)
            counts["cells"][*cell, *key] = round(total * scale[0] / scale[1])
    return {name: +found for name, found in counts.items() if +found}
