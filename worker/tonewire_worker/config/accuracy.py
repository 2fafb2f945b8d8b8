"""The settings that say what labels are scored against, and for how long."""

import math
from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from tonewire_worker.config.options import CommandSettings, Duration, Flag, Section, TopicName

PARTITIONS = 3
"""The ledger's. An id's hash chooses among them, so this is part of its format."""

_LONGEST = timedelta(days=3650)


class LedgerSettings(CommandSettings):
    """Where feedback comes from, and how much of the stream the rolling figures cover."""

    section = Section.ACCURACY

    feedback_topic: TopicName | None = None
    """The topic that says what reviews should have been labelled. It may have any keys and partitions."""

    feedback_horizon: Annotated[Duration, Field(le=_LONGEST)] = timedelta(days=7)
    """How long before or after its review feedback may come."""

    accuracy_window: Annotated[Duration, Field(le=_LONGEST)] = timedelta(hours=24)
    """The stretch of time that the rolling figures cover."""

    shadow_model: Annotated[str | None, Flag("MODEL")] = None
    """A second model, scored against the same feedback. Its label goes in the event's `shadow`."""

    ledger: bool = True
    """Keep the internal topic that the rolling figures come from."""

    ledger_topic: TopicName | None = None
    """Its name. Default: the first input topic, with `.<group>.ledger` added."""

    ledger_capacity: Annotated[int, Field(ge=1, le=1_000_000_000), Flag("N")] = 500_000
    """How many reviews and feedback events each of its 3 partitions holds before it takes a sample."""

    @property
    def kept_seconds(self) -> int:
        """For how long a ledger entry can bear on the window."""
        return sum(math.ceil(span.total_seconds()) for span in (self.feedback_horizon, self.accuracy_window))

    @property
    def replayed_seconds(self) -> int:
        """How far back a replay reads. The sample that an entry fell in depends on those kept before it."""
        return 2 * self.kept_seconds + self.kept_seconds // 16 + 3600

    @model_validator(mode="after")
    def _feedback_needs_the_ledger(self) -> Self:
        if self.feedback_topic and not self.ledger:
            raise ValueError(
                "--feedback-topic is scored through the ledger, so it cannot go with --no-ledger."
            )
        return self
