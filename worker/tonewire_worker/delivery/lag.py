"""How far behind a group member is: its lag, a partition that has gone silent, and records that expired."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from prometheus_client import Counter
from prometheus_client.core import Metric
from prometheus_client.registry import Collector

from tonewire_worker.delivery.buffer import Buffer
from tonewire_worker.errors import Outage
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.records import Offsets, Partition
from tonewire_worker.observe.metrics import LAG_RECORDS, OLDEST_WAITING

log = logging.getLogger(__name__)

# A rebalance takes seconds, or the session time-out. kafka-python can also stay in one for good.
WEDGED_SECONDS = 30.0


@dataclass(frozen=True)
class Progress:
    """A copy of an intake's place in its partitions, which any thread may read."""

    owned: frozenset[Partition]
    drained_at: float
    positions: Offsets = field(default_factory=dict)
    committed: Offsets = field(default_factory=dict)
    timestamps: dict[Partition, int] = field(default_factory=dict)


class SilentPartition(NamedTuple):
    """A partition that has had records to give since this time, and has given none."""

    partition: Partition
    since: float


class LagWatcher:
    """Compares an intake's progress with the ends of its partitions.

    `step` runs on a thread of its own, so that lag still grows while the intake's loop is failing.
    """

    def __init__(self, admin: Admin, progress: Callable[[], Progress], clock: Callable[[], float]) -> None:
        self._admin, self._progress, self._clock = admin, progress, clock
        self._ends, self._oldest, self._stable = Offsets(), Offsets(), Offsets()
        self._empty_at: dict[Partition, float] = {}
        self._behind: dict[Partition, tuple[int, float]] = {}
        """For each partition that has more to give, its position and since when it has stood there."""
        self.silence: SilentPartition | None = None

    def step(self) -> None:
        owned = self._progress().owned
        try:
            self._oldest = self._admin.offsets(owned, "oldest")
            self._ends = self._admin.offsets(owned, "end")
            stable = self._admin.offsets(owned, "stable")
        except Outage:
            # A dead broker explains any silence.
            self._behind, self.silence = {}, None
            raise
        now, empty_at = time.time(), self._empty_at
        self._empty_at = {p: empty_at.get(p, 0.0) if lag else now for p, lag, _ in self.lags()}
        self._look_for_silence(self._progress(), stable)

    def lags(self) -> Iterator[tuple[Partition, int, float]]:
        """Each partition's lag, and the time since which its oldest record has waited, or 0 if unknown."""
        progress, ends = self._progress(), self._ends
        for partition in sorted(progress.owned & ends.keys()):
            end = max(ends[partition], progress.positions.get(partition, 0))
            # A record came no earlier than its neighbour, nor before the partition was last seen empty.
            since = max(progress.timestamps.get(partition, 0) / 1000, self._empty_at.get(partition, 0.0))
            yield partition, max(0, end - self._committed(progress, partition)), since

    def _committed(self, progress: Progress, partition: Partition) -> int:
        return max(progress.committed.get(partition, 0), self._oldest.get(partition, 0))

    def _look_for_silence(self, progress: Progress, stable: Offsets) -> None:
        now, owned = self._clock(), progress.owned & stable.keys()
        positions = {p: progress.positions.get(p, self._committed(progress, p)) for p in owned}
        behind = {p: self._behind.get(p, (at, now)) for p, at in positions.items() if at < stable[p]}
        # While one partition's backlog is being read, the others may wait long for their turn.
        is_busy = any(was < positions[p] < self._stable.get(p, 0) for p, (was, _) in behind.items())
        behind |= {p: (positions[p], now) for p, (was, _) in behind.items() if is_busy or was != positions[p]}
        silences = (SilentPartition(partition, since) for partition, (_, since) in behind.items())
        self.silence = next((s for s in silences if progress.drained_at - s.since > WEDGED_SECONDS), None)
        # After a silence the intake takes a new consumer, which gets its own time.
        self._behind, self._stable = {} if self.silence else behind, stable


class LagCollector(Collector):
    """Exports what the watchers have seen, for the partitions that this replica owns at each scrape."""

    def __init__(self, watchers: Sequence[LagWatcher]) -> None:
        self._watchers = watchers

    def collect(self) -> Iterator[Metric]:
        lags, ages, now = LAG_RECORDS.family(), OLDEST_WAITING.family(), time.time()
        for watcher in self._watchers:
            for partition, lag, since in watcher.lags():
                where = [partition.topic, str(partition.partition)]
                lags.add_metric(where, lag)
                if not lag or since > 0:
                    ages.add_metric(where, max(0.0, now - since) if lag else 0.0)
        yield from (lags, ages)


class ExpiryCheck:
    """Reports records that Kafka deleted before they were read, which both clients skip in silence."""

    def __init__(self, admin: Admin, expired: Counter) -> None:
        self._admin, self._expired = admin, expired
        self._unchecked: set[Partition] = set()

    def moved(self, partitions: Collection[Partition]) -> None:
        """The next fetch of these partitions should begin at their committed offsets."""
        self._unchecked.update(partitions)

    def check(self, buffer: Buffer, before: Offsets, fetched: Mapping[Partition, int]) -> None:
        """Looks for a gap between the positions `before` a poll and the records that it `fetched`."""
        suspects = {}
        for partition, position in buffer.positions.items():
            if partition in self._unchecked:
                expected = buffer.committed.get(partition, position)
                if position - expected > fetched[partition]:
                    suspects[partition] = expected
            # A transaction's marker is a gap too, but there is at most one for each record.
            elif position - before.get(partition, position) > 2 * fetched[partition] + 1:
                suspects[partition] = before[partition]
        oldest = self._admin.offsets(suspects, "oldest")
        self._unchecked -= buffer.positions.keys()
        for partition, expected in suspects.items():
            if oldest[partition] > expected:
                self._expired.inc(oldest[partition] - expected)
                log.error(
                    "Kafka deleted offsets %d to %d of %s before they were read. "
                    "Going on at the oldest record. Raise the topic's retention, or add replicas.",
                    *(expected, oldest[partition] - 1, partition),
                    extra={"every_time": True},
                )
