"""Joins the labeller to the relay and the metrics."""

import time
from collections.abc import Callable, Sequence

import numpy as np
from prometheus_client import Counter

from tonewire.compiled.records import Array
from tonewire.model import Model
from tonewire_worker.events.review import Reviews
from tonewire_worker.kafka.records import Outgoing, Record
from tonewire_worker.observe.metrics import ABSTAINED, Metrics
from tonewire_worker.streams.doubts import Doubts
from tonewire_worker.streams.labeller import Labelled, Labeller
from tonewire_worker.streams.shadow import Shadow


def _tally(counters: Sequence[Counter], indices: Array) -> None:
    for counter, count in zip(counters, np.bincount(indices, minlength=len(counters)).tolist(), strict=True):
        counter.inc(count)


class ReviewHandler:
    def __init__(
        self,
        labeller: Labeller,
        model: Model,
        metrics: Metrics,
        digest: Callable[[Reviews, Array, Array | None], Outgoing] | None = None,
        shadow: Shadow | None = None,
        aspects: Sequence[str] = (),
    ) -> None:
        """`digest` gives further records to write in the same transaction."""
        self._labeller, self._metrics, self._digest, self._shadow = labeller, metrics, digest, shadow
        self._by_label = [metrics.reviews.labels(label, model.id) for label in (ABSTAINED, *model.labels)]
        self._by_aspect = [
            [metrics.aspects.labels(aspect, label, model.id) for label in model.labels] for aspect in aspects
        ]
        self._doubts = Doubts(metrics)
        self._words = metrics.words.labels(model.id)
        self._unknown_words = metrics.unknown_words.labels(model.id)
        self._confidence = metrics.confidence.labels(model.id)

    def process(self, records: Sequence[Record]) -> Labelled:
        labelled = self._labeller.label(records)
        if self._shadow:
            labelled.shadow_indices = self._shadow.predict(labelled.reviews.texts)
        if self._digest and labelled.reviews.ids:
            entries = self._digest(labelled.reviews, labelled.verdicts.label_indices, labelled.shadow_indices)
            labelled.outgoing = {**labelled.outgoing, **entries}
        return labelled

    def count(self, result: Labelled) -> None:
        verdicts = result.verdicts
        _tally(self._by_label, verdicts.label_indices + 1)
        for column, counters in enumerate(self._by_aspect):
            mentions = verdicts.aspect_label_indices[:, column]
            _tally(counters, mentions[mentions >= 0])
        self._words.inc(int(verdicts.word_counts.sum()))
        self._unknown_words.inc(int(verdicts.unknown_counts.sum()))
        self._confidence.observe_all(verdicts.confidences[verdicts.label_indices >= 0])
        written = np.fromiter(result.reviews.records.timestamps, np.int64, len(verdicts)) / 1000
        self._metrics.latency.observe_all(np.maximum(time.time() - written[written >= 0], 0.0))
        if self._shadow and result.shadow_indices is not None:
            self._shadow.count(result.shadow_indices, verdicts.label_indices)
        self._metrics.tombstones.inc(result.tombstones)
        self._doubts.report(self._labeller.reader.doubts, len(verdicts))
        self._metrics.count_dead_letters(result.rejections)
