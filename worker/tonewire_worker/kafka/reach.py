"""Makes sure that the cluster can be used, or says in one sentence why it cannot."""

import time
from collections.abc import Sequence
from typing import Any

from tonewire_worker.config.connection import ConnectionSettings, host_and_port
from tonewire_worker.errors import Misconfigured, Outage
from tonewire_worker.kafka.probe import Probe, Silent

# For one round of all the addresses. Each gets no less than the least.
_ROUND_SECONDS, _LEAST_SECONDS = 5.0, 2.0
# A broker that was started along with the worker is given this long to open its port.
_GRACE_SECONDS = 3.0


def reach(settings: ConnectionSettings, config: dict[str, Any]) -> list[str]:
    """The brokers' own addresses, of which at least one works. `config` is kafka-python's."""
    if config.get("proxy_url"):
        return []
    deadline = time.monotonic() + _GRACE_SECONDS
    while True:
        try:
            address, brokers = _first_to_answer(settings, config, settings.bootstrap_servers)
            break
        except Silent as outage:
            if time.monotonic() > deadline:
                raise Outage(
                    f"no Kafka broker answers at {outage}. "
                    "Check --bootstrap-servers, and that Kafka is running."
                ) from None
            time.sleep(0.25)
    if brokers and host_and_port(address) not in map(host_and_port, brokers):
        try:
            _first_to_answer(settings, config, brokers)
        except Outage as outage:
            raise type(outage)(
                f"{address} answers, but sends its clients on to an address that fails: "
                f"{str(outage).rstrip('.')}. That address comes from the brokers' advertised.listeners."
            ) from None
    return brokers


def _first_to_answer(
    settings: ConnectionSettings, config: dict[str, Any], addresses: Sequence[str]
) -> tuple[str, list[str]]:
    failures: list[Outage] = []
    for address in addresses:
        try:
            seconds = max(_LEAST_SECONDS, _ROUND_SECONDS / len(addresses))
            return address, Probe(settings, config, address, seconds).brokers()
        except (Misconfigured, Silent) as failure:
            failures.append(failure)
    telling = next((failure for failure in failures if isinstance(failure, Misconfigured)), None)
    raise telling or Silent(", or at ".join(map(str, failures)))
