"""The systems under test, each a process that reads a topic and writes `<topic>.labelled`."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from bench.stream.shapes import Shape
from tests.support.kafka import Topics
from tests.support.replica import TONEWIRE
from tonewire_worker.tools.doctor.report import as_flags

PEERS = Path(__file__).parents[1] / "peers"

FAST, DEFAULT = "tonewire, librdkafka", "tonewire, kafka-python"
LINEAR = "tonewire, librdkafka, linear"
QUIX, LOOP, COPY = "Quix Streams + fastText", "confluent-kafka loop + fastText", "kafka-python copying only"
CLIENTS = {FAST: "librdkafka", DEFAULT: "kafka-python"}
_SCRIPTS = {QUIX: "quix_app.py", LOOP: "batch_loop.py", COPY: "copy_loop.py"}
SYSTEMS = [LINEAR, FAST, LOOP, QUIX, DEFAULT, COPY]


@dataclass
class Bench:
    servers: str
    peer_python: str
    fasttext_model: Path
    registry_url: str

    def __post_init__(self) -> None:
        self.topics = Topics(self.servers)

    def _command(self, system: str, topic: str, shape: Shape) -> list[str]:
        if system in _SCRIPTS:
            arguments = [
                PEERS / _SCRIPTS[system],
                self.servers,
                topic,
                self.fasttext_model,
                shape.peer_reader,
            ]
            return [self.peer_python, *map(str, arguments)]
        settings = {"bootstrap_servers": self.servers, "input_topic": topic, "group": topic, **shape.settings}
        settings |= {"client": CLIENTS.get(system, CLIENTS[FAST]), "metrics_port": 0}
        if system == LINEAR:
            settings["model"] = "linear"
        if shape.needs_registry:
            settings["schema_registry_url"] = self.registry_url
        return [*TONEWIRE, "run", *shlex.split(as_flags(settings))]

    @contextmanager
    def running(self, system: str, topic: str, shape: Shape, replicas: int) -> Iterator[list[psutil.Popen]]:
        with ExitStack() as stack:
            log = stack.enter_context(tempfile.TemporaryFile("w+"))
            options = {
                "stdout": log,
                "stderr": subprocess.STDOUT,
                "env": os.environ | {"OMP_NUM_THREADS": "1"},
            }
            processes = [
                psutil.Popen(self._command(system, topic, shape), **options) for _ in range(replicas)
            ]
            try:
                yield processes
            except Exception:
                log.seek(0)
                print(log.read())
                raise
            finally:
                for process in processes:
                    process.kill()
                    process.wait()


def cpu_seconds(processes: list[psutil.Popen]) -> float:
    """Of all their threads, in user and kernel mode."""
    return sum(sum(process.cpu_times()[:2]) for process in processes)
