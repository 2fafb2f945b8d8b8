"""Every metric that a replica exports. docs/metrics.md lists the same, and a test holds the two together."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from tonewire.compiled.records import Array
from tonewire_worker.kafka.records import Record
from tonewire_worker.observe.segments import SegmentCounter


class HistogramSeries:
    """The counts and the sum for one set of label values."""

    def __init__(self, bounds: NDArray[np.float64]) -> None:
        self._bounds = bounds
        # One tuple, replaced whole, so that a scrape never sees counts and sum out of step.
        self.state = np.zeros(len(bounds), dtype=np.int64), 0.0

    def observe_all(self, values: NDArray[Any]) -> None:
        counts, total = self.state
        added = np.bincount(np.searchsorted(self._bounds, values), minlength=len(counts))
        self.state = counts + added, total + float(values.sum())


class BatchHistogram(Collector):
    """A Prometheus histogram that takes a whole batch at once. The library's costs a microsecond a value."""

    def __init__(
        self,
        name: str,
        meaning: str,
        labels: Sequence[str],
        buckets: Sequence[float],
        registry: CollectorRegistry,
    ) -> None:
        self._name, self._meaning, self._labels = name, meaning, labels
        self._bounds = np.array([*buckets, np.inf])
        self._series: dict[tuple[str, ...], HistogramSeries] = {}
        registry.register(self)

    def labels(self, *values: str) -> HistogramSeries:
        return self._series.setdefault(values, HistogramSeries(self._bounds))

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._meaning, labels=self._labels)
        for values, series in list(self._series.items()):
            counts, total = series.state
            buckets = zip(map(floatToGoString, self._bounds.tolist()), counts.cumsum().tolist(), strict=True)
            family.add_metric(values, list(buckets), total)
        yield family


