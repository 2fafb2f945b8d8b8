"""The stream of feedback: carries each event to the ledger partition of its review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tonewire_worker.accuracy.format import Legend, encode, entries_for
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events.dead_letter import Rejection, dead_letters
from tonewire_worker.events.feedback import FeedbackReader
from tonewire_worker.kafka.records import Record, Send
from tonewire_worker.observe.metrics import Metrics


@dataclass
class Forwarded:
    """What became of a batch."""

    records: list[Record]
    """Those that go to the ledger."""
    rejections: list[Rejection]
    tombstones: int
    outgoing: dict[str, list[Send]]


class FeedbackHandler:
    def __init__(
        self,
        settings: StreamSettings,
        labels: Sequence[str],
        max_record_bytes: Mapping[str, int],
        metrics: Metrics,
    ) -> None:
        self._reader = FeedbackReader(settings, labels)
        self._ledger, self._dead_letters = settings.ledger_name, settings.dead_letters
        self._key = Legend(version=1, labels=tuple(labels)).key()
        self._places = {label: place for place, label in enumerate(labels, 1)}
        self._max_record_bytes, self._metrics = max_record_bytes, metrics

    def process(self, records: Sequence[Record]) -> Forwarded:
        result, ids, labels = Forwarded([], [], 0, {}), [], []
        for record in records:
            try:
                feedback = self._reader.read(record)
            except BadData as error:
                result.rejections.append(Rejection.of(record, error))
                continue
            if feedback is None or feedback.label is None:
                result.tombstones += 1
            else:
                result.records.append(record)
                ids.append(feedback[0])
                labels.append(self._places[feedback[1]])
        if result.records:
            entries = entries_for(ids, result.records)
            entries["actual"] = labels
            result.outgoing[self._ledger] = encode(self._key, entries)
        if result.rejections:
            limit = self._max_record_bytes[self._dead_letters]
            result.outgoing[self._dead_letters] = dead_letters(result.rejections, limit)
        return result

    def count(self, result: Forwarded) -> None:
        self._metrics.feedback_outcomes.labels("invalid").inc(len(result.rejections))
        self._metrics.tombstones.inc(result.tombstones)
        self._metrics.count_dead_letters(result.rejections)
