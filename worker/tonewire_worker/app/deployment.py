"""Builds the parts of a deployment from its settings. `run`, `redrive` and `relabel` put them together."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

from tonewire.aspects import Aspects
from tonewire.model import Model
from tonewire_worker.accuracy.writer import ReviewEntries
from tonewire_worker.app.startup import measure_batch_limit, warm_up
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.delivery.buffer import BatchLimit
from tonewire_worker.delivery.courier import Courier
from tonewire_worker.delivery.intake import Intake
from tonewire_worker.delivery.ledger_topic import LedgerDestinations, LedgerPlan, plan_ledger, prepare_ledger
from tonewire_worker.delivery.relay import Handler, Relay, Result
from tonewire_worker.delivery.start import OUTPUT
from tonewire_worker.delivery.subscription import Subscription
from tonewire_worker.delivery.topics import (
    Destinations,
    TopicPlan,
    plan_dead_letters,
    plan_output,
)
from tonewire_worker.errors import Denied
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.kafka.port import Client
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.feedback import FeedbackHandler
from tonewire_worker.streams.reviews import Labeller, ReviewHandler, Shadow

log = logging.getLogger(__name__)

# The shared settings are stored beside every offset, where Kafka allows 4 KB.
_LONGEST_LABELS = 100


@dataclass
class Deployment:
    """The topics, handlers and relays that one set of settings describes."""

    settings: StreamSettings
    model: Model
    client: Client
    admin: Admin
    metrics: Metrics

    @cached_property
    def inputs(self) -> list[Topic]:
        return [self.admin.readable_topic(name) for name in dict.fromkeys(self.settings.input_topic)]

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
        return Shadow(self.settings.load_model(path), self.model, self.metrics) if path else None

    def destinations(self, *plans: TopicPlan) -> Destinations:
        """These topics, the dead-letter topic, and the ledger if there is one."""
        plans = (*plans, self.dead_letter_plan)
        return (
            LedgerDestinations(self.admin, plans, self.ledger)
            if self.ledger
            else Destinations(self.admin, plans)
        )

    def review_handler(self, destinations: Destinations) -> ReviewHandler:
        """The handler that labels reviews. `destinations` must include the output."""
        shadow, entries = self.shadow, None
        if self.ledger:
            entries = ReviewEntries(self.settings, self.model, shadow.model if shadow else None)
        aspects = self.aspects.names if self.aspects else ()
        return ReviewHandler(self.labeller(destinations), self.model, self.metrics, entries, shadow, aspects)

    def feedback_handler(self, destinations: Destinations) -> FeedbackHandler:
        """The handler that carries feedback to the ledger. Call it only where there is a ledger."""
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

    @property
    def shared_settings(self) -> dict[str, str]:
        """What the replicas of one group must agree on, by the words in which a person is told of it."""
        settings, labels = self.settings, ", ".join(sorted(self.model.labels))
        if len(labels) > _LONGEST_LABELS:
            labels = f"{labels[:_LONGEST_LABELS]}... ({zlib.crc32(labels.encode()):08x})"
        return {
            OUTPUT: settings.output,
            "--dead-letter-topic": settings.dead_letters,
            "--feedback-topic": settings.feedback_topic or "(none)",
            "--ledger-topic": settings.ledger_name if settings.ledger else "(none)",
            "the labels": labels,
        }

    def batch_limit(self) -> BatchLimit:
        """Gets the models ready to label, and gives the size of batch that they manage in time."""
        warm_up(self.model, self.aspects)

        def predict(texts: Sequence[str]) -> None:
            self.model.predict(texts, self.aspects)
            if self.shadow:
                self.shadow.model.predict(texts)

        return measure_batch_limit(predict)

    def relay(
        self,
        stream: str,
        subscription: Subscription,
        handler: Handler[Result],
        destinations: Destinations,
        limit: BatchLimit | None = None,
    ) -> Relay[Result]:
        """A relay whose producer is connected, so that what the cluster refuses is an error at the start."""
        if self.settings.delivery == "exactly-once":
            self.admin.require_fencing()
        courier = Courier(self.client, subscription.group, self.settings.delivery, destinations)
        courier.connect()
        metrics = self.metrics.stream(stream)
        return Relay(Intake(subscription, metrics, limit), handler, courier, metrics)
