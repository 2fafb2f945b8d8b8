"""A consumer group and its topics, either of which may be deleted or changed under a running replica."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tonewire_worker.delivery.backfill import BoundedConsumer
from tonewire_worker.delivery.start import GroupStart
from tonewire_worker.errors import Outage
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.kafka.port import Client, Consumer
from tonewire_worker.kafka.records import Offsets, Partition

# How long a look at the topics is trusted. To delete a topic, make it again and fill it takes longer than
# the second, so no record of a new topic is committed under an old one's offsets.
_IDLE_SECONDS, _BUSY_SECONDS = 3.0, 0.25


@dataclass
class Subscription:
    """Joins a group, and tells its member when the offsets that it joined at no longer hold."""

    client: Client
    admin: Admin
    group: str
    topics: Sequence[str]
    start: GroupStart | None = None
    """Settles the group's offsets before each join."""
    replay: bool = False
    """Whether each gained partition is read from its oldest record, whatever the group's offsets."""
    unhurried: bool = False
    """Whether the member may take seconds to notice a change, to save CPU."""
    ends: Offsets | None = None
    """Where each partition is to end, for a member that reads only what was there at its start."""
    clock: Callable[[], float] = time.monotonic
    notes: dict[str, str] = field(default_factory=dict, init=False)
    """What to store beside each topic's offsets."""
    _joined: dict[str, Topic] = field(default_factory=dict, init=False)
    _with_offsets: set[Partition] = field(default_factory=set, init=False)
    _checked_at: float = field(default=0.0, init=False)

    @property
    def problem(self) -> str | None:
        """Names the topics that were missing at the last join. The others are read meanwhile."""
        missing = [name for name in self.topics if name not in self._joined]
        return f"there is no topic {', '.join(missing)}" if missing else None

    def join(self) -> Consumer:
        self._joined = self._look_up()
        if not (topics := list(self._joined.values())):
            raise Outage(self.problem)
        if self.start:
            self._with_offsets = set(self.start.settle(topics))
            self.notes = {topic.name: self.start.note(topic) for topic in topics}
        names = list(self._joined)
        consumer = self.client.subscribe(self.group, names, replay=self.replay, unhurried=self.unhurried)
        return consumer if self.ends is None else BoundedConsumer(consumer, self.ends)

    def changed_topic(self, *, has_records: bool) -> str | None:
        """Says which topic has been deleted or created since the join. Call it after every poll."""
        is_urgent = has_records and not self.unhurried
        if self.clock() - self._checked_at < (_BUSY_SECONDS if is_urgent else _IDLE_SECONDS):
            return None
        found = self._look_up()
        for name in self.topics:
            now, then = found.get(name), self._joined.get(name)
            if (now and now.id) != (then and then.id):
                return f"the topic {name} has been {'made again' if now else 'deleted'}"
        return None

    def committed(self) -> tuple[Offsets, str | None]:
        """The group's offsets, and why a member must not go on from them, if that is so."""
        if self.replay:
            return {}, None
        commits = self.admin.group_commits(self.group)
        offsets = {partition: commit.offset for partition, commit in commits.items()}
        if self.start is None:
            return offsets, None
        if lost := self._with_offsets - offsets.keys():
            return {}, f"its offsets for {', '.join(map(str, sorted(lost)))} are gone"
        if not self.start.owns(commits, list(self._joined.values())):
            return {}, "its offsets were committed by another deployment, or for a topic since deleted"
        self.note_committed(offsets)
        return offsets, None

    def note_committed(self, offsets: Offsets) -> None:
        """Remembers which partitions have offsets, so that their loss is noticed."""
        self._with_offsets |= {partition for partition in offsets if partition.topic in self._joined}

    def _look_up(self) -> dict[str, Topic]:
        asked_at = self.clock()
        found = {name: topic for name in self.topics if (topic := self.admin.topic(name))}
        self._checked_at = asked_at
        return found
