"""The port's producer on kafka-python."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from kafka import KafkaProducer
from kafka.errors import KafkaError
from kafka.partitioner import DefaultPartitioner

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.errors import NoTransactions, Outage
from tonewire_worker.kafka import port
from tonewire_worker.kafka.kafka_python.config import CALL_MS, common_config, native, outages
from tonewire_worker.kafka.kafka_python.patches import forbid_creating_topics
from tonewire_worker.kafka.partitioning import partitions_of
from tonewire_worker.kafka.port import within
from tonewire_worker.kafka.records import Header, Offsets, Outgoing, Sends


def _without_nulls(headers: Sequence[Header]) -> list[tuple[str, bytes]]:
    """kafka-python cannot write a null header value."""
    return [(name, value or b"") for name, value in headers]


class _Murmur2(DefaultPartitioner):  # type: ignore[misc]
    """The default's choices, made beforehand for a whole batch, in compiled code."""

    def __init__(self) -> None:
        self.choices: dict[bytes, int] = {}

    def partition(
        self,
        topic: str,
        key: object,
        key_bytes: bytes | None,
        value: object,
        value_bytes: object,
        cluster: Any,
    ) -> int:
        if key_bytes is None:
            return int(super().partition(topic, key, key_bytes, value, value_bytes, cluster))
        return self.choices[key_bytes]


class KafkaPythonProducer:
    """A `port.Producer` around one producer of kafka-python."""

    def __init__(self, settings: ConnectionSettings, transactional_id: str | None, limits: Collection[int]):
        self._partitioner = _Murmur2()
        self._in_transaction = False
        config = {
            "batch_size": min(256 << 10, *limits),
            # `send` flushes, so nothing waits this long. Lingering keeps the sender off the GIL until then.
            "linger_ms": 1_000,
            # The broker is still finishing one transaction when the next begins, and asks for a retry.
            "retry_backoff_ms": 5,
            "transaction_timeout_ms": port.TRANSACTION_TIMEOUT_MS,
            "metadata_max_age_ms": port.METADATA_MAX_AGE_MS,
            "delivery_timeout_ms": CALL_MS,
            "metrics_enabled": False,
            **common_config(settings, KafkaProducer),
            "max_block_ms": CALL_MS,
            "max_request_size": max(limits),
            "partitioner": self._partitioner,
            "acks": "all",
            "allow_auto_create_topics": False,
        }
        if transactional_id is None:
            # A broker without transactions may lack idempotence too. One request at a time keeps the order.
            config |= {"enable_idempotence": False, "max_in_flight_requests_per_connection": 1}
        with outages("connecting"):
            self._client = KafkaProducer(transactional_id=transactional_id, **config)
        forbid_creating_topics(self._client)
        if transactional_id is not None:
            try:
                with outages("starting transactions"):
                    self._client.init_transactions()
            except Outage as outage:
                self.close()
                raise NoTransactions(str(outage)) from outage

    def begin(self) -> None:
        with outages("beginning a transaction"):
            self._client.begin_transaction()
        self._in_transaction = True

    def send(self, outgoing: Outgoing, timestamp: int | None = None) -> None:
        sent = {topic: self._enqueue(topic, Sends.of(sends), timestamp) for topic, sends in outgoing.items()}
        with outages(f"writing to {', '.join(outgoing)}"):
            self._client.flush(port.CALL_SECONDS)
        # A commit succeeds even after a record of its transaction has failed, so look at every one.
        for topic, futures in sent.items():
            for future in futures:
                if not future.succeeded():
                    with outages(f"writing to {topic}"):
                        future.get(port.CALL_SECONDS)

    def _enqueue(self, topic: str, sends: Sends, timestamp: int | None) -> list[Any]:
        send = self._client.send
        with outages(f"writing to {topic}"):
            keys = [key for key in sends.keys if key is not None]
            partitions = partitions_of(keys, len(self._client.partitions_for(topic)) or 1)
            self._partitioner.choices = dict(zip(keys, partitions.tolist(), strict=True))
            try:
                return [
                    send(topic, value, key, headers and _without_nulls(headers), partition, timestamp)
                    for key, value, headers, partition in sends
                ]
            except ValueError as error:
                # What `send` raises when the topic is deleted between two of its own steps.
                raise KafkaError(error) from error

    def add_offsets(self, offsets: Offsets, membership: object, notes: port.Notes = None) -> None:
        with outages("adding offsets to a transaction"):
            within(
                port.CALL_SECONDS,
                "adding offsets to a transaction",
                lambda: self._client.send_offsets_to_transaction(native(offsets, notes), membership),
            )

    def commit(self) -> None:
        with outages("committing"):
            within(port.CALL_SECONDS, "committing", self._client.commit_transaction)
        self._in_transaction = False

    def close(self) -> None:
        if self._in_transaction:
            with suppress(Outage), outages("aborting"):
                within(port.CLOSE_SECONDS, "aborting", self._client.abort_transaction)
        # Given a time-out, `close` would raise from its flush and leave the sender's thread running for good.
        with suppress(Outage), outages("closing"):
            within(port.CLOSE_SECONDS, "closing", self._client.close)
