"""One replica, from its start to its exit code."""

import logging
import threading
from contextlib import ExitStack
from typing import Any

import tonewire
from tonewire_worker.accuracy.metrics import LedgerMetrics
from tonewire_worker.accuracy.partition import warm_up_ledger
from tonewire_worker.app.deployment import Deployment
from tonewire_worker.app.loops import Loop, Loops
from tonewire_worker.app.memory import give_back_memory, settle, share_one_heap, without_scipy
from tonewire_worker.app.warm import warm_up
from tonewire_worker.config.deployment import WorkerSettings
from tonewire_worker.delivery.intake import Intake
from tonewire_worker.delivery.lag import LagWatcher
from tonewire_worker.delivery.ledger_topic import LedgerPlan
from tonewire_worker.delivery.relay import Handler
from tonewire_worker.delivery.start import place_new_group, warn_of_relabelling
from tonewire_worker.delivery.topics import Destinations, require_input
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.observe.health import Health
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.observe.server import serve
from tonewire_worker.streams.ledger import PAUSE_SECONDS, LedgerReader

log = logging.getLogger(__name__)

EXIT_BUG = 1
_SIGNAL_SECONDS = 0.25
_LAG_SECONDS = 2.0
_MEMORY_SECONDS = 10.0


def run_worker(settings: WorkerSettings, stop: threading.Event) -> int:
    if settings.client == "kafka-python":
        share_one_heap()
    with without_scipy():
        model = tonewire.load(settings.model)
    health, metrics = Health(), Metrics()
    metrics.ready.set_function(lambda: not health.why_not_ready())
    loops = Loops(health, stop)
    with ExitStack() as stack:
        admin = stack.enter_context(Admin(settings))
        deployment = Deployment(settings, model, make_client(settings), admin, metrics)
        port = stack.enter_context(
            serve(settings.metrics_host, settings.metrics_port, metrics.registry, health)
        )
        with without_scipy():
            planned, topics_by_group = _plan(deployment, settings)
        settle()
        backfill = None
        if settings.until_caught_up:
            from tonewire_worker.delivery.backfill import Backfill

            backfill = Backfill(admin, topics_by_group)
        stack.callback(loops.finish)
        for loop in planned:
            loops.start(loop)
        health.state = None
        log.info(
            "Labelling %s into %s with the model %s. Metrics are at http://%s:%d/metrics.",
            *(", ".join(settings.input_topic), settings.output, model.id, settings.metrics_host, port),
        )
        if backfill is None:
            # Any thread may take a signal, but only this one runs its handler, and only when it wakes.
            while not stop.wait(_SIGNAL_SECONDS):
                pass
        elif backfill.wait(lambda seconds: stop.wait(seconds) or loops.halt is not None):
            log.info("Caught up.")
        health.state = "stopping"
    if backfill and loops.halt:
        raise loops.halt
    log.info("Stopped.")
    return EXIT_BUG if loops.crashed else 0


def _plan(deployment: Deployment, settings: WorkerSettings) -> tuple[list[Loop], dict[str, list[Topic]]]:
    """The loops to run, and the topics that each of their groups works through."""
    admin, metrics, inputs = deployment.admin, deployment.metrics, deployment.inputs
    feedback = [require_input(admin, settings.feedback_topic)] if settings.feedback_topic else []
    loops, intakes, topics_by_group = list[Loop](), list[Intake](), dict[str, list[Topic]]()

    def relay(stream: str, group: str, topics: list[Topic], handler: Handler[Any], to: Destinations) -> None:
        relay = deployment.relay(stream, group, topics, handler, to, settings.max_bad_records)
        place_new_group(admin, group, topics, settings.start_from)
        loops.append(Loop(stream, relay.step, relay.close))
        intakes.append(relay.intake)
        topics_by_group[group] = topics

    warn_of_relabelling(admin, settings.group, settings.output)
    destinations = deployment.destinations(deployment.output_plan)
    relay("reviews", settings.group, inputs, deployment.review_handler(destinations), destinations)
    if ledger := deployment.ledger:
        loops += _ledger_loops(deployment, ledger)
        if feedback:
            destinations = deployment.destinations()
            handler = deployment.feedback_handler(destinations)
            relay("feedback", ledger.feedback_group, feedback, handler, destinations)
    warm_up(deployment.model, deployment.aspects)
    watcher = LagWatcher(admin, intakes, settings.input_topic)
    metrics.registry.register(watcher)
    loops.append(Loop("lag", watcher.step, pause=_LAG_SECONDS))
    loops.append(Loop("memory", give_back_memory, pause=_MEMORY_SECONDS))
    return loops, topics_by_group


def _ledger_loops(deployment: Deployment, plan: LedgerPlan) -> list[Loop]:
    settings, admin, metrics = deployment.settings, deployment.admin, deployment.metrics
    shadow = deployment.shadow.model if deployment.shadow else None
    exported = LedgerMetrics(settings, metrics, deployment.model, shadow)
    reader = LedgerReader(settings, plan, deployment.client, admin, metrics.stream("ledger"), exported.count)
    exported.export(reader.progress)
    warm_up_ledger()
    # It only looks for a silent partition. Its lag is not exported, because a replay is no backlog.
    watcher = LagWatcher(admin, [reader.intake], [plan.topic.name])
    return [
        Loop("ledger", reader.step, reader.close, PAUSE_SECONDS),
        Loop("ledger watch", watcher.step, pause=5 * _LAG_SECONDS),
    ]
