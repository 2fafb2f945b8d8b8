"""The settings that say what labels are scored against, and for how long."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from tonewire_worker.config.options import CommandSettings, Duration, Flag
from tonewire_worker.config.topic_names import TopicName

_LONGEST = timedelta(days=3650)


class LedgerSettings(CommandSettings):
    feedback_topic: TopicName | None = None
    """The topic that says what reviews should have been labelled. It may have any keys and partitions."""

    feedback_horizon: Annotated[Duration, Field(le=_LONGEST)] = timedelta(days=7)
    """How long before or after its review feedback may come."""

    accuracy_window: Annotated[Duration, Field(le=_LONGEST)] = timedelta(hours=24)
    """The stretch of time that the rolling figures cover."""

    shadow_model: Annotated[str | None, Flag("FILE")] = None
    """A second model, scored against the same feedback. Nothing is emitted for it."""

    ledger: bool = True
    """Keep the internal topic that the rolling figures come from."""

    ledger_topic: TopicName | None = None
    """Its name. Default: the first input topic, with `.<group>.ledger` added."""

    ledger_capacity: Annotated[int, Field(ge=1, le=1_000_000_000), Flag("N")] = 500_000
    """How many reviews and feedback events each of its 3 partitions remembers, at 36 bytes each."""

    @model_validator(mode="after")
    def _feedback_needs_the_ledger(self) -> Self:
        if self.feedback_topic and not self.ledger:
            raise ValueError(
                "--feedback-topic is scored through the ledger, so it cannot go with --no-ledger."
            )
        return self
