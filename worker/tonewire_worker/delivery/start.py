"""Where a new group begins."""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from tonewire_worker.kafka.admin import Admin, Topic

log = logging.getLogger(__name__)

Start = Literal["oldest", "newest"] | datetime


def warn_of_relabelling(admin: Admin, group: str, output: str) -> None:
    """Kafka forgets the offsets of a group that has been empty for a week, which then looks new."""
    topic = admin.topic(output)
    if topic and not admin.group_offsets(group) and any(admin.offsets(topic.partitions, "stable").values()):
        log.warning(
            "The group %s has no offsets, but %s has records. If they have expired, reviews are labelled "
            "again or skipped: stop, delete the group, and give --start-from the time when it last ran.",
            *(group, output),
        )


def place_new_group(admin: Admin, group: str, topics: Sequence[Topic], start: Start) -> None:
    """Commits the start before anyone joins, so that it is fixed once, and a restart skips nothing.

    A topic that the group has read before is left alone, so partitions added to it are read whole.
    """
    known = {partition.topic for partition in admin.group_offsets(group)}
    new = [partition for topic in topics if topic.name not in known for partition in topic.partitions]
    if start == "oldest" or not new:
        return
    offsets = admin.offsets(new, "end" if start == "newest" else int(start.timestamp() * 1000))
    placed = admin.set_group_offsets(group, offsets)
    if not placed and not offsets.keys() <= admin.group_offsets(group).keys():
        log.warning(
            "The group %s has members already, so --start-from does not apply to its new topics.", group
        )
