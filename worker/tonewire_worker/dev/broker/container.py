"""Apache Kafka in a container, through testcontainers.

testcontainers' own Kafka class runs Confluent's image and publishes its port on every interface,
so this gives the generic container Apache's image and the settings of the JVM way.
"""

import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from docker.errors import DockerException
from testcontainers.core.config import testcontainers_config
from testcontainers.core.container import DockerContainer
from testcontainers.core.docker_client import DockerClient, get_docker_host

from tonewire_worker.dev.broker.node import (
    KAFKA_VERSION,
    LOOPBACK,
    READY_LINE,
    START_SECONDS,
    NotInstalled,
    Properties,
    new_cluster_id,
    node_properties,
)
from tonewire_worker.dev.broker.workspace import Workspace, last_words
from tonewire_worker.errors import Fault

IMAGE = f"apache/kafka:{KAFKA_VERSION}"
_CLIENT_PORT = 9092
_REMOVE = (
    "import sys; from testcontainers.core.docker_client import DockerClient; "
    "DockerClient().client.api.remove_container(sys.argv[1], v=True, force=True)"
)
# requests' errors, which the Docker client lets through, are OSErrors.
_ENGINE_ERRORS = (DockerException, OSError)


def require_engine() -> None:
    """The engine must share this machine's loopback, because the broker's port is published nowhere else."""
    address = urlsplit(get_docker_host() or "unix://")
    if address.scheme not in ("unix", "http+unix") and address.hostname not in (LOOPBACK, "localhost"):
        raise NotInstalled("the Docker engine is on another machine")
    try:
        engine = DockerClient(timeout=10)
        engine.client.ping()
        beside_us = engine.find_host_network()
        engine.client.close()
    except _ENGINE_ERRORS as error:
        denied = "Permission denied" in str(error)
        raise NotInstalled("this user may not use Docker" if denied else "no Docker engine answers") from None
    if beside_us:
        raise NotInstalled("the Docker engine is outside this container")


def container_properties(port: int) -> dict[str, object]:
    inner = f"INTERNAL://{LOOPBACK}:9093,CONTROLLER://{LOOPBACK}:9094"
    return {
        **node_properties(1, {1: f"{LOOPBACK}:9094"}),
        "listeners": f"CLIENT://:{_CLIENT_PORT},{inner}",
        "advertised.listeners": f"CLIENT://{LOOPBACK}:{port},{inner}",
        "listener.security.protocol.map": "CLIENT:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "log.dirs": "/tmp/kafka-logs",
    }


def variable_name(key: str) -> str:
    """The variable that the image turns into a server property.

    >>> variable_name("listener.name.sasl_ssl.scram-sha-256")
    'KAFKA_LISTENER_NAME_SASL__SSL_SCRAM___SHA___256'
    """
    return "KAFKA_" + key.upper().replace("_", "__").replace("-", "___").replace(".", "_")


class KafkaInContainer:
    """A running container, as a `Broker`."""

    def __init__(self, container: Any, port: int) -> None:
        self.bootstrap_servers = f"{LOOPBACK}:{port}"
        self._container = container

    def _log(self) -> str:
        return b"".join(self._container.get_logs()).decode(errors="replace")

    def check(self) -> None:
        try:
            self._container.reload()
            if self._container.status not in ("created", "running"):
                raise Fault(f"Kafka has stopped:\n{last_words(self._log())}")
        except _ENGINE_ERRORS as error:
            raise Fault(f"Kafka's container is gone: {error}") from None

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while READY_LINE not in self._log():
            self.check()
            if time.monotonic() > deadline:
                raise Fault(f"Kafka did not start:\n{last_words(self._log())}")
            time.sleep(0.25)


@contextmanager
def kafka_in_container(
    port: int, properties: Properties, announce: Callable[[str], None]
) -> Iterator[KafkaInContainer]:
    name = f"tonewire-kafka-{uuid.uuid4().hex[:12]}"
    env = {
        variable_name(key): str(value) for key, value in {**container_properties(port), **properties}.items()
    }
    # The workspace removes the container, even after SIGKILL. testcontainers' reaper would too, but it
    # holds the Docker socket and listens on every interface.
    with Workspace(last_command=[sys.executable, "-P", "-c", _REMOVE, name]):
        reaper_was_disabled, testcontainers_config.ryuk_disabled = testcontainers_config.ryuk_disabled, True
        try:
            announce(f"Starting {IMAGE} in Docker. The first start downloads the image.")
            container = DockerContainer(IMAGE, name=name, env=env | {"CLUSTER_ID": new_cluster_id()})
            # `with_bind_ports` takes no address.
            container.ports[f"{_CLIENT_PORT}/tcp"] = (LOOPBACK, port)
            container.start()
            broker = KafkaInContainer(container, port)
            broker.wait_until_ready()
        except _ENGINE_ERRORS as error:
            raise Fault(f"Docker could not run {IMAGE}: {error}\n`--runtime java` needs no Docker.") from None
        finally:
            testcontainers_config.ryuk_disabled = reaper_was_disabled
        try:
            yield broker
        finally:
            container.get_docker_client().client.close()
