"""Tells a broken schema from a burst of bad records."""

from collections.abc import Sequence

from tonewire_worker.records import Offsets, Record, position_of

# One good record makes up for nine bad ones, so the count climbs only while over 90% are bad.
_FORGIVEN_PER_GOOD_RECORD = 9


class Breaker:
    def __init__(self, limit: int) -> None:
        """A `limit` of 0 never trips."""
        self._limit = limit
        self._count = 0

    def trips_at(self, records: Sequence[Record], rejected: Sequence[Record]) -> Offsets | None:
        """Where in each partition the unreadable stretch begins, if the batch ends deep in one."""
        count, starts = self._after(records, rejected)
        return starts if self._limit and count >= self._limit else None

    def note(self, records: Sequence[Record], rejected: Sequence[Record]) -> None:
        """Called once the batch is committed, so that a retry does not count it again."""
        self._count, _ = self._after(records, rejected)

    def _after(self, records: Sequence[Record], rejected: Sequence[Record]) -> tuple[int, Offsets]:
        count, starts = self._count, Offsets()
        if not rejected:
            return max(0, count - _FORGIVEN_PER_GOOD_RECORD * len(records)), starts
        bad = set(map(position_of, rejected))
        # A batch comes partition by partition, and the question is what the stream looks like of late.
        for record in sorted(records, key=lambda record: record.timestamp):
            partition, offset = position = position_of(record)
            if position in bad:
                count += 1
                starts[partition] = min(offset, starts.get(partition, offset))
            elif not (count := max(0, count - _FORGIVEN_PER_GOOD_RECORD)):
                starts.clear()
        return count, starts
