"""Reads part of a topic once, without joining a group."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime

from tonewire_worker.errors import Outage
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.port import FEWEST_POLLED, Client, poll_size
from tonewire_worker.kafka.records import Offsets, Records

# Long enough for a dead producer's transaction to time out, at Kafka's default of a minute.
_PATIENCE_SECONDS = 75.0


def milliseconds(moment: datetime) -> int:
    """A time as Kafka gives it. Kafka has none before 1970."""
    return max(0, round(moment.timestamp() * 1000))


def read_between(
    client: Client, admin: Admin, topic: str, since: datetime | None = None, until: datetime | None = None
) -> Iterator[Records]:
    """The committed records whose timestamps lie from `since` up to but not including `until`.

    They come in runs, each from one partition and in offset order. Timestamps need not rise within a
    partition, so it reads on to where the topic ended when it began.
    """
    partitions = admin.readable_topic(topic).partitions
    starts = admin.offsets(partitions, milliseconds(since) if since else "oldest")
    first, last = milliseconds(since) if since else -1, milliseconds(until) if until else 1 << 63
    for run in read_span(client, starts, admin.offsets(partitions, "stable")):
        if first <= min(run.timestamps) and max(run.timestamps) < last:
            yield run
        elif wanted := run.where([first <= timestamp < last for timestamp in run.timestamps]):
            yield wanted


def read_span(client: Client, starts: Offsets, ends: Offsets) -> Iterator[Records]:
    """Runs of committed records, each from one partition, up to but not including `ends`."""
    positions = {partition: start for partition, start in starts.items() if start < ends[partition]}
    if not positions:
        return
    with closing(client.assign(positions)) as consumer:
        moved_at, count = time.monotonic(), FEWEST_POLLED
        while behind := [partition for partition, at in positions.items() if at < ends[partition]]:
            before = [positions[partition] for partition in behind]
            runs = consumer.poll(count, 0.1).runs
            for partition, polled in runs:
                run = Records.of(polled, partition)
                positions[partition] = run.offsets[-1] + 1
                count = poll_size(len(run), run.value_bytes(), most=500)
                if wanted := run[: bisect_left(run.offsets, ends[partition])]:
                    yield wanted
            for partition, position in ({} if runs else consumer.passed(positions)).items():
                positions[partition] = max(positions[partition], position)
            if before != [positions[partition] for partition in behind]:
                moved_at = time.monotonic()
            elif time.monotonic() - moved_at > _PATIENCE_SECONDS:
                raise Outage(
                    f"nothing came from {behind[0]} in {_PATIENCE_SECONDS:g} s. "
                    "Its broker is down, or a producer has left a transaction open."
                )
