"""A real, throw-away Apache Kafka on loopback, for `tonewire broker`, the demo, tests and benchmarks."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Literal, Protocol

from tonewire.environment import MissingExtra, needs_extra
from tonewire_worker.dev.broker.jvm import Cluster, Node, NodeSpec
from tonewire_worker.dev.broker.node import LOOPBACK, NotInstalled, Properties, free_port, require_free

__all__ = [
    "LOOPBACK",
    "Broker",
    "Cluster",
    "Node",
    "NodeSpec",
    "NotInstalled",
    "Runtime",
    "free_port",
    "local_kafka",
]

Runtime = Literal["auto", "docker", "java"]

_JAVA = "Java 17 or later and Maven (`sudo apt install default-jdk-headless maven` or `brew install maven`)."
_CURES = {"auto": f"Start Docker, or install {_JAVA}", "docker": "Start Docker.", "java": f"Install {_JAVA}"}


class Broker(Protocol):
    """A running Kafka, whichever way it was started."""

    @property
    def bootstrap_servers(self) -> str: ...

    def check(self) -> None:
        """Raises a fault if the broker has stopped."""


def local_kafka(
    port: int | None = None,
    *,
    runtime: Runtime = "auto",
    properties: Properties | None = None,
    announce: Callable[[str], None] = lambda _: None,
) -> AbstractContextManager[Broker]:
    """One node for the length of a `with` block: in Docker where an engine answers, and otherwise on Java.

    `properties` are more server properties. `announce` is told of any slow step, such as a download.
    """
    port = require_free(port) if port else free_port()
    missing = []
    if runtime != "java":
        try:
            with needs_extra("broker", "Docker"):
                from tonewire_worker.dev.broker.container import kafka_in_container, require_engine
            require_engine()
            return kafka_in_container(port, properties or {}, announce)
        except (NotInstalled, MissingExtra) as error:
            missing.append(str(error))
    if runtime != "docker":
        try:
            return Cluster(NodeSpec(port=port, properties=properties or {}), announce=announce)
        except NotInstalled as error:
            missing.append(str(error))
    raise NotInstalled(f"cannot run Kafka: {', and '.join(missing)}.\n{_CURES[runtime]}")
