"""Tells a broken schema from a burst of bad records."""

from collections.abc import Sequence

import numpy as np

from tonewire_worker.events.columns import rows_with
from tonewire_worker.kafka.records import Offsets, Partition, Record, Records, position_of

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
        count, starts, counted = self._count, Offsets(), 0
        for place, (partition, offset) in _in_order_of_time(records, rejected):
            if not (count := max(0, count - _FORGIVEN_PER_GOOD_RECORD * (place - counted))):
                starts.clear()
            count, counted = count + 1, place + 1
            starts[partition] = min(offset, starts.get(partition, offset))
        return max(0, count - _FORGIVEN_PER_GOOD_RECORD * (len(records) - counted)), starts


def _in_order_of_time(
    records: Sequence[Record], rejected: Sequence[Record]
) -> list[tuple[int, tuple[Partition, int]]]:
    """The position of each rejected record, with its place among them all.

    A batch comes partition by partition, and the question is what the stream looks like of late.
    """
    if not rejected:
        return []
    batch, bad = Records.of(records), set(map(position_of, rejected))
    places = np.array(batch.timestamps).argsort(kind="stable").argsort()
    positions = list(zip(batch.sources, batch.offsets, strict=True))
    return sorted((int(places[row]), positions[row]) for row in rows_with(map(bad.__contains__, positions)))
