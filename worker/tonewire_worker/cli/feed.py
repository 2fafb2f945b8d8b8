"""`tonewire feed`"""

import time
from contextlib import closing
from typing import Annotated

from pydantic import Field

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.config.options import Flag
from tonewire_worker.dev.demo.foreground import announce, until_stopped
from tonewire_worker.dev.demo.options import StreamSettings

_STEP_SECONDS = 0.05


class Settings(StreamSettings, ConnectionSettings):
    # Neither the worker's setting nor its default: a shared environment or file must not aim samples
    # at the real stream.
    sample_topic: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$"), Flag("TOPIC")] = (
        "tonewire.samples"
    )
    """The topic to write reviews to: up to 200 ASCII letters, digits, `.`, `_` or `-`.

    Feedback goes to <topic>.feedback. Both are created if missing.
    """


def main(settings: Settings) -> int:
    from tonewire_worker.dev.demo.feeder import Feeder
    from tonewire_worker.dev.demo.samples import load_source

    source = load_source(settings.reviews, settings.columns())
    with closing(Feeder(settings, settings.sample_topic, source, settings)) as feeder:
        schedule, (reviews, feedback) = feeder.schedule, feeder.topics
        with until_stopped():
            announce(
                f"Writing {settings.rate:g} reviews a second to {reviews}, and late feedback to {feedback}."
            )
            announce(f"To label them: tonewire run --input-topic {reviews} --feedback-topic {feedback}")
            announce(source.note)
            while not schedule.finished:
                pause_until = time.monotonic() + _STEP_SECONDS
                feeder.step()
                time.sleep(max(0, pause_until - time.monotonic()))
    print(f"Wrote {schedule.reviews_sent:,} reviews and {schedule.feedback_sent:,} feedback events.")
    return 0
