"""Which of a review's versions and tombstones is the newest.

The labelled topic's own order does not say, because `tonewire redrive` labels an old change after newer ones.
"""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

from tonewire_worker.events.dead_letter import read_source
from tonewire_worker.kafka.records import Record

YEAR_9999 = 253_370_764_800_000
"""In milliseconds. Python has no date for much later."""


class Change(NamedTuple):
    """Where and when a review was written, edited or deleted."""

    source: str | None
    """The input's topic and partition, if the record names them."""
    offset: int
    written: int
    labelled: int

    @classmethod
    def of(cls, topic: Any, partition: Any, offset: Any, written: Any, labelled: int) -> "Change":
        """Anyone may write to the topic, and older workers did not record the review's time."""
        if not (type(written) is int and 0 <= written < YEAR_9999):
            written = min(max(labelled, 0), YEAR_9999)
        if type(offset) is int and 0 <= offset < 1 << 63:
            return cls(f"{topic!a}:{partition!a}", offset, written, labelled)
        return cls(None, 0, written, labelled)

    @classmethod
    def of_event(cls, event: Mapping[str, Any], labelled: int) -> "Change":
        """`labelled` is the timestamp of the labelled event's record."""
        part = (source if type(source := event.get("source")) is dict else {}).get
        return cls.of(part("topic"), part("partition"), part("offset"), part("timestamp"), labelled)

    @classmethod
    def of_tombstone(cls, tombstone: Record) -> "Change | None":
        """None if another program wrote it. Then it deletes what is before it in the labelled topic."""
        try:
            return cls.of(*read_source(tombstone.headers or ()), tombstone.timestamp)
        except (KeyError, ValueError):
            return None

    def replaces(self, other: "Change | None") -> bool:
        """Whether it is newer than a change that was read before it, if there is one."""
        if other is None:
            return True
        if self.source is None or self.source != other.source or self.offset == other.offset:
            return (self.written, self.labelled) >= (other.written, other.labelled)
        low, high = sorted((self, other))
        # Offsets start again in a topic that is made again. Its records postdate the old topic's labels.
        is_made_again = min(low.written, low.labelled) > max(high.written, high.labelled)
        return self is (low if is_made_again else high)


class Deletions(dict[Hashable, Change]):
    """The newest tombstone of each key, or of each key's hash."""

    def add(self, key: Hashable, tombstone: Change) -> None:
        if tombstone.replaces(self.get(key)):
            self[key] = tombstone

    def cover(self, key: Hashable, version: Change) -> bool:
        """Whether that version of the review with that key is deleted."""
        return key in self and self[key].replaces(version)
