"""One group member's place in its partitions: what it owns, has fetched, and has committed."""

import logging
import time
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tonewire_worker.errors import Outage
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.port import Consumer, Move
from tonewire_worker.kafka.records import Offsets, Partition, Records
from tonewire_worker.observe.metrics import StreamMetrics

log = logging.getLogger(__name__)

MAX_BATCH_RECORDS = 10_000
MAX_BATCH_BYTES = 3 << 20
# A poll is limited by count and not by size, and a fetch of compressed records can be huge once unpacked.
# So each poll asks for about so many bytes of records like the last ones.
_POLL_BYTES, _FEWEST_POLLED, _MOST_POLLED = 256 << 10, 8, 128
_MAX_HELD_BYTES = 256 << 20
_POLL_SECONDS = 0.25
# A rebalance takes seconds, or the session time-out. kafka-python can also stay in one for good.
WEDGED_SECONDS = 30.0


class _Run(NamedTuple):
    partition: Partition
    records: Records
    size: int


def _runs(partition: Partition, records: Records) -> Iterator[_Run]:
    size = sum(map(len, filter(None, records.values)))
    if size <= MAX_BATCH_BYTES or len(records) == 1:
        yield _Run(partition, records, size)
    else:
        for row in range(len(records)):
            yield from _runs(partition, records[row : row + 1])


@dataclass(frozen=True)
class Batch:
    records: Records
    offsets: Offsets
    """What to commit once the records are dealt with."""
    membership: object

    def before(self, limits: Offsets) -> "Batch":
        """The part of this batch that lies before the given offsets."""
        positions = zip(self.records.sources, self.records.offsets, strict=True)
        records = self.records.where([at < limits.get(partition, 1 << 63) for partition, at in positions])
        offsets = {partition: min(at, limits.get(partition, at)) for partition, at in self.offsets.items()}
        return Batch(records, offsets, self.membership)


