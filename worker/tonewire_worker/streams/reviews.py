"""The stream of reviews: a pure function from a batch of records to the records to send.

A batch may be processed twice, so nothing is counted or logged until it has been committed.
"""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import TypeVar, get_args

import numpy as np

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.evaluation.confusion import name_of
from tonewire.labels import match_label
from tonewire.model import Model
from tonewire.verdicts import Verdicts
from tonewire_worker.accuracy.writer import ReviewEntries
from tonewire_worker.config.events import LANGUAGE_SEGMENT
from tonewire_worker.errors import BadData
from tonewire_worker.events.dead_letter import Rejection, dead_letters, source_headers
from tonewire_worker.events.decoder import Tombstone
from tonewire_worker.events.fields import SetAside
from tonewire_worker.events.labelled import (
    copied_headers,
    label_header,
    without_review,
    write_events,
    write_shadow,
)
from tonewire_worker.events.review import Doubt, ReviewReader, Reviews
from tonewire_worker.kafka.records import Outgoing, Record, Records, Send, Sends, position_of, wire_size
from tonewire_worker.observe.metrics import Metrics, count_each


class Shadow:
    """Gives the shadow model's answers in the live model's labels, and counts where the two differ."""

    def __init__(self, model: Model, live: Model, metrics: Metrics) -> None:
        as_live = [match_label(label, live.labels) or "" for label in model.labels]
        if sorted(as_live) != sorted(live.labels):
            raise TonewireError(
                f"--shadow-model has the labels {', '.join(model.labels)}, and --model has "
                f"{', '.join(live.labels)}. They must be the same to be scored against the same feedback."
            )
        self.model = model
        # The last place serves the index -1, an abstention.
        self._as_live = np.array([*map(live.labels.index, as_live), -1])
        self._by_label = [
            metrics.shadow_reviews.labels(name_of(label), model.id, live.id) for label in (None, *live.labels)
        ]
        self._disagreements = metrics.shadow_disagreements.labels(model.id, live.id)

    def predict(self, texts: Sequence[str]) -> Array:
        """Indices into the live model's labels, and -1 for an abstention."""
        indices: Array = self._as_live[self.model.predict(texts).label_indices]
        return indices

    def count(self, indices: Array, live_indices: Array) -> None:
        count_each(self._by_label, indices + 1)
        self._disagreements.inc(int(np.count_nonzero(indices != live_indices)))


log = logging.getLogger(__name__)

Item = TypeVar("Item")

# Any stream has a few such reviews. This many in a row, with no other between them, is a renamed field.
_LONG_STREAK = 200
_STREAK_ADVICE: dict[Doubt, str] = {
    "no_id": "have no id, so feedback cannot find them. Check --id-field, or set it to none",
    "no_text_field": "have a rating and no text field. If it was renamed, set --text-field",
}


@dataclass
class Labelled:
    """What became of a batch. `reviews` and `verdicts` run in step, and hold what was labelled."""

    reviews: Reviews
    verdicts: Verdicts
    shadow_indices: Array | None
    """A shadow model's answers, as `verdicts.label_indices` gives the live one's."""
    rejections: list[Rejection]
    tombstones: int
    outgoing: Outgoing


@dataclass
class Labeller:
    """Turns each record into a labelled event, a tombstone or a dead letter. Knows no client or clock."""

    reader: ReviewReader
    predict: Callable[[Sequence[str]], Verdicts]
    output_topic: str
    dead_letter_topic: str
    max_record_bytes: Mapping[str, int]

    def label(
        self, records: Sequence[Record], shadow: Shadow | None = None, too_large: Sequence[Rejection] = ()
    ) -> Labelled:
        """`too_large` has the batch's other records, which are known not to fit the output topic."""
        batch = Records.of(records)
        reviews, aside = self.reader.read_all(batch)
        verdicts = self.predict(reviews.texts)
        shadow_indices, shadows = None, []
        if shadow:
            shadow_indices = shadow.predict(reviews.texts)
            answers = [write_shadow(shadow.model.id, label) for label in (*verdicts.labels, None)]
            shadows = _choose(answers, shadow_indices)
        events, oversized = self._sends(reviews, verdicts, write_events(reviews, verdicts.to_json(), shadows))
        if oversized:
            # Rare, so the batch is done again without them, which keeps every column in step.
            skipped = {position_of(rejection.record) for rejection in oversized}
            return self.label(
                batch.where([position_of(each) not in skipped for each in batch]), shadow, oversized
            )
        rejections, passed_on = self._sort_out(batch, aside)
        sends: Sequence[Send] = events
        if passed_on:
            # In its place among the events, a tombstone keeps the order in its key.
            rest = iter(events)
            rows = (row for row in range(len(batch)) if row in passed_on or row not in aside)
            sends = [passed_on.get(row) or next(rest) for row in rows]
        tombstones = len(aside) - len(rejections)
        rejections += too_large
        letters = dead_letters(rejections, self.max_record_bytes[self.dead_letter_topic])
        outgoing: Outgoing = {self.output_topic: sends, self.dead_letter_topic: letters}
        outgoing = {topic: each for topic, each in outgoing.items() if each}
        return Labelled(reviews, verdicts, shadow_indices, rejections, tombstones, outgoing)

    def _sends(
        self, reviews: Reviews, verdicts: Verdicts, values: list[bytes]
    ) -> tuple[Sends, list[Rejection]]:
        """The events with their keys and headers, and the reviews whose event cannot fit its topic."""
        records = reviews.records
        own_headers = [[label_header(name_of(label))] for label in (*verdicts.labels, None)]
        headers = _choose(own_headers, verdicts.label_indices)
        with_headers = list(compress(range(len(records)), records.headers))
        for row in with_headers:
            headers[row] = copied_headers(records.headers[row] or ()) + headers[row]
        events = Sends([*records.keys], [*values], [*headers], [None] * len(records))

        longest_key, longest = (
            max(filter(None, records.keys), key=len, default=b""),
            max(values, key=len, default=b""),
        )
        all_fit = all(self._fits((longest_key, longest, own, None)) for own in own_headers)
        oversized = []
        for row in with_headers if all_fit else range(len(events)):
            if not self._fits((records.keys[row], values[row], headers[row], None)):
                # The verdict matters more than the copy of the review, which `source` points at.
                events.values[row] = without_review(values[row], reviews.copies[row])
                if not self._fits(events[row]):
                    oversized.append(self._too_large(records[row]))
        return events, oversized

    def _sort_out(self, batch: Records, aside: SetAside) -> tuple[list[Rejection], dict[int, Send]]:
        """What is rejected, and the tombstones to pass on, by their rows."""
        rejections, passed_on = [], dict[int, Send]()
        for row, cause in aside.items():
            if cause is Tombstone.PASSED_ON and batch.keys[row] is not None:
                record = batch[row]
                send = record.key, None, copied_headers(record.headers or ()) + source_headers(record), None
                if self._fits(send):
                    passed_on[row] = send
                else:
                    rejections.append(self._too_large(record))
            elif isinstance(cause, BadData):
                rejections.append(Rejection.of(batch[row], cause))
        return rejections, passed_on

    def _fits(self, send: Send) -> bool:
        return wire_size(*send[:3]) <= self.max_record_bytes[self.output_topic]

    def _too_large(self, record: Record) -> Rejection:
        return Rejection(
            record, "too_large", f"its id, key and headers alone are too big for {self.output_topic}"
        )


