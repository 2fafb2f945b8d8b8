"""One ledger partition in memory: takes its records and gives its figures. Knows no client or clock."""

import math
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

import numpy as np

from tonewire.compiled.records import Array
from tonewire_worker.accuracy import arrivals, scoring
from tonewire_worker.accuracy.codes import UNREADABLE, Codes, Finding
from tonewire_worker.accuracy.figures import Cell, Figures
from tonewire_worker.accuracy.format import ENTRY, LedgerKey, encode, entries_for, from_version_1
from tonewire_worker.accuracy.ring import REPLAYED, SLOT, WAITING, make_ring
from tonewire_worker.accuracy.sampling import Sampler, all_halvings_survived, period_seconds
from tonewire_worker.accuracy.soundness import AUDIT, FEEDBACK, RATING
from tonewire_worker.config.accuracy import LedgerSettings
from tonewire_worker.kafka.records import PlainRecord, Record

# Feedback that needs no review has a capacity of its own, so that a flood of reviews never thins it.
_LEAST_CAPACITY_FOR_FEEDBACK = 100_000
_SMALLEST_RING = 16
_ENTRIES_SCORED_AT_A_TIME = 16_384


@dataclass
class Increments:
    """What has yet to be added to the counters."""

    outcomes: Counter[str] = field(default_factory=Counter)
    cells: Counter[Cell] = field(default_factory=Counter)
    evictions: int = 0
    unreadable: int = 0

    def add(self, finding: Finding, count: int) -> None:
        if finding.what != arrivals.RATED:
            abstained = finding.what == arrivals.SCORED and finding.answer and finding.answer.label is None
            self.outcomes["abstention" if abstained else arrivals.OUTCOMES[finding.what]] += count
        if finding.answer and finding.what in (arrivals.SCORED, arrivals.CORRECTED, arrivals.RATED):
            self.cells[finding.answer.cell(finding.actual, _source_of(finding))] += count


def _source_of(finding: Finding) -> str:
    return RATING if finding.kind == "review" else finding.kind


