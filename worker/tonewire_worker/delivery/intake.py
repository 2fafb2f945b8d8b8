"""One member of a consumer group: it polls, follows the rebalances, and hands out batches."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tonewire_worker.delivery.buffer import BatchLimit, Buffer
from tonewire_worker.delivery.lag import WEDGED_SECONDS, ExpiryCheck, LagWatcher, Progress
from tonewire_worker.delivery.subscription import Subscription
from tonewire_worker.errors import Outage
from tonewire_worker.kafka.port import FEWEST_POLLED, Consumer, Reassignment, poll_size
from tonewire_worker.kafka.records import Offsets, Partition, Records
from tonewire_worker.observe.metrics import StreamMetrics

log = logging.getLogger(__name__)

_MOST_POLLED = 128
_POLL_SECONDS = 0.25


@dataclass(frozen=True)
class RecordBatch:
    """Records to process, and what to commit once they are dealt with."""

    records: Records
    offsets: Offsets
    notes: Mapping[str, str]
    """What to store beside each topic's offsets."""
    membership: object


class Intake:
    """Keeps a consumer in its group, replaces it when it cannot go on, and buffers what it fetches.

    Only the thread that polls it changes it. Other threads read `progress`, which is replaced whole.
    """

    def __init__(
        self,
        subscription: Subscription,
        metrics: StreamMetrics,
        limit: BatchLimit | None = None,
        *,
        on_move: Callable[[Reassignment], None] = lambda _: None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.subscription, self.limit = subscription, limit or BatchLimit()
        self._metrics, self._on_move, self._clock = metrics, on_move, clock
        self._buffer = Buffer(self.limit)
        self._expiry = ExpiryCheck(subscription.admin, metrics.expired)
        self._consumer: Consumer | None = None
        self._membership: object | None = None
        self._joined_at = self._member_at = clock()
        self._poll_records = FEWEST_POLLED
        self._gained: set[Partition] = set()
        self.owned: frozenset[Partition] = frozenset()
        self.drained_at = 0.0
        """When a poll last found nothing more to fetch."""
        self._publish()
        self.watcher = LagWatcher(subscription.admin, lambda: self.progress, clock)

    @property
    def consumer(self) -> Consumer:
        if self._consumer is None:
            self._consumer = self.subscription.join()
            self._joined_at = self._member_at = self._clock()
        return self._consumer

    @property
    def is_member(self) -> bool:
        return self._membership is not None

    def poll(self) -> None:
        """Serves rebalances, and fetches what is there already, up to a full batch."""
        self._replace_consumer_if_stuck()
        consumer, before = self.consumer, dict(self._buffer.positions)
        try:
            fetched = self._fill(consumer)
            self._membership = consumer.membership()
        except Outage:
            # Records may have gone down with the error, and a new consumer reads them again.
            self.close()
            raise
        if self.is_member:
            self._member_at = self._clock()
        if reason := self._why_offsets_are_void():
            log.warning("Joining the group %s again: %s.", self.subscription.group, reason)
            self.close()
        else:
            self._expiry.check(self._buffer, before, fetched)
        self._publish()

    def batch(self) -> RecordBatch | None:
        """The oldest buffered records. None while there is nothing to commit, or no right to."""
        if self._membership is None:
            return None
        records, offsets = self._buffer.oldest()
        return RecordBatch(records, offsets, self.subscription.notes, self._membership) if offsets else None

    def release(self, committed: Offsets) -> None:
        """Lets go of the records before these offsets, which are committed."""
        committed = {partition: at for partition, at in committed.items() if partition in self.owned}
        self._buffer.release(committed)
        self.subscription.note_committed(committed)
        self._publish()

    def close(self) -> None:
        """Leaves the group. The next poll joins it again, at the committed offsets."""
        consumer, self._consumer, self._membership = self._consumer, None, None
        self._move(Reassignment(False, self.owned))
        self._publish()
        if consumer is not None:
            consumer.close()

    def _replace_consumer_if_stuck(self) -> None:
        if self._consumer is None:
            return
        silence = self.watcher.silence
        if not self.is_member and self._clock() - self._member_at > WEDGED_SECONDS:
            reason = f"no place in the group for {WEDGED_SECONDS:g} s"
        elif silence and silence.since >= self._joined_at:
            reason = f"{silence.partition} has records, but none came in {WEDGED_SECONDS:g} s"
        else:
            # Each retry fetches one more record. In a long outage, drop them all and fetch them later.
            if self._buffer.is_overflowing:
                self.close()
            return
        log.warning("Replacing the consumer of %s: %s.", self.subscription.group, reason)
        self._metrics.consumer_restarts.inc()
        self.close()

    def _fill(self, consumer: Consumer) -> Counter[Partition]:
        """Fetches until the buffer is full or nothing more is there. Gives each partition's new records."""
        buffer, fetched = self._buffer, Counter[Partition]()
        timeout = 0.0 if buffer.count and self.is_member else _POLL_SECONDS
        # With a full buffer it still polls, for one record, or the member would miss its rebalances.
        while self._fetch(consumer, 1 if buffer.is_full else self._poll_records, timeout, fetched):
            if buffer.is_full:
                return fetched
            timeout = 0.0
        self.drained_at = self._clock()
        for partition, position in consumer.passed(buffer.positions).items():
            if partition in self.owned:
                buffer.advance(partition, position)
        return fetched

    def _fetch(self, consumer: Consumer, count: int, timeout: float, fetched: Counter[Partition]) -> bool:
        """Polls once, and says whether the consumer may have more."""
        moves, runs = consumer.poll(count, timeout)
        for move in moves:
            self._move(move)
        if moves:
            self._metrics.rebalances.inc()
        records, size_before = 0, self._buffer.size
        for partition, polled in runs:
            self._buffer.add(partition, Records.of(polled, partition))
            fetched[partition] += len(polled)
            records += len(polled)
        if records:
            self._poll_records = poll_size(records, self._buffer.size - size_before, most=_MOST_POLLED)
        # librdkafka counts a partition's end as a record, so a poll that is nearly full may have left more.
        return 2 * records > count

    def _move(self, move: Reassignment) -> None:
        if not move.partitions:
            return
        self.owned = self.owned | move.partitions if move.gained else self.owned - move.partitions
        self._gained = (self._gained | move.partitions) & self.owned
        self._buffer.forget(move.partitions)
        self._expiry.moved(move.partitions)
        self._on_move(move)
        self._metrics.partitions.set(len(self.owned))
        names = ", ".join(map(str, sorted(move.partitions)))
        log.info("Gained %s." if move.gained else "Gave up %s.", names, extra={"every_time": True})

    def _why_offsets_are_void(self) -> str | None:
        """Why the consumer may have started in the wrong place, so that its records must be dropped."""
        if reason := self.subscription.changed_topic(has_records=self._buffer.count > 0):
            return reason
        if self._gained:
            committed, reason = self.subscription.committed()
            self._buffer.committed |= {p: committed[p] for p in self._gained & committed.keys()}
            self._gained.clear()
        return reason or self._why_rewound()

    def _why_rewound(self) -> str | None:
        """A client that fails to get a partition's offset can start at its oldest record, and not say so.

        A log that the broker has cut short is another matter: what follows the cut is new, and is read.
        """
        if not (lowest := self._buffer.before_committed()):
            return None
        oldest, ends = (self.subscription.admin.offsets(lowest, at) for at in ("oldest", "end"))
        for partition, at in lowest.items():
            committed = self._buffer.committed[partition]
            is_near_the_start = at - oldest[partition] < committed - at
            if is_near_the_start and committed <= ends[partition]:
                return f"the client went back to offset {at} of {partition}, which is done up to {committed}"
        return None

    def _publish(self) -> None:
        buffer = self._buffer
        tables = (dict(table) for table in (buffer.positions, buffer.committed, buffer.timestamps))
        self.progress: Progress = Progress(self.owned, self.drained_at, *tables)
