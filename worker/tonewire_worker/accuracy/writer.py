"""Makes the ledger's records for a batch of labelled reviews, or of feedback."""

import time
from collections.abc import Callable, Sequence
from itertools import groupby

import numpy as np

from tonewire.compiled.records import Array
from tonewire.files import is_blank
from tonewire.labels import SENTIMENTS, match_label
from tonewire.model import Model
from tonewire_worker.accuracy.format import BEYOND_SCALE, LedgerKey, encode, entries_for
from tonewire_worker.accuracy.sampling import all_halvings_survived, period_seconds
from tonewire_worker.config.accuracy import PARTITIONS
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.events.feedback import Feedback
from tonewire_worker.events.review import Reviews
from tonewire_worker.kafka.records import Outgoing, Record, Send


class ReviewEntries:
    """Writes an entry for each review that can be in the ledger's sample.

    Once this replica alone has filled the ledger, its readers are sure to halve the sample. It then leaves
    out what they would drop, so that the topic's size and a replay's length hardly grow with the rate.
    """

    def __init__(
        self,
        settings: StreamSettings,
        model: Model,
        shadow: Model | None = None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._topic, self._clock = settings.ledger_name, clock
        self._capacity, self._kept = PARTITIONS * settings.ledger_capacity, settings.kept_seconds
        self._header = LedgerKey(
            version=2, kind="review", labels=model.labels, model=model.id, shadow=shadow and shadow.id
        )
        self._key = self._header.key()
        # A rating that stands for none of the model's labels says nothing about the model.
        places = _places(model.labels)
        self._rated = {rating: places[match_label(rating, model.labels)] for rating in (None, *SENTIMENTS)}
        self._counted, self._counting_since, self._announced_at = 0, clock(), 0.0

    def records(self, reviews: Reviews, label_indices: Array, shadow_indices: Array | None) -> Outgoing:
        """Changes nothing, so it may be called again for a batch that was not committed."""
        entries, texts = entries_for(reviews.ids, reviews.records), reviews.texts
        entries["label"] = label_indices + 1
        if shadow_indices is not None:
            entries["shadow"] = shadow_indices + 1
        entries["actual"] = np.frombuffer(bytes(map(self._rated.__getitem__, reviews.ratings)), np.uint8)
        entries["actual"][reviews.beyond_scale] = BEYOND_SCALE
        entries["text"] = np.fromiter(map(len, texts), np.int64, len(texts)) % 255 + 1
        abstained = np.flatnonzero(label_indices < 0).tolist()
        entries["text"][[row for row in abstained if is_blank(texts[row])]] = 0
        if not self._header.halvings:
            return {self._topic: encode(self._key, entries)}
        sends = encode(
            self._key, entries[all_halvings_survived(entries["id"].copy()) >= self._header.halvings]
        )
        if self._clock() - self._announced_at >= period_seconds(self._kept):
            # A partition must learn that ids are being left out, even if none of its own is in the sample.
            sends += [(self._key, b"", None, each) for each in _partitions_without(sends)]
        return {self._topic: sends} if sends else {}

    def count(self, reviews: int, outgoing: Outgoing) -> None:
        """Call it once a batch of this many reviews is committed, with the records that were sent."""
        now = self._clock()
        if not _partitions_without(outgoing.get(self._topic, ())):
            self._announced_at = now
        if now - self._counting_since > self._kept:
            self._counted, self._counting_since = 0, now
        self._counted += reviews
        halvings = (max(self._counted - 1, 0) // self._capacity).bit_length()
        if halvings != self._header.halvings:
            self._header = self._header.model_copy(update={"halvings": halvings})
            self._key, self._announced_at = self._header.key(), 0.0


def feedback_records(
    labels: Sequence[str],
    feedback: Sequence[Feedback],
    sources: Sequence[Record],
    beyond_scale: Sequence[int],
) -> list[Send]:
    """Each event came in the record at its place in `sources`. `beyond_scale` lists places too."""
    entries, places = entries_for([each.id for each in feedback], sources), _places(labels)
    entries["label"] = [places[each.predicted] for each in feedback]
    entries["actual"] = [places[each.label] for each in feedback]
    entries["actual"][list(beyond_scale)] = BEYOND_SCALE
    # Only neighbours share a record, so that the events stay in their order.
    sends, start = list[Send](), 0
    for (kind, model), run in groupby((each.kind, each.model) for each in feedback):
        key = LedgerKey(version=2, kind=kind or "feedback", labels=tuple(labels), model=model).key()
        end = start + len(list(run))
        sends += encode(key, entries[start:end])
        start = end
    return sends


def _places(labels: Sequence[str]) -> dict[str | None, int]:
    return {label: place for place, label in enumerate((None, *labels))}


def _partitions_without(sends: Sequence[Send]) -> list[int]:
    written = {partition for *_, partition in sends}
    return [partition for partition in range(PARTITIONS) if partition not in written]
