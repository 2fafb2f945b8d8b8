"""The settings that say where the cluster is and how to talk to it."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from tonewire_worker.config.options import CommandSettings, Flag, Section, Words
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


# What follows reads --client-option. No message repeats a value, which may be a secret.
_NAME = r"[A-Za-z][\w.-]{0,79}"

# The cap on a request's size, as each client names it.
_REQUEST_SIZE = ("max.request.size", "message.max.bytes")
# Event Hubs closes the connection on a larger request, and no question to the broker tells of that.
_EVENT_HUBS_REQUEST_BYTES = 1_046_528
_EVENT_HUBS_HOST = re.compile(
    r"\.servicebus\.(windows\.net|chinacloudapi\.cn|usgovcloudapi\.net)\b", re.IGNORECASE
)
# Both clients count only the records against their cap, and a request also names topics and partitions.
_REQUEST_OVERHEAD_BYTES = 16 << 10
_LEAST_REQUEST_BYTES = 100_000

_LOSES = "it could lose or repeat reviews"
_REFUSED = {
    r"enable\.auto\..*|auto\.commit\..*|offset\.store\..*|consumer\.timeout\.ms": _LOSES,
    r"isolation\.level|(request\.required\.)?acks|enable\.idempotence|(message\.send\.max\.)?retries": _LOSES,
    r"delivery\.report\..*|enable\.partition\.eof|api\.version.*|broker\.version\..*|max\.block\.ms": _LOSES,
    r"group\.(instance\.id|protocol.*|remote\.assignor)|partition\.assignment\.strategy": _LOSES,
    r"max\.in\.flight.*|partitioner|queuing\.strategy": "it could change the order of a key's events",
    r"allow\.auto\.create\.topics": "a mistyped topic would be created in silence",
    r"auto\.offset\.reset": "it could skip reviews. Use --start-from",
    r"group\.id|transactional\.id": "it is made from --group",
    r"bootstrap\.servers|metadata\.broker\.list": "use --bootstrap-servers",
    r"ssl\.(check\.hostname|endpoint\..*)|enable\.ssl\..*": "certificates are always verified",
    r"security\.protocol|(enable\.)?(ssl|sasl)\..*": "security has flags of its own",
    r".*(serializer|\.cb|\.callback)|on\.delivery|logger|default\.topic\..*|plugin\..*": "it takes code",
}


def _pairs(value: object, prefix: str = "") -> Iterator[tuple[str, object]]:
    """TOML reads `linger.ms = 5` as nested tables. A comma that begins no pair is part of a value."""
    if isinstance(value, Mapping):
        for name, inner in value.items():
            if isinstance(inner, Mapping):
                yield from _pairs(inner, f"{prefix}{name}.")
            else:
                yield prefix + name, inner if isinstance(inner, str | SecretStr) else str(inner).lower()
        return
    for item in value if isinstance(value, list | tuple) else [value]:
        for pair in re.split(rf",\s*(?={_NAME}=)", str(item)):
            if not (match := re.fullmatch(rf"\s*({_NAME})\s*=(.*)", pair, re.DOTALL)):
                raise ValueError("give NAME=VALUE, such as compression.type=zstd")
            yield match[1], match[2].strip()


def _dotted(value: object) -> dict[str, object]:
    """
    >>> _dotted(["linger_ms=5, debug=broker,fetch"]), _dotted({"check": {"crcs": True}})
    ({'linger.ms': '5', 'debug': 'broker,fetch'}, {'check.crcs': 'true'})
    """
    return {re.sub("[_-]", ".", name.lower()): content for name, content in _pairs(value)}


def _allowed(options: dict[str, SecretStr]) -> dict[str, SecretStr]:
    for name, value in options.items():
        size = value.get_secret_value()
        if name in _REQUEST_SIZE and not (size.isdecimal() and int(size) >= _LEAST_REQUEST_BYTES):
            raise ValueError(f"{name} is a whole number of bytes, and at least {_LEAST_REQUEST_BYTES}.")
        for pattern, why in _REFUSED.items():
            # librdkafka also takes a topic's settings with this in front.
            if re.fullmatch(pattern, name.removeprefix("topic.")):
                raise ValueError(f"{name} cannot be set: {why}.")
    return options


ClientOptions = Annotated[
    dict[str, SecretStr], BeforeValidator(_dotted), AfterValidator(_allowed), Flag("NAME=VALUE")
]


class ClusterSettings(CommandSettings):
    """Where the cluster is, and which library talks to it."""

    section = Section.CLUSTER

    bootstrap_servers: Annotated[
        Words, Field(min_length=1), AfterValidator(_addresses), Flag("HOST:PORT")
    ] = ("localhost:9092",)
    """One or more of the cluster's brokers."""

    client: Literal["kafka-python", "librdkafka"] = "kafka-python"
    """The Kafka client library. librdkafka is several times faster, and needs the `fast` extra."""

    client_option: ClientOptions = Field(default_factory=dict)
    """A setting to pass to that library, such as compression.type=zstd. Repeat it for several."""

    @property
    def passed_options(self) -> dict[str, str]:
        """The options that go to the client as they are. The request size goes through `max_record_bytes`."""
        given = self.client_option.items()
        return {name: value.get_secret_value() for name, value in given if name not in _REQUEST_SIZE}

    @property
    def max_record_bytes(self) -> int:
        """The largest record that fits in a request, whatever its topic would take."""
        caps = [
            int(self.client_option[name].get_secret_value())
            for name in _REQUEST_SIZE
            if name in self.client_option
        ]
        if not caps and any(map(_EVENT_HUBS_HOST.search, self.bootstrap_servers)):
            caps = [_EVENT_HUBS_REQUEST_BYTES]
        return min(caps) - _REQUEST_OVERHEAD_BYTES if caps else 2**31 - 1


class ConnectionSettings(SecuritySettings, ClusterSettings):
    """Everything that it takes to connect to the cluster."""
