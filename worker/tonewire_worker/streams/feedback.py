"""The stream of feedback: carries each event to the ledger partition of its review."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tonewire.model import Model
from tonewire_worker.accuracy.writer import feedback_records
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events.dead_letter import Rejection, dead_letters
from tonewire_worker.events.feedback import Feedback, FeedbackReader, RatingBeyondScale
from tonewire_worker.kafka.records import Record, Send, position_of
from tonewire_worker.observe.metrics import Metrics

# Each model that feedback names gets metrics of its own. Past this many, the review is looked up instead.
MAX_NAMED_MODELS = 20


@dataclass
class Forwarded:
    """What became of a batch."""

    models: set[str]
    """Those that feedback has named, in this batch or before it."""
    rejections: list[Rejection] = field(default_factory=list)
    tombstones: int = 0
    outgoing: dict[str, list[Send]] = field(default_factory=dict)


class FeedbackHandler:
    """Turns a batch of feedback into ledger records and dead letters, and counts it once it is committed."""

    def __init__(
        self, settings: StreamSettings, model: Model, max_record_bytes: Mapping[str, int], metrics: Metrics
    ) -> None:
        self._reader, self._labels = FeedbackReader(settings, model.labels), model.labels
        self._ledger, self._dead_letters = settings.ledger_name, settings.dead_letters
        self._max_record_bytes, self._metrics = max_record_bytes, metrics
        self._models = {model.id}

    def process(self, records: Sequence[Record]) -> Forwarded:
        result = Forwarded(self._models.copy())
        events, sources, beyond_scale = list[Feedback](), list[Record](), list[int]()
        for record in records:
            try:
                feedback = self._reader.read(record)
            except BadData as error:
                result.rejections.append(Rejection.of(record, error))
                if not isinstance(error, RatingBeyondScale):
                    continue
                # The ledger counts these too, under an id of their own, to know when the scale is wrong.
                feedback = Feedback(str(position_of(record)), None, error.kind)
                beyond_scale.append(len(events))
            if feedback is None:
                result.tombstones += 1
            else:
                events.append(_within_limit(feedback, result.models))
                sources.append(record)
        if events:
            result.outgoing[self._ledger] = feedback_records(self._labels, events, sources, beyond_scale)
        if result.rejections:
            limit = self._max_record_bytes[self._dead_letters]
            result.outgoing[self._dead_letters] = dead_letters(result.rejections, limit)
        return result

    def count(self, result: Forwarded) -> None:
        self._models = result.models
        self._metrics.feedback_outcomes.labels("invalid").inc(len(result.rejections))
        self._metrics.tombstones.inc(result.tombstones)
        self._metrics.count_dead_letters(result.rejections)


def _within_limit(feedback: Feedback, models: set[str]) -> Feedback:
    """Adds the feedback's model to `models` if there is room, and otherwise takes it off the feedback."""
    if feedback.model and len(models) < MAX_NAMED_MODELS:
        models.add(feedback.model)
    return feedback if feedback.model in models else feedback._replace(predicted=None, model=None)
