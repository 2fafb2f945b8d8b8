"""Questions and orders for the cluster. kafka-python serves here whichever client moves the records."""

import difflib
import threading
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, TypeVar

from kafka import errors
from kafka.admin import ConfigResource
from kafka.structs import TopicPartition

from tonewire.errors import TonewireError
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.errors import Denied, NoSuchTopic, Outage, TopicRefused
from tonewire_worker.kafka import port
from tonewire_worker.kafka.kafka_python.config import native, outages
from tonewire_worker.kafka.probe import connect_admin, diagnose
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
)
_INVALID_TOPIC = (
    errors.PolicyViolationError,
    errors.InvalidConfigurationError,
    errors.InvalidRequestError,
    errors.InvalidReplicationFactorError,
    errors.InvalidPartitionsError,
    errors.InvalidTopicError,
)


@dataclass(frozen=True)
class Topic:
    """A topic that exists, as the cluster describes it."""

    name: str
    partition_count: int
    rights: frozenset[str] | None
    """What this login may do to it (`READ`, `WRITE`, ...), where the broker says."""
    id: str = ""
    """Changes when the topic is deleted and made again. Empty before Kafka 2.8."""

    @property
    def partitions(self) -> list[Partition]:
        return [Partition(self.name, number) for number in range(self.partition_count)]


class Commit(NamedTuple):
    """A group's offset for one partition, and the text that was stored beside it."""

    offset: int
    note: str


Commits = dict[Partition, Commit]


def _commits(found: Mapping[Any, Any]) -> Commits:
    # confluent-kafka stores the terminator of its C string.
    commits = {Partition(*p): Commit(at.offset, (at.metadata or "").rstrip("\0")) for p, at in found.items()}
    return {partition: commit for partition, commit in commits.items() if commit.offset >= 0}


def _rights(description: Mapping[str, Any]) -> frozenset[str] | None:
    return frozenset(description.get("authorized_operations") or ()) or None


