"""The worker's loop: poll a batch, process it, deliver it."""

import time
from collections.abc import Sequence
from typing import Generic, Protocol, TypeVar

from tonewire_worker.delivery.breaker import Breaker
from tonewire_worker.delivery.courier import Courier
from tonewire_worker.delivery.intake import Batch, Intake
from tonewire_worker.errors import Halt, Outage
from tonewire_worker.events.dead_letter import Rejection
from tonewire_worker.kafka.records import Outgoing, Record
from tonewire_worker.observe.metrics import StreamMetrics


class Processed(Protocol):
    @property
    def outgoing(self) -> Outgoing: ...
    @property
    def rejections(self) -> Sequence[Rejection]: ...


Result = TypeVar("Result", bound=Processed)


class Handler(Protocol[Result]):
    def process(self, records: Sequence[Record]) -> Result:
        """Has no effects: a batch is processed again after a failure."""

    def count(self, result: Result) -> None:
        """Called once the result is committed."""


class Relay(Generic[Result]):
    def __init__(
        self,
        intake: Intake,
        handler: Handler[Result],
        courier: Courier,
        breaker: Breaker,
        metrics: StreamMetrics,
    ) -> None:
        self.intake, self._handler, self._courier = intake, handler, courier
        self._breaker, self._metrics = breaker, metrics
        self._failed: tuple[Batch, Result] | None = None

    def step(self) -> str | None:
        """Returns why no work can be done just now, if that is so."""
        self.intake.poll()
        if self._failed:
            self._recover(*self._failed)
        if batch := self.intake.batch():
            started = time.monotonic()
            result = self._handler.process(batch.records)
            if starts := self._breaker.trips_at(batch.records, _rejected(result)):
                self._halt(batch.before(starts), result.rejections[-1])
            self._deliver(batch, result)
            self._metrics.batch_seconds.observe(time.monotonic() - started)
        return None if self.intake.is_member else "joining its group"

    def _deliver(self, batch: Batch, result: Result) -> None:
        try:
            self._courier.deliver(result.outgoing, batch, self.intake.consumer)
        except Outage:
            self._failed = batch, result
            self._metrics.aborts.inc()
            self.intake.shrink()
            raise
        self.intake.release(batch.offsets)
        self._count(batch, result)

    def _recover(self, batch: Batch, result: Result) -> None:
        """Goes back to the committed offsets. The new producer ends the failed transaction for good."""
        self._courier.connect()
        if self._courier.in_doubt:
            committed = self.intake.consumer.committed(batch.offsets)
            self.intake.release(committed)
            if committed == batch.offsets:
                self._count(batch, result)
        self._failed = None

    def _count(self, batch: Batch, result: Result) -> None:
        self._breaker.note(batch.records, _rejected(result))
        self._handler.count(result)

    def _halt(self, readable: Batch, last: Rejection) -> None:
        self._deliver(readable, self._handler.process(readable.records))
        self._metrics.halted.set(1)
        raise Halt(
            f"nearly every recent record of {last.record.topic} is unreadable "
            f"({last.reason}: {last.detail}). They stay in the topic. `tonewire doctor` proposes settings "
            "that fit them; restart with those, or with --max-bad-records 0 to "
            "send them all to the dead-letter topic."
        )

    def close(self) -> None:
        self._courier.close()
        self.intake.close()


def _rejected(result: Processed) -> list[Record]:
    return [rejection.record for rejection in result.rejections]
