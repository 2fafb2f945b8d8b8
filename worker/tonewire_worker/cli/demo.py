"""`tonewire demo`"""

import sys

from tonewire_worker.cli.broker import RuntimeSettings
from tonewire_worker.config.options import ModelSettings
from tonewire_worker.dev.demo.foreground import until_stopped
from tonewire_worker.dev.demo.options import StreamSettings


class Settings(RuntimeSettings, ModelSettings, StreamSettings):
    pass


def main(settings: Settings) -> int:
    from rich.console import Console

    from tonewire_worker.dev.demo.live import show_live
    from tonewire_worker.dev.demo.plain import show_lines
    from tonewire_worker.dev.demo.session import start_session

    console = Console()
    with until_stopped(), start_session(settings, settings.model, settings.runtime) as session:
        if sys.stdout.isatty() and console.is_interactive:
            show_live(session, console)
        else:
            show_lines(session)
    return 0
