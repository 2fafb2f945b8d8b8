"""A consumer for which each partition ends at a given offset."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from tonewire_worker.kafka.port import Consumer, Polled
from tonewire_worker.kafka.records import Offsets, Partition, Record


@dataclass
class BoundedConsumer:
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

    def commit(self, offsets: Offsets) -> None:
        self.consumer.commit(offsets)

    def close(self) -> None:
        self.consumer.close()
