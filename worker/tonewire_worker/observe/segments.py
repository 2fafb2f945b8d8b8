"""Counts reviews by the value of each segment, in a bounded number of series.

Every review is counted once in each segment, under its own value or under `other`, so the series of any
number of replicas add up to the reviews that they have labelled.
"""

import math
import re
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector, CollectorRegistry

OTHER, UNKNOWN = "other", "unknown"
MAX_VALUES = 100
"""How many values of one segment have series of their own."""
MIN_REVIEWS = 5
"""How many recent reviews a value needs for that. An id of a person or of an order seldom has as many."""
MAX_VALUE_LENGTH = 80

_MAX_WATCHED = 4_000
# Half-lives. They are in reviews, so that a backfill chooses the same values as the live stream did.
_SHORT, _LONG = 10_000, 200_000
_CONTACT_DETAILS = re.compile(r".@.+\.[^\W\d]{2}|^\+[\d ().-]{8,}$|^\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}$")


def may_be_shown(value: str) -> bool:
    """False for an e-mail address, a telephone number or free text, however many reviews have it."""
    return len(value) <= MAX_VALUE_LENGTH and value.isprintable() and not _CONTACT_DETAILS.search(value)


@dataclass(slots=True)
class _Volume:
    """A number of reviews. Each fades as later ones arrive: quickly in `recent`, slowly in `lasting`."""

    first_at: int
    at: int
    recent: float = 0.0
    lasting: float = 0.0

    def add(self, reviews: int, now: int) -> None:
        """`now` is how many reviews the segment has had in all."""
        age, self.at = now - self.at, now
        self.recent = self.recent * 0.5 ** (age / _SHORT) + reviews
        self.lasting = self.lasting * 0.5 ** (age / _LONG) + reviews

    def is_growing(self, whole: "_Volume") -> bool:
        """Whether it is new, or has more of the recent reviews than its share of the older ones explains."""
        # At its present rate it would have had ten reviews or more before its first.
        if self.recent * self.first_at > 10 * (self.at - self.first_at):
            return True
        older = whole.lasting - whole.recent
        expected = whole.recent * (self.lasting - self.recent) / older if older > 0 else 0.0
        return self.recent > expected + 3 * math.sqrt(expected) + 3


class _Segment:
    """One segment's counts, and the choice of the values that have series."""

    def __init__(self) -> None:
        self.counts: dict[str, Counter[str]] = {OTHER: Counter()}
        self._whole = _Volume(0, 0)
        self._volumes: dict[str, _Volume] = {}

    def add(self, batch: Mapping[str, Mapping[str, int]], size: int) -> None:
        """`batch` gives each value's reviews by label."""
        now = self._whole.at + size
        self._whole.add(size, now)
        hopefuls = []
        for value, by_label in batch.items():
            if (volume := self._volumes.get(value)) is None:
                volume = self._volumes[value] = _Volume(now - size, now)
            volume.add(sum(by_label.values()), now)
            # Rounded, so that five reviews which have begun to fade are still five.
            if value not in self.counts and round(volume.recent) >= MIN_REVIEWS and may_be_shown(value):
                hopefuls.append(value)
        if hopefuls:
            self._admit(hopefuls)
        for value, by_label in batch.items():
            counts = self.counts.get(value, self.counts[OTHER])
            for label, reviews in by_label.items():
                counts[label] += reviews
        if len(self._volumes) > _MAX_WATCHED:
            self._forget_rare_values()

    def _standing(self, value: str) -> tuple[bool, float]:
        volume = self._volumes[value]
        volume.add(0, self._whole.at)
        return volume.is_growing(self._whole), volume.recent

    def _admit(self, hopefuls: Sequence[str]) -> None:
        """Once the cap is reached, a value that is growing, or far larger, replaces the quietest."""
        quietest_last = None
        for (growing, recent), value in sorted(((self._standing(v), v) for v in hopefuls), reverse=True):
            if len(self.counts) > MAX_VALUES:
                if quietest_last is None:
                    shown = self.counts.keys() - {OTHER, *hopefuls}
                    quietest_last = sorted(((self._standing(v), v) for v in shown), reverse=True)
                if not quietest_last:
                    return
                (its_growing, its_recent), quietest = quietest_last[-1]
                # The margin keeps values of about the same size from taking turns.
                if not growing and (its_growing or recent < 2 * its_recent + MIN_REVIEWS):
                    return
                del self.counts[quietest], quietest_last[-1]
            self.counts[value] = Counter()

    def _forget_rare_values(self) -> None:
        def faded(value: str) -> float:
            volume = self._volumes[value]
            return float(volume.recent * 0.5 ** ((self._whole.at - volume.at) / _SHORT))

        for value in sorted(self._volumes.keys() - self.counts.keys(), key=faded)[: -_MAX_WATCHED // 2]:
            del self._volumes[value]


class SegmentCounter(Collector):
    """A counter with the labels `segment`, `value` and `label`, which takes a whole batch at once."""

    def __init__(self, name: str, meaning: str, registry: CollectorRegistry) -> None:
        self._name, self._meaning = name, meaning
        self._segments: dict[str, _Segment] = {}
        self._labels: Sequence[str] = ()
        self._lock = threading.Lock()
        registry.register(self)

    def count(
        self, columns: Mapping[str, Sequence[str | None]], label_indices: NDArray[Any], labels: Sequence[str]
    ) -> None:
        """`columns` has each review's value, by segment. `label_indices` has its place in `labels`."""
        if not len(label_indices):
            return
        batches = {name: _tally(values, label_indices, labels) for name, values in columns.items()}
        with self._lock:
            self._labels = labels
            for name, batch in batches.items():
                if name not in self._segments:
                    self._segments[name] = _Segment()
                self._segments[name].add(batch, len(label_indices))

    def collect(self) -> Iterator[Metric]:
        family = CounterMetricFamily(self._name, self._meaning, labels=["segment", "value", "label"])
        with self._lock:
            for name, segment in self._segments.items():
                for value, counts in segment.counts.items():
                    # A label with no review yet is exported as 0, so that Prometheus sees its first rise.
                    for label in self._labels:
                        family.add_metric([name, value, label], counts[label])
        yield family


def _tally(
    values: Sequence[str | None], label_indices: NDArray[Any], labels: Sequence[str]
) -> dict[str, dict[str, int]]:
    """Each value's reviews by label."""
    if values.count(values[0]) == len(values):
        # As the language often is. This takes a fifth of the time.
        counts = np.bincount(label_indices, minlength=len(labels)).tolist()
        return {_watched(values[0]): dict(zip(labels, counts, strict=True))}
    batch: dict[str, dict[str, int]] = {}
    for (value, index), reviews in Counter(zip(values, label_indices.tolist(), strict=True)).items():
        by_label, label = batch.setdefault(_watched(value), {}), labels[index]
        by_label[label] = by_label.get(label, 0) + reviews
    return batch


def _watched(value: str | None) -> str:
    """A value that is too long ever to be shown is not kept in memory."""
    return UNKNOWN if not value else OTHER if len(value) > MAX_VALUE_LENGTH else value
