"""`tonewire accuracy`: the whole group's rolling figures, with no Prometheus."""

import json
from typing import Annotated

from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.config.options import Flag


class Settings(StreamSettings):
    """The worker's settings, and how to print the figures."""

    as_json: Annotated[bool, Flag(name="json")] = False
    """Print JSON, with every measure as a fraction."""


def main(settings: Settings) -> int:
    from rich.console import Console

    from tonewire_worker.kafka import make_client
    from tonewire_worker.kafka.admin import Admin
    from tonewire_worker.tools.accuracy import as_dict, as_text, take_snapshot

    with Admin(settings) as admin, Console(stderr=True).status("Reading the ledger"):
        snapshot = take_snapshot(settings, admin, make_client(settings))
    print(json.dumps(as_dict(snapshot), indent=2) if settings.as_json else as_text(snapshot))
    return 0
