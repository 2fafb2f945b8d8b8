"""`tonewire redrive`."""

from collections import Counter
from typing import TYPE_CHECKING

from tonewire_worker.cli import stop_on_signals
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.errors import Fault
from tonewire_worker.observe.terminal import printable

if TYPE_CHECKING:
    from tonewire_worker.tools.redrive import RedriveHandler

_CAUSES_SHOWN = 5


class Settings(StreamSettings):
    """The deployment's settings, corrected."""

    dry_run: bool = False
    """Say what would become of the dead letters, and write nothing."""


def main(settings: Settings) -> int:
    from tonewire_worker.app.deployment import Deployment
    from tonewire_worker.kafka import make_client
    from tonewire_worker.kafka.admin import Admin
    from tonewire_worker.observe.logs import start_logging
    from tonewire_worker.observe.metrics import Metrics
    from tonewire_worker.tools.redrive import Redrive

    start_logging("text", "warning")
    model = settings.load_model()
    with Admin(settings) as admin:
        redrive = Redrive(Deployment(settings, model, make_client(settings), admin, Metrics()))
        totals, finished = (redrive.rehearse(), True) if settings.dry_run else redrive.run(stop_on_signals())
    _report(totals, settings)
    if not finished:
        raise Fault("stopped before the end. Run it again to go on; nothing is sent twice.")
    return 0


def _report(totals: "RedriveHandler", settings: Settings) -> None:
    would = "would be " if settings.dry_run else ""
    print(f"{totals.read['reviews']:,} {would}labelled into {settings.output}")
    if settings.feedback_topic:
        print(f"{totals.read['feedback']:,} feedback events {would}sent to the ledger")
    print(f"{totals.causes.total():,} still unreadable, which stay in {settings.dead_letters}")
    print_causes(totals.causes)
    if totals.kept:
        print(f"{totals.kept:,} stay too: their topic is not in these settings, or their record is gone")


def print_causes(causes: Counter[str]) -> None:
    for cause, count in causes.most_common(_CAUSES_SHOWN):
        print(f"  {count:,} {printable(cause)}")
