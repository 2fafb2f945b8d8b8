"""`tonewire run`."""

from tonewire.errors import TonewireError
from tonewire_worker.cli import stop_on_signals
from tonewire_worker.config.deployment import WorkerSettings


class Settings(WorkerSettings):
    """A replica's settings."""


def main(settings: Settings) -> int:
    stop = stop_on_signals()

    from tonewire_worker.app.replica import run_worker
    from tonewire_worker.app.startup import NothingReadable
    from tonewire_worker.observe.logs import start_logging

    start_logging(settings.log_format, settings.log_level)
    try:
        return run_worker(settings, stop)
    except NothingReadable as error:
        from tonewire_worker.tools.doctor.report import as_flags
        from tonewire_worker.tools.doctor.reviews import propose

        if proposal := propose(settings, error.sample):
            raise TonewireError(f"{error}\nThese settings fit the records: {as_flags(proposal)}") from None
        raise
