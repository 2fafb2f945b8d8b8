"""One run of the demo: a broker, the worker, the feeder, and a reader of what the worker writes."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import tonewire
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.dev.broker import Broker, Runtime, local_kafka
from tonewire_worker.dev.broker.workspace import Workspace
from tonewire_worker.dev.demo.feeder import Feeder
from tonewire_worker.dev.demo.foreground import announce
from tonewire_worker.dev.demo.options import StreamSettings
from tonewire_worker.dev.demo.samples import load_source
from tonewire_worker.dev.demo.schedule import MAX_STEP
from tonewire_worker.dev.demo.tally import Labelled, Tally
from tonewire_worker.dev.demo.worker_process import WorkerProcess, rolling_matrix
from tonewire_worker.errors import Outage
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.port import Consumer

INPUT, OUTPUT, DEAD = "reviews", "reviews.labelled", "reviews.dead"

_POLL_SECONDS = 0.1
_SCRAPE_SECONDS = 0.5
_PATIENCE_SECONDS = 30


@dataclass
class Session:
    broker: Broker
    worker: WorkerProcess
    feeder: Feeder
    reader: Consumer
    tally: Tally
    note: str
    _scorable: int = 0
    """Reviews that have come out with a label and get feedback. Feedback on an abstention is not scored."""

    def steps(self) -> Iterator[list[Labelled]]:
        """What has arrived, several times a second, until all that was sent has come out and been scored."""
        schedule, tally = self.feeder.schedule, self.tally
        scraped_at = moved_at = time.monotonic()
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
            if not schedule.finished or seen != tally.total + tally.matrix.total:
                moved_at, seen = now, tally.total + tally.matrix.total
            yield arrivals
            if now - moved_at > _PATIENCE_SECONDS:
                if not self._all_labelled():
                    raise self.worker.fault(
                        f"the worker labelled {tally.total} of {schedule.reviews_sent} reviews"
                    )
                return

    def _read(self) -> list[Labelled]:
        arrivals: list[Labelled] = []
        for partition, run in self.reader.poll(2 * MAX_STEP, _POLL_SECONDS).runs:
            if partition.topic == DEAD:
                self.tally.dead_letters += len(run)
            else:
                arrivals += (Labelled.read(record.value) for record in run if record.value)
        expects = self.feeder.schedule.gets_feedback
        self._scorable += sum(1 for each in arrivals if expects(each.id) and each.label)
        return arrivals

    def _scrape(self) -> None:
        self.broker.check()
        self.worker.check()
        if metrics := self.worker.metrics():
            self.tally.matrix = rolling_matrix(metrics, self.tally.labels)

    def _all_labelled(self) -> bool:
        return self.tally.total + self.tally.dead_letters >= self.feeder.schedule.reviews_sent

    def _all_scored(self) -> bool:
        return self.tally.matrix.total >= self._scorable


@contextmanager
def start_session(settings: StreamSettings, model: str, runtime: Runtime) -> Iterator[Session]:
    # A bad model or file is refused before anything slow has started.
    labels = tonewire.load(model).labels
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
        arguments = ["--bootstrap-servers", broker.bootstrap_servers, "--input-topic", INPUT]
        arguments += ["--feedback-topic", feeder.topics[1], "--log-format", "text"]
        arguments += ["--model", model if model == "default" else str(Path(model).absolute())]
        worker = WorkerProcess(stack.enter_context(Workspace()), arguments)
        worker.wait_until_ready()
        announce(f"The worker's metrics are at {worker.metrics_url}")
        with Admin(connection) as admin:
            topics = filter(None, map(admin.topic, (OUTPUT, DEAD)))
            starts = {partition: 0 for topic in topics for partition in topic.partitions}
        reader = stack.enter_context(closing(make_client(connection).assign(starts)))
        try:
            yield Session(broker, worker, feeder, reader, Tally(labels), source.note)
        except Outage:
            # If the broker has died, that says more than a client's time-out.
            broker.check()
            raise
