"""Checks the topics to be read, and creates those to be written."""

import difflib
import logging
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from tonewire.errors import TonewireError
from tonewire_worker.errors import Denied
from tonewire_worker.kafka.admin import Admin, Topic

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TopicPlan:
    """How to create a topic if it is missing. One that exists is left as it is."""

    name: str
    partition_count: int
    config: Mapping[str, str] = field(default_factory=dict)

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


def require_input(admin: Admin, name: str) -> Topic:
    """Looks first, because a consumer would create a mistyped topic and wait on it in silence."""
    topic = admin.topic(name)
    if topic is None:
        close = difflib.get_close_matches(name, admin.topic_names(), n=1, cutoff=0.8)
        hint = f"Did you mean {close[0]}?" if close else "Check its name, or create it."
        raise TonewireError(
            f"there is no topic {name} at {', '.join(admin.settings.bootstrap_servers)}. {hint}"
        )
    if topic.rights is not None and "READ" not in topic.rights:
        raise Denied(
            f"this login may not read the topic {name}. `tonewire doctor` prints the command to grant it."
        )
    return topic


class Destinations:
    """The topics that one relay writes to."""

    def __init__(self, admin: Admin, plans: Sequence[TopicPlan]) -> None:
        self._admin, self._plans = admin, plans
        self.max_record_bytes: dict[str, int] = {}

    def prepare(self) -> Collection[int]:
        """Called at the start and after every failure, since a topic may have been deleted or changed."""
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
        self.max_record_bytes |= {plan.name: self._admin.max_record_bytes(plan.name) for plan in self._plans}
        return self.max_record_bytes.values()

    def _ensure(self, plan: TopicPlan) -> None:
        topic = self._admin.topic(plan.name)
        if topic is None:
            self._admin.create_topic(plan.name, plan.partition_count, plan.config)
            log.info("Created the topic %s.", plan.name, extra={"every_time": True})
        elif topic.rights is not None and "WRITE" not in topic.rights:
            raise Denied(f"this login may not write to the topic {plan.name}")
