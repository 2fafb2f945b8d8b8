"""Turns a batch of records into the records to send. Knows no client, clock or thread."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from tonewire.compiled.event_writer import Sources, each_as_json, write_events
from tonewire.compiled.packed import Packed
from tonewire.compiled.records import Array
from tonewire.verdicts import Verdicts
from tonewire_worker.errors import BadData
from tonewire_worker.events.columns import SetAside, rows_with
from tonewire_worker.events.dead_letter import Rejection, dead_letters, source_headers
from tonewire_worker.events.framing import without_value_schema
from tonewire_worker.events.review import ReviewReader, Reviews, Tombstone
from tonewire_worker.kafka.records import (
    FRAMING_BYTES,
    Outgoing,
    Record,
    Records,
    Send,
    Sends,
    position_of,
    wire_size,
)

_WITHOUT_REVIEW = b'null,"review_omitted":true}'


@dataclass
class Labelled:
    """What became of a batch. `reviews` and `verdicts` run in step, and hold what was labelled."""

    reviews: Reviews
    verdicts: Verdicts
    rejections: list[Rejection]
    tombstones: int
    outgoing: Outgoing = field(default_factory=dict)
    shadow_indices: Array | None = None
    """A shadow model's answers, as `verdicts.label_indices` gives the live one's."""


@dataclass
class Labeller:
    reader: ReviewReader
    predict: Callable[[Sequence[str]], Verdicts]
    output_topic: str
    dead_letter_topic: str
    max_record_bytes: Mapping[str, int]

    def label(self, records: Sequence[Record], refused: Sequence[Rejection] = ()) -> Labelled:
        batch = Records.of(records)
        doubts = self.reader.doubts.copy()
        reviews, aside = self.reader.read_all(batch)
        verdicts = self.predict(reviews.texts)
        events, oversized = self._encode(reviews, verdicts)
        if oversized:
            # Rare, so the batch is done again without them, which keeps every column in step.
            self.reader.doubts.clear()
            self.reader.doubts.update(doubts)
            skipped = {position_of(rejection.record) for rejection in oversized}
            return self.label(
                batch.where([position_of(record) not in skipped for record in batch]), oversized
            )
        rejections, passed_on = self._sort_out(batch, aside)
        sends: Sequence[Send] = events
        if passed_on:
            # In its place among the events, a tombstone keeps the order in its key.
            rest, rows = (
                iter(events),
                (row for row in range(len(batch)) if row in passed_on or row not in aside),
            )
            sends = [passed_on.get(row) or next(rest) for row in rows]
        tombstones = len(aside) - len(rejections)
        rejections += refused
        letters = dead_letters(rejections, self.max_record_bytes[self.dead_letter_topic])
        outgoing: Outgoing = {self.output_topic: sends, self.dead_letter_topic: letters}
        outgoing = {topic: each for topic, each in outgoing.items() if each}
        return Labelled(reviews, verdicts, rejections, tombstones, outgoing)

    def _sort_out(self, batch: Records, aside: SetAside) -> tuple[list[Rejection], dict[int, Send]]:
        """What is rejected, and the tombstones to pass on, by their rows."""
        rejections, passed_on = [], dict[int, Send]()
        for row, cause in aside.items():
            if cause is Tombstone.PASSED_ON and batch.keys[row] is not None:
                record = batch[row]
                send = record.key, None, [*(record.headers or ()), *source_headers(record)], None
                if self._fits(send):
                    passed_on[row] = send
                else:
                    rejections.append(Rejection.of(record, self._too_large()))
            elif isinstance(cause, BadData):
                rejections.append(Rejection.of(batch[row], cause))
        return rejections, passed_on

    def _encode(self, reviews: Reviews, verdicts: Verdicts) -> tuple[Sends, list[Rejection]]:
        """`events/labelled.py` is the schema that tests hold these bytes to."""
        records, originals = reviews.records, reviews.originals
        ids, members = each_as_json(reviews.ids), verdicts.packed_json()
        values = write_events(ids, members, _sources(records), originals, lines=False)
        events = Sends([*records.keys], values.parts(), [*records.headers], [None] * len(records))

        oversized = []
        longest = values.sizes().max(initial=0) + max(map(len, filter(None, records.keys)), default=0)
        all_fit = FRAMING_BYTES + longest <= self.max_record_bytes[self.output_topic]
        for row in rows_with(records.headers) if all_fit else range(len(events)):
            value, headers = events.values[row], events.headers[row]
            events.headers[row] = headers and without_value_schema(headers)
            if value and not self._fits(events[row]):
                # The verdict matters more than the copy of the review, which `source` points at.
                copy = originals.offsets[row + 1] - originals.offsets[row]
                events.values[row] = value[: -copy - 1] + _WITHOUT_REVIEW
                if not self._fits(events[row]):
                    oversized.append(Rejection.of(records[row], self._too_large()))
        return events, oversized

    def _fits(self, send: Send) -> bool:
        return wire_size(*send[:3]) <= self.max_record_bytes[self.output_topic]

    def _too_large(self) -> BadData:
        return BadData("too_large", f"its id, key and headers alone are too big for {self.output_topic}")


def _sources(records: Records) -> Sources:
    runs = [(source, len(list(run))) for source, run in groupby(records.sources)]
    # Kafka allows no character in a topic's name that JSON would escape.
    members = [
        f'"topic":"{topic}","partition":{partition},"offset":'.encode() for (topic, partition), _ in runs
    ]
    choices = np.repeat(np.arange(len(runs)), np.array([length for _, length in runs], np.int64))
    return Sources(Packed.of(members), choices, np.fromiter(records.offsets, np.int64, len(records)))
