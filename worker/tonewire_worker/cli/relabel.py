"""`tonewire relabel`."""

from typing import Annotated, Self

from pydantic import model_validator

from tonewire_worker.cli import stop_on_signals
from tonewire_worker.cli.redrive import print_causes
from tonewire_worker.config.deployment import Moment, StreamSettings
from tonewire_worker.config.options import Flag, TopicName
from tonewire_worker.errors import Fault, Outage

_GO_ON = "Run it again to go on: nothing is labelled twice."


class Settings(StreamSettings):
    """The running deployment's settings, with another `--model`, a span of time and a topic."""

    relabel_to: Annotated[TopicName, Flag("TOPIC", name="to")]
    """The topic for the new labels. It is created if it is missing."""

    relabel_since: Annotated[Moment, Flag("WHEN", name="since")]
    """The span's start, by the reviews' Kafka timestamps: a date, a time, or how long ago, such as 7d."""

    relabel_until: Annotated[Moment | None, Flag("WHEN", name="until")] = None
    """Where it ends. Default: now."""

    @model_validator(mode="after")
    def _leaves_the_deployment_alone(self) -> Self:
        taken = {*self.input_topic, self.output, self.dead_letters, self.ledger_name, self.feedback_topic}
        if self.relabel_to in taken:
            raise ValueError(f"{self.relabel_to} is one of the deployment's own topics. Give --to another.")
        if self.relabel_until and self.relabel_until <= self.relabel_since:
            raise ValueError("--until must be later than --since.")
        return self


def main(settings: Settings) -> int:
    from tonewire_worker.app.deployment import Deployment
    from tonewire_worker.kafka import make_client
    from tonewire_worker.kafka.admin import Admin
    from tonewire_worker.observe.logs import start_logging
    from tonewire_worker.observe.metrics import Metrics
    from tonewire_worker.tools.relabel import relabel

    start_logging("text", "warning")
    model = settings.load_model()
    aside = settings.model_copy(update={"output_topic": settings.relabel_to, "shadow_model": None})
    with Admin(settings) as admin:
        deployment = Deployment(aside, model, make_client(settings), admin, Metrics())
        try:
            totals = relabel(deployment, settings.relabel_since, settings.relabel_until, stop_on_signals())
        except Outage as outage:
            raise type(outage)(f"{outage}\n{_GO_ON}") from outage
    print(f"{totals.labelled:,} labelled into {settings.relabel_to} by the model {model.id}")
    if totals.already_there:
        print(f"{totals.already_there:,} were there already, and keep the label that they have")
    if totals.unreadable:
        print(f"{totals.unreadable.total():,} unreadable, and left out")
        print_causes(totals.unreadable)
    if not totals.is_finished:
        raise Fault(f"stopped before the end. {_GO_ON}")
    return 0
