"""What the ledger needs of the cluster. It loads no compiled code, so `doctor` can ask."""

import logging
import math
import shlex
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from tonewire.errors import TonewireError
from tonewire_worker.config.accuracy import PARTITIONS
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.delivery.topics import Destinations, TopicPlan
from tonewire_worker.errors import Denied, NoSuchTopic, Outage
from tonewire_worker.kafka.admin import Admin, Topic

log = logging.getLogger(__name__)

_RETENTION = ("retention.ms", "retention.bytes")
_ATTEMPTS, _SECONDS_BETWEEN_ATTEMPTS = 20, 0.25
_TIMESTAMPS = "message.timestamp.type"


@dataclass(frozen=True)
class LedgerPlan:
    """The ledger's topic, and the two consumer groups that go with it."""

    topic: TopicPlan
    group: str
    """Reads the ledger."""
    feedback_group: str
    """Reads the feedback topic, if there is one. Its transactional ids begin with this name."""


def plan_ledger(settings: StreamSettings) -> LedgerPlan:
    """
    >>> plan = plan_ledger(StreamSettings(input_topic="reviews", group="shop"))
    >>> plan.topic.name, plan.group, plan.feedback_group
    ('reviews.shop.ledger', 'shop.ledger', 'shop.feedback')
    """
    config = {
        "cleanup.policy": "delete",
        _TIMESTAMPS: "LogAppendTime",
        "retention.ms": str(settings.replayed_seconds * 1000),
        # A limit on size would delete reviews before their late feedback, and so bias the figures.
        "retention.bytes": "-1",
        # Kafka deletes whole segments.
        "segment.bytes": str(64 << 20),
        "segment.ms": str(24 * 3_600_000),
    }
    topic = TopicPlan(settings.ledger_name, PARTITIONS, config)
    return LedgerPlan(topic, f"{settings.group}.ledger", f"{settings.group}.feedback")


def require_ledger(admin: Admin, plan: LedgerPlan) -> Topic:
    """The topic, if it can serve as the ledger, without any spare partitions. Changes nothing."""
    name = plan.topic.name
    topic = admin.readable_topic(name)
    fresh_start = (
        "Stop the workers and delete it, or name another with --ledger-topic. The figures then start afresh."
    )
    # An empty topic can be given more partitions, and empty ones to spare do no harm.
    misplaced = topic.partitions if topic.partition_count < PARTITIONS else topic.partitions[PARTITIONS:]
    if admin.offsets(misplaced, "oldest") != admin.offsets(misplaced, "end"):
        raise TonewireError(
            f"the ledger {name} has {topic.partition_count} partitions, and must have {PARTITIONS}, "
            f"because they decide where a review meets its feedback. {fresh_start}"
        )
    if admin.is_compacted(name):
        raise TonewireError(f"the ledger {name} is compacted, which drops its records. {fresh_start}")
    return replace(topic, partition_count=min(topic.partition_count, PARTITIONS))


def short_retention(admin: Admin, plan: LedgerPlan) -> dict[str, str]:
    """The settings that the topic needs, of those that would make Kafka delete its records too soon."""
    found, needed = admin.topic_config(plan.topic.name), plan.topic.config
    return {key: needed[key] for key in _RETENTION if _limit(found.get(key, "-1")) < _limit(needed[key])}


def _limit(setting: str) -> float:
    return math.inf if int(setting) < 0 else int(setting)


def prepare_ledger(admin: Admin, plan: LedgerPlan) -> None:
    """Creates the topic, or makes it fit. Raises `Denied` if this login cannot keep a ledger."""
    admin.group_offsets(plan.group)
    # One broker can learn of a new topic later than another, and someone may have just deleted this one.
    for _ in range(_ATTEMPTS):
        Destinations(admin, [plan.topic]).prepare()
        with suppress(NoSuchTopic):
            _add_missing_partitions(admin, plan, require_ledger(admin, plan))
            break
        time.sleep(_SECONDS_BETWEEN_ATTEMPTS)
    else:
        raise Outage(f"the ledger {plan.topic.name} was created, but the brokers do not list it")
    if needed := short_retention(admin, plan):
        _raise_retention(admin, plan.topic.name, needed)


def _add_missing_partitions(admin: Admin, plan: LedgerPlan, topic: Topic) -> None:
    """A broker creates a missing topic with its own defaults, as soon as any other client asks for it."""
    name = topic.name
    if topic.partition_count < PARTITIONS:
        # The settings come first, since other replicas start to write once the partitions are there.
        admin.set_topic_config(name, {key: plan.topic.config[key] for key in (_TIMESTAMPS, *_RETENTION)})
        admin.add_partitions(name, PARTITIONS)
        log.info("Gave the topic %s the partitions and settings of a ledger.", name)


class LedgerDestinations(Destinations):
    """Checks the ledger again after a failure. It may have been deleted, and made again by a broker."""

    def __init__(self, admin: Admin, plans: Sequence[TopicPlan], ledger: LedgerPlan) -> None:
        super().__init__(admin, [*plans, ledger.topic])
        self._ledger = ledger

    def prepare(self) -> Collection[int]:
        limits, admin, plan = super().prepare(), self._admin, self._ledger
        try:
            _add_missing_partitions(admin, plan, admin.readable_topic(plan.topic.name))
            require_ledger(admin, plan)
        except TonewireError as error:
            raise Outage(str(error)) from None
        return limits


def _raise_retention(admin: Admin, name: str, needed: dict[str, str]) -> None:
    try:
        admin.set_topic_config(name, needed)
    except Denied as refusal:
        raise Denied(
            f"the ledger {name} keeps its records too briefly for these settings, and the cluster refuses "
            f"to change that ({refusal}). Have someone with the right run:\n"
            f"  {retention_command(admin, name, needed)}"
        ) from refusal
    log.info("Set %s on the topic %s.", _pairs(needed), name)


def retention_command(admin: Admin, name: str, needed: dict[str, str]) -> str:
    words = ["kafka-configs.sh", "--bootstrap-server", ",".join(admin.settings.bootstrap_servers), "--alter"]
    return shlex.join([*words, "--topic", name, "--add-config", _pairs(needed)])


def _pairs(config: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in config.items())
