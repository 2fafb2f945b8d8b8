"""The port's consumer on kafka-python."""

import time
from collections import deque
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer
from kafka.coordinator.assignors.cooperative_sticky import CooperativeStickyAssignor
from kafka.structs import MemberState, TopicPartition

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.errors import Outage
from tonewire_worker.kafka import port
from tonewire_worker.kafka.kafka_python.config import CALL_MS, common_config, native, outages
from tonewire_worker.kafka.kafka_python.patches import forbid_creating_topics, forget_assignment
from tonewire_worker.kafka.port import within
from tonewire_worker.kafka.records import Offsets, Partition

_JOIN_SECONDS = 4.0


class _Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    """Runs on the client's I/O thread, so it only takes notes."""

    def __init__(self, consumer: Any, assignor: Any, moves: deque[port.Reassignment], replay: bool) -> None:
        self._consumer, self._assignor, self._moves, self._replay = consumer, assignor, moves, replay

    def _note(self, gained: bool, partitions: Iterable[Any]) -> None:
        self._moves.append(port.Reassignment(gained, frozenset(map(Partition._make, partitions))))

    def on_partitions_assigned(self, assigned: Collection[Any]) -> None:
        if self._replay and assigned:
            self._consumer.seek_to_beginning(*assigned)
        self._note(True, assigned)

    def on_partitions_revoked(self, revoked: Collection[Any]) -> None:
        self._note(False, revoked)

    def on_partitions_lost(self, lost: Collection[Any]) -> None:
        forget_assignment(self._assignor)
        self._note(False, lost)


class KafkaPythonConsumer:
    """A `port.Consumer` around one consumer of kafka-python."""

    def __init__(self, settings: ConnectionSettings, group: str | None, **tuning: int) -> None:
        self._moves: deque[port.Reassignment] = deque()
        self._assignor = CooperativeStickyAssignor()
        # No deserializers: after one fails, `poll` spins on the same batch.
        config = {
            "session_timeout_ms": port.SESSION_TIMEOUT_MS,
            "heartbeat_interval_ms": port.HEARTBEAT_MS,
            "max_poll_interval_ms": port.MAX_POLL_INTERVAL_MS,
            "metadata_max_age_ms": port.METADATA_MAX_AGE_MS,
            "fetch_max_bytes": port.FETCH_MAX_BYTES,
            # Between two fetches of a long partition, the client waits out a fetch of the idle ones.
            "max_partition_fetch_bytes": port.FETCH_MAX_BYTES,
            "metrics_enabled": False,
            **tuning,
            **common_config(settings, KafkaConsumer),
            "group_id": group,
            "partition_assignment_strategy": [self._assignor],
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
            "allow_auto_create_topics": False,
        }
        with outages("connecting"):
            self._client = KafkaConsumer(**config)
        forbid_creating_topics(self._client)

    def subscribe(self, topics: Sequence[str], replay: bool) -> None:
        self._client.subscribe(topics, listener=_Listener(self._client, self._assignor, self._moves, replay))
        # Joining before the metadata is in assigns nothing, and the leader can wedge in the join after that.
        try:
            with outages("connecting"):
                within(
                    port.CALL_SECONDS, "connecting", lambda: [*map(self._client.partitions_for_topic, topics)]
                )
        except Outage:
            self.close()
            raise

    def assign(self, starts: Offsets) -> None:
        self._client.assign([TopicPartition(*partition) for partition in starts])
        for partition, offset in starts.items():
            self._client.seek(TopicPartition(*partition), offset)

    def poll(self, max_records: int, timeout: float) -> port.Polled:
        with outages("reading"):
            found = self._client.poll(timeout_ms=timeout * 1000, max_records=max_records)
            # A join that ends between two polls is thrown away, and sets off another rebalance.
            deadline = time.monotonic() + _JOIN_SECONDS
            while not found and self._is_joining() and time.monotonic() < deadline:
                found = self._client.poll(timeout_ms=250, max_records=max_records)
        moves = [self._moves.popleft() for _ in range(len(self._moves))]
        return port.Polled(moves, [(Partition(*partition), run) for partition, run in found.items()])

    def _is_joining(self) -> bool:
        return bool(self._client.group_metadata().state == MemberState.REBALANCING)

    def membership(self) -> object | None:
        member = self._client.group_metadata()
        # An evicted member reports generation -1, which would turn the broker's fencing off.
        return member if member.generation_id > 0 and member.state == MemberState.STABLE else None

    def passed(self, known: Offsets) -> Offsets:
        positions = {}
        with outages("reading"):
            for partition in self._client.assignment():
                # `position` is slow, and `highwater` is not.
                if self._client.highwater(partition) not in (None, known.get(partition)):
                    position = self._client.position(partition, timeout_ms=0)
                    if position is not None:
                        positions[Partition(*partition)] = position
        return positions

    def committed(self, partitions: Collection[Partition]) -> Offsets:
        with outages("reading the group's offsets"):
            found = {p: self._client.committed(TopicPartition(*p), timeout_ms=CALL_MS) for p in partitions}
        return {partition: offset for partition, offset in found.items() if offset is not None}

    def commit(self, offsets: Offsets, notes: port.Notes = None) -> None:
        with outages("committing"):
            self._client.commit(native(offsets, notes), timeout_ms=CALL_MS)

    def close(self) -> None:
        with suppress(Outage), outages("closing"):
            within(
                2 * port.CLOSE_SECONDS,
                "closing",
                lambda: self._client.close(autocommit=False, timeout_ms=port.CLOSE_SECONDS * 1000),
            )
