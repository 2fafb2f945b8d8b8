"""One run of the demo: a broker, the worker, the desk, the feeder, and a reader of what the worker writes."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.config.options import ENV_PREFIX, ModelSettings
from tonewire_worker.dev import announce
from tonewire_worker.dev.broker import Broker, Runtime, local_kafka
from tonewire_worker.dev.broker.node import LOOPBACK, free_port
from tonewire_worker.dev.broker.workspace import Workspace, last_words, read_log
from tonewire_worker.dev.demo import SampleSettings
from tonewire_worker.dev.demo.feeder import MAX_STEP, Feeder
from tonewire_worker.dev.demo.samples import SEGMENTS, load_source
from tonewire_worker.dev.demo.tally import Arrival, FindRising, Tally
from tonewire_worker.errors import Fault, Outage
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.port import Consumer

INPUT, OUTPUT, DEAD = "reviews", "reviews.labelled", "reviews.dead"

_POLL_SECONDS = 0.1
_SCRAPE_SECONDS = 0.5
_DIGEST_SECONDS = 3
_PATIENCE_SECONDS = 30
# A first start compiles the model's code.
_START_SECONDS = 300


class Child:
    """The real worker or desk, as a process of the demo, watched from outside as a user would watch it."""

    def __init__(self, workspace: Workspace, name: str, arguments: Sequence[str], port_flag: str) -> None:
        self._name, self._port, self._log = name, free_port(), workspace.path / f"{name}.log"
        self.url = f"http://{LOOPBACK}:{self._port}/"
        # The user's variables describe their own cluster and events, and not the demo's.
        env = {key: value for key, value in os.environ.items() if not key.upper().startswith(ENV_PREFIX)}
        command = [sys.executable, "-m", "tonewire_worker", *arguments, port_flag, str(self._port)]
        self._process = workspace.spawn(command, self._log, env)

    def check(self) -> None:
        if self._process.poll() is not None:
            raise self.fault(f"the {self._name} stopped with exit code {self._process.returncode}")

    def fault(self, what: str) -> Fault:
        return Fault(f"{what}. Its log ends:\n{last_words(read_log(self._log))}")

    def wait_for(self, path: str) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.get(path) is None:
            self.check()
            if time.monotonic() > deadline:
                raise self.fault(f"the {self._name} was not ready after {_START_SECONDS} seconds")
            time.sleep(0.1)

    def get(self, path: str) -> str | None:
        try:
            with closing(HTTPConnection(LOOPBACK, self._port, timeout=2)) as connection:
                connection.request("GET", path)
                response = connection.getresponse()
                return response.read().decode() if response.status == 200 else None
        except (OSError, HTTPException):
            return None


@dataclass
class Session:
    """A running demo."""

    broker: Broker
    worker: Child
    desk: Child | None
    feeder: Feeder
    reader: Consumer
    tally: Tally
    find_rising: FindRising
    note: str
    _scorable: int = 0
    """How many of the reviews that have come out get feedback."""

    def steps(self) -> Iterator[list[Arrival]]:
        """What has arrived, several times a second, until all that was sent has come out and been scored."""
        schedule, tally = self.feeder.schedule, self.tally
        scraped_at = digested_at = moved_at = time.monotonic()
        seen = 0
        while not (schedule.finished and self._all_labelled() and self._all_scored()):
            self.feeder.step()
            arrivals = self._read()
            now = time.monotonic()
            if arrivals or not schedule.finished:
                tally.add(arrivals, now)
            if now - scraped_at >= _SCRAPE_SECONDS:
                scraped_at = now
                self._scrape()
            if now - digested_at >= _DIGEST_SECONDS:
                tally.update_digest(self.find_rising)
                digested_at = time.monotonic()
            if not schedule.finished or seen != tally.total + tally.matrix.total:
                moved_at, seen = now, tally.total + tally.matrix.total
            yield arrivals
            if now - moved_at > _PATIENCE_SECONDS:
                if not self._all_labelled():
                    raise self.worker.fault(
                        f"the worker labelled {tally.total} of {schedule.reviews_sent} reviews"
                    )
                return

    def _read(self) -> list[Arrival]:
        arrivals: list[Arrival] = []
        for partition, run in self.reader.poll(2 * MAX_STEP, _POLL_SECONDS).runs:
            if partition.topic == DEAD:
                self.tally.dead_letters += len(run)
            else:
                arrivals += (Arrival.read(record.value) for record in run if record.value)
        schedule = self.feeder.schedule
        self.tally.past += (each.review for each in arrivals if schedule.is_history(each.id))
        arrivals = [each for each in arrivals if not schedule.is_history(each.id)]
        # A review with no text is left out of the accuracy.
        self._scorable += sum(
            schedule.gets_feedback(each.id) and each.reason != "no text" for each in arrivals
        )
        return arrivals

    def _scrape(self) -> None:
        self.broker.check()
        self.worker.check()
        if metrics := self.worker.get("/metrics"):
            self.tally.read_accuracy(metrics)

    def _all_labelled(self) -> bool:
        return self.tally.total + self.tally.dead_letters >= self.feeder.schedule.reviews_sent

    def _all_scored(self) -> bool:
        return self.tally.matrix.total >= self._scorable


@contextmanager
def start_session(
    settings: SampleSettings, model: ModelSettings, runtime: Runtime, find_rising: FindRising
) -> Iterator[Session]:
    # A bad model or file is refused before anything slow has started.
    labels = model.load_model().labels
    source = load_source(settings.reviews, settings.columns(), labels)
    with ExitStack() as stack:
        announce("Starting Kafka...")
        broker = stack.enter_context(local_kafka(runtime=runtime, announce=announce))
        # Not the constructor, which would take in the variables that describe the user's own cluster.
        connection = ConnectionSettings.model_construct(bootstrap_servers=(broker.bootstrap_servers,))
        feeder = stack.enter_context(closing(Feeder(connection, INPUT, source, settings)))
        announce(
            f"Kafka is on {broker.bootstrap_servers}. Starting the worker, which compiles on its first run..."
        )
        feeder.write_history()
        workspace = stack.enter_context(Workspace())
        shared = ["--bootstrap-servers", broker.bootstrap_servers, "--input-topic", INPUT]
        shared += ["--feedback-topic", feeder.topics[1], *_model_flags(model)]
        shared += ["--segment", SEGMENTS] if source.repeats else []
        worker = Child(workspace, "worker", ["run", *shared, "--log-format", "text"], "--metrics-port")
        # This compiles the digest now, so that the live view does not stall over it.
        find_rising([(None, hour * 3_600_000, f"a{hour} was late", None) for hour in range(100)])
        worker.wait_for("/readyz")
        announce(f"The worker's metrics are at {worker.url}metrics")
        desk = _start_desk(workspace, shared)
        with Admin(connection) as admin:
            topics = filter(None, map(admin.topic, (OUTPUT, DEAD)))
            starts = {partition: 0 for topic in topics for partition in topic.partitions}
        reader = stack.enter_context(closing(make_client(connection).assign(starts)))
        try:
            yield Session(broker, worker, desk, feeder, reader, Tally(labels), find_rising, source.note)
        except Outage:
            # If the broker has died, that says more than a client's time-out.
            broker.check()
            raise


def _model_flags(settings: ModelSettings) -> list[str]:
    # The children run in another folder.
    is_path = settings.model not in ("default", "linear") and Path(settings.model).exists()
    flags = ["--model", str(Path(settings.model).absolute()) if is_path else settings.model]
    return flags + [f"--model-labels={old}={new}" for old, new in settings.model_labels.items()]


def _start_desk(workspace: Workspace, flags: Sequence[str]) -> Child | None:
    """The demo goes on without it, as it must where the desk's extra is not installed."""
    desk = Child(workspace, "desk", ["desk", *flags, "--database", str(workspace.path / "desk.db")], "--port")
    try:
        desk.wait_for("/healthz")
    except Fault as error:
        announce(f"Going on without the desk: {error}")
        return None
    announce(f"The desk is at {desk.url}")
    return desk
