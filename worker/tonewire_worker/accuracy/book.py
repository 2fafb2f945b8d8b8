"""One ledger partition's state. Knows no client or clock."""

import math
import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np

from tonewire.compiled.records import Array
from tonewire_worker.accuracy import fold
from tonewire_worker.accuracy.figures import FROM_FEEDBACK, FROM_RATING, Figures
from tonewire_worker.accuracy.format import ENTRY
from tonewire_worker.accuracy.names import UNREADABLE, Names, Word
from tonewire_worker.accuracy.ring import ANSWERED, FEEDBACK, make_ring
from tonewire_worker.config.accuracy import LedgerSettings
from tonewire_worker.kafka.records import Record

_OUTCOMES = {
    fold.SCORED: "scored",
    fold.DUPLICATE: "duplicate",
    fold.CORRECTED: "corrected",
    fold.NEVER_MATCHED: "never_matched",
}


@dataclass
class News:
    """What the counters have yet to be told."""

    outcomes: Counter[str] = field(default_factory=Counter)
    scored: Figures = field(default_factory=Figures)
    evictions: int = 0
    unreadable: int = 0

    def note(self, event: Word, count: int) -> None:
        answer, _, actual, tag = event
        if tag in _OUTCOMES:
            abstained = tag == fold.SCORED and answer is not None and answer.label is None
            self.outcomes["abstention" if abstained else _OUTCOMES[tag]] += count
        if answer and actual and tag in (fold.SCORED, fold.CORRECTED, fold.RATED):
            self.scored.score(
                answer, None, actual, FROM_RATING if tag == fold.RATED else FROM_FEEDBACK, count
            )


class Book:
    """One thread may add to it while another reads its figures. Times are seconds since 1970."""

    def __init__(self, settings: LedgerSettings, now: float) -> None:
        self._horizon = settings.feedback_horizon.total_seconds()
        self._window = settings.accuracy_window.total_seconds()
        self._ring = make_ring(settings.ledger_capacity, math.ceil(self._horizon), kept(settings), int(now))
        self._state = self._ring.state[0]
        self._names = Names()
        self._lock = threading.Lock()
        self._table_rows = 256
        self.news = News()

    @property
    def size(self) -> int:
        return int(self._state["next"] - self._state["oldest"])

    @property
    def waiting(self) -> int:
        return int(self._state["waiting"])

    def held(self, now: float) -> float:
        """The horizon, or less while the capacity cuts it short."""
        slots = self._ring.slots
        with self._lock:
            if self.size < len(slots):
                return self._horizon
            oldest = int(slots[self._state["oldest"] % len(slots)]["appended"])
        return min(self._horizon, max(0, int(now) - oldest))

    def add(self, records: Sequence[Record], now: float, *, counted: bool = False) -> None:
        """The partition's next records. They make no news if an earlier owner has `counted` them."""
        values = list(map(attrgetter("value"), records))
        if None in values:
            values = [value or b"" for value in values]
        sizes, odd = np.divmod(np.fromiter(map(len, values), np.int64, len(values)), ENTRY.itemsize)
        times = np.fromiter(map(attrgetter("timestamp"), records), np.int64, len(values))
        legends = np.fromiter(map(self._names.__getitem__, map(attrgetter("key"), records)), np.int64)
        readable = (legends != UNREADABLE) & (odd == 0) & (sizes > 0)
        if not counted:
            self._state["first_new"] = min(self._state["first_new"], self._state["next"])
            self.news.unreadable += len(values) - int(readable.sum())
        if readable.any():
            data = b"".join(values if readable.all() else [values[at] for at in np.flatnonzero(readable)])
            self._fold(data, np.stack([sizes, times, legends]).compress(readable, axis=1), now, counted)

    def pass_time(self, now: float) -> None:
        """Call it only at the partition's end, or feedback would expire ahead of a review yet to be read."""
        self._fold(b"", np.zeros((3, 0), np.int64), now, False)

    def _fold(self, data: bytes, records: Array, now: float, counted: bool) -> None:
        entries, state = np.frombuffer(data, ENTRY), self._state
        events = np.empty(len(entries) + self.waiting, np.int64)
        with self._lock:
            state["events"] = state["evictions"] = 0
            fold.fold(self._ring, entries, records, self._names.legends, int(now), events)
        if counted:
            return
        self.news.evictions += int(state["evictions"])
        if state["events"]:
            words, counts = np.unique(events[: state["events"]], return_counts=True)
            for word, count in zip(words.tolist(), counts.tolist(), strict=True):
                self.news.note(self._names.read(word), count)

    def figures(self, now: float) -> Figures:
        """The window that ends now."""
        figures = Figures()
        for word, count in self._tally(int((now - self._window) * 1000)):
            answer, shadow, actual, flags = self._names.read(word)
            assert answer is not None
            if actual is not None:
                figures.score(
                    answer, shadow, actual, FROM_FEEDBACK if flags & FEEDBACK else FROM_RATING, count
                )
            if not flags & FEEDBACK:
                sources = [FROM_FEEDBACK] * bool(flags & ANSWERED) + [FROM_RATING] * (actual is not None)
                figures.add_review(answer, sources, count)
        return figures

    def _tally(self, since: int) -> list[list[int]]:
        with self._lock:
            while not fold.tally(self._ring, since, table := np.zeros((self._table_rows, 2), np.int64)):
                self._table_rows *= 4
        return table[table[:, 1] > 0].tolist()  # type: ignore[no-any-return]


def kept(settings: LedgerSettings) -> int:
    """For how many seconds an entry can bear on the window."""
    return sum(
        math.ceil(span.total_seconds()) for span in (settings.feedback_horizon, settings.accuracy_window)
    )
