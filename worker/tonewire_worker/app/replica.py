"""One replica, from its start to its exit code."""

import gc
import logging
import threading
from contextlib import ExitStack
from functools import partial
from typing import Any

from tonewire_worker.accuracy.metrics import LedgerMetrics
from tonewire_worker.accuracy.partition import warm_up_ledger
from tonewire_worker.app.deployment import Deployment
from tonewire_worker.app.loops import Loop, Loops
from tonewire_worker.app.memory import TRIM_SECONDS, share_one_heap, trim_heaps
from tonewire_worker.app.startup import require_a_review
from tonewire_worker.config.deployment import Start, WorkerSettings
from tonewire_worker.delivery.backfill import Backfill
from tonewire_worker.delivery.lag import LagCollector
from tonewire_worker.delivery.ledger_topic import LedgerPlan
from tonewire_worker.delivery.relay import Relay
from tonewire_worker.delivery.resume import OutputSearch
from tonewire_worker.delivery.start import GroupStart
from tonewire_worker.delivery.subscription import Subscription
from tonewire_worker.events.review import ReviewReader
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


def run_worker(settings: WorkerSettings, stop: threading.Event) -> int:
    if settings.client == "kafka-python":
        share_one_heap()
    health, metrics = Health(), Metrics()
    metrics.ready.set_function(lambda: not health.why_not_ready())
    loops = Loops(health, stop)
    with ExitStack() as stack:
        # The probes answer from here on, since a large model can take minutes to fetch and load.
        port = stack.enter_context(
            serve(settings.metrics_host, settings.metrics_port, metrics.registry, health)
        )
        model = settings.load_model()
        admin = stack.enter_context(Admin(settings))
        deployment = Deployment(settings, model, make_client(settings), admin, metrics)
        planned, topics_by_group = _plan(deployment, settings, health)
        # All that is alive now stays so. Sparing the garbage collector from going over it again and again
        # takes the labelling of a short review from 3.6 to 2.1 µs.
        gc.collect()
        gc.freeze()
        backfill = Backfill(admin, topics_by_group) if settings.until_caught_up else None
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
        elif backfill.wait(stop.wait):
            log.info("Caught up.")
        health.state = "stopping"
    if loops.refusal:
        raise loops.refusal
    log.info("Stopped.")
    return EXIT_BUG if loops.crashed else 0


def _plan(
    deployment: Deployment, settings: WorkerSettings, health: Health
) -> tuple[list[Loop], dict[str, list[Topic]]]:
    """The loops to run, and the topics that each of their groups works through."""
    client, admin, inputs = deployment.client, deployment.admin, deployment.inputs
    feedback = [admin.readable_topic(settings.feedback_topic)] if settings.feedback_topic else []
    search = (
        None if settings.label_again else OutputSearch(client, admin, settings.output, settings.dead_letters)
    )
    alive = partial(health.beat, "searching the output for where to go on")
    start = GroupStart(admin, settings.group, deployment.shared_settings, settings.start_from, search, alive)
    # A replica that is refused leaves nothing behind, so these two come before any topic is created.
    start.refuse_if_taken(inputs)
    if settings.max_bad_records:
        require_a_review(client, admin, inputs, ReviewReader(settings), settings.max_bad_records)

    destinations = deployment.destinations(deployment.output_plan)
    subscription = Subscription(client, admin, settings.group, [topic.name for topic in inputs], start)
    handler = deployment.review_handler(destinations)
    reviews = deployment.relay("reviews", subscription, handler, destinations, deployment.batch_limit())
    start.settle(inputs)
    relays: dict[str, Relay[Any]] = {"reviews": reviews}
    loops, topics_by_group = [Loop("memory", trim_heaps, pause=TRIM_SECONDS)], {settings.group: inputs}
    if ledger := deployment.ledger:
        loops += _ledger_loops(deployment, ledger)
        if feedback:
            # A deployment that has only lost its offsets must not skip the feedback that came meanwhile.
            start_from = settings.start_from if start.is_new else "oldest"
            relays["feedback"] = _feedback_relay(deployment, ledger.feedback_group, feedback, start_from)
            topics_by_group[ledger.feedback_group] = feedback
    for stream, relay in relays.items():
        loops.append(Loop(stream, relay.step, relay.close, decides_readiness=relay is reviews))
        loops.append(Loop(f"{stream} lag", relay.intake.watcher.step, pause=_LAG_SECONDS))
    deployment.metrics.registry.register(LagCollector([relay.intake.watcher for relay in relays.values()]))
    return loops, topics_by_group


def _feedback_relay(deployment: Deployment, group: str, topics: list[Topic], start_from: Start) -> Relay[Any]:
    client, admin, destinations = deployment.client, deployment.admin, deployment.destinations()
    start = GroupStart(admin, group, start_from=start_from)
    subscription = Subscription(client, admin, group, [topic.name for topic in topics], start, unhurried=True)
    relay = deployment.relay(
        "feedback", subscription, deployment.feedback_handler(destinations), destinations
    )
    start.settle(topics)
    return relay


def _ledger_loops(deployment: Deployment, plan: LedgerPlan) -> list[Loop]:
    settings, admin, metrics = deployment.settings, deployment.admin, deployment.metrics
    shadow = deployment.shadow.model if deployment.shadow else None
    exported = LedgerMetrics(settings, metrics, deployment.model, shadow)
    reader = LedgerReader(settings, plan, deployment.client, admin, metrics.stream("ledger"), exported.count)
    exported.export(reader.progress)
    warm_up_ledger()
    return [
        Loop("ledger", reader.step, reader.close, PAUSE_SECONDS),
        # This only looks for a silent partition. The lag is not exported, because a replay is no backlog.
        Loop("ledger lag", reader.intake.watcher.step, pause=5 * _LAG_SECONDS),
    ]
