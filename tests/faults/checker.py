"""Holds the topics to the promise: each input record ends as exactly one event, dead letter or tombstone."""

from collections import Counter
from dataclasses import dataclass, field

import orjson

_POSITION = ("partition", "offset", "timestamp")


@dataclass
class Findings:
    inputs: int = 0
    events: int = 0
    dead_letters: int = 0
    tombstones: int = 0
    lost: list = field(default_factory=list)
    doubled: list = field(default_factory=list)
    invented: list = field(default_factory=list)
    """Came out, though no committed input record is at that position."""
    misordered: list = field(default_factory=list)
    misjudged: list = field(default_factory=list)
    """A good review among the dead letters, or an event that carries another's review or key."""

    @property
    def faults(self):
        kinds = ("lost", "doubled", "invented", "misordered", "misjudged")
        return {kind: (len(found), found[:3]) for kind in kinds if (found := getattr(self, kind))}

    def __str__(self):
        return (
            f"{self.inputs:,} records in; {self.events:,} events, {self.dead_letters:,} dead letters and "
            f"{self.tombstones:,} tombstones out; {len(self.lost)} lost, {len(self.doubled)} doubled, "
            f"{len(self.misordered)} out of order"
        )


def _review_id(value):
    try:
        return orjson.loads(value)["id"]
    except orjson.JSONDecodeError:
        return None


def check(inputs, events, dead_letters):
    """Each is an iterable of records as a `read_committed` consumer sees them, in order per partition."""
    # A position includes the timestamp, because an input that is made again uses its offsets again.
    findings, expected, seen, latest = Findings(), {}, Counter(), {}
    for record in inputs:
        findings.inputs += 1
        if record.value is None:
            findings.tombstones += 1
        else:
            position = record.partition, record.offset, record.timestamp
            expected[position] = record.key, _review_id(record.value)

    def came_out(position, key, review_id):
        seen[position] += 1
        if position not in expected:
            findings.invented.append(position)
        # A compacted topic gives a key to a record that has none.
        elif expected[position] not in ((key, review_id), (None, review_id)):
            findings.misjudged.append(position)

    for record in events:
        findings.events += 1
        event = orjson.loads(record.value)
        position = tuple(event["source"][name] for name in _POSITION)
        came_out(position, record.key, review_id := event["review"]["id"])
        # Ids rise as reviews are written, and Kafka orders a key only within one partition.
        if record.key is not None and seen[position] == 1:
            if review_id < latest.get((record.key, position[0]), -1):
                findings.misordered.append(position)
            latest[record.key, position[0]] = review_id
    for record in dead_letters:
        findings.dead_letters += 1
        headers = dict(record.headers)
        position = tuple(int(headers[f"tonewire.source.{name}"]) for name in _POSITION)
        came_out(position, record.key, None)

    findings.lost = [position for position in expected if not seen[position]]
    findings.doubled = [position for position, count in seen.items() if count > 1]
    return findings
