"""Builds the parts of a deployment from its settings. `run` and `redrive` put them together."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from tonewire.aspects import Aspects
from tonewire.model import Model, load
from tonewire_worker.accuracy.writer import ReviewEntries
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.delivery.bounded import BoundedConsumer
from tonewire_worker.delivery.breaker import Breaker
from tonewire_worker.delivery.courier import Courier
from tonewire_worker.delivery.intake import Intake
from tonewire_worker.delivery.ledger_topic import LedgerDestinations, LedgerPlan, plan_ledger, prepare_ledger
from tonewire_worker.delivery.relay import Handler, Relay, Result
from tonewire_worker.delivery.topics import (
    Destinations,
    TopicPlan,
    plan_dead_letters,
    plan_output,
    require_input,
)
from tonewire_worker.errors import Denied
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.kafka.port import Client, Consumer
from tonewire_worker.kafka.records import Offsets
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.feedback import FeedbackHandler
from tonewire_worker.streams.labeller import Labeller
from tonewire_worker.streams.reviews import ReviewHandler
from tonewire_worker.streams.shadow import Shadow

log = logging.getLogger(__name__)


@dataclass
class Deployment:
    settings: StreamSettings
    model: Model
    client: Client
    admin: Admin
    metrics: Metrics

    @cached_property
    def inputs(self) -> list[Topic]:
        return [require_input(self.admin, name) for name in dict.fromkeys(self.settings.input_topic)]

    @property
    def output_plan(self) -> TopicPlan:
        return plan_output(self.admin, self.settings.output, self.inputs)

    @property
    def dead_letter_plan(self) -> TopicPlan:
        return plan_dead_letters(self.admin, self.settings.dead_letters, self.inputs)

    @cached_property
    def ledger(self) -> LedgerPlan | None:
        """Creates the ledger. None if it is turned off, or is refused and no setting asks for it."""
        if not self.settings.ledger:
            return None
        plan = plan_ledger(self.settings)
        try:
            prepare_ledger(self.admin, plan)
        except Denied as refusal:
            if self.settings.feedback_topic or self.settings.ledger_topic:
                raise
            log.warning("Labelling without rolling accuracy, as with --no-ledger: %s", refusal)
            return None
        return plan

    @cached_property
    def aspects(self) -> Aspects | None:
        return self.settings.read_aspects()

    @cached_property
    def shadow(self) -> Shadow | None:
        path = self.settings.shadow_model
        return Shadow(load(path), self.model, self.metrics) if path else None

    def destinations(self, *plans: TopicPlan) -> Destinations:
        """These topics, the dead-letter topic, and the ledger if there is one."""
        plans = (*plans, self.dead_letter_plan)
        return (
            LedgerDestinations(self.admin, plans, self.ledger)
            if self.ledger
            else Destinations(self.admin, plans)
        )

    def review_handler(self, destinations: Destinations) -> ReviewHandler:
        """For `destinations(output_plan)`."""
        shadow, entries = self.shadow, None
        if self.ledger:
            entries = ReviewEntries(self.settings, self.model, shadow.model if shadow else None)
        aspects = self.aspects.names if self.aspects else ()
        return ReviewHandler(self.labeller(destinations), self.model, self.metrics, entries, shadow, aspects)

    def feedback_handler(self, destinations: Destinations) -> FeedbackHandler:
        """For `destinations()`, where there is a ledger."""
        return FeedbackHandler(self.settings, self.model, destinations.max_record_bytes, self.metrics)

    def labeller(self, destinations: Destinations) -> Labeller:
        settings = self.settings
        return Labeller(
            ReviewReader(settings),
            partial(self.model.predict, aspects=self.aspects),
            settings.output,
            settings.dead_letters,
            destinations.max_record_bytes,
        )

    def relay(
        self,
        stream: str,
        group: str,
        topics: Sequence[Topic],
        handler: Handler[Result],
        destinations: Destinations,
        max_bad_records: int,
        ends: Offsets | None = None,
    ) -> Relay[Result]:
        """Connected, so that whatever the cluster refuses is an error at the start."""
        metrics, names = self.metrics.stream(stream), [topic.name for topic in topics]

        def subscribe() -> Consumer:
            consumer = self.client.subscribe(group, names, unhurried=stream == "feedback")
            return consumer if ends is None else BoundedConsumer(consumer, ends)

        if self.settings.delivery == "exactly-once":
            self.admin.require_fencing()
        intake = Intake(subscribe, group, self.admin, metrics)
        courier = Courier(self.client, group, self.settings.delivery, destinations.prepare)
        courier.connect()
        return Relay(intake, handler, courier, Breaker(max_bad_records), metrics)
