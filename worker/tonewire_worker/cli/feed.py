"""`tonewire feed`"""

import time
from contextlib import closing
from typing import Annotated

from pydantic import Field

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.config.options import Flag
from tonewire_worker.dev import announce, until_stopped
from tonewire_worker.dev.demo import SampleSettings

_STEP_SECONDS = 0.05


class Settings(SampleSettings, ConnectionSettings):
    """The settings of `tonewire feed`."""

    # Neither the worker's setting nor its default: a shared environment or file must not aim samples
    # at the real stream.
    sample_topic: Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$"), Flag("TOPIC")] = (
        "tonewire.samples"
    )
    """The topic to write reviews to: up to 200 ASCII letters, digits, `.`, `_` or `-`.

    Feedback goes to <topic>.feedback. Both are created if missing.
    """

    sample_history: Annotated[bool, Flag(name="history")] = False
    """First write eight earlier days of the samples, so that the digest has something to compare with."""


def main(settings: Settings) -> int:
    from tonewire_worker.dev.demo.feeder import Feeder
    from tonewire_worker.dev.demo.samples import SEGMENTS, load_source

    source = load_source(settings.reviews, settings.columns())
    with closing(Feeder(settings, settings.sample_topic, source, settings)) as feeder:
        schedule, (reviews, feedback) = feeder.schedule, feeder.topics
        with until_stopped():
            announce(
                f"Writing {settings.rate:g} reviews a second to {reviews}, and late feedback to {feedback}."
            )
            servers = ",".join(settings.bootstrap_servers)
            flags = f"--bootstrap-servers {servers} --input-topic {reviews} --feedback-topic {feedback}"
            announce(f"To label them: tonewire run {flags}" + f" --segment {SEGMENTS}" * source.repeats)
            announce(source.note)
            if settings.sample_history:
                feeder.write_history()
            while not schedule.finished:
                pause_until = time.monotonic() + _STEP_SECONDS
                feeder.step()
                time.sleep(max(0, pause_until - time.monotonic()))
    print(f"Wrote {schedule.reviews_sent:,} reviews and {schedule.feedback_sent:,} feedback events.")
    return 0
