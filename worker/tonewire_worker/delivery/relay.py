"""The worker's loop: poll a batch, process it, deliver it."""

import time
from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from tonewire_worker.delivery.courier import Courier
from tonewire_worker.delivery.intake import Intake, RecordBatch
from tonewire_worker.errors import Outage
from tonewire_worker.kafka.records import Outgoing, Record
from tonewire_worker.observe.metrics import StreamMetrics


class Processed(Protocol):
    """What a handler made of a batch."""

    @property
    def outgoing(self) -> Outgoing: ...


Result = TypeVar("Result", bound=Processed)


class Handler(Protocol[Result]):
    """What one stream does with its records."""

    def process(self, records: Sequence[Record]) -> Result:
        """Has no effects: a batch is processed again after a failure."""

    def count(self, result: Result) -> None:
        """Called once the result is committed."""


class Relay(Generic[Result]):
    """Takes each batch of an intake through a handler to a courier, and counts it once, after its commit."""

    def __init__(
        self, intake: Intake, handler: Handler[Result], courier: Courier, metrics: StreamMetrics
    ) -> None:
        self.intake, self._handler, self._courier, self._metrics = intake, handler, courier, metrics
        self._failed: tuple[RecordBatch, Result] | None = None

    def step(self) -> str | None:
        """Deals with one batch, if there is one. Returns what keeps it from its work, if anything does."""
        self.intake.poll()
        if self._failed:
            self._recover(*self._failed)
        if batch := self.intake.batch():
            started = time.monotonic()
            result = self._handler.process(batch.records)
            seconds = time.monotonic() - started
            self._deliver(batch, result)
            self.intake.limit.adapt(len(batch.records), seconds)
            self._metrics.batch_seconds.observe(time.monotonic() - started)
        return self.intake.subscription.problem if self.intake.is_member else "joining its group"

    def _deliver(self, batch: RecordBatch, result: Result) -> None:
        try:
            self._courier.deliver(result.outgoing, batch, self.intake.consumer)
        except Outage:
            self._failed = batch, result
            self._metrics.aborts.inc()
            self.intake.limit.shrink()
            raise
        self.intake.release(batch.offsets)
        self._handler.count(result)

    def _recover(self, batch: RecordBatch, result: Result) -> None:
        """Goes back to the committed offsets. The new producer ends the failed transaction for good."""
        self._courier.connect()
        if self._courier.in_doubt:
            committed = self.intake.consumer.committed(batch.offsets)
            self.intake.release(committed)
            if committed == batch.offsets:
                self._handler.count(result)
        self._failed = None

    def close(self) -> None:
        self._courier.close()
        self.intake.close()
