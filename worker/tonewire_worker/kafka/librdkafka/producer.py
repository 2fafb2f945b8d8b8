"""The port's producer on confluent-kafka."""

import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice, repeat
from typing import Any

from confluent_kafka import (
    KafkaError,
    Message,
    Producer,
)

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.errors import NoTransactions, Outage
from tonewire_worker.kafka import port
from tonewire_worker.kafka.librdkafka.calls import Calls, describe, native, outages
from tonewire_worker.kafka.librdkafka.config import common_config
from tonewire_worker.kafka.partitioning import rounds
from tonewire_worker.kafka.records import Offsets, Outgoing, Sends

# `close` tries an abort of its own and warns if that fails, which would break the log's format.
warnings.filterwarnings("ignore", "Producer .* during close", RuntimeWarning)

# A little under the deadline, since librdkafka's own error says more.
_OWN_SECONDS = port.CALL_SECONDS - 1
_MANY_SENDS = 200
_ANY_PARTITION = -1
_PURGED = (KafkaError._PURGE_QUEUE, KafkaError._PURGE_INFLIGHT)
_SECONDS_FOR_THE_CAUSE = 0.5


class LibrdkafkaProducer:
    """A `port.Producer` around one producer of confluent-kafka."""

    def __init__(self, settings: ConnectionSettings, transactional_id: str | None, limits: Collection[int]):
        self._failure: str | None = None
        self._refusal: str | None = None
        self._calls = Calls()
        self._in_transaction = False
        self._partition_counts: dict[str, int] = {}
        self._batch_bytes = min(1_000_000, *limits)
        config: dict[str, Any] = {
            "batch.size": self._batch_bytes,
            # `send` flushes, so nothing waits this long.
            "linger.ms": 100,
            "retry.backoff.ms": 5,
            "topic.metadata.refresh.interval.ms": port.METADATA_MAX_AGE_MS,
            **common_config(settings),
            "message.max.bytes": max(1_000, *limits),
            "partitioner": "murmur2_random",
            "acks": "all",
            "allow.auto.create.topics": False,
            # Every failure is reported. A callback for every success would cost more than labelling.
            "delivery.report.only.error": True,
            "on_delivery": self._report,
        }
        if transactional_id is None:
            # A broker without transactions may lack idempotence too. One request at a time keeps the order.
            config["max.in.flight.requests.per.connection"] = 1
        else:
            config = {"transaction.timeout.ms": port.TRANSACTION_TIMEOUT_MS} | config
            config["transactional.id"] = transactional_id
        with outages("connecting"):
            self._client = Producer(config)
        if transactional_id is not None:
            try:
                self._calls.make(
                    "starting transactions", partial(self._client.init_transactions, _OWN_SECONDS)
                )
            except Outage as outage:
                self.close()
                raise NoTransactions(str(outage)) from outage

    def _report(self, error: KafkaError | None, message: Message) -> None:
        if error is not None:
            self._failure = f"writing to {message.topic()}: {describe(error)}"
            if error.code() not in _PURGED:
                self._refusal = self._refusal or self._failure

    def begin(self) -> None:
        with outages("beginning a transaction"):
            self._client.begin_transaction()
        self._in_transaction = True

    def send(self, outgoing: Outgoing, timestamp: int | None = None) -> None:
        try:
            for topic, sends in outgoing.items():
                with outages(f"writing to {topic}"):
                    for number, each in enumerate(self._rounds(topic, Sends.of(sends))):
                        if number:
                            self._flush(topic)
                        self._enqueue(topic, each, timestamp)
            self._flush(", ".join(outgoing))
        except Outage as outage:
            # One refused record fails its whole transaction. The errors of the other records may come first,
            # and do not say why.
            if self._refusal is None:
                with suppress(Outage), outages("waiting for the cause"):
                    self._client.flush(_SECONDS_FOR_THE_CAUSE)
            raise Outage(self._refusal or str(outage)) from outage

    def _rounds(self, topic: str, sends: Sends) -> list[Sends]:
        """librdkafka sends a partition one batch at a time, and a thread spins while a second one waits."""
        if len(sends) < _MANY_SENDS:
            return [sends]
        if topic not in self._partition_counts:
            ask = partial(self._client.list_topics, topic, _OWN_SECONDS)
            found = self._calls.make(f"writing to {topic}", ask).topics[topic]
            self._partition_counts[topic] = len(found.partitions) or 1
        return rounds(sends, self._partition_counts[topic], self._batch_bytes * 19 // 20)

    def _enqueue(self, topic: str, sends: Sends, timestamp: int | None) -> None:
        partitions = [_ANY_PARTITION if partition is None else partition for partition in sends.partitions]
        # `produce` is given its arguments by position, which keeps the loop out of Python. Between the
        # partition and the headers come two callbacks and the timestamp, where 0 means now.
        columns: list[Iterable[Any]] = [repeat(topic), sends.values, sends.keys, partitions]
        columns += repeat(None), repeat(None), repeat(timestamp or 0), sends.headers
        produce: Any = self._client.produce
        # Each record that is queued leaves a mark, so after a full queue the loop in C can go on from there.
        queued: list[None] = []
        while len(queued) < len(sends):
            try:
                queued.extend(map(produce, *(islice(column, len(queued), None) for column in columns)))
            except BufferError:
                self._flush(topic)

    def _flush(self, topics: str) -> None:
        with outages(f"writing to {topics}"):
            waiting = self._client.flush(port.CALL_SECONDS)
        if self._failure:
            raise Outage(self._failure)
        if waiting:
            raise Outage(f"writing to {topics}: no answer from Kafka in {port.CALL_SECONDS:g} s")

    def add_offsets(self, offsets: Offsets, membership: object, notes: port.Notes = None) -> None:
        add = partial(
            self._client.send_offsets_to_transaction, native(offsets, notes), membership, _OWN_SECONDS
        )
        self._calls.make("adding offsets to a transaction", add)

    def commit(self) -> None:
        self._calls.make("committing", partial(self._client.commit_transaction, _OWN_SECONDS))
        self._in_transaction = False

    def close(self) -> None:
        def discard() -> None:
            if self._in_transaction:
                with suppress(Outage), outages("aborting"):
                    self._client.abort_transaction(port.CLOSE_SECONDS / 2)
            with suppress(Outage), outages("closing"):
                self._client.purge(blocking=False)
                self._client.flush(0)
            self._client.close()

        with suppress(Outage):
            self._calls.make("closing", discard, port.CLOSE_SECONDS)
