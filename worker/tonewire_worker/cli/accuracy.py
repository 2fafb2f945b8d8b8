"""`tonewire accuracy`: the whole group's rolling figures, with no Prometheus."""

import json
from typing import Annotated

from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.config.options import Flag


class Settings(StreamSettings):
    as_json: Annotated[bool, Flag(name="json")] = False
    """Print JSON, with every measure as a fraction."""


def main(settings: Settings) -> int:
    from rich.console import Console

    from tonewire_worker.accuracy.display import as_dict, as_text
    from tonewire_worker.accuracy.snapshot import take_snapshot
    from tonewire_worker.kafka import make_client
    from tonewire_worker.kafka.admin import Admin

    with Admin(settings) as admin, Console(stderr=True).status("Reading the ledger"):
        snapshot = take_snapshot(settings, admin, make_client(settings))
    print(json.dumps(as_dict(snapshot), indent=2) if settings.as_json else as_text(snapshot))
    return 0
