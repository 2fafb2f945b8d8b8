"""Reads a stretch of some partitions without joining a group."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from tonewire_worker.errors import Outage
from tonewire_worker.kafka.port import Client
from tonewire_worker.kafka.records import Offsets, Record

# Long enough for a dead producer's transaction to time out, at Kafka's default of a minute.
_PATIENCE_SECONDS = 75.0


def read_span(client: Client, starts: Offsets, ends: Offsets) -> Iterator[Sequence[Record]]:
    """Runs of committed records, each from one partition, up to but not including `ends`."""
    positions = {partition: start for partition, start in starts.items() if start < ends[partition]}
    if not positions:
        return
    with closing(client.assign(positions)) as consumer:
        moved_at = time.monotonic()
        while behind := [partition for partition, at in positions.items() if at < ends[partition]]:
            before = [positions[partition] for partition in behind]
            runs = consumer.poll(1_000, 0.1).runs
            for partition, run in runs:
                positions[partition] = run[-1].offset + 1
                if wanted := [record for record in run if record.offset < ends[partition]]:
                    yield wanted
            for partition, position in consumer.passed(positions).items():
                positions[partition] = max(positions[partition], position)
            if before != [positions[partition] for partition in behind]:
                moved_at = time.monotonic()
            elif time.monotonic() - moved_at > _PATIENCE_SECONDS:
                raise Outage(
                    f"nothing came from {behind[0]} in {_PATIENCE_SECONDS:g} s. "
                    "Its broker is down, or a producer has left a transaction open."
                )