def _explained(code: int, message: str | None, doing: str) -> Exception:
    """The error for a broker's answer, in the broker's own words."""
    kind = errors.for_code(code)
    said = f"{doing}: {kind.__name__}" + (f": {message.rstrip('.')}" if message else "")
    if issubclass(kind, _INVALID_TOPIC):
        return TopicRefused(said)
    return Denied(said) if issubclass(kind, _REFUSALS) else kind(message)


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
                port.within(port.CLOSE_SECONDS, "closing", client.close)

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
                self._client = connect_admin(self.settings)
            client = self._client
        try:
            with outages(doing):
                return port.within(port.CALL_SECONDS, doing, lambda: _patiently(call, client))
        except Denied:
            raise
        except Outage as outage:
            if isinstance(outage.__cause__, (*_REFUSALS, errors.InvalidTopicError)):
                raise Denied(f"{doing}: {type(outage.__cause__).__name__}") from outage.__cause__
            # A new client reads the secret's file again, and has nothing cached.
            if client is self._client:
                self.close()
            if not isinstance(outage.__cause__, errors.BrokerResponseError):
                diagnose(self.settings)
            raise

    def topic(self, name: str) -> Topic | None:
        """None if there is no such topic. Asking never creates one."""

        def describe(client: Any) -> Topic | None:
            [found] = client.describe_topics([name])
            if found["error_code"] == errors.UnknownTopicOrPartitionError.errno:
                return None
            if found["error_code"]:
                raise errors.for_code(found["error_code"])
            return Topic(name, len(found["partitions"]), _rights(found), found.get("topic_id") or "")

        return self.ask(f"looking up the topic {name}", describe)

    def readable_topic(self, name: str) -> Topic:
        """The topic, or an error that says why this login cannot read it."""
        topic = self.topic(name)
        if topic is None:
            close = difflib.get_close_matches(name, self.topic_names(), n=1, cutoff=0.8)
            usual = "Check its name. `tonewire run` creates the topics that it writes to, and no others."
            hint = f"Did you mean {close[0]}?" if close else usual
            raise NoSuchTopic(
                f"there is no topic {name} at {', '.join(self.settings.bootstrap_servers)}. {hint}"
            )
        if topic.rights is not None and "READ" not in topic.rights:
            raise Denied(
                f"this login may not read the topic {name}. `tonewire doctor` prints the command to grant it."
            )
        return topic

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

    def is_compacted(self, name: str) -> bool:
        return "compact" in self.topic_config(name).get("cleanup.policy", "")

    def max_record_bytes(self, name: str) -> int:
        limit = int(self.topic_config(name).get("max.message.bytes", _DEFAULT_MAX_RECORD_BYTES))
        return min(limit, self.settings.max_record_bytes)

    def create_topic(
        self, name: str, partition_count: int, config: Mapping[str, str], *, dry_run: bool = False
    ) -> None:
        """Creates it with the cluster's default replication. It is no error if it exists already."""
        doing = f"creating the topic {name}"
        request = {name: {"num_partitions": partition_count, "configs": dict(config)}}

        def create(client: Any) -> None:
            [answer] = client.create_topics(request, validate_only=dry_run, raise_errors=False)["topics"]
            if answer["error_code"] not in (0, errors.TopicAlreadyExistsError.errno):
                raise _explained(answer["error_code"], answer.get("error_message"), doing)
            if not dry_run:
                client.wait_for_topics([name])

        self.ask(doing, create)

    def add_partitions(self, name: str, total: int) -> None:
        """It is no error if the topic has so many already."""

        def add(client: Any) -> None:
            with suppress(errors.InvalidPartitionsError):
                client.create_partitions({name: total})

        self.ask(f"adding partitions to {name}", add)

    def set_topic_config(self, name: str, config: Mapping[str, str]) -> None:
        """Changes these settings of a topic, and leaves its others."""
        resource = ConfigResource("topic", name, dict(config))
        doing = f"changing the settings of {name}"
        answers = self.ask(doing, lambda client: client.alter_configs([resource], raise_on_unknown=False))
        if (answer := answers["topic"][name]) != "OK":
            raise Denied(f"{doing}: {answer}")

    def offsets(
        self, partitions: Collection[Partition], at: Literal["oldest", "end", "stable"] | int
    ) -> Offsets:
        """`end` is the high watermark, and `stable` is where the first open transaction begins.

        A time, in milliseconds, gives the first record from then on, or the end if there is none.
        """
        if not partitions:
            return {}
        spec = at if isinstance(at, int) else _OLDEST if at == "oldest" else _NEWEST
        isolation = "read_committed" if at == "stable" else "read_uncommitted"
        specs = {TopicPartition(*partition): spec for partition in partitions}
        found = self.ask("listing offsets", lambda client: client.list_partition_offsets(specs, isolation))
        offsets = {Partition(*partition): entry.offset for partition, entry in found.items()}
        later = [partition for partition, offset in offsets.items() if offset < 0]
        return offsets | self.offsets(later, "end") if later and isinstance(at, int) else offsets

    def group_offsets(self, group: str) -> Offsets:
        return {partition: commit.offset for partition, commit in self.group_commits(group).items()}

    def group_commits(self, group: str) -> Commits:
        """Does not wait for open transactions, so it may be a batch behind."""
        found = self.ask(f"reading the offsets of the group {group}", lambda c: c.list_group_offsets(group))
        return _commits(found[group])

    def all_commits(self, partitions: Collection[Partition]) -> dict[str, Commits]:
        """The offsets for these partitions of every consumer group that this login may see."""
        wanted = [TopicPartition(*partition) for partition in partitions]

        def fetch(client: Any) -> Any:
            names = [g["group_id"] for g in client.list_groups() if g["protocol_type"] in ("consumer", "")]
            return client.list_group_offsets(dict.fromkeys(names, wanted)) if names else {}

        return {group: _commits(found) for group, found in self.ask("listing groups", fetch).items()}

    def set_group_offsets(self, group: str, offsets: Offsets, notes: port.Notes = None) -> bool:
        """False if the group has members, when Kafka leaves its offsets alone."""

        def alter(client: Any) -> bool:
            failures = set(client.alter_group_offsets(group, native(offsets, notes)).values()) - {
                errors.NoError
            }
            for failure in failures - {errors.UnknownMemberIdError, errors.RebalanceInProgressError}:
                raise failure
            return not failures

        return self.ask(f"setting the offsets of the group {group}", alter)

    def group_rights(self, group: str) -> frozenset[str] | None:
        """What this login may do to the group. Kafka says so only for a group that exists."""
        self.group_offsets(group)
        return _rights(self._describe_group(group))

    def members(self, group: str) -> list[set[str]]:
        """For each member of the group, the topics that it reads. Kafka names none during a rebalance."""
        subscriptions = [member["member_metadata"] for member in self._describe_group(group)["members"]]
        return [set(each["topics"]) if isinstance(each, dict) else set() for each in subscriptions]

    def _describe_group(self, group: str) -> dict[str, Any]:
        found = self.ask(f"describing the group {group}", lambda client: client.describe_groups([group]))
        return dict(found[group])

    def describe_transaction(self, transactional_id: str) -> None:
        """Raises `Denied` if this login may not see the id, and `Outage` if the broker does not say."""

        def describe(client: Any) -> None:
            with suppress(errors.TransactionalIdNotFoundError):
                client.describe_transactions([transactional_id])

        self.ask("asking about transactions", describe)

    def require_fencing(self) -> None:
        """Exactly-once needs the broker to refuse the offsets of a replica that has lost its partitions."""
        versions = self.ask("asking for the broker's version", lambda client: client.api_versions())
        # Both clients silently drop the member and its generation from older versions of this request.
        if max((top for key, (_, top) in versions.items() if key.name == "TxnOffsetCommit"), default=0) < 3:
            raise TonewireError(
                "exactly-once needs the transactions of Kafka 2.5 or later, which this broker lacks. "
                "Upgrade it, or use --delivery at-least-once."
            )
