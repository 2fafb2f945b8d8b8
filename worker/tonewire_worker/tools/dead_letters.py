"""Reads the dead-letter topic: the record that each letter stands for, and how far it has been redriven.

A redrive leaves bookmarks among the letters. The group's offsets cannot say how far it got by themselves:
Kafka forgets them after a week, and dead letters are kept for ever.
"""

from collections.abc import Iterable

from tonewire_worker.events import dead_letter
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.port import Client
from tonewire_worker.kafka.records import Offsets, Partition, PlainRecord, Record, Send
from tonewire_worker.kafka.span import read_span

REDRIVEN = dead_letter.PREFIX + "redriven.v1"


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


def restore(letter: Record) -> tuple[Record, bool] | None:
    """The record at its source position, and whether the letter holds it whole. None if it is not ours.

    >>> from tonewire_worker.events.dead_letter import Rejection, dead_letters
    >>> record = PlainRecord("reviews", 2, 17, 99, b"key", b"{", [("trace", b"t")])
    >>> [(key, value, headers, _)] = dead_letters([Rejection(record, "malformed", "")], 1000)
    >>> restore(PlainRecord("reviews.dead", 0, 0, 100, key, value, headers)) == (record, True)
    True
    """
    headers = list(letter.headers or ())
    # The record may have had headers of the same names, from an earlier worker. Ours are the last.
    starts = [place for place, (name, _) in enumerate(headers) if name == dead_letter.REASON]
    if not starts:
        return None
    added = headers[starts[-1] :]
    try:
        topic, partition, offset, timestamp = dead_letter.read_source(added)
    except (KeyError, ValueError):
        return None
    record = PlainRecord(topic, partition, offset, timestamp, letter.key, letter.value, headers[: starts[-1]])
    return record, dead_letter.OMITTED not in dict(added)


def fetch_source(client: Client, admin: Admin, pointer: Record) -> Record | None:
    """The record that was too big for its dead letter. None if Kafka has deleted it since."""
    partition, topic = Partition(pointer.topic, pointer.partition), admin.topic(pointer.topic)
    if topic is None or partition not in topic.partitions:
        return None
    oldest, end = (admin.offsets([partition], at)[partition] for at in ("oldest", "end"))
    if not oldest <= pointer.offset < end:
        return None
    runs = list(read_span(client, {partition: pointer.offset}, {partition: pointer.offset + 1}))
    # In a topic that has been made again, that offset holds another record.
    return runs[0][0] if runs and runs[0].timestamps[0] == pointer.timestamp else None
