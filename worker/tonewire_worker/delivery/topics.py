"""Plans and creates the topics that a deployment writes to."""

import hashlib
import logging
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tonewire_worker.errors import Denied, TopicRefused
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.kafka.records import Outgoing, Send

log = logging.getLogger(__name__)

# These settings decide what a topic's records mean. Any other is left out if the cluster refuses it.
_ESSENTIAL = {"cleanup.policy", "message.timestamp.type"}
# What a label or a dead letter's headers may add to a record that is already at its topic's limit.
_HEADROOM_BYTES = 64 << 10
_MADE_KEY_BYTES = 32


@dataclass(frozen=True)
class TopicPlan:
    """How to create a topic if it is missing. One that exists is left as it is."""

    name: str
    partition_count: int
    config: Mapping[str, str] = field(default_factory=dict)
    second_choices: Mapping[str, str] = field(default_factory=dict)
    """Values to try for those settings of `config` that the cluster refuses."""

    def command(self, servers: Sequence[str]) -> str:
        """
        >>> TopicPlan("out", 3).command(["kafka:9092"])
        'kafka-topics.sh --bootstrap-server kafka:9092 --create --topic out --partitions 3'
        """
        words = ["kafka-topics.sh", "--bootstrap-server", ",".join(servers), "--create", "--topic", self.name]
        words += ["--partitions", str(self.partition_count)]
        for key, value in self.config.items():
            words += ["--config", f"{key}={value}"]
        return shlex.join(words)


def plan_output(admin: Admin, name: str, inputs: Sequence[Topic]) -> TopicPlan:
    """A topic that keeps each label for as long as the inputs keep its review."""
    configs = [admin.topic_config(topic.name) for topic in inputs]
    kept = {}
    for key in ("retention.ms", "retention.bytes"):
        if limits := [int(config[key]) for config in configs if key in config]:
            kept[key] = "-1" if min(limits) < 0 else str(max(limits))
    policies = [config.get("cleanup.policy") for config in configs]
    if len(inputs) == 1 and policies[0]:
        kept["cleanup.policy"] = policies[0]
    elif "compact" in policies:
        # Two inputs may use one key for different reviews, so compacting their labels could lose some.
        kept |= {"retention.ms": "-1", "retention.bytes": "-1"}
    return _with_headroom(admin, name, max(topic.partition_count for topic in inputs), kept, inputs)


def plan_dead_letters(admin: Admin, name: str, inputs: Sequence[Topic]) -> TopicPlan:
    """A topic that is kept for ever, since a dead letter has to outlive its source and wait for a person."""
    return _with_headroom(admin, name, 1, {"cleanup.policy": "delete", "retention.ms": "-1"}, inputs)


def _with_headroom(
    admin: Admin, name: str, partition_count: int, config: dict[str, str], inputs: Sequence[Topic]
) -> TopicPlan:
    largest = max(admin.max_record_bytes(topic.name) for topic in inputs)
    config = config | {"max.message.bytes": str(min(largest + _HEADROOM_BYTES, 2**31 - 1))}
    # The input's own limit may be the most that the cluster allows.
    return TopicPlan(name, partition_count, config, {"max.message.bytes": str(largest)})


def allowed_plan(admin: Admin, plan: TopicPlan) -> tuple[TopicPlan, list[str]]:
    """The plan without the settings that the cluster refuses, and the broker's reason for each.

    Creates nothing. Raises `Denied` if the topic cannot be created at all.
    """

    def refusal(config: Mapping[str, str]) -> TopicRefused | None:
        try:
            admin.create_topic(plan.name, plan.partition_count, config, dry_run=True)
        except TopicRefused as refused:
            return refused
        return None

    if refusal(plan.config) is None:
        return plan, []
    allowed, reasons = {key: value for key, value in plan.config.items() if key in _ESSENTIAL}, []
    for key in sorted(plan.config.keys() - _ESSENTIAL):
        choices = [config[key] for config in (plan.config, plan.second_choices) if key in config]
        for value in choices:
            if (refused := refusal(allowed | {key: value})) is None:
                allowed[key] = value
                break
            reasons.append(f"{key}={value} ({refused})")
    if refused := refusal(allowed):
        raise refused
    return replace(plan, config=allowed), reasons


class Destinations:
    """The topics that one relay writes to."""

    def __init__(self, admin: Admin, plans: Sequence[TopicPlan]) -> None:
        self._admin, self._plans = admin, plans
        self.max_record_bytes: dict[str, int] = {}
        """How big a record handlers may make for each topic. It is updated in place."""
        self._compacted: set[str] = set()

    def prepare(self) -> Collection[int]:
        """Creates what is missing, and gives the size limits. It is called again after every failure."""
        refusals = {}
        for plan in self._plans:
            try:
                self._ensure(plan)
            except Denied as refusal:
                refusals[str(refusal)] = plan.command(self._admin.settings.bootstrap_servers)
        if refusals:
            raise Denied(
                f"{'; '.join(refusals)}. Have someone with the right create what is missing, and let this "
                "login write to it:\n" + "\n".join(f"  {command}" for command in refusals.values())
            )
        return self.read_limits()

    def read_limits(self) -> Collection[int]:
        names = [plan.name for plan in self._plans]
        limits = {name: self._admin.max_record_bytes(name) for name in names}
        self._compacted = set(filter(self._admin.is_compacted, names))
        for name, limit in limits.items():
            self.max_record_bytes[name] = limit - (_MADE_KEY_BYTES if name in self._compacted else 0)
        return limits.values()

    def with_keys(self, outgoing: Outgoing) -> Outgoing:
        """The same records, with a key for each that has none and is for a compacted topic."""
        compacted = self._compacted & outgoing.keys()
        return {**outgoing, **{name: list(map(_with_key, outgoing[name])) for name in compacted}}

    def _ensure(self, plan: TopicPlan) -> None:
        topic = self._admin.topic(plan.name)
        if topic is None:
            plan, refused = allowed_plan(self._admin, plan)
            self._admin.create_topic(plan.name, plan.partition_count, plan.config)
            log.info("Created the topic %s.", plan.name, extra={"every_time": True})
            for reason in refused:
                log.warning("The cluster refused %s.", reason, extra={"every_time": True})
        elif topic.rights is not None and "WRITE" not in topic.rights:
            raise Denied(f"this login may not write to the topic {plan.name}")


def _with_key(send: Send) -> Send:
    """The key is a hash of the record, which names its source, so compaction drops only a repeat of it."""
    key, value, headers, partition = send
    if key is None:
        digest = hashlib.blake2b(repr(headers).encode() + (value or b""), digest_size=_MADE_KEY_BYTES // 2)
        key = digest.hexdigest().encode()
    return key, value, headers, partition
