"""Finds how far an input has been labelled from the output itself, for a group whose offsets cannot say."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from tonewire_worker.errors import Denied
from tonewire_worker.events import dead_letter
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.kafka.port import Client
from tonewire_worker.kafka.records import Offsets, Partition, Record
from tonewire_worker.kafka.span import read_span

# The output is read backwards, in steps that grow from the first size to the second.
_FIRST_STEP, _LARGEST_STEP = 1_000, 200_000
# How far a producer's clock is taken to be ahead of ours: usually, at most, and if its records are dated in
# the future. Kafka 4 refuses more than the last, by default. The search reads this much more of the output.
_USUAL_SKEW_MS, _MOST_SKEW_MS, _FUTURE_SKEW_MS = 60_000, 300_000, 3_600_000


class _Source(msgspec.Struct):
    topic: str
    partition: int
    offset: int
    timestamp: int | None = None


class _Event(msgspec.Struct):
    source: _Source


_EVENTS = msgspec.json.Decoder(_Event)


class Origin(NamedTuple):
    """What a labelled event, a passed-on tombstone or a dead letter says about the record that it is for."""

    partition: Partition
    offset: int
    timestamp: int | None
    key: bytes | None
    written_at: int

    def is_of(self, record: Record) -> bool:
        """Whether it is for this record, and not for one at that offset of a topic since deleted."""
        if None not in (self.key, record.key) and self.key != record.key:
            return False
        if self.timestamp is None:
            # The first release wrote no source timestamp, but a label is never older than its review.
            return record.timestamp <= self.written_at + _USUAL_SKEW_MS
        return record.timestamp == self.timestamp


def origins(records: Iterable[Record], *, of_dead_letters: bool = False) -> Iterator[Origin]:
    """The origins of a topic's records. Whatever another program has written there is passed over."""
    for record in records:
        with suppress(msgspec.DecodeError, RecursionError, KeyError, ValueError):
            if record.value is None or of_dead_letters:
                source = _Source(*dead_letter.read_source(record.headers or ()))
            else:
                source = _EVENTS.decode(record.value).source
            partition = Partition(source.topic, source.partition)
            yield Origin(partition, source.offset, source.timestamp, record.key, record.timestamp)


_OriginsByOffset = dict[Partition, dict[int, list[Origin]]]


