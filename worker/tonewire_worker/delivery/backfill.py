"""For a command that deals with what its topics hold at its start, and then exits."""

import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from tonewire_worker.errors import Outage
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.kafka.port import Consumer, Polled
from tonewire_worker.kafka.records import Offsets, Partition, Record


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Shows a bar on a terminal. Gives the function that says how much is done."""
    # Imported here, because a replica that runs for good shows no bar.
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.update(task, completed=done)


class Backfill:
    """Waits for groups to pass where their topics end now, which may be beyond an open transaction."""

    def __init__(self, admin: Admin, topics_by_group: Mapping[str, Sequence[Topic]]) -> None:
        self._admin = admin
        partitions = {
            group: [partition for topic in topics for partition in topic.partitions]
            for group, topics in topics_by_group.items()
        }
        self._oldest = admin.offsets({p for owned in partitions.values() for p in owned}, "oldest")
        self.ends = {group: admin.offsets(owned, "end") for group, owned in partitions.items()}
        self._total = self.remaining()

    def remaining(self) -> int:
        count = 0
        for group, ends in self.ends.items():
            committed = self._admin.group_offsets(group)
            count += sum(max(0, end - max(committed.get(p, 0), self._oldest[p])) for p, end in ends.items())
        return count

    def wait(self, interrupted: Callable[[float], bool]) -> bool:
        """Whether the end was reached. `interrupted` waits up to the given seconds."""
        remaining = self._total
        with progress_bar("Catching up", self._total) as show:
            while remaining and not interrupted(0.25):
                # The loops report an outage, and outlast it.
                with suppress(Outage):
                    remaining = self.remaining()
                show(self._total - remaining)
        return not remaining


@dataclass
class BoundedConsumer:
    """A consumer for which each partition ends at a given offset."""

    consumer: Consumer
    ends: Offsets
    _reached: Offsets = field(default_factory=dict)

    def poll(self, max_records: int, timeout: float) -> Polled:
        moves, runs = self.consumer.poll(max_records, timeout)
        for move in moves:
            self._reached = {p: end for p, end in self._reached.items() if p not in move.partitions}
        kept: list[tuple[Partition, Sequence[Record]]] = []
        for partition, run in runs:
            end = self.ends.get(partition, 0)
            if run[-1].offset >= end:
                self._reached[partition] = end
            if wanted := [record for record in run if record.offset < end]:
                kept.append((partition, wanted))
        return Polled(moves, kept)

    def passed(self, known: Offsets) -> Offsets:
        passed = {p: min(at, self.ends.get(p, 0)) for p, at in self.consumer.passed(known).items()}
        passed |= self._reached
        # Another member, with later ends, may have taken the group further already.
        committed = self.consumer.committed(passed) if passed else {}
        return {p: max(at, committed.get(p, 0)) for p, at in passed.items()}

    def membership(self) -> object | None:
        return self.consumer.membership()

    def committed(self, partitions: Collection[Partition]) -> Offsets:
        return self.consumer.committed(partitions)

    def commit(self, offsets: Offsets, notes: Mapping[str, str] | None = None) -> None:
        self.consumer.commit(offsets, notes)

    def close(self) -> None:
        self.consumer.close()
