"""Looks at the intakes from outside: how far behind each partition is, and whether one has gone silent."""

import time
from collections.abc import Callable, Iterator, Sequence

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from tonewire_worker.delivery.intake import WEDGED_SECONDS, Intake
from tonewire_worker.errors import Outage
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.records import Offsets, Partition


class LagWatcher(Collector):
    """Runs on a thread of its own, so that lag still grows while a loop is failing."""

    def __init__(
        self,
        admin: Admin,
        intakes: Sequence[Intake],
        topics: Sequence[str],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._admin, self._intakes, self._topics, self._clock = admin, intakes, topics, clock
        self._ends: Offsets = {}
        self._oldest: Offsets = {}
        self._empty_at: dict[Partition, float] = {}
        self._stable: Offsets = {}
        self._behind_since: dict[Partition, tuple[int, float]] = {}

    def step(self) -> None:
        """Raises `Outage` while the brokers don't answer, which an idle consumer would not report."""
        owned = [partition for intake in self._intakes for partition in intake.owned]
        try:
            if not owned:
                self._admin.topic(self._topics[0])
            self._oldest = self._admin.offsets(owned, "oldest")
            self._ends = self._admin.offsets(owned, "end")
            stable = self._admin.offsets(owned, "stable")
        except Outage:
            # A dead broker explains any silence.
            self._behind_since = {}
            raise
        now = time.time()
        self._empty_at = {partition: self._empty_at.get(partition, 0.0) for partition in owned}
        self._empty_at |= {partition: now for partition, lag, _ in self._lags() if not lag}
        self._behind_since = dict(self._look_for_silence(stable))
        self._stable = stable

    def _look_for_silence(self, stable: Offsets) -> Iterator[tuple[Partition, tuple[int, float]]]:
        now = self._clock()
        for intake in self._intakes:
            positions = {
                p: intake.positions.get(p, self._committed(intake, p)) for p in intake.owned & stable.keys()
            }
            behind = {p: position for p, position in positions.items() if position < stable[p]}
            seen = {p: self._behind_since.get(p, (position, now)) for p, position in behind.items()}
            # While one partition's backlog is being read, the others may wait long for their turn.
            is_busy = any(seen[p][0] < position < self._stable.get(p, 0) for p, position in behind.items())
            for partition, position in behind.items():
                was, since = seen[partition]
                if is_busy or was != position:
                    since = now
                if intake.drained_at - since > WEDGED_SECONDS:
                    intake.restart_because = f"{partition} has records, but none came in {WEDGED_SECONDS:g} s"
                else:
                    yield partition, (position, since)

    def _committed(self, intake: Intake, partition: Partition) -> int:
        return max(intake.committed.get(partition, 0), self._oldest.get(partition, 0))

    def _lags(self) -> Iterator[tuple[Partition, int, Intake]]:
        ends = self._ends
        for intake in self._intakes:
            for partition in sorted(intake.owned & ends.keys()):
                end = max(ends[partition], intake.positions.get(partition, 0))
                yield partition, max(0, end - self._committed(intake, partition)), intake

    def collect(self) -> Iterator[Metric]:
        labels = ["topic", "partition"]
        lags = GaugeMetricFamily(
            "tonewire_lag_records",
            "Offsets between the committed one and the partition's end.",
            labels=labels,
        )
        ages = GaugeMetricFamily(
            "tonewire_oldest_waiting_seconds",
            "How long the oldest uncommitted record has waited.",
            labels=labels,
        )
        now = time.time()
        for partition, lag, intake in self._lags():
            where = [partition.topic, str(partition.partition)]
            lags.add_metric(where, lag)
            # It came no earlier than its neighbour in the log, nor before the partition was last seen empty.
            since = max(intake.timestamps.get(partition, 0) / 1000, self._empty_at.get(partition, 0.0))
            if not lag or since > 0:
                ages.add_metric(where, max(0.0, now - since) if lag else 0.0)
        yield from (lags, ages)
