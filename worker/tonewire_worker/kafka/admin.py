"""Questions and orders for the cluster. kafka-python serves here whichever client moves the records."""

import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeVar

from kafka import KafkaAdminClient, errors
from kafka.admin import ConfigResource
from kafka.structs import OffsetAndMetadata, TopicPartition

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.errors import Denied, Outage
from tonewire_worker.kafka import port
from tonewire_worker.kafka.deadline import within
from tonewire_worker.kafka.kafka_python.config import common_config, outages
from tonewire_worker.kafka.reach import reach
from tonewire_worker.kafka.records import Offsets, Partition

Result = TypeVar("Result")

_OLDEST, _NEWEST = -2, -1
_DEFAULT_MAX_RECORD_BYTES = 1_048_588
# The client remembers a group's coordinator for good, so only a new one finds it after it has moved.
_STALE = (errors.NotCoordinatorError, errors.KafkaConnectionError, errors.NodeNotReadyError)
_REFUSALS = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.PolicyViolationError,
    errors.InvalidReplicationFactorError,
    errors.InvalidConfigurationError,
    errors.InvalidTopicError,
)


@dataclass(frozen=True)
class Topic:
    name: str
    partition_count: int
    rights: frozenset[str] | None
    """What this login may do to it (`READ`, `WRITE`, ...), where the broker says."""

    @property
    def partitions(self) -> list[Partition]:
        return [Partition(self.name, number) for number in range(self.partition_count)]


def _patiently(call: Callable[[Any], Result], client: Any) -> Result:
    """A broker says "not yet" while it elects a leader, or on a new cluster's first use of a group."""
    deadline = time.monotonic() + port.CALL_SECONDS / 2
    while True:
        try:
            return call(client)
        except errors.BrokerResponseError as error:
            is_passing = isinstance(error, errors.RetriableError) and not isinstance(error, _STALE)
            if not is_passing or time.monotonic() > deadline:
                raise
            time.sleep(0.1)
        except RuntimeError as error:
            # What it raises while the cluster has no controller.
            raise errors.KafkaError(error) from error


class Admin:
    """Connects when first asked, and again after a failure. Raises `Denied` or another `Outage`."""

    def __init__(self, settings: ConnectionSettings) -> None:
        self.settings = settings
        self._client: Any = None
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            with suppress(Outage), outages("closing"):
                within(port.CLOSE_SECONDS, "closing", client.close)

    def _connect(self) -> Any:
        config = common_config(self.settings)
        reach(self.settings, config)
        try:
            return KafkaAdminClient(**config)
        except (errors.KafkaError, OSError) as error:
            servers = ", ".join(self.settings.bootstrap_servers)
            raise Outage(
                f"no Kafka broker answers at {servers}. Check --bootstrap-servers, and that Kafka is running."
            ) from error

    def ask(self, doing: str, call: Callable[[Any], Result]) -> Result:
        """Runs `call` on kafka-python's admin client. A stale client is replaced, for a second try."""
        try:
            return self._ask_once(doing, call)
        except Outage as outage:
            if not isinstance(outage.__cause__, _STALE):
                raise
        return self._ask_once(doing, call)

    def _ask_once(self, doing: str, call: Callable[[Any], Result]) -> Result:
        with self._lock:
            if self._client is None:
                self._client = self._connect()
            client = self._client
        try:
            with outages(doing):
                return within(port.CALL_SECONDS, doing, lambda: _patiently(call, client))
        except Outage as outage:
            if isinstance(outage.__cause__, _REFUSALS):
                raise Denied(f"{doing}: {type(outage.__cause__).__name__}") from outage.__cause__
            # A new client reads the secret's file again, and has nothing cached.
            if client is self._client:
                self.close()
            raise

    def topic(self, name: str) -> Topic | None:
        """None if there is no such topic. Asking never creates one."""

        def describe(client: Any) -> Topic | None:
            [found] = client.describe_topics([name])
            if found["error_code"] == errors.UnknownTopicOrPartitionError.errno:
                return None
            if found["error_code"]:
                raise errors.for_code(found["error_code"])
            rights = found.get("authorized_operations")
            return Topic(name, len(found["partitions"]), frozenset(rights) if rights else None)

        return self.ask(f"looking up the topic {name}", describe)

    def topic_names(self) -> list[str]:
        return self.ask("listing topics", lambda client: list(client.list_topics()))

    def topic_config(self, name: str) -> dict[str, str]:
        """Empty where this login may not read it."""
        resource = ConfigResource("topic", name)
        found = self.ask(
            f"reading the settings of {name}",
            lambda client: client.describe_configs([resource], config_filter="all"),
        )
        return {key: entry["value"] for key, entry in found.get("topic", {}).get(name, {}).items()}

    def max_record_bytes(self, name: str) -> int:
        return int(self.topic_config(name).get("max.message.bytes", _DEFAULT_MAX_RECORD_BYTES))

    def create_topic(self, name: str, partition_count: int, config: Mapping[str, str]) -> None:
        """With the cluster's default replication. It is no error if another replica was quicker."""

        def create(client: Any) -> None:
            with suppress(errors.TopicAlreadyExistsError):
                client.create_topics({name: {"num_partitions": partition_count, "configs": dict(config)}})
            client.wait_for_topics([name])

        self.ask(f"creating the topic {name}", create)

    def offsets(
        self, partitions: Collection[Partition], at: Literal["oldest", "end", "stable"] | int
    ) -> Offsets:
        """`end` is the high watermark, and `stable` is where the first open transaction begins.

        A time, in milliseconds, gives the first record from then on, or the end if there is none.
        """
        spec = at if isinstance(at, int) else _OLDEST if at == "oldest" else _NEWEST
        isolation = "read_committed" if at == "stable" else "read_uncommitted"
        specs = {TopicPartition(*partition): spec for partition in partitions}
        found = self.ask("listing offsets", lambda client: client.list_partition_offsets(specs, isolation))
        offsets = {Partition(*partition): entry.offset for partition, entry in found.items()}
        later = [partition for partition, offset in offsets.items() if offset < 0]
        return offsets | self.offsets(later, "end") if later and isinstance(at, int) else offsets

    def group_offsets(self, group: str) -> Offsets:
        """Does not wait for open transactions, so it may be a batch behind."""
        found = self.ask(f"reading the offsets of the group {group}", lambda c: c.list_group_offsets(group))
        return {Partition(*partition): at.offset for partition, at in found[group].items() if at.offset >= 0}

    def set_group_offsets(self, group: str, offsets: Offsets) -> bool:
        """False if the group has members, when Kafka leaves its offsets alone."""

        def alter(client: Any) -> bool:
            native = {TopicPartition(*p): OffsetAndMetadata(offset) for p, offset in offsets.items()}
            failures = set(client.alter_group_offsets(group, native).values()) - {errors.NoError}
            for failure in failures - {errors.UnknownMemberIdError, errors.RebalanceInProgressError}:
                raise failure
            return not failures

        return self.ask(f"setting the offsets of the group {group}", alter)
