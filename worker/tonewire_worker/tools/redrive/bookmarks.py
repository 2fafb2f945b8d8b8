"""Records in the dead-letter topic that say how far it has been redriven.

The group's offsets cannot say it alone: Kafka forgets them after a week, and dead letters are kept for ever.
"""

from collections.abc import Iterable

from tonewire_worker.events.dead_letter import PREFIX
from tonewire_worker.kafka.records import Offsets, Partition, Record, Send

REDRIVEN = PREFIX + "redriven.v1"


def bookmark(partition: int, offset: int) -> Send:
    """Every letter before `offset` is dealt with. In their partition, it lasts as long as they do."""
    return REDRIVEN.encode(), b"", [(REDRIVEN, b"%d" % offset)], partition


def marked_offset(record: Record) -> int | None:
    """None for any other record. A letter has more headers, whichever its review came with."""
    match record.headers:
        case [(name, bytes(value))] if name == REDRIVEN and value.isdigit() and len(value) < 20:
            return min(int(value), record.offset)
    return None


def redriven_up_to(records: Iterable[Record]) -> Offsets:
    ends = Offsets()
    for record in records:
        if offset := marked_offset(record):
            partition = Partition(record.topic, record.partition)
            ends[partition] = max(offset, ends.get(partition, 0))
    return ends