class LedgerPartition:
    """One thread may add to it while another reads its figures. Times are seconds since 1970."""

    def __init__(self, settings: LedgerSettings, now: float) -> None:
        self._horizon, self._kept = (
            math.ceil(settings.feedback_horizon.total_seconds()),
            settings.kept_seconds,
        )
        self._window, self._gained_at = settings.accuracy_window.total_seconds(), int(now)
        self._ring = make_ring(_SMALLEST_RING, self._horizon, self._kept)
        # Each pair is for reviews and their feedback, and then for feedback that needs no review.
        self._samples = (
            Sampler(settings.ledger_capacity, self._kept),
            Sampler(max(settings.ledger_capacity, _LEAST_CAPACITY_FOR_FEEDBACK), self._kept),
        )
        self._halvings_in_ring = (0, 0)
        self._latest = 0
        self._codes = Codes()
        self._lock = threading.Lock()
        self.increments = Increments()

    @property
    def size(self) -> int:
        state = self._ring.state[0]
        return int(state["next"] - state["oldest"])

    @property
    def waiting(self) -> int:
        return int(self._ring.state[0]["waiting"])

    def share_sampled(self, now: float) -> float:
        """The share of the ids whose reviews the figures are taken from."""
        with self._lock:
            return 0.5 ** self._samples[0].halvings(int(now))

    def add(self, records: Sequence[Record], now: float, *, counted: bool = False) -> None:
        """Takes the next records. They make no increments if an earlier owner has `counted` them."""
        increments = Increments() if counted else self.increments
        values = [record.value or b"" for record in records]
        rows = np.fromiter(map(self._codes.__getitem__, map(attrgetter("key"), records)), np.int64)
        known = np.flatnonzero(rows != UNREADABLE)
        for at in known[self._codes.headers["version"][rows[known]] == 1].tolist():
            values[at] = from_version_1(values[at]) or b""
        sizes, spare = np.divmod(np.fromiter(map(len, values), np.int64, len(values)), ENTRY.itemsize)
        # A record with no entries is readable only if it says that its writer is sampling.
        has_news = (sizes[known] > 0) | (self._codes.headers["halvings"][rows[known]] > 0)
        readable = known[has_news & (spare[known] == 0)]
        increments.unreadable += len(records) - len(readable)
        if not len(readable):
            return
        headers, sizes = self._codes.headers[rows[readable]], sizes[readable]
        times = np.fromiter(map(attrgetter("timestamp"), records), np.int64, len(records))[readable]
        entries = np.frombuffer(b"".join(map(values.__getitem__, readable.tolist())), ENTRY)
        columns = np.stack([sizes, times, rows[readable], headers["kind"]])
        slots, needs_none = arrivals.decode(entries, columns, self._codes.tables, REPLAYED if counted else 0)

        # The samples count by periods, so the records are taken a period at a time.
        seconds = np.maximum.accumulate(np.maximum(times // 1000, self._latest))
        changes = np.flatnonzero(np.diff(seconds // period_seconds(self._kept))) + 1
        starts = np.concatenate([[0], sizes.cumsum()])
        with self._lock:
            for first, end in pairwise([0, *changes.tolist(), len(readable)]):
                part, at_least = slice(starts[first], starts[end]), int(headers["halvings"][first:end].max())
                self._latest = int(seconds[end - 1])
                self._append(slots[:0], min(int(seconds[first]), now), increments)
                self._append(
                    self._sample(slots[part], needs_none[part], at_least, increments), now, increments
                )

    def pass_time(self, now: float) -> None:
        """Call it only at the partition's end, or feedback would expire ahead of a review yet to be read."""
        with self._lock:
            self._append(np.zeros(0, SLOT), now, self.increments)

    def _sample(self, slots: Array, needs_none: Array, at_least: int, increments: Increments) -> Array:
        """The slots that are in the sample. If the sample has shrunk, so does the ring."""
        survived = all_halvings_survived(slots["id"].copy())
        halvings = (
            self._samples[0].admit(self._latest, survived[~needs_none], at_least),
            self._samples[1].admit(self._latest, survived[needs_none]),
        )
        before, self._halvings_in_ring = self._halvings_in_ring, halvings
        if halvings[0] > before[0] or halvings[1] > before[1]:
            self._rebuild(len(self._ring.slots), increments)
        if halvings == (0, 0):
            return slots
        is_kept = survived >= np.where(needs_none, halvings[1], halvings[0])
        increments.evictions += int((~is_kept).sum())
        increments.outcomes += Counter(not_sampled=int(np.count_nonzero(slots["flags"][~is_kept] & WAITING)))
        return slots[is_kept]

    def _append(self, slots: Array, now: float, increments: Increments) -> None:
        if (needed := self.size + len(slots)) > len(self._ring.slots):
            self._rebuild(max(min(4 * needed, self._samples[0].capacity), needed + needed // 8), increments)
        findings = np.zeros(1 + len(slots) + self.waiting, np.int64)
        halvings = self._samples[0].halvings(self._latest)
        arrivals.add(self._ring, slots, int(now), self._gained_at, halvings, findings)
        for packed, count in _tally(findings):
            increments.add(self._codes.read(packed), count)

    def _rebuild(self, size: int, increments: Increments) -> None:
        """Moves the entries that are in the sample to a new ring of this size."""
        ring, before = make_ring(size, self._horizon, self._kept), self.size
        findings = np.zeros(1 + self.waiting, np.int64)
        arrivals.copy_sample(self._ring, ring, self._halvings_in_ring, findings)
        self._ring = ring
        increments.evictions += before - self.size
        for packed, count in _tally(findings):
            increments.add(self._codes.read(packed), count)

    def figures(self, now: float) -> Figures:
        """The window that ends now."""
        tally: Counter[int] = Counter()
        findings = np.empty(1 + scoring.MOST_FINDINGS_AN_ENTRY * _ENTRIES_SCORED_AT_A_TIME, np.int64)
        with self._lock:
            halvings = self._samples[0].halvings(int(now)), self._samples[1].halvings(int(now))
            state, since = self._ring.state[0], int((now - self._window) * 1000)
            for first in range(state["oldest"], state["next"], _ENTRIES_SCORED_AT_A_TIME):
                findings[0], end = 0, min(first + _ENTRIES_SCORED_AT_A_TIME, int(state["next"]))
                scoring.score_window(self._ring, first, end, since, halvings, findings)
                tally.update(dict(_tally(findings)))
        return _add_up([(self._codes.read(packed), count) for packed, count in tally.items()], halvings)


def _tally(findings: Array) -> list[tuple[int, int]]:
    """Each different finding, and how often it was made."""
    if not findings[0]:
        return []
    packed, counts = np.unique(findings[1 : findings[0] + 1], return_counts=True)
    return list(zip(packed.tolist(), counts.tolist(), strict=True))


def _add_up(findings: list[tuple[Finding, int]], halvings: tuple[int, int]) -> Figures:
    figures, cells = Figures(), Counter[tuple[Cell, int]]()
    for finding, count in findings:
        source, weight, answer = _source_of(finding), 2 ** halvings[finding.needs_no_review], finding.answer
        if finding.what == scoring.RATED_BEYOND_SCALE or answer is None:
            figures.beyond_scale[source,] += count
            continue
        model, in_stream = answer.model, count * weight
        figures.labels[model] = answer.labels
        match finding.what:
            case scoring.IS_REVIEW:
                figures.reviews[model,] += in_stream
            case scoring.HAS_FEEDBACK | scoring.HAS_AUDIT:
                figures.covered[model, AUDIT if finding.what == scoring.HAS_AUDIT else FEEDBACK] += in_stream
            case scoring.WITHOUT_TEXT:
                figures.without_text[model,] += in_stream
            case scoring.UNDER_SHARED_ID:
                figures.under_shared_ids[model,] += in_stream
            case scoring.SCORED if finding.kind == "correction":
                figures.corrections[model,] += in_stream
            case scoring.SCORED:
                cells[answer.cell(finding.actual, source), weight] += count
                if source == RATING:
                    figures.covered[model, RATING] += in_stream
                if finding.shadow:
                    figures.add_shadow(answer, finding.shadow, finding.actual, source, count)
    figures.add_sampled_cells(cells)
    return figures


def warm_up_ledger() -> None:
    """Compiles the ledger's code or loads it, before a replica joins its groups or an image is built."""
    record = PlainRecord("", 0, 0, 0, None, None)
    key = LedgerKey(version=2, kind="review", labels=("any",), model="any").key()
    [(_, value, _, _)] = encode(key, entries_for([0], [record]))
    partition = LedgerPartition(LedgerSettings.model_construct(), 0)
    partition.add([record._replace(key=key, value=value)] * (_SMALLEST_RING + 1), 0)
    partition.figures(0)
