"""The stream of the ledger: reads the partitions that this replica owns into memory."""

import time
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from tonewire_worker.accuracy.partition import Increments, LedgerPartition
from tonewire_worker.config.accuracy import PARTITIONS, LedgerSettings
from tonewire_worker.delivery.intake import Intake
from tonewire_worker.delivery.ledger_topic import LedgerPlan
from tonewire_worker.delivery.subscription import Subscription
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.port import Client, Reassignment
from tonewire_worker.kafka.records import Partition, Record
from tonewire_worker.observe.metrics import StreamMetrics

# The loop pauses between steps, so that a busy stream's many small transactions are read together.
PAUSE_SECONDS = 0.2
_STEP_SECONDS = 2.0


@dataclass
class OwnedPartition:
    """A ledger partition's entries, and how far this replica has read it."""

    entries: LedgerPartition
    position: int
    """Everything before this offset is in `entries`."""
    counted: int
    """The group's committed offset. Counters have been told of everything before it."""
    end: int
    """Where the partition ended when it was gained."""
    ready: bool = False
    last: int = -1
    """The offset of the last record added."""


class LedgerReader:
    """Replays each partition that it gains, follows it from then on, and reports what is to be counted."""

    def __init__(
        self,
        settings: LedgerSettings,
        plan: LedgerPlan,
        client: Client,
        admin: Admin,
        metrics: StreamMetrics,
        report: Callable[[Increments], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._settings, self._group, self._admin = settings, plan.group, admin
        self._report, self._clock = report, clock
        subscription = Subscription(client, admin, plan.group, [plan.topic.name], replay=True, unhurried=True)
        self.intake = Intake(subscription, metrics, on_move=self._move)
        self.owned: dict[Partition, OwnedPartition] = {}
        """Replaced whole, because the scraping thread reads it."""

    def progress(self) -> list[tuple[int, LedgerPartition, int, bool]]:
        """For a scrape: each owned partition's number, entries and offset, and whether it is ready."""
        return [(p.partition, each.entries, each.position, each.ready) for p, each in self.owned.items()]

    def _move(self, move: Reassignment) -> None:
        self.owned = {p: owned for p, owned in self.owned.items() if p not in move.partitions}

    def step(self) -> None:
        """Never gives a reason to be unready: labelling does not depend on a replay."""
        deadline = time.monotonic() + _STEP_SECONDS
        while not (at_end := self._read()) and time.monotonic() < deadline:
            pass
        for owned in self.owned.values():
            if at_end and self.intake.is_member and owned.position >= owned.end:
                owned.entries.pass_time(self._clock())
            owned.ready = owned.position >= owned.end
        self._commit()

    def _read(self) -> bool:
        """Whether there is no more to read just now."""
        drained_at = self.intake.drained_at
        self.intake.poll()
        self._open_gained()
        if not (batch := self.intake.batch()):
            return True
        for partition, records in groupby(batch.records, attrgetter("topic", "partition")):
            if owned := self.owned.get(Partition(*partition)):
                self._add(owned, list(records))
        for partition, position in batch.offsets.items():
            if owned := self.owned.get(partition):
                owned.position = position
        self.intake.release(batch.offsets)
        replaying = any(owned.position < owned.end for owned in self.owned.values())
        return self.intake.drained_at != drained_at and not replaying

    def _open_gained(self) -> None:
        # Partitions that someone has added to the topic are never written to.
        if gained := [p for p in self.intake.owned - self.owned.keys() if p.partition < PARTITIONS]:
            counted = self._admin.group_offsets(self._group)
            oldest, ends = (self._admin.offsets(gained, at) for at in ("oldest", "end"))
            now = self._clock()
            self.owned = self.owned | {
                p: OwnedPartition(
                    LedgerPartition(self._settings, now),
                    oldest[p],
                    _valid(counted.get(p, 0), ends[p]),
                    ends[p],
                )
                for p in gained
            }

    def _add(self, owned: OwnedPartition, records: Sequence[Record]) -> None:
        now = self._clock()
        if records[0].offset <= owned.last:
            # The topic was deleted and made again.
            owned.entries, owned.counted, owned.end = LedgerPartition(self._settings, now), 0, 0
        split = bisect_left(records, owned.counted, key=attrgetter("offset"))
        if split:
            owned.entries.add(records[:split], now, counted=True)
        if split < len(records):
            owned.entries.add(records[split:], now)
        owned.last = records[-1].offset

    def _commit(self) -> None:
        """Counts only what is committed, so that the partition's next owner does not count it again."""
        if not self.intake.is_member:
            return
        offsets = {p: held.position for p, held in self.owned.items() if held.position > held.counted}
        if offsets:
            self.intake.consumer.commit(offsets)
        for partition, owned in self.owned.items():
            owned.counted = offsets.get(partition, owned.counted)
            increments, owned.entries.increments = owned.entries.increments, Increments()
            self._report(increments)

    def close(self) -> None:
        self.intake.close()


def _valid(committed: int, end: int) -> int:
    """An offset past the end belongs to an earlier topic of the same name."""
    return committed if committed <= end else 0
