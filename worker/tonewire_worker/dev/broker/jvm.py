"""Apache Kafka as JVM processes on loopback: one node or several, which can be killed and restarted."""

import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from tonewire_worker.dev.broker.jars import find_java, kafka_jars
from tonewire_worker.dev.broker.node import (
    LOOPBACK,
    READY_LINE,
    START_SECONDS,
    Properties,
    free_port,
    new_cluster_id,
    node_properties,
    require_free,
)
from tonewire_worker.dev.broker.workspace import Workspace, last_words, read_log
from tonewire_worker.errors import Fault

# The optimising compiler and the parallel collector would take a small machine's cores from the worker.
_JVM_FLAGS = (
    "-Xms128m",
    "-Xmx1g",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)


@dataclass(frozen=True)
class NodeSpec:
    """One node. Its listeners are named CLIENT, INTERNAL (between nodes, and for tools) and CONTROLLER."""

    port: int | None = None
    advertised_port: int | None = None
    """Where clients are told to connect, if a proxy stands in front of `port`."""
    protocol: str = "PLAINTEXT"
    """The CLIENT listener's security protocol."""
    listeners: Mapping[str, str] = field(default_factory=dict)
    """More listeners, each on a free port: the security protocol, by the listener's name."""
    properties: Properties = field(default_factory=dict)
    """Server properties, which outrank the defaults."""
    format_arguments: Sequence[str] = ()
    """For `kafka-storage format`, such as `--add-scram`."""
    jvm_flags: Sequence[str] = ()


class Node:
    """One Kafka process of a `Cluster`, which a test can kill and start again."""

    def __init__(self, node_id: int, spec: NodeSpec, workspace: Workspace, java: Sequence[str]) -> None:
        self.id = node_id
        self.spec = spec
        self.port = require_free(spec.port) if spec.port else free_port()
        self.log = workspace.path / f"node-{node_id}.log"
        self.process: subprocess.Popen[bytes] | None = None
        self._protocols = {"CLIENT": spec.protocol, "INTERNAL": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
        self._protocols |= spec.listeners
        self._ports = {name: self.port if name == "CLIENT" else free_port() for name in self._protocols}
        self._config = workspace.path / f"node-{node_id}.properties"
        self._workspace = workspace
        self._java = [*java, *spec.jvm_flags]
        self._starts = 0

    def address(self, listener: str = "CLIENT") -> str:
        """The listener's address, as the node advertises it."""
        proxied = self.spec.advertised_port if listener == "CLIENT" else None
        return f"{LOOPBACK}:{proxied or self._ports[listener]}"

    def format(self, cluster_id: str, controllers: Mapping[int, str]) -> None:
        properties = {
            **node_properties(self.id, controllers),
            "listeners": ",".join(f"{name}://{LOOPBACK}:{port}" for name, port in self._ports.items()),
            "advertised.listeners": ",".join(f"{name}://{self.address(name)}" for name in self._ports),
            "listener.security.protocol.map": ",".join(map(":".join, self._protocols.items())),
            "log.dirs": f"node-{self.id}",
            **self.spec.properties,
        }
        self._config.write_text("".join(map(_property_line, properties.items())), encoding="ascii")
        arguments = [f"--cluster-id={cluster_id}", "--config", str(self._config), *self.spec.format_arguments]
        result = self._workspace.run(
            [*self._java, "kafka.tools.StorageTool", "format", *arguments], START_SECONDS
        )
        if result.returncode:
            raise Fault(f"Kafka could not format its storage:\n{last_words(result.stdout)}")

    def start(self, wait: bool = True) -> None:
        """Starts the node on the data that it has. It becomes ready only when most nodes are running."""
        self.log.touch()
        self._starts = read_log(self.log).count(READY_LINE)
        self.process = self._workspace.spawn([*self._java, "kafka.Kafka", str(self._config)], self.log)
        if wait:
            self.wait_until_ready()

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while read_log(self.log).count(READY_LINE) == self._starts:
            if not self.running or time.monotonic() > deadline:
                raise Fault(f"Kafka did not start:\n{last_words(read_log(self.log))}")
            time.sleep(0.05)

    def kill(self) -> None:
        """SIGKILL. The data stays."""
        if self.process:
            self.process.kill()
            self.process.wait()


class Cluster:
    """`with Cluster(NodeSpec(), NodeSpec(), NodeSpec()) as cluster` runs three nodes; no spec means one."""

    def __init__(self, *specs: NodeSpec, announce: Callable[[str], None] = lambda _: None) -> None:
        self._specs = specs or (NodeSpec(),)
        self._java = [find_java(), *_JVM_FLAGS, "-cp", str(kafka_jars(announce) / "*")]
        self.nodes: list[Node] = []

    def __enter__(self) -> Self:
        self._workspace = Workspace()
        try:
            self._start()
        except BaseException:
            self._workspace.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._workspace.close()

    def _start(self) -> None:
        # The compression codecs unpack their native libraries into the JVM's temporary folder.
        self._java.append(f"-Djava.io.tmpdir={self.path}")
        self.nodes = [Node(n, spec, self._workspace, self._java) for n, spec in enumerate(self._specs, 1)]
        cluster_id = new_cluster_id()
        for node in self.nodes:
            node.format(cluster_id, {each.id: each.address("CONTROLLER") for each in self.nodes})
        for node in self.nodes:
            node.start(wait=False)
        for node in self.nodes:
            node.wait_until_ready()

    @property
    def path(self) -> Path:
        """The folder of the nodes' data and logs, which is removed with the cluster."""
        return self._workspace.path

    @property
    def bootstrap_servers(self) -> str:
        return ",".join(node.address() for node in self.nodes)

    def check(self) -> None:
        """Raises a fault if a node has stopped."""
        for node in self.nodes:
            if not node.running:
                raise Fault(f"Kafka has stopped:\n{last_words(read_log(node.log))}")

    def tool(self, name: str, *arguments: str) -> str:
        """Runs one of Kafka's own tools, such as `kafka-acls`, and returns what it prints.

        It connects to the INTERNAL listeners, unless the arguments have a `--bootstrap-server`.
        """
        if not any(argument.startswith("--bootstrap-server") for argument in arguments):
            servers = ",".join(node.address("INTERNAL") for node in self.nodes if node.running)
            arguments = ("--bootstrap-server", servers, *arguments)
        result = self._workspace.run(
            [*self._java, _TOOLS[name.removesuffix(".sh")], *arguments], START_SECONDS
        )
        if result.returncode:
            raise Fault(f"{name} failed:\n{last_words(result.stdout)}")
        return result.stdout


_TOOLS = {
    "kafka-acls": "org.apache.kafka.tools.AclCommand",
    "kafka-configs": "kafka.admin.ConfigCommand",
    "kafka-consumer-groups": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    "kafka-topics": "org.apache.kafka.tools.TopicCommand",
    "kafka-transactions": "org.apache.kafka.tools.TransactionsCommand",
}


def _property_line(item: tuple[str, object]) -> str:
    r"""Java reads a properties file as Latin-1, with escapes.

    >>> print(_property_line(("key", "é\n")), end="")
    key=\u00e9\u000a
    """
    key, value = item
    units = memoryview(str(value).encode("utf-16")).cast("H")[1:]
    text = "".join(chr(unit) if 32 <= unit < 127 and unit != 92 else f"\\u{unit:04x}" for unit in units)
    return f"{key}={text}\n"
