"""The settings that say where the cluster is and how to talk to it."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tonewire_worker.config.client_options import ClientOptions
from tonewire_worker.config.options import CommandSettings, Flag, Words
from tonewire_worker.config.security import SecuritySettings

_ADDRESS = re.compile(r"(?P<host>\[[0-9a-fA-F:.]+(?:%\w+)?\]|[\w.-]+)(?::(?P<port>[0-9]{1,5}))?")


def host_and_port(address: str) -> tuple[str, int]:
    """
    >>> host_and_port("kafka"), host_and_port("[::1]:9093")
    (('kafka', 9092), ('::1', 9093))
    """
    match = _ADDRESS.fullmatch(address)
    if not match or not 0 < (port := int(match["port"] or 9092)) < 65536:
        raise ValueError("give HOST:PORT, such as kafka-1:9092. The protocol goes in --security-protocol")
    return match["host"].strip("[]"), port


def _addresses(addresses: tuple[str, ...]) -> tuple[str, ...]:
    for address in addresses:
        host_and_port(address)
    return addresses


class ClusterSettings(CommandSettings):
    bootstrap_servers: Annotated[
        Words, Field(min_length=1), AfterValidator(_addresses), Flag("HOST:PORT")
    ] = ("localhost:9092",)
    """One or more of the cluster's brokers."""

    client: Literal["kafka-python", "librdkafka"] = "kafka-python"
    """The Kafka client library. librdkafka is several times faster, and needs the `fast` extra."""

    client_option: ClientOptions = Field(default_factory=dict)
    """A setting to pass to that library, such as compression.type=zstd. Repeat it for several."""


class ConnectionSettings(SecuritySettings, ClusterSettings):
    pass
