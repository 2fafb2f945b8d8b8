"""Writes a batch's records and commits its offsets. The whole order of the two is in `Courier.deliver`."""

import uuid
from typing import Literal

from tonewire_worker.delivery.intake import RecordBatch
from tonewire_worker.delivery.topics import Destinations
from tonewire_worker.errors import Denied, NoTransactions, Outage
from tonewire_worker.kafka.port import Client, Consumer, Producer
from tonewire_worker.kafka.records import Outgoing

Delivery = Literal["exactly-once", "at-least-once"]


class Courier:
    """Owns a relay's producer, and replaces it after any failure."""

    def __init__(self, client: Client, group: str, delivery: Delivery, destinations: Destinations) -> None:
        self._client, self._destinations = client, destinations
        # Each replica needs an id of its own. It is kept across producers, so a new one fences the last.
        self._id = f"{group}.{uuid.uuid4().hex[:12]}" if delivery == "exactly-once" else None
        self._producer: Producer | None = None
        self._has_worked = False
        self.in_doubt = False
        """Whether the last delivery failed while committing, and so may have committed after all."""

    def connect(self) -> Producer:
        if self._producer is None:
            limits = self._destinations.prepare()
            try:
                self._producer = self._client.producer(self._id, limits)
            except NoTransactions as outage:
                if self._id is None or self._has_worked:
                    raise
                raise Denied(
                    f"the broker refuses transactions ({outage}). This login needs the right to write with "
                    f"transactional ids that begin {self._id.rpartition('.')[0]}. If the broker has no "
                    "transactions, run with --delivery at-least-once. If it is only restarting, try again."
                ) from outage
            self._has_worked = True
        return self._producer

    def deliver(self, outgoing: Outgoing, batch: RecordBatch, consumer: Consumer) -> None:
        producer, self.in_doubt = self.connect(), False
        outgoing = self._destinations.with_keys(outgoing)
        try:
            if self._id is None:
                producer.send(outgoing)
                self.in_doubt = True
                consumer.commit(batch.offsets, batch.notes)
            else:
                producer.begin()
                producer.send(outgoing)
                producer.add_offsets(batch.offsets, batch.membership, batch.notes)
                self.in_doubt = True
                producer.commit()
        except Outage:
            # Never reused: an aborted transaction's offsets can leak into the producer's next one.
            self.close()
            raise
        self.in_doubt = False

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.close()
