"""One redrive: every dead letter that is there at its start, and that no earlier redrive has taken."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any

from tonewire_worker.app.deployment import Deployment
from tonewire_worker.app.loops import Loop, Loops
from tonewire_worker.delivery.backfill import Backfill
from tonewire_worker.delivery.relay import Handler
from tonewire_worker.delivery.subscription import Subscription
from tonewire_worker.delivery.topics import Destinations
from tonewire_worker.kafka.records import Record
from tonewire_worker.kafka.span import read_span
from tonewire_worker.observe.health import Health
from tonewire_worker.streams.reviews import ReviewHandler
from tonewire_worker.tools.redrive.bookmarks import redriven_up_to
from tonewire_worker.tools.redrive.handler import RedriveHandler
from tonewire_worker.tools.redrive.letters import fetch_source


class Redrive:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment, settings = deployment, deployment.settings
        self._topic = deployment.admin.readable_topic(settings.dead_letters)
        self._group = f"{settings.group}.redrive"
        self._backlog = Backfill(deployment.admin, {self._group: [self._topic]})
        self._ends = self._backlog.ends[self._group]

    def rehearse(self) -> RedriveHandler:
        """Joins no group, and creates and writes nothing."""
        deployment, admin = self._deployment, self._deployment.admin
        destinations = Destinations(admin, [deployment.output_plan, deployment.dead_letter_plan])
        destinations.read_limits()
        reviews = ReviewHandler(deployment.labeller(destinations), deployment.model, deployment.metrics)
        handler = self._handler(destinations, reviews)
        for letters in self._unread():
            handler.count(handler.process(letters))
        return handler

    def run(self, stop: threading.Event) -> tuple[RedriveHandler, bool]:
        """Also says whether it got to the end."""
        deployment = self._deployment
        destinations = deployment.destinations(deployment.output_plan)
        handler = self._handler(destinations, deployment.review_handler(destinations))
        client, admin = deployment.client, deployment.admin
        subscription = Subscription(client, admin, self._group, [self._topic.name], ends=self._ends)
        relay = deployment.relay("redrive", subscription, handler, destinations, deployment.batch_limit())
        loops = Loops(Health(), stop)
        loops.start(Loop("redrive", relay.step, relay.close))
        try:
            return handler, self._backlog.wait(stop.wait)
        finally:
            loops.finish()

    def _unread(self) -> Iterator[Sequence[Record]]:
        admin = self._deployment.admin
        oldest, committed = admin.offsets(self._ends, "oldest"), admin.group_offsets(self._group)
        starts = {partition: max(at, committed.get(partition, 0)) for partition, at in oldest.items()}
        return read_span(self._deployment.client, starts, self._ends)

    def _handler(self, destinations: Destinations, reviews: Handler[Any]) -> RedriveHandler:
        deployment, settings = self._deployment, self._deployment.settings
        streams, handlers = dict.fromkeys(settings.input_topic, "reviews"), {"reviews": reviews}
        if settings.feedback_topic:
            streams[settings.feedback_topic] = "feedback"
            handlers["feedback"] = deployment.feedback_handler(destinations)
        fetch = partial(fetch_source, deployment.client, deployment.admin)
        redriven = redriven_up_to(chain.from_iterable(self._unread()))
        is_transactional = settings.delivery == "exactly-once"
        return RedriveHandler(streams, handlers, settings.dead_letters, fetch, redriven, is_transactional)
