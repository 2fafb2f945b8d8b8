"""The settings of a deployment, which `run` and the commands that look after it share."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from tonewire_worker.config.accuracy import LedgerSettings
from tonewire_worker.config.aspect_options import AspectSettings
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.config.events import EventSettings
from tonewire_worker.config.options import Flag, ModelSettings, split_commas
from tonewire_worker.config.topic_names import TopicName, topic_name_from


def _start(value: object) -> object:
    if not isinstance(value, str) or value.lower() in ("oldest", "newest"):
        return value.lower() if isinstance(value, str) else value
    try:
        return datetime.fromisoformat(value)
    except ValueError:
        raise ValueError("give oldest, newest, or a time such as 2027-01-31T09:00Z") from None


def _in_utc(start: object) -> object:
    return start.replace(tzinfo=UTC) if isinstance(start, datetime) and start.tzinfo is None else start


class StreamSettings(LedgerSettings, AspectSettings, ModelSettings, EventSettings, ConnectionSettings):
    group: Annotated[str, StringConstraints(min_length=1), Flag("NAME")] = "tonewire"
    """The consumer group. Replicas of one deployment share it."""

    input_topic: Annotated[tuple[TopicName, ...], BeforeValidator(split_commas), Field(min_length=1)] = (
        "reviews",
    )
    """The topic of reviews. Repeat it, or use commas, for several."""

    output_topic: TopicName | None = None
    """Where labelled events go. Default: the first input topic, with `.labelled` added."""

    dead_letter_topic: TopicName | None = None
    """Where unreadable records go. Default: the first input topic, with `.dead` added."""

    delivery: Literal["exactly-once", "at-least-once"] = "exactly-once"
    """`at-least-once` is for brokers without transactions. It can repeat a review after a failure."""

    @property
    def output(self) -> str:
        return self.output_topic or f"{self.input_topic[0]}.labelled"

    @property
    def dead_letters(self) -> str:
        return self.dead_letter_topic or f"{self.input_topic[0]}.dead"

    @property
    def ledger_name(self) -> str:
        # Two deployments may share their input or, by default, their group's name, but not both.
        return self.ledger_topic or topic_name_from(f"{self.input_topic[0]}.{self.group}.ledger")

    @model_validator(mode="after")
    def _topics_differ(self) -> Self:
        roles = [("--input-topic", topic) for topic in dict.fromkeys(self.input_topic)]
        roles += [("--output-topic", self.output), ("--dead-letter-topic", self.dead_letters)]
        roles += [("--ledger-topic", self.ledger_name)] if self.ledger else []
        roles += [("--feedback-topic", self.feedback_topic)] if self.feedback_topic else []
        flags: dict[str, str] = {}
        for flag, topic in roles:
            if topic in flags:
                raise ValueError(
                    f"{topic} is both the {flags[topic]} and the {flag}. Give each its own topic."
                )
            flags[topic] = flag
        return self


class WorkerSettings(StreamSettings):
    start_from: Annotated[
        Literal["oldest", "newest"] | datetime, BeforeValidator(_start), AfterValidator(_in_utc), Flag("WHEN")
    ] = "oldest"
    """Where a new group starts: oldest, newest, or an ISO 8601 time (UTC unless it says otherwise)."""

    until_caught_up: bool = False
    """Exit once the group has dealt with everything that the topics held at the start."""

    max_bad_records: Annotated[int, Field(ge=0), Flag("N")] = 1_000
    """Stop reading once about this many records in a row are unreadable. 0 never stops."""

    metrics_host: Annotated[str, Flag("ADDRESS")] = "127.0.0.1"
    """The address for /metrics, /healthz and /readyz."""

    metrics_port: Annotated[int, Field(ge=0, le=65535)] = 9464
    """Their port. 0 takes any free one, and logs it."""

    log_format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal, and JSON elsewhere."""

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug` adds the Kafka client's own warnings."""
