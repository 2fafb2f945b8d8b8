from typing import Any

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.kafka.probe import diagnose


def reach(settings: ConnectionSettings, config: dict[str, Any]) -> list[str]:
    return diagnose(settings)