@dataclass
class OutputSearch:
    """Reads a deployment's output and dead letters, to find the last input record that each is for."""

    client: Client
    admin: Admin
    output: str
    dead_letters: str

    def positions(self, topic: Topic, floors: Offsets, on_progress: Callable[[], None]) -> Offsets | None:
        """Where each partition of `floors` goes on, there or later. None if the output lacks the topic.

        It can take minutes. `on_progress` is called often, and may end the search by raising.
        """
        unread_starts, unread_ends = self._extent(self.output)
        if not unread_ends:
            return None
        positions, ends = dict(floors), self.admin.offsets(floors, "stable")
        step, is_mentioned, reached = _FIRST_STEP, False, dict[Partition, int]()
        labelled_at: dict[Partition, int] = {}
        # A record is labelled after it is written. So the search ends at labels that are older than every
        # record that still lacks one.
        while (since := self._oldest_waiting(positions, ends, labelled_at)) is not None:
            starts = {
                p: max(unread_starts[p], end - step)
                for p, end in unread_ends.items()
                if end > unread_starts[p] and reached.get(p, since) >= since
            }
            if not starts:
                break
            found: _OriginsByOffset = defaultdict(lambda: defaultdict(list))
            for run in read_span(self.client, starts, unread_ends):
                on_progress()
                reached[run.sources[0]] = min(reached.get(run.sources[0], 1 << 63), run.timestamps[0])
                for origin in origins(run):
                    is_mentioned |= origin.partition.topic == topic.name
                    if positions.get(origin.partition, 0) <= origin.offset < ends.get(origin.partition, 0):
                        found[origin.partition][origin.offset].append(origin)
            for partition, last in self._last_matches(found).items():
                positions[partition], labelled_at[partition] = last.offset + 1, last.written_at
            unread_ends |= starts
            step = min(4 * step, max(_FIRST_STEP, _LARGEST_STEP // len(starts)))
        # Another deployment may share the dead-letter topic, so dead letters alone prove nothing.
        if not is_mentioned:
            return None
        return positions if since is None else self._past_dead_letters(positions, since)

    def _extent(self, name: str) -> tuple[Offsets, Offsets]:
        """Where each partition that has records begins and ends."""
        if (topic := self.admin.topic(name)) is None:
            return {}, {}
        oldest, ends = (self.admin.offsets(topic.partitions, at) for at in ("oldest", "end"))
        ends = {partition: end for partition, end in ends.items() if end > oldest[partition]}
        if ends and topic.rights is not None and "READ" not in topic.rights:
            raise Denied(
                f"the group's offsets do not say what {name} already holds, and this login may not read it "
                "to find out. Grant it Read, or give --label-again to start without looking."
            )
        return {partition: oldest[partition] for partition in ends}, ends

    def _oldest_waiting(
        self, positions: Offsets, ends: Offsets, labelled_at: Mapping[Partition, int]
    ) -> int | None:
        """The earliest time at which a record from these positions on can have been labelled, if any is.

        `labelled_at` is when the record before each position was labelled, where that is known.
        """
        nearby = {p: min(ends[p], at + 100) for p, at in positions.items()}
        # Where the next offsets hold no record, or its time cannot be true, any time is possible.
        times, now = {p: 0 for p, end in nearby.items() if end < ends[p]}, time.time() * 1000
        firsts = Offsets()
        for run in read_span(self.client, positions, nearby):
            firsts.setdefault(run.sources[0], run.timestamps[0])
        for partition, at in firsts.items():
            skew = _MOST_SKEW_MS if at <= now else _FUTURE_SKEW_MS
            times[partition] = 0 if at > now + skew else at - skew
            if partition in labelled_at:
                # A clock that is ahead makes the first of these too late, and a redriven record the second.
                times[partition] = max(times[partition], min(at, labelled_at[partition]) - _USUAL_SKEW_MS)
        return min(times.values(), default=None)

    def _last_matches(self, found: _OriginsByOffset) -> dict[Partition, Origin]:
        """For each partition, the last of these origins that is a record of the input."""
        last, width = dict[Partition, Origin](), 16
        ends = {partition: max(by_offset) + 1 for partition, by_offset in found.items()}
        while ends:
            starts = {p: max(min(found[p]), end - width) for p, end in ends.items()}
            for run in read_span(self.client, starts, ends):
                partition = run.sources[0]
                for record in run:
                    for origin in found[partition].get(record.offset, ()):
                        if origin.is_of(record):
                            last[partition] = origin
            earlier = {p: [at for at in found[p] if at < starts[p]] for p in ends.keys() - last.keys()}
            ends, width = {p: max(offsets) + 1 for p, offsets in earlier.items() if offsets}, 8 * width
        return last

    def _past_dead_letters(self, positions: Offsets, since: int) -> Offsets:
        """The positions, each moved past the dead-lettered records that come straight after it."""
        _, letter_ends = self._extent(self.dead_letters)
        letters: _OriginsByOffset = defaultdict(lambda: defaultdict(list))
        for run in read_span(self.client, self.admin.offsets(letter_ends, max(0, since)), letter_ends):
            for origin in origins(run, of_dead_letters=True):
                if origin.offset >= positions.get(origin.partition, 1 << 63):
                    letters[origin.partition][origin.offset].append(origin)
        ends, moved = self.admin.offsets(letters, "stable"), dict(positions)
        for partition, by_offset in letters.items():
            runs = read_span(self.client, {partition: positions[partition]}, ends)
            for record in (record for run in runs for record in run):
                if any(origin.is_of(record) for origin in by_offset.get(record.offset, ())):
                    moved[partition] = record.offset + 1
                elif record.value is not None:
                    break
        return moved
