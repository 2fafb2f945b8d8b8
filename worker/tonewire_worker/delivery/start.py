"""Where a consumer group starts, and whether this deployment may use the group at all.

Each committed offset carries a note: the id of its topic, and the settings of the deployment that committed
it. So an offset of a topic that has since been made again, or of another deployment, is known for one.
"""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from tonewire.errors import TonewireError
from tonewire_worker.config.deployment import Start
from tonewire_worker.delivery.resume import OutputSearch
from tonewire_worker.errors import Outage
from tonewire_worker.kafka.admin import Admin, Commit, Commits, Topic
from tonewire_worker.kafka.records import Offsets
from tonewire_worker.kafka.span import milliseconds

log = logging.getLogger(__name__)

OUTPUT = "--output-topic"
"""The key of the output topic among the shared settings."""
_ATTEMPTS = 3
_SECONDS_BETWEEN_LOOKS = 2.0


class _Overtaken(Exception):
    """Another replica has given the group its offsets, so the search for them can end."""


class OffsetNote(msgspec.Struct):
    """What is stored beside an offset. It is empty for one that an older release or a person committed."""

    version: int = msgspec.field(default=1, name="tonewire")
    topic_id: str = ""
    settings: dict[str, str] = {}

    @classmethod
    def of(cls, commit: Commit) -> "OffsetNote":
        try:
            return msgspec.json.decode(commit.note, type=cls)
        except msgspec.DecodeError:
            return cls()

    def is_about(self, topic: Topic) -> bool:
        return self.topic_id in ("", topic.id) or not topic.id


