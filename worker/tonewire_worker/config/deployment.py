"""The settings of a deployment, which `run` and the commands that look after it share."""

from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from tonewire_worker.config.accuracy import LedgerSettings
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.config.events import EventSettings
from tonewire_worker.config.options import (
    AspectSettings,
    Flag,
    ModelSettings,
    Section,
    TopicName,
    parse_duration,
    split_commas,
    topic_name_from,
)


def _parse_moment(value: object) -> object:
    """
    >>> _parse_moment("2027-01-31").isoformat()
    '2027-01-31T00:00:00+00:00'
    """
    # TOML has dates and times of its own.
    text = value.isoformat() if isinstance(value, date) else str(value)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    with suppress(ValueError, OverflowError):
        if not text.isdigit() and isinstance(ago := parse_duration(text), timedelta):
            return datetime.now(UTC) - ago
    raise ValueError("give a date, a time such as 2027-01-31T09:00Z, or how long ago, such as 7d")


def _parse_start(value: object) -> object:
    if (word := str(value).lower()) in ("oldest", "newest"):
        return word
    try:
        return _parse_moment(value)
    except ValueError:
        raise ValueError("give oldest, newest, or a time such as 2027-01-31T09:00Z") from None


Moment = Annotated[datetime, BeforeValidator(_parse_moment)]
"""An ISO 8601 date or time, in UTC unless it says otherwise, or a duration, which means that long ago."""
Start = Literal["oldest", "newest"] | datetime


class StreamSettings(LedgerSettings, AspectSettings, ModelSettings, EventSettings, ConnectionSettings):
    """The topics, the group and the model of a deployment."""

    section = Section.TOPICS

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
        # Deployments on one input differ in their group.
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
    """What only a running replica needs."""

    section = Section.WORKER

    start_from: Annotated[Start, BeforeValidator(_parse_start), Flag("WHEN")] = "oldest"
    """Where a new deployment starts: oldest, newest, an ISO 8601 time (UTC by default), or an age (7d)."""

    until_caught_up: bool = False
    """Exit once the group has dealt with everything that the topics held at the start."""

    label_again: bool = False
    """Let a new group label reviews that the output already has. Without it, the group goes on after them."""

    max_bad_records: Annotated[int, Field(ge=0), Flag("N")] = 100
    """Refuse to start if the input holds this many records and no readable review. 0 always starts."""

    metrics_host: Annotated[str, Flag("ADDRESS")] = "127.0.0.1"
    """The address for /metrics, /healthz and /readyz."""

    metrics_port: Annotated[int, Field(ge=0, le=65535)] = 9464
    """Their port. 0 takes any free one, and logs it."""

    log_format: Literal["auto", "json", "text"] = "auto"
    """`auto` is text on a terminal, and JSON elsewhere."""

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """`debug` adds the Kafka client's own warnings."""
