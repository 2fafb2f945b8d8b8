"""`tonewire broker`"""

import time
from typing import Annotated

from pydantic import Field

from tonewire_worker.config.options import CommandSettings
from tonewire_worker.dev import announce, until_stopped
from tonewire_worker.dev.broker import Runtime, local_kafka


class RuntimeSettings(CommandSettings):
    """For the commands that start a Kafka of their own."""

    runtime: Runtime = "auto"
    """What runs Kafka. `auto` tries Docker, which needs the `broker` extra, and then Java with Maven."""


class Settings(RuntimeSettings):
    """The settings of `tonewire broker`."""

    port: Annotated[int, Field(ge=0, le=65535)] = 9092
    """The port to listen on, on loopback only; 0 takes a free one."""


def main(settings: Settings) -> int:
    with until_stopped(), local_kafka(settings.port, runtime=settings.runtime, announce=announce) as broker:
        print(
            f"Kafka is ready on {broker.bootstrap_servers}. Ctrl-C stops it and deletes its data.", flush=True
        )
        while True:
            broker.check()
            time.sleep(0.5)
    return 0