@dataclass
class GroupStart:
    """Commits a group's starting offsets before its first member joins, so that they are chosen once."""

    admin: Admin
    group: str
    settings: Mapping[str, str] = field(default_factory=dict)
    """What all the group's members must agree on, or they would split the data. The keys are for people."""
    start_from: Start = "oldest"
    search: OutputSearch | None = None
    """Finds how far the output has got. Without it, the output is not asked."""
    on_searching: Callable[[], None] = lambda: None
    """Called every few seconds during that search, which is no sign of a stuck replica."""
    is_new: bool = field(default=False, init=False)
    """Whether the group was found to have neither offsets nor output."""

    def note(self, topic: Topic) -> str:
        return msgspec.json.encode(OffsetNote(topic_id=topic.id, settings=dict(self.settings))).decode()

    def owns(self, commits: Commits, topics: Sequence[Topic]) -> bool:
        """Whether all the offsets of these topics are about them, and are this deployment's."""
        return all(
            note.is_about(topic) and not self._differences(note)
            for topic in topics
            for note in _notes(commits, topic.name)
        )

    def refuse_if_taken(self, topics: Sequence[Topic]) -> tuple[bool, Commits]:
        """Raises if another deployment runs in the group. Gives whether it has members, and its offsets."""
        members, commits = self.admin.members(self.group), self.admin.group_commits(self.group)
        for name in {topic.name for topic in topics}.union(*members) if members else ():
            for note in _notes(commits, name):
                if differences := self._differences(note):
                    raise TonewireError(
                        f"another deployment is running in the group {self.group}, with "
                        f"{'; '.join(differences)}. Two deployments in one group would split the data "
                        "between them. Give this one its own --group. To change these settings, stop all "
                        "of the other's replicas first."
                    )
        return bool(members), commits

    def settle(self, topics: Sequence[Topic]) -> Offsets:
        """Gives the group the offsets that it should join at. Returns those that it then has."""
        for _ in range(_ATTEMPTS):
            has_members, commits = self.refuse_if_taken(topics)
            changes = Offsets()
            try:
                for topic in topics:
                    changes |= self._changes(topic, commits, has_members)
            except _Overtaken:
                continue
            notes = {topic.name: self.note(topic) for topic in topics}
            # Another replica may have been quicker, while the output was searched.
            if not changes or (
                self.admin.group_commits(self.group) == commits
                and self.admin.set_group_offsets(self.group, changes, notes)
            ):
                # From here on, a topic with no offsets is one that has been made again, and is read whole.
                self.start_from = "oldest"
                return {p: commit.offset for p, commit in commits.items() if p.topic in notes} | changes
        raise Outage(f"the offsets of the group {self.group} can be set only once its members have left")

    def _changes(self, topic: Topic, commits: Commits, has_members: bool) -> Offsets:
        """The offsets of this topic that have to be committed before anyone joins."""
        found = {p: (commits[p].offset, OffsetNote.of(commits[p])) for p in topic.partitions if p in commits}
        valid = {p: offset for p, (offset, note) in found.items() if note.is_about(topic)}
        recovered = self._recover_lost(topic, valid) if valid else {}
        if has_members and valid and valid.keys() == found.keys() and not recovered:
            return {}
        oldest = self.admin.offsets(topic.partitions, "oldest")
        if valid:
            notes = [note for _, note in found.values()]
            starts = oldest | recovered | self._going_on(topic, valid, oldest, notes)
        else:
            starts = self._first_start(topic, oldest, may_skip=not found and not has_members)
        if has_members and not found and starts == oldest:
            # Kafka would refuse the commit, and the members start there anyway.
            return {}
        return {
            p: start for p, start in starts.items() if start != valid.get(p) or self._differences(found[p][1])
        }

    def _recover_lost(self, topic: Topic, valid: Offsets) -> Offsets:
        """Where each partition goes on that has no offset, although the output has labels of it.

        A group can lose only some of its offsets, so a partition without one need not be a new partition.
        """
        if not (missing := [partition for partition in topic.partitions if partition not in valid]):
            return {}
        oldest, ends = (self.admin.offsets(missing, at) for at in ("oldest", "end"))
        floors = {partition: at for partition, at in oldest.items() if at < ends[partition]}
        positions = self._ask_output(topic, floors) if floors else None
        return {partition: at for partition, at in (positions or {}).items() if at > floors[partition]}

    def _first_start(self, topic: Topic, oldest: Offsets, *, may_skip: bool) -> Offsets:
        """Where a group with no offsets starts: after what the output has, or else at `start_from`."""
        for group in self._groups_with_this_output(topic):
            if self.admin.members(group):
                raise TonewireError(
                    f"the group {group} is already labelling {topic.name} into {self.settings[OUTPUT]}, so "
                    f"every review would be there twice. To add a replica, give --group {group}. Otherwise "
                    "give another --output-topic, or --label-again."
                )
        resumed = self._ask_output(topic, oldest)
        self.is_new = may_skip and not resumed
        if self.start_from != "oldest" and not may_skip:
            log.warning(
                "The group %s is not new, so --start-from does not apply to %s.", self.group, topic.name
            )
        elif isinstance(self.start_from, datetime):
            chosen = self.admin.offsets(topic.partitions, milliseconds(self.start_from))
            return {p: max(at, (resumed or oldest)[p]) for p, at in chosen.items()}
        elif self.start_from == "newest" and self.is_new:
            return self.admin.offsets(topic.partitions, "end")
        return resumed or oldest

    def _going_on(
        self, topic: Topic, valid: Offsets, oldest: Offsets, notes: Sequence[OffsetNote]
    ) -> Offsets:
        """Where an empty group goes on: at its offsets, unless they misstate what the output has."""
        outputs = {note.settings.get(OUTPUT) for note in notes}
        if outputs - {None, self.settings.get(OUTPUT)}:
            return self._ask_output(topic, oldest) or valid
        # An offset with no note may have been reset on purpose, to label again.
        others = [] if None in outputs else self._groups_with_this_output(topic).values()
        if any(at > valid.get(p, 0) for offsets in others for p, at in offsets.items()):
            floors = {p: max(at, valid.get(p, 0)) for p, at in oldest.items()}
            return self._ask_output(topic, floors) or valid
        return valid

    def _ask_output(self, topic: Topic, floors: Offsets) -> Offsets | None:
        if self.search is None:
            return None
        with_offsets, looked_at = self.admin.group_commits(self.group).keys(), time.monotonic()

        def look_around() -> None:
            nonlocal looked_at
            if time.monotonic() - looked_at > _SECONDS_BETWEEN_LOOKS:
                self.on_searching()
                if self.admin.group_commits(self.group).keys() - with_offsets:
                    raise _Overtaken
                looked_at = time.monotonic()

        positions = self.search.positions(topic, floors, look_around)
        if positions and positions != floors:
            log.warning(
                "%s already has labels of %s, so the group %s goes on after them, at %s. "
                "--label-again with a new group would label them again.",
                *(self.settings[OUTPUT], topic.name, self.group),
                ", ".join(f"offset {at} of {p}" for p, at in sorted(positions.items())),
                extra={"every_time": True},
            )
        return positions

    def _groups_with_this_output(self, topic: Topic) -> dict[str, Offsets]:
        """The other groups that have labelled this topic into our output, of those that this login sees."""
        found: dict[str, Offsets] = {}
        with suppress(Outage):
            for group, commits in (self.admin.all_commits(topic.partitions) if self.search else {}).items():
                for partition, commit in commits.items():
                    if (
                        group != self.group
                        and OffsetNote.of(commit).settings.get(OUTPUT) == self.settings[OUTPUT]
                    ):
                        found.setdefault(group, {})[partition] = commit.offset
        return found

    def _differences(self, note: OffsetNote) -> list[str]:
        return [
            f"{name} {theirs} (here: {self.settings[name]})"
            for name, theirs in note.settings.items()
            if theirs != self.settings.get(name, theirs)
        ]


def _notes(commits: Commits, topic: str) -> list[OffsetNote]:
    return [OffsetNote.of(commit) for partition, commit in commits.items() if partition.topic == topic]
