"""The port's consumer on confluent-kafka."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.errors import Outage
from tonewire_worker.kafka import port
from tonewire_worker.kafka.librdkafka.calls import Calls, describe, native, outages
from tonewire_worker.kafka.librdkafka.config import common_config
from tonewire_worker.kafka.records import Offsets, Partition, Records


def _runs(messages: list[Any]) -> Iterator[tuple[Partition, Records]]:
    """Column by column, which keeps the loop over the messages out of Python."""
    topics, partitions = list(map(Message.topic, messages)), list(map(Message.partition, messages))
    start = 0
    for _, same_topic in groupby(topics):
        for _, same_partition in groupby(partitions[start : start + len(list(same_topic))]):
            run = messages[start : start + len(list(same_partition))]
            source = Partition(topics[start], partitions[start])  # type: ignore[arg-type]
            yield source, _records(source, run)
            start += len(run)


def _headers(messages: list[Any]) -> list[Any]:
    """None for a message with a header name that is not UTF-8, which confluent-kafka cannot give."""
    headers: list[Any] = []
    # Each message is asked only once: after that error, a second answer holds a null pointer.
    rest = map(Message.headers, messages)
    while len(headers) < len(messages):
        try:
            headers.extend(rest)
        except (UnicodeDecodeError, SystemError):
            headers.append(None)
    return headers


def _records(source: Partition, messages: list[Any]) -> Records:
    offsets: list[Any] = list(map(Message.offset, messages))
    timestamps = list(map(itemgetter(1), map(Message.timestamp, messages)))
    keys, values = list(map(Message.key, messages)), list(map(Message.value, messages))
    return Records([source] * len(messages), offsets, timestamps, keys, values, _headers(messages))


class LibrdkafkaConsumer:
    """A `port.Consumer` around one consumer of confluent-kafka."""

    def __init__(self, settings: ConnectionSettings, group: str, fetch_bytes: int) -> None:
        self._moves: list[port.Reassignment] = []
        self._ends: Offsets = {}
        self._calls = Calls()
        self._member_id: str | None = None
        self._replay = False
        # This one arrives as lost partitions too.
        self._harmless = {KafkaError._MAX_POLL_EXCEEDED}
        config = {
            "session.timeout.ms": port.SESSION_TIMEOUT_MS,
            "heartbeat.interval.ms": port.HEARTBEAT_MS,
            "max.poll.interval.ms": port.MAX_POLL_INTERVAL_MS,
            "topic.metadata.refresh.interval.ms": port.METADATA_MAX_AGE_MS,
            "fetch.max.bytes": fetch_bytes,
            # librdkafka wants this no larger. It limits only what a client writes.
            "message.max.bytes": 1_000,
            "queued.max.messages.kbytes": 4 << 10,
            "queued.min.messages": 10_000,
            # With a full queue the default sleeps a second, in which the worker runs dry.
            "fetch.queue.backoff.ms": 10,
            **common_config(settings),
            "group.id": group,
            "partition.assignment.strategy": "cooperative-sticky",
            "enable.auto.commit": False,
            "enable.auto.offset.store": False,
            "auto.offset.reset": "earliest",
            "isolation.level": "read_committed",
            # These arrive in order with the records, and carry the position past any trailing markers.
            "enable.partition.eof": True,
        }
        with outages("connecting"):
            self._client = Consumer(config)

    def subscribe(self, topics: Sequence[str], replay: bool) -> None:
        self._replay = replay
        self._client.subscribe(list(topics), on_assign=self._gain, on_revoke=self._lose, on_lost=self._lose)

    def assign(self, starts: Offsets) -> None:
        # librdkafka looks up the group that it will never join, and ACLs may refuse that.
        self._harmless.add(KafkaError.GROUP_AUTHORIZATION_FAILED)
        self._client.assign(native(starts))

    def _gain(self, client: Consumer, partitions: list[TopicPartition]) -> None:
        self._member_id = client.memberid()
        if self._replay:
            client.incremental_assign(
                [TopicPartition(p.topic, p.partition, OFFSET_BEGINNING) for p in partitions]
            )
        self._note(True, partitions)

    def _lose(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._note(False, partitions)

    def _note(self, gained: bool, partitions: list[TopicPartition]) -> None:
        moved = frozenset(Partition(p.topic, p.partition) for p in partitions)
        self._ends = {partition: end for partition, end in self._ends.items() if partition not in moved}
        self._moves.append(port.Reassignment(gained, moved))

    def poll(self, max_records: int, timeout: float) -> port.Polled:
        with outages("reading"):
            # `consume` would wait for all `max_records`.
            first = self._client.poll(timeout) if timeout else None
            messages = [] if first is None else [first]
            if (messages or not timeout) and not self._moves and max_records > len(messages):
                rest = self._client.consume(max_records - len(messages), 0)
                messages = self._still_owned(messages + rest) if self._moves else messages + rest
        if any(map(Message.error, messages)):
            messages = [message for message in messages if self._is_record(message)]
        moves, self._moves = self._moves, []
        return port.Polled(moves, list(_runs(messages)))

    def _still_owned(self, messages: list[Message]) -> list[Message]:
        """`consume` serves a rebalance in the middle of its batch."""
        owned = {(p.topic, p.partition) for p in self._client.assignment()}
        if any(not move.gained and move.partitions & owned for move in self._moves):
            raise Outage("reading: a partition was lost and regained in one poll")
        # An error about the whole group, such as a failure to fetch its offsets, names no topic.
        return [each for each in messages if not each.topic() or (each.topic(), each.partition()) in owned]

    def _is_record(self, message: Any) -> bool:
        error = message.error()
        if error is None:
            return True
        if error.code() == KafkaError._PARTITION_EOF:
            self._ends[Partition(message.topic(), message.partition())] = message.offset()
        elif error.code() not in self._harmless:
            raise Outage(f"reading: {describe(error)}")
        return False

    def membership(self) -> object | None:
        member = self._client.consumer_group_metadata()
        # An evicted member's id is reset, and an empty id would turn the broker's fencing off.
        return member if self._member_id and self._client.memberid() == self._member_id else None

    def passed(self, known: Offsets) -> Offsets:
        ends, self._ends = self._ends, {}
        return ends

    def committed(self, partitions: Collection[Partition]) -> Offsets:
        with outages("reading the group's offsets"):
            found = self._client.committed([TopicPartition(*p) for p in partitions], port.CALL_SECONDS)
            _raise_any(found)
        return {Partition(p.topic, p.partition): p.offset for p in found if p.offset >= 0}

    def commit(self, offsets: Offsets, notes: port.Notes = None) -> None:
        def commit() -> None:
            _raise_any(self._client.commit(offsets=native(offsets, notes), asynchronous=False))

        self._calls.make("committing", commit)

    def close(self) -> None:
        with suppress(Outage):
            self._calls.make("closing", self._client.close, port.CLOSE_SECONDS)


def _raise_any(partitions: list[TopicPartition]) -> None:
    for partition in partitions:
        if partition.error:
            raise KafkaException(partition.error)
