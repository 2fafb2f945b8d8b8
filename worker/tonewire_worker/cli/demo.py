"""`tonewire demo`"""

import sys

from tonewire_worker.cli.broker import RuntimeSettings
from tonewire_worker.config.options import ModelSettings
from tonewire_worker.dev import until_stopped
from tonewire_worker.dev.demo import SampleSettings


class Settings(RuntimeSettings, ModelSettings, SampleSettings):
    """The settings of `tonewire demo`."""


def main(settings: Settings) -> int:
    from rich.console import Console

    from tonewire_worker.desk.digest.display import headlines
    from tonewire_worker.dev.demo.session import start_session
    from tonewire_worker.dev.demo.views import show_lines, show_live

    console = Console()
    with until_stopped(), start_session(settings, settings, settings.runtime, headlines) as session:
        if sys.stdout.isatty() and console.is_interactive:
            show_live(session, console)
        else:
            show_lines(session)
    return 0
