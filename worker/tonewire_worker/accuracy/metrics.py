"""Fills the ledger's metrics. Gauges are worked out at each scrape, and leave with their partition."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import product

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tonewire.evaluation.confusion import name_of
from tonewire.labels import SENTIMENTS, match_label
from tonewire.model import Model
from tonewire_worker.accuracy.arrivals import OUTCOMES
from tonewire_worker.accuracy.figures import RIGHT, Cell, Figures
from tonewire_worker.accuracy.partition import Increments, LedgerPartition
from tonewire_worker.accuracy.soundness import AUDIT, FEEDBACK, RATING
from tonewire_worker.config.accuracy import PARTITIONS, LedgerSettings
from tonewire_worker.observe import metrics as declared
from tonewire_worker.observe.metrics import Metrics, ScrapedGauge

log = logging.getLogger(__name__)

OwnedPartitions = Callable[[], Iterable[tuple[int, LedgerPartition, int, bool]]]
"""Gives each owned partition's number, its entries, how far it is read, and whether its replay is done."""


class LedgerMetrics(Collector):
    """Adds to the ledger's counters, and answers a scrape with its gauges."""

    def __init__(
        self,
        settings: LedgerSettings,
        metrics: Metrics,
        model: Model,
        shadow: Model | None,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._horizon, self._metrics, self._clock = settings.feedback_horizon.total_seconds(), metrics, clock
        self._zeros = _zeros(settings, model, shadow)
        self._owned: OwnedPartitions = list
        self._has_sampled = False
        outcomes = Counter(dict.fromkeys((*OUTCOMES, "abstention", "invalid"), 0))
        self.count(Increments(outcomes, self._zeros.cells))

    def export(self, owned: OwnedPartitions) -> None:
        self._owned = owned
        self._metrics.registry.register(self)

    def count(self, increments: Increments) -> None:
        for outcome, count in increments.outcomes.items():
            self._metrics.feedback_outcomes.labels(outcome).inc(count)
        for cell, count in increments.cells.items():
            self._metrics.feedback.labels(*_spelled(cell)).inc(count)
        self._metrics.ledger_evictions.inc(increments.evictions)
        self._metrics.ledger_unreadable.inc(increments.unreadable)
        if increments.evictions and not self._has_sampled:
            self._has_sampled = True
            log.info(
                "The ledger is full, so the rolling figures now come from a uniform sample of the reviews. "
                "tonewire_ledger_sample_ratio gives its share, and a larger --ledger-capacity raises it."
            )
        if increments.unreadable:
            log.warning("Skipped ledger records that a newer release or another program wrote.")

    def collect(self) -> Iterator[Metric]:
        families: dict[ScrapedGauge, GaugeMetricFamily] = {}

        def put(gauge: ScrapedGauge, value: float | None, *labels: object) -> None:
            if value is not None:
                families.setdefault(gauge, gauge.family()).add_metric(list(map(str, labels)), value)

        put(declared.LEDGER_PARTITIONS, PARTITIONS)
        now, owned, together = self._clock(), list(self._owned()), Figures()
        for number, partition, offset, is_ready in owned:
            put(declared.LEDGER_READY, is_ready, number)
            put(declared.LEDGER_OFFSET, offset, number)
            put(declared.LEDGER_ENTRIES, partition.size, number)
            if not is_ready:
                continue
            put(declared.LEDGER_HELD, self._horizon, number)
            put(declared.LEDGER_SAMPLE, partition.share_sampled(now), number)
            put(declared.FEEDBACK_WAITING, partition.waiting, number)
            figures = partition.figures(now)
            figures.merge(self._zeros)
            together.merge(figures)
            for name, gauge in declared.ROLLING_COUNTS.items():
                for labels, count in getattr(figures, name).items():
                    put(gauge, count, *(_spelled(labels) if "predicted" in gauge.labels else labels), number)
        if all(is_ready for *_, is_ready in owned):
            for (model, source), matrix in together.matrices().items():
                if not together.why_no_accuracy(model, source, matrix):
                    put(declared.ROLLING_ACCURACY, matrix.accuracy, model, source)
                    put(declared.ROLLING_ANSWERED, matrix.share_answered, model, source)
        yield from families.values()


def _spelled(cell: Cell) -> tuple[str, ...]:
    predicted, actual, model, source = cell
    return name_of(predicted), name_of(actual), model, source


def _zeros(settings: LedgerSettings, model: Model, shadow: Model | None) -> Figures:
    """A count of 0 for each series that these settings can fill, so that it is there from the start."""
    figures = Figures()
    figures.reviews[model.id,] = figures.without_text[model.id,] = figures.under_shared_ids[model.id,] = 0
    sources = [RATING] if any(match_label(sentiment, model.labels) for sentiment in SENTIMENTS) else []
    if settings.feedback_topic:
        sources += [FEEDBACK, AUDIT]
        figures.corrections[model.id,] = 0
    for source in sources:
        figures.covered[model.id, source] = figures.beyond_scale[source,] = 0
        for predicted, actual in product((*model.labels, None), model.labels):
            figures.cells[predicted, actual, model.id, source] = 0
            if shadow:
                figures.shadow_cells[predicted, actual, shadow.id, source] = 0
        if shadow:
            figures.pairs.update({(right, shadow.id, model.id, source): 0 for right in RIGHT})
    return figures
