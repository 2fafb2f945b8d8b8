"""`tonewire run`."""

from tonewire_worker.cli import stop_on_signals
from tonewire_worker.config.deployment import WorkerSettings


class Settings(WorkerSettings):
    pass


def main(settings: Settings) -> int:
    stop = stop_on_signals()

    from tonewire_worker.app.replica import run_worker
    from tonewire_worker.observe.logs import start_logging

    start_logging(settings.log_format, settings.log_level)
    return run_worker(settings, stop)