class Intake:
    """Holds every fetched record until its offset is committed or its partition is lost.

    So going back to the committed offsets, after a failed transaction, needs no seek and no second fetch.
    """

    def __init__(
        self,
        subscribe: Callable[[], Consumer],
        group: str,
        admin: Admin,
        metrics: StreamMetrics,
        clock: Callable[[], float] = time.monotonic,
        *,
        replay: Callable[[Move], None] | None = None,
    ) -> None:
        """`replay` is for a consumer that starts at the oldest record, and is told of every move."""
        self._replay = replay
        self._subscribe, self._group, self._admin, self._metrics = subscribe, group, admin, metrics
        self._clock = clock
        self._consumer: Consumer | None = None
        self._held: deque[_Run] = deque()
        self._held_records = self._held_bytes = 0
        self._batch_records = MAX_BATCH_RECORDS
        self._poll_records = _FEWEST_POLLED
        self._membership: object | None = None
        self._member_at = clock()
        self._unchecked: set[Partition] = set()
        self._unknown: set[Partition] = set()
        # The lag watcher's thread reads the rest.
        self.owned: frozenset[Partition] = frozenset()
        self.positions: Offsets = {}
        self.committed: Offsets = {}
        self.timestamps: dict[Partition, int] = {}
        self.drained_at = 0.0
        self.restart_because: str | None = None

    @property
    def consumer(self) -> Consumer:
        if self._consumer is None:
            self._consumer = self._subscribe()
            self._member_at = self._clock()
        return self._consumer

    @property
    def is_member(self) -> bool:
        return self._membership is not None

    def close(self) -> None:
        """Leaves the group. The next poll joins it again, at the committed offsets."""
        consumer, self._consumer, self._membership = self._consumer, None, None
        self._move(Move(False, self.owned))
        if consumer is not None:
            consumer.close()

    def poll(self) -> None:
        """Serves rebalances, and fetches what is there already, up to a full batch."""
        self._restart_if_needed()
        consumer, fetched = self.consumer, Counter[Partition]()
        before, timeout = dict(self.positions), 0.0 if self._held and self.is_member else _POLL_SECONDS
        try:
            # A full intake still polls, for one record, or the member would miss its rebalances.
            while self._fetch(consumer, 1 if self._is_full() else self._poll_records, timeout, fetched):
                if self._is_full():
                    break
                timeout = 0.0
            else:
                self.drained_at = self._clock()
                self._advance(consumer.passed(self.positions))
        except Outage:
            # Records may have gone down with the error, and a new consumer reads them again.
            self.close()
            raise
        self._membership = consumer.membership()
        if self.is_member:
            self._member_at = self._clock()
        self._look_for_lost_records(before, fetched)

    def _restart_if_needed(self) -> None:
        if (
            self._consumer is not None
            and not self.is_member
            and self._clock() - self._member_at > WEDGED_SECONDS
        ):
            self.restart_because = f"no place in the group for {WEDGED_SECONDS:g} s"
        # Retries add a record each. In a long outage, let go of them all and fetch them again later.
        if self._held_bytes > _MAX_HELD_BYTES or self._held_records > 2 * MAX_BATCH_RECORDS:
            self.close()
        if reason := self.restart_because:
            log.warning("Replacing the consumer of %s: %s.", self._group, reason)
            self._metrics.consumer_restarts.inc()
            self.restart_because = None
            self.close()

    def _is_full(self) -> bool:
        return self._held_records >= self._batch_records or self._held_bytes >= MAX_BATCH_BYTES

    def _fetch(self, consumer: Consumer, count: int, timeout: float, fetched: Counter[Partition]) -> bool:
        """Whether the consumer may have more."""
        moves, runs = consumer.poll(count, timeout)
        for move in moves:
            self._move(move)
        if moves:
            self._metrics.rebalances.inc()
        records = size = 0
        for partition, polled in runs:
            run = Records.of(polled, partition)
            self.positions[partition] = run.offsets[-1] + 1
            self.timestamps.setdefault(partition, run.timestamps[0])
            fetched[partition] += len(run)
            records += len(run)
            for piece in _runs(partition, run):
                self._held.append(piece)
                size += piece.size
        self._held_records += records
        self._held_bytes += size
        if records:
            self._poll_records = min(max(_FEWEST_POLLED, _POLL_BYTES * records // (size + 1)), _MOST_POLLED)
        # librdkafka counts a partition's end as a record, so a poll that is nearly full may have left more.
        return 2 * records > count

    def _advance(self, positions: Offsets) -> None:
        for partition, position in positions.items():
            if partition in self.owned and position > self.positions.get(partition, -1):
                self.positions[partition] = position

    def _move(self, move: Move) -> None:
        if not move.partitions:
            return
        self._keep(run for run in self._held if run.partition not in move.partitions)
        for table in (self.positions, self.committed, self.timestamps):
            for partition in move.partitions:
                table.pop(partition, None)
        self.owned = self.owned | move.partitions if move.gained else self.owned - move.partitions
        if self._replay:
            self._replay(move)
        else:
            self._unknown = (self._unknown | move.partitions) & self.owned
        self._unchecked = (self._unchecked | move.partitions) & self.owned
        self._metrics.partitions.set(len(self.owned))
        names = ", ".join(map(str, sorted(move.partitions)))
        log.info("Gained %s." if move.gained else "Gave up %s.", names, extra={"every_time": True})

    def _keep(self, runs: Iterator[_Run]) -> None:
        self._held = deque(runs)
        self._held_records = sum(len(run.records) for run in self._held)
        self._held_bytes = sum(run.size for run in self._held)

    def _look_for_lost_records(self, before: Offsets, fetched: Counter[Partition]) -> None:
        """The clients skip to the oldest record in silence when retention has overtaken the group."""
        if self._unknown:
            found = self._admin.group_offsets(self._group)
            self.committed |= {partition: found[partition] for partition in self._unknown & found.keys()}
            self._unknown.clear()
        suspects = {}
        for partition, position in self.positions.items():
            if partition in self._unchecked:
                expected = self.committed.get(partition, position)
                if position - expected > fetched[partition]:
                    suspects[partition] = expected
            # A transaction's marker is a gap too, but there is at most one for each record.
            elif position - before.get(partition, position) > 2 * fetched[partition] + 1:
                suspects[partition] = before[partition]
        oldest = self._admin.offsets(suspects, "oldest") if suspects else {}
        self._unchecked -= self.positions.keys()
        for partition, expected in suspects.items():
            if oldest[partition] > expected:
                self._metrics.expired.inc(oldest[partition] - expected)
                log.error(
                    "Kafka deleted offsets %d to %d of %s before they were read. "
                    "Going on at the oldest record. Raise the topic's retention, or add replicas.",
                    *(expected, oldest[partition] - 1, partition),
                    extra={"every_time": True},
                )

    def batch(self) -> Batch | None:
        """The oldest held records, which stay held. None while there is nothing to commit, or no right to."""
        if self._membership is None:
            return None
        taken: list[Records] = []
        count, size, waiting = 0, 0, Offsets()
        for run in self._held:
            if waiting or count >= self._batch_records or size >= MAX_BATCH_BYTES:
                waiting.setdefault(run.partition, run.records.offsets[0])
            else:
                taken.append(run.records)
                count, size = count + len(run.records), size + run.size
        # The position, not the last offset plus one, or lag would never reach 0 on a transactional input.
        offsets = {p: at for p, at in (self.positions | waiting).items() if at != self.committed.get(p)}
        return Batch(Records.joined(taken), offsets, self._membership) if offsets else None

    def release(self, committed: Offsets) -> None:
        """Lets go of the records before these offsets, which are committed."""
        self.committed |= {partition: at for partition, at in committed.items() if partition in self.owned}
        self._keep(self._uncommitted())
        self._batch_records = min(2 * self._batch_records, MAX_BATCH_RECORDS)

    def _uncommitted(self) -> Iterator[_Run]:
        for run in self._held:
            start = self.committed.get(run.partition, -1)
            if run.records.offsets[-1] < start:
                self.timestamps[run.partition] = run.records.timestamps[-1]
            elif run.records.offsets[0] < start:
                yield from _runs(run.partition, run.records[bisect_left(run.records.offsets, start) :])
            else:
                yield run

    def shrink(self) -> None:
        """A batch may have failed because it could not be written within the transaction's time-out."""
        self._batch_records = max(1, self._batch_records // 4)