log = logging.getLogger(__name__)

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800, 10800, 86400)
_CONFIDENCES = (0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_CELL = ("predicted", "actual", "model", "source")
_DEAD_LETTER_REASONS = ("malformed", "invalid_review", "invalid_feedback", "too_large")


class ScrapedGauge(NamedTuple):
    """A gauge that a collector works out at each scrape, so that its series leave with their partition."""

    name: str
    meaning: str
    labels: tuple[str, ...] = ()

    def family(self) -> GaugeMetricFamily:
        """A new family with no series, for the collector to fill."""
        return GaugeMetricFamily(f"tonewire_{self.name}", self.meaning, labels=self.labels)


def _per_partition(name: str, meaning: str, *labels: str) -> ScrapedGauge:
    return ScrapedGauge(name, meaning, (*labels, "partition"))


LAG_RECORDS = _per_partition(
    "lag_records", "Offsets between the committed one and the partition's end.", "topic"
)
OLDEST_WAITING = _per_partition(
    "oldest_waiting_seconds", "How long the oldest uncommitted record has waited.", "topic"
)

LEDGER_PARTITIONS = ScrapedGauge("ledger_partitions", "How many partitions the ledger has.")
LEDGER_READY = _per_partition("ledger_ready", "0 while this replica replays the partition, and then 1.")
LEDGER_OFFSET = _per_partition("ledger_offset", "How far this replica has read the partition.")
LEDGER_ENTRIES = _per_partition("ledger_entries", "Reviews and feedback events held in memory.")
LEDGER_HELD = _per_partition("ledger_held_seconds", "How long a review is held for its feedback.")
LEDGER_SAMPLE = _per_partition("ledger_sample_ratio", "The share of ids that the figures are taken from.")
FEEDBACK_WAITING = _per_partition("feedback_waiting", "Feedback events whose review has not come.")
ROLLING_ACCURACY = ScrapedGauge(
    "rolling_accuracy_ratio", "Accuracy in the window, on this replica's partitions.", ("model", "source")
)
ROLLING_ANSWERED = ScrapedGauge(
    "rolling_answered_ratio", "The share of the same reviews that the model answered.", ("model", "source")
)
# By the field of `accuracy.figures.Figures` that holds its counts.
ROLLING_COUNTS = {
    "cells": _per_partition("rolling_feedback", "The window's confusion matrix.", *_CELL),
    "abstentions": _per_partition(
        "rolling_abstentions", "The part of the matrix where the model abstained.", "model", "source"
    ),
    "reviews": _per_partition(
        "rolling_reviews", "Reviews with text in the window. An edited one counts once.", "model"
    ),
    "covered": _per_partition(
        "rolling_covered_reviews", "Those of the reviews that the source has a label for.", "model", "source"
    ),
    "without_text": _per_partition(
        "rolling_reviews_without_text", "Reviews in the window that are left out for having no text.", "model"
    ),
    "corrections": _per_partition("rolling_corrections", "Corrections in the window.", "model"),
    "under_shared_ids": _per_partition(
        "rolling_shared_id_reviews", "Reviews in the window whose id many different reviews have.", "model"
    ),
    "beyond_scale": _per_partition(
        "rolling_ratings_beyond_scale", "Ratings in the window that are too high for the scale.", "source"
    ),
    "shadow_cells": _per_partition(
        "rolling_shadow_feedback", "The window's confusion matrix for a shadow model.", *_CELL
    ),
    "pairs": _per_partition(
        "rolling_shadow_pairs",
        "Scored reviews in the window that both models saw, by which of them was right.",
        *("right", "model", "live_model", "source"),
    ),
}


def count_each(counters: Sequence[Counter], indices: Array) -> None:
    """Adds 1 to the counter at each of the indices."""
    for counter, count in zip(counters, np.bincount(indices, minlength=len(counters)).tolist(), strict=True):
        counter.inc(count)


@dataclass(frozen=True)
class StreamMetrics:
    """The series of one of the worker's consumer groups."""

    partitions: Gauge
    rebalances: Counter
    aborts: Counter
    consumer_restarts: Counter
    expired: Counter
    batch_seconds: Histogram


class Metrics:
    """One replica's registry, with the metrics that its loops update as they go."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self._declare_reviews()
        self._declare_delivery()
        self._declare_accuracy()

    def _declare_reviews(self) -> None:
        counter = self._counter
        self.reviews = counter(
            "reviews", "Labelled reviews committed. An abstention is none.", "label", "model"
        )
        self.aspects = counter("aspects", "Verdicts on aspects committed.", "aspect", "label", "model")
        self.segments = SegmentCounter(
            "tonewire_segment_reviews",
            "Labelled reviews committed, by the value of each segment.",
            self.registry,
        )
        self.confidence = BatchHistogram(
            "tonewire_confidence_ratio",
            "The confidence of each verdict.",
            ["model"],
            _CONFIDENCES,
            self.registry,
        )
        self.words = counter("words", "Words in the labelled reviews.", "model")
        self.unknown_words = counter(
            "unknown_words", "Those of the words that the model does not know.", "model"
        )
        self.doubtful_reviews = counter(
            "doubtful_reviews",
            "Reviews labelled without an id, a text field, a usable rating or an available text.",
            "reason",
        )
        self.tombstones = counter("tombstones", "Tombstones and deletes committed.")
        self._dead_letters = counter("dead_letters", "Dead letters committed.", "reason")
        for reason in _DEAD_LETTER_REASONS:
            self._dead_letters.labels(reason)

    def _declare_delivery(self) -> None:
        counter, gauge = self._counter, self._gauge
        self.ready = gauge("ready", "1 while /readyz passes.")
        self.latency = BatchHistogram(
            "tonewire_latency_seconds",
            "From a review's timestamp to its label's commit.",
            [],
            _SECONDS,
            self.registry,
        ).labels()
        self._streams = StreamMetrics(
            gauge("assigned_partitions", "Partitions that this replica owns.", "stream"),
            counter("rebalances", "Rebalances that this replica was told of.", "stream"),
            counter("aborted_transactions", "Deliveries that failed, to be tried again.", "stream"),
            counter("consumer_restarts", "Consumers replaced because they were wedged or silent.", "stream"),
            counter("expired_records", "Offsets that Kafka deleted before they were read.", "stream"),
            Histogram(
                "tonewire_batch_seconds",
                "Time to process and commit a batch.",
                ["stream"],
                buckets=_SECONDS[:11],
                registry=self.registry,
            ),
        )

    def _declare_accuracy(self) -> None:
        counter, models = self._counter, ("model", "live_model")
        self.feedback = counter("feedback", "Labels scored. Feedback that changes is scored again.", *_CELL)
        self.feedback_outcomes = counter("feedback_outcomes", "Feedback events, once settled.", "outcome")
        self.ledger_evictions = counter(
            "ledger_evictions", "Entries dropped because the sample left them out."
        )
        self.ledger_unreadable = counter("ledger_unreadable_records", "Ledger records skipped.")
        self.shadow_reviews = counter(
            "shadow_reviews", "Committed reviews by the shadow model's label.", "label", *models
        )
        self.shadow_disagreements = counter(
            "shadow_disagreements", "Those of the reviews on which the two models differ.", *models
        )

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"tonewire_{name}", meaning, labels, registry=self.registry)

    def _gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"tonewire_{name}", meaning, labels, registry=self.registry)

    def stream(self, name: str) -> StreamMetrics:
        return StreamMetrics(*(metric.labels(name) for metric in vars(self._streams).values()))

    def count_dead_letters(self, rejections: Sequence[tuple[Record, str, str]]) -> None:
        """Counts and logs committed dead letters, each a record, its reason and the detail."""
        for _, reason, _ in rejections:
            self._dead_letters.labels(reason).inc()
        if rejections:
            record, reason, detail = rejections[-1]
            log.warning(
                "%d sent to the dead-letter topic, the last from %s[%d] at offset %d (%s: %s). "
                "`tonewire redrive` sends them through again.",
                *(len(rejections), record.topic, record.partition, record.offset, reason, detail),
            )
