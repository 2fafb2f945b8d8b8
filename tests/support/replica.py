"""A real `tonewire` process, run as a user runs it."""

import subprocess
import sys
import urllib.error
import urllib.request

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.process import LoggedProcess
from tests.support.waiting import PATIENCE, wait_until
from tonewire_worker.dev.broker import free_port

CLIENTS = ["kafka-python", "librdkafka"]
TONEWIRE = [sys.executable, "-m", "tonewire_worker"]


def quick_on(client):
    """Runs a test on both clients, and marks it as slow on all but this one."""
    marked = [each if each == client else pytest.param(each, marks=pytest.mark.slow) for each in CLIENTS]
    return pytest.mark.parametrize("client", marked)


def as_flags(settings):
    """{"input_topic": "a", "until_caught_up": True} becomes --input-topic=a --until-caught-up."""
    names = {name: "--" + name.replace("_", "-") for name in settings}
    return [names[name] if value is True else f"{names[name]}={value}" for name, value in settings.items()]


def run_tonewire(*arguments, env=None, timeout=2 * PATIENCE, **settings):
    command = [*TONEWIRE, *map(str, arguments), *as_flags(settings)]
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=timeout)


class Replica(LoggedProcess):
    def __init__(self, *, env=None, program=TONEWIRE, **settings):
        self.port = free_port()
        super().__init__([*program, "run", *as_flags({"metrics_port": self.port} | settings)], env)

    def get(self, path):
        """The status and the body, or (None, "") while nothing listens."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}{path}", timeout=60) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            with error:
                return error.code, error.read().decode()
        except OSError:
            return None, ""

    def samples(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return [sample for sample in samples if labels.items() <= sample.labels.items()]

    def metric(self, name, **labels):
        """The sum of the matching series."""
        return sum(sample.value for sample in self.samples(name, **labels))

    def megabytes(self):
        return psutil.Process(self.process.pid).memory_info().rss / 1e6

    def wait_ready(self, timeout=PATIENCE):
        def ready():
            self.require_running()
            return self.get("/readyz")[0] == 200

        wait_until(ready, "the worker to be ready", timeout)
        return self