def _choose(by_label: Sequence[Item], label_indices: Array) -> list[Item]:
    """The item for each review's label. The last one serves the index -1, an abstention."""
    return list(map(by_label.__getitem__, label_indices.tolist()))


class ReviewHandler:
    """What the relay calls: `process` for each batch, and `count` once that batch is committed."""

    def __init__(
        self,
        labeller: Labeller,
        model: Model,
        metrics: Metrics,
        ledger: ReviewEntries | None = None,
        shadow: Shadow | None = None,
        aspects: Sequence[str] = (),
    ) -> None:
        """The `ledger`'s records are written in the same transaction as the output."""
        self._labeller, self._metrics, self._ledger, self._shadow = labeller, metrics, ledger, shadow
        self._labels = [name_of(label) for label in (None, *model.labels)]
        self._by_label = [metrics.reviews.labels(label, model.id) for label in self._labels]
        self._by_aspect = [
            [metrics.aspects.labels(aspect, label, model.id) for label in self._labels] for aspect in aspects
        ]
        self._by_doubt = {doubt: metrics.doubtful_reviews.labels(doubt) for doubt in get_args(Doubt)}
        self._streaks: Counter[Doubt] = Counter()
        self._words = metrics.words.labels(model.id)
        self._unknown_words = metrics.unknown_words.labels(model.id)
        self._confidence = metrics.confidence.labels(model.id)

    def process(self, records: Sequence[Record]) -> Labelled:
        labelled = self._labeller.label(records, self._shadow)
        if self._ledger and (reviews := labelled.reviews).ids:
            entries = self._ledger.records(reviews, labelled.verdicts.label_indices, labelled.shadow_indices)
            labelled.outgoing = {**labelled.outgoing, **entries}
        return labelled

    def count(self, result: Labelled) -> None:
        reviews, verdicts = result.reviews, result.verdicts
        count_each(self._by_label, verdicts.label_indices + 1)
        for column, counters in enumerate(self._by_aspect):
            is_mentioned = verdicts.aspects_mentioned[:, column]
            count_each(counters, verdicts.aspect_label_indices[is_mentioned, column] + 1)
        segments = {LANGUAGE_SEGMENT: verdicts.languages, **reviews.segments}
        self._metrics.segments.count(segments, verdicts.label_indices + 1, self._labels)
        self._words.inc(int(verdicts.word_counts.sum()))
        self._unknown_words.inc(int(verdicts.unknown_counts.sum()))
        self._confidence.observe_all(verdicts.confidences[verdicts.label_indices >= 0])
        written = np.fromiter(reviews.records.timestamps, np.int64, len(verdicts)) / 1000
        self._metrics.latency.observe_all(np.maximum(time.time() - written[written >= 0], 0.0))
        if self._shadow and result.shadow_indices is not None:
            self._shadow.count(result.shadow_indices, verdicts.label_indices)
        if self._ledger:
            self._ledger.count(len(verdicts), result.outgoing)
        self._metrics.tombstones.inc(result.tombstones)
        self._metrics.count_dead_letters(result.rejections)
        self._count_doubts(reviews.doubts, len(verdicts))

    def _count_doubts(self, doubts: Counter[Doubt], reviews: int) -> None:
        for doubt, count in doubts.items():
            self._by_doubt[doubt].inc(count)
        for doubt, advice in _STREAK_ADVICE.items():
            before = self._streaks[doubt]
            after = self._streaks[doubt] = before + reviews if doubts[doubt] >= reviews else 0
            if before < _LONG_STREAK <= after:
                log.warning("The last %d reviews %s.", after, advice, extra={"every_time": True})
        if unusable := doubts["unusable_rating"]:
            log.warning(
                "%d of %d reviews have a rating that is no number on the scale. They are labelled, but not "
                "scored. Check --rating-scale and --rating-field: `tonewire doctor` proposes them.",
                *(unusable, reviews),
            )
