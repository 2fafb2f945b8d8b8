"""Keeps a book for each ledger partition that this replica owns."""

import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from tonewire_worker.accuracy.book import Book, News
from tonewire_worker.config.accuracy import PARTITIONS, LedgerSettings
from tonewire_worker.delivery.intake import Intake
from tonewire_worker.delivery.ledger_topic import LedgerPlan
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.port import Client, Move
from tonewire_worker.kafka.records import Partition, Record
from tonewire_worker.observe.metrics import StreamMetrics

# The loop pauses between steps, so that a busy stream's many small transactions are read together.
PAUSE_SECONDS = 0.2
_STEP_SECONDS = 2.0


@dataclass
class Holding:
    book: Book
    position: int
    """Everything before this offset is in the book."""
    counted: int
    """The group's committed offset. Counters have been told of everything before it."""
    end: int
    """Where the partition ended when it was gained."""
    ready: bool = False
    last: int = -1
    """The offset of the last record added."""


class LedgerReader:
    def __init__(
        self,
        settings: LedgerSettings,
        plan: LedgerPlan,
        client: Client,
        admin: Admin,
        metrics: StreamMetrics,
        report: Callable[[News], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings, self._group, self._admin = settings, plan.group, admin
        self._report, self._clock = report, clock
        self.intake = Intake(
            lambda: client.subscribe(plan.group, [plan.topic.name], replay=True, unhurried=True),
            plan.group,
            admin,
            metrics,
            replay=self._move,
        )
        self.holdings: dict[Partition, Holding] = {}
        """Replaced whole, because the scraping thread reads it."""

    def _move(self, move: Move) -> None:
        self.holdings = {p: holding for p, holding in self.holdings.items() if p not in move.partitions}

    def step(self) -> None:
        """Never gives a reason to be unready: labelling does not depend on a replay."""
        deadline = time.monotonic() + _STEP_SECONDS
        while not (at_end := self._read()) and time.monotonic() < deadline:
            pass
        for holding in self.holdings.values():
            if at_end and self.intake.is_member and holding.position >= holding.end:
                holding.book.pass_time(self._clock())
            holding.ready = holding.position >= holding.end
        self._commit()

    def _read(self) -> bool:
        """Whether there is no more to read just now."""
        drained_at = self.intake.drained_at
        self.intake.poll()
        self._open_books()
        if not (batch := self.intake.batch()):
            return True
        for partition, records in groupby(batch.records, attrgetter("topic", "partition")):
            if holding := self.holdings.get(Partition(*partition)):
                self._add(holding, list(records))
        for partition, position in batch.offsets.items():
            if holding := self.holdings.get(partition):
                holding.position = position
        self.intake.release(batch.offsets)
        replaying = any(holding.position < holding.end for holding in self.holdings.values())
        return self.intake.drained_at != drained_at and not replaying

    def _open_books(self) -> None:
        # Partitions that someone has added to the topic are never written to.
        if gained := [p for p in self.intake.owned - self.holdings.keys() if p.partition < PARTITIONS]:
            counted = self._admin.group_offsets(self._group)
            oldest, ends = (self._admin.offsets(gained, at) for at in ("oldest", "end"))
            now = self._clock()
            self.holdings = self.holdings | {
                p: Holding(Book(self._settings, now), oldest[p], _valid(counted.get(p, 0), ends[p]), ends[p])
                for p in gained
            }

    def _add(self, holding: Holding, records: Sequence[Record]) -> None:
        now = self._clock()
        if records[0].offset <= holding.last:
            # The topic was deleted and made again.
            holding.book, holding.counted, holding.end = Book(self._settings, now), 0, 0
        split = bisect_left(records, holding.counted, key=attrgetter("offset"))
        if split:
            holding.book.add(records[:split], now, counted=True)
        if split < len(records):
            holding.book.add(records[split:], now)
        holding.last = records[-1].offset

    def _commit(self) -> None:
        """Counts only what is committed, so that the partition's next owner does not count it again."""
        if not self.intake.is_member:
            return
        offsets = {p: held.position for p, held in self.holdings.items() if held.position > held.counted}
        if offsets:
            self.intake.consumer.commit(offsets)
        for partition, holding in self.holdings.items():
            holding.counted = offsets.get(partition, holding.counted)
            news, holding.book.news = holding.book.news, News()
            self._report(news)

    def close(self) -> None:
        self.intake.close()


def _valid(committed: int, end: int) -> int:
    """An offset past the end belongs to an earlier topic of the same name."""
    return committed if committed <= end else 0
