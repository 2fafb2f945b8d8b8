"""The settings and ports of a throw-away Kafka node, the same in a container and in a JVM process."""

import base64
import random
import socket
import uuid
from collections.abc import Mapping

from tonewire.errors import TonewireError
from tonewire_worker.errors import Fault

KAFKA_VERSION = "4.1.2"
READY_LINE = "Kafka Server started"
START_SECONDS = 180
LOOPBACK = "127.0.0.1"

# Below the ranges that Linux and macOS lend to outgoing connections: one of those could take a port
# in the seconds before a JVM binds it, or while its node is down.
_RANGE = range(20000, 32768)
_given: set[int] = set()

Properties = Mapping[str, object]


class NotInstalled(Fault):
    """A program that running Kafka needs is not on this machine."""


def new_cluster_id() -> str:
    # Kafka's tools take an id that starts with a dash for an option.
    return "t" + base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")[1:]


def node_properties(node_id: int, controllers: Mapping[int, str]) -> dict[str, object]:
    """All but the addresses and folders. `controllers` has every node's controller address, by id."""
    copies = min(len(controllers), 3)
    in_sync = copies // 2 + 1
    return {
        "node.id": node_id,
        "process.roles": "broker,controller",
        "controller.quorum.voters": ",".join(f"{node}@{address}" for node, address in controllers.items()),
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "INTERNAL",
        "default.replication.factor": copies,
        "min.insync.replicas": in_sync,
        "offsets.topic.replication.factor": copies,
        "transaction.state.log.replication.factor": copies,
        "transaction.state.log.min.isr": in_sync,
        # Kafka's 50 partitions each, and its wait for more members, hold up a first client for seconds.
        "offsets.topic.num.partitions": copies,
        "transaction.state.log.num.partitions": copies,
        "group.initial.rebalance.delay.ms": 0,
        # A node learns that it may serve from the answer to a heartbeat.
        "broker.heartbeat.interval.ms": 500,
        # The default takes 128 MiB of the heap at start.
        "log.cleaner.dedupe.buffer.size": 8 << 20,
    }


def require_free(port: int) -> int:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise TonewireError(f"cannot listen on {LOOPBACK}:{port}: {cause}. Choose another port.") from None
    _given.add(port)
    return port


def free_port() -> int:
    """A port that nothing listens on, and that this process has not been given before."""
    # Not the shared generator: two processes that seed it alike would choose the same ports.
    for port in random.SystemRandom().sample(_RANGE, 200):
        if port not in _given:
            try:
                return require_free(port)
            except TonewireError:
                continue
    raise TonewireError(f"found no free port on {LOOPBACK} from {_RANGE.start} to {_RANGE.stop - 1}.")
