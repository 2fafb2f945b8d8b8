"""A histogram that takes a whole batch at once. prometheus-client's costs a microsecond a value."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.registry import Collector, CollectorRegistry
from prometheus_client.utils import floatToGoString


class Series:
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
    """Exported as a Prometheus histogram. `labels` gives the series to observe on."""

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
        self._series: dict[tuple[str, ...], Series] = {}
        registry.register(self)

    def labels(self, *values: str) -> Series:
        return self._series.setdefault(values, Series(self._bounds))

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._meaning, labels=self._labels)
        for values, series in list(self._series.items()):
            counts, total = series.state
            buckets = zip(map(floatToGoString, self._bounds.tolist()), counts.cumsum().tolist(), strict=True)
            family.add_metric(values, list(buckets), total)
        yield family
