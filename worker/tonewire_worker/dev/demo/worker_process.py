"""The real worker, as a child of the demo, watched from outside as a user would watch it."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from prometheus_client.parser import text_string_to_metric_families

from tonewire.evaluation.confusion import ConfusionMatrix
from tonewire_worker.config.options import ENV_PREFIX
from tonewire_worker.dev.broker.node import LOOPBACK, free_port
from tonewire_worker.dev.broker.workspace import Workspace, last_words, read_log
from tonewire_worker.errors import Fault

# A first start compiles the pipeline.
_START_SECONDS = 300
_ROLLING = "tonewire_rolling_feedback"


class WorkerProcess:
    def __init__(self, workspace: Workspace, arguments: Sequence[str]) -> None:
        self._port = free_port()
        self._log = workspace.path / "worker.log"
        self.metrics_url = f"http://{LOOPBACK}:{self._port}/metrics"
        # The user's variables describe their own cluster and events, and not the demo's.
        env = {name: value for name, value in os.environ.items() if not name.upper().startswith(ENV_PREFIX)}
        command = [sys.executable, "-m", "tonewire_worker", "run", "--metrics-port", str(self._port)]
        self._process = workspace.spawn([*command, *arguments], self._log, env)

    def check(self) -> None:
        if self._process.poll() is not None:
            raise self.fault(f"the worker stopped with exit code {self._process.returncode}")

    def fault(self, what: str) -> Fault:
        return Fault(f"{what}. Its log ends:\n{last_words(read_log(self._log))}")

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self._get("/readyz") is None:
            self.check()
            if time.monotonic() > deadline:
                raise self.fault(f"the worker was not ready after {_START_SECONDS} seconds")
            time.sleep(0.1)

    def metrics(self) -> str | None:
        return self._get("/metrics")

    def _get(self, path: str) -> str | None:
        try:
            with closing(HTTPConnection(LOOPBACK, self._port, timeout=2)) as connection:
                connection.request("GET", path)
                response = connection.getresponse()
                return response.read().decode() if response.status == 200 else None
        except (OSError, HTTPException):
            return None


def rolling_matrix(metrics: str, labels: Sequence[str]) -> ConfusionMatrix:
    """The window's counts for the feedback topic, added up over the ledger's partitions."""
    matrix = ConfusionMatrix(labels)
    lines = "\n".join(line for line in metrics.splitlines() if line.startswith(_ROLLING + "{"))
    for family in text_string_to_metric_families(lines):
        for sample in family.samples:
            if sample.labels["source"] == "feedback":
                matrix.add(sample.labels["actual"], sample.labels["predicted"], int(sample.value))
    return matrix
