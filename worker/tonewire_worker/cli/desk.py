"""`tonewire desk`: serves the page where a person reads, audits and corrects labels."""

from tonewire.environment import needs_extra
from tonewire_worker.cli import stop_on_signals
from tonewire_worker.config.desk import DeskSettings
from tonewire_worker.observe.logs import start_logging


class Settings(DeskSettings):
    """Give it the worker's settings too, so that it finds the same topics and fields."""


def main(settings: Settings) -> int:
    with needs_extra("desk", "the desk"):
        from tonewire_worker.desk.server import serve

    start_logging("auto", "info")
    serve(settings, stop_on_signals(), lambda address: print(f"The desk is at {address}", flush=True))
    return 0
