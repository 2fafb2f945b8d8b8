"""`tonewire doctor`."""

from typing import Annotated

from pydantic import Field

from tonewire_worker.config.deployment import WorkerSettings
from tonewire_worker.config.options import Flag

EXIT_PROBLEMS = 1


class Settings(WorkerSettings):
    """The settings of `run`, which are what is checked."""

    sample_size: Annotated[int, Field(ge=1, le=10_000), Flag("N")] = 200
    """How many of each topic's latest records to try."""


def main(settings: Settings) -> int:
    from tonewire_worker.observe.logs import start_logging
    from tonewire_worker.tools.doctor import examine
    from tonewire_worker.tools.doctor.report import Report

    start_logging("text", settings.log_level)
    report = Report(lambda line: print(line, flush=True))
    examine(settings, settings.sample_size, report)
    report.conclude()
    return EXIT_PROBLEMS if report.failures else 0
