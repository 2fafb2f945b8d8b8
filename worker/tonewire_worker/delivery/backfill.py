"""Waits until consumer groups have passed given offsets, with a progress bar on a terminal."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from tonewire_worker.errors import Outage
from tonewire_worker.kafka.admin import Admin, Topic


class Backfill:
    """Everything that the topics hold now: up to the high watermark, and so past any open transaction."""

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
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), disable=not sys.stderr.isatty()) as bar:
            task, remaining = bar.add_task("Catching up", total=self._total), self._total
            while remaining and not interrupted(0.25):
                # The loops report an outage, and outlast it.
                with suppress(Outage):
                    remaining = self.remaining()
                bar.update(task, completed=self._total - remaining)
        return not remaining
