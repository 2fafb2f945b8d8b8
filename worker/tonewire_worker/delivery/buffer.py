"""The records that have been fetched and not yet committed, and how they are cut into batches."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from tonewire_worker.kafka.records import Offsets, Partition, Records

MAX_BATCH_RECORDS = 10_000
MAX_BATCH_BYTES = 3 << 20
# A replica neither polls nor stops while it processes a batch, so after a slower one the next is smaller.
SLOW_BATCH_SECONDS = 2.0
_MAX_HELD_BYTES = 256 << 20


@dataclass
class BatchLimit:
    """How many records, and how many bytes of values, one batch may hold. It always takes one record.

    >>> limit = BatchLimit(most_records=100)
    >>> limit.adapt(records=100, seconds=8.0)
    >>> limit.records
    25
    """

    most_records: int = MAX_BATCH_RECORDS
    size: int = MAX_BATCH_BYTES

    def __post_init__(self) -> None:
        self.records = self.most_records

    def adapt(self, records: int, seconds: float) -> None:
        """Takes note of how long a batch took to process."""
        if seconds > SLOW_BATCH_SECONDS and records:
            self.records = max(1, int(records * SLOW_BATCH_SECONDS / seconds))
        elif seconds < SLOW_BATCH_SECONDS / 2:
            self.records = min(2 * self.records, self.most_records)

    def shrink(self) -> None:
        """A batch may have failed because it could not be written within the transaction's time-out."""
        self.records = max(1, self.records // 4)

    def rows_that_fit(self, records: Records, count: int = 0, size: int = 0) -> int:
        """How many of these records can join a batch that already has `count` records of `size` bytes."""
        totals = list(accumulate(len(value or b"") for value in records.values[: self.records - count]))
        return max(bisect_right(totals, self.size - size), 0 if count else 1)


class _Run(NamedTuple):
    """Neighbouring records of one partition, and the size of their values."""

    partition: Partition
    records: Records
    size: int

    @classmethod
    def of(cls, partition: Partition, records: Records) -> "_Run":
        return cls(partition, records, records.value_bytes())


class Buffer:
    """Holds every fetched record until its offset is committed or its partition is lost.

    So going back to the committed offsets, after a failed transaction, needs no seek and no second fetch.
    """

    def __init__(self, limit: BatchLimit) -> None:
        self._limit = limit
        self._runs: deque[_Run] = deque()
        self.count = self.size = 0
        self.positions: Offsets = {}
        """How far each partition has been fetched."""
        self.committed: Offsets = {}
        self.timestamps: dict[Partition, int] = {}
        """For each partition, the timestamp of a record next to the committed offset."""

    @property
    def is_full(self) -> bool:
        return self.count >= self._limit.records or self.size >= self._limit.size

    @property
    def is_overflowing(self) -> bool:
        return self.count > 2 * MAX_BATCH_RECORDS or self.size > _MAX_HELD_BYTES

    def add(self, partition: Partition, records: Records) -> None:
        run = _Run.of(partition, records)
        self._runs.append(run)
        self.count, self.size = self.count + len(records), self.size + run.size
        self.positions[partition] = records.offsets[-1] + 1
        self.timestamps.setdefault(partition, records.timestamps[0])

    def advance(self, partition: Partition, position: int) -> None:
        """Moves past transaction markers and aborted records, which take offsets and are never fetched."""
        self.positions[partition] = max(position, self.positions.get(partition, position))

    def before_committed(self) -> Offsets:
        """For each partition that has been read from before its committed offset, the lowest offset read."""
        reached = [*self.positions.items(), *((run.partition, run.records.offsets[0]) for run in self._runs)]
        return dict(sorted(((p, at) for p, at in reached if at < self.committed.get(p, 0)), reverse=True))

    def forget(self, partitions: Collection[Partition]) -> None:
        self._keep(run for run in self._runs if run.partition not in partitions)
        for table in (self.positions, self.committed, self.timestamps):
            for partition in partitions:
                table.pop(partition, None)

    def oldest(self) -> tuple[Records, Offsets]:
        """The next batch's records, which stay held, and the offsets to commit once they are dealt with."""
        taken: list[Records] = []
        count, size, waiting = 0, 0, Offsets()
        for partition, records, run_size in self._runs:
            if waiting:
                rows = 0
            elif count + len(records) <= self._limit.records and size + run_size <= self._limit.size:
                rows = len(records)
            else:
                rows = self._limit.rows_that_fit(records, count, size)
            if rows < len(records):
                waiting.setdefault(partition, records.offsets[rows])
            if rows:
                taken.append(records if rows == len(records) else records[:rows])
                count, size = count + rows, size + run_size
        # The position, not the last offset plus one, or lag would never reach 0 on a transactional input.
        offsets = {p: at for p, at in (self.positions | waiting).items() if at != self.committed.get(p)}
        return Records.joined(taken), offsets

    def release(self, committed: Offsets) -> None:
        """Lets go of the records before these offsets."""
        self.committed |= committed
        self._keep(self._uncommitted())

    def _uncommitted(self) -> Iterator[_Run]:
        for run in self._runs:
            done = bisect_left(run.records.offsets, self.committed.get(run.partition, -1))
            if done:
                self.timestamps[run.partition] = run.records.timestamps[done - 1]
            if done < len(run.records):
                yield _Run.of(run.partition, run.records[done:]) if done else run

    def _keep(self, runs: Iterable[_Run]) -> None:
        self._runs = deque(runs)
        self.count = sum(len(run.records) for run in self._runs)
        self.size = sum(run.size for run in self._runs)
