"""The ledger's metrics. Gauges are worked out at scrape time, and leave with their partition."""

import logging
import time
from collections import Counter as Counts
from collections.abc import Callable, Iterator, Mapping
from itertools import product

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tonewire.model import Model
from tonewire.ratings import SENTIMENTS
from tonewire_worker.accuracy.book import News
from tonewire_worker.accuracy.figures import FROM_FEEDBACK, FROM_RATING, RIGHT, Figures
from tonewire_worker.accuracy.labels import positions
from tonewire_worker.config.accuracy import PARTITIONS, LedgerSettings
from tonewire_worker.kafka.records import Partition
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.ledger import Holding

log = logging.getLogger(__name__)

OUTCOMES = ("scored", "duplicate", "corrected", "abstention", "never_matched", "invalid")
_CELL = ["predicted", "actual", "model", "source"]

# For each field of `Figures`: its metric, meaning and labels.
_WINDOW = {
    "cells": ("rolling_feedback", "The window's confusion matrix.", _CELL),
    "abstentions": (
        "rolling_abstentions",
        "Feedback in the window that is not scored, because the model abstained.",
        ["model", "source"],
    ),
    "reviews": ("rolling_reviews", "Reviews in the window. An edited one counts once.", ["model"]),
    "covered": (
        "rolling_covered_reviews",
        "Those of the window's reviews that have feedback, or a rating.",
        ["model", "source"],
    ),
    "shadow_cells": ("rolling_shadow_feedback", "The window's confusion matrix for a shadow model.", _CELL),
    "pairs": (
        "rolling_shadow_pairs",
        "Feedback in the window on reviews that both models saw, by which of them was right.",
        ["right", "model", "live_model", "source"],
    ),
}


def _gauge(name: str, meaning: str, labels: list[str]) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"tonewire_{name}", meaning, labels=labels)


def zeros(settings: LedgerSettings, model: Model, shadow: Model | None) -> Figures:
    """The series that these settings can fill, so that each is there from the start."""
    figures = Figures()
    figures.reviews[model.id,] = 0
    rated = any(positions(SENTIMENTS, among=model.labels).values())
    for source in [FROM_FEEDBACK] * bool(settings.feedback_topic) + [FROM_RATING] * rated:
        figures.abstentions[model.id, source] = figures.covered[model.id, source] = 0
        for predicted, actual in product(model.labels, repeat=2):
            figures.cells[predicted, actual, model.id, source] = 0
            if shadow:
                figures.shadow_cells[predicted, actual, shadow.id, source] = 0
        if shadow:
            figures.pairs.update(Counts({(right, shadow.id, model.id, source): 0 for right in RIGHT}))
    return figures


class LedgerCounters:
    def __init__(self, metrics: Metrics, empty: Figures) -> None:
        self._outcomes = metrics.feedback_outcomes
        self._cells = metrics.feedback
        self._evictions = metrics.ledger_evictions
        self._unreadable = metrics.ledger_unreadable
        self._has_evicted = False
        self.count(News(Counts(dict.fromkeys(OUTCOMES, 0)), empty))

    def count(self, news: News) -> None:
        for outcome, count in news.outcomes.items():
            self._outcomes.labels(outcome).inc(count)
        for cell, count in news.scored.cells.items():
            self._cells.labels(*cell).inc(count)
        self._evictions.inc(news.evictions)
        self._unreadable.inc(news.unreadable)
        if news.evictions and not self._has_evicted:
            self._has_evicted = True
            log.warning(
                "The ledger is full, and forgets its oldest reviews early. tonewire_ledger_held_seconds says "
                "how far back it reaches. Raise --ledger-capacity to reach further."
            )
        if news.unreadable:
            log.warning("Skipped ledger records that a newer release or another program wrote.")


class LedgerGauges(Collector):
    def __init__(
        self,
        holdings: Callable[[], Mapping[Partition, Holding]],
        empty: Figures,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._holdings, self._empty, self._clock = holdings, empty, clock

    def collect(self) -> Iterator[Metric]:
        count = _gauge("ledger_partitions", "How many partitions the ledger has.", [])
        count.add_metric([], PARTITIONS)
        ready, offset, entries, held, waiting = own = [
            _gauge(name, meaning, ["partition"])
            for name, meaning in (
                ("ledger_ready", "0 while this replica replays a partition that it owns, and then 1."),
                ("ledger_offset", "How far this replica has read the partition."),
                ("ledger_entries", "Reviews and feedback events remembered."),
                ("ledger_held_seconds", "The feedback horizon, or less where the capacity cuts it short."),
                ("feedback_waiting", "Feedback events whose review has not come."),
            )
        ]
        window = {part: _gauge(name, text, [*by, "partition"]) for part, (name, text, by) in _WINDOW.items()}
        now, share = self._clock(), Figures()
        holdings = {str(p.partition): (holding, holding.ready) for p, holding in self._holdings().items()}
        for number, (holding, is_ready) in sorted(holdings.items()):
            ready.add_metric([number], is_ready)
            offset.add_metric([number], holding.position)
            entries.add_metric([number], holding.book.size)
            if not is_ready:
                continue
            held.add_metric([number], holding.book.held(now))
            waiting.add_metric([number], holding.book.waiting)
            figures = holding.book.figures(now)
            figures.merge(self._empty)
            share.merge(figures)
            for part, family in window.items():
                for labels, value in sorted(getattr(figures, part).items()):
                    family.add_metric([*labels, number], value)
        accuracy = _gauge(
            "rolling_accuracy_ratio", "Accuracy in the window, on this replica's share.", ["model", "source"]
        )
        if all(is_ready for _, is_ready in holdings.values()):
            for labels, matrix in share.matrices().items():
                accuracy.add_metric(labels, matrix.correct / matrix.total)
        yield from (count, *own, *window.values(), accuracy)
