"""The connection settings, in kafka-python's terms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import KafkaError
from kafka.net.sasl.oauth import AbstractTokenProvider
from kafka.structs import OffsetAndMetadata, TopicPartition

from tonewire.errors import TonewireError
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.config.options import suggestion
from tonewire_worker.config.security import read_secret
from tonewire_worker.errors import Outage
from tonewire_worker.kafka import port
from tonewire_worker.kafka.credentials import TokenKeeper, tls_context
from tonewire_worker.kafka.records import Offsets

CALL_MS = int(port.CALL_SECONDS * 1000)

_CHOICES = {
    "compression_type": ("none", "gzip", "snappy", "lz4", "zstd"),
    "client_dns_lookup": ("use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"),
}
# The type of each option is that of its default. These have none to go by, or one that misleads.
_EXAMPLES = {
    "client_id": "",
    "proxy_url": "",
    "compression_type": "",
    "receive_buffer_bytes": 0,
    "send_buffer_bytes": 0,
}
_DEFAULTS = KafkaAdminClient.DEFAULT_CONFIG | KafkaProducer.DEFAULT_CONFIG | KafkaConsumer.DEFAULT_CONFIG
OPTIONS: dict[str, type] = {
    name.replace("_", "."): type(default)
    for name, default in (_DEFAULTS | _EXAMPLES).items()
    if isinstance(default, str | int)
}


class _TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, settings: ConnectionSettings) -> None:
        self._tokens, self._extensions = TokenKeeper(settings), settings.oauth_extensions
        # Here a failure is an `Outage` with its cause. Inside the client it would be a time-out.
        self._tokens.current()

    def token(self) -> str:
        return self._tokens.current().value

    def extensions(self) -> dict[str, str]:
        return self._extensions


def common_config(settings: ConnectionSettings, kind: Any = KafkaAdminClient) -> dict[str, Any]:
    """For a client of this class, which refuses the options of the other two."""
    options = passed_options(settings)
    return {
        "bootstrap_servers": list(settings.bootstrap_servers),
        "client_id": "tonewire",
        "bootstrap_timeout_ms": 5_000,
        "request_timeout_ms": 10_000,
        "reconnect_backoff_max_ms": 1_000,
        **{name: value for name, value in options.items() if name in kind.DEFAULT_CONFIG},
        **_security(settings),
    }


def _security(settings: ConnectionSettings) -> dict[str, Any]:
    config: dict[str, Any] = {
        "security_protocol": settings.protocol,
        "sasl_mechanism": settings.wire_mechanism,
    }
    if settings.uses_tls:
        config["ssl_context"] = tls_context(settings)
    if settings.wire_mechanism == "OAUTHBEARER":
        config["sasl_oauth_token_provider"] = _TokenProvider(settings)
    elif settings.sasl_username:
        user = settings.sasl_username
        # RFC 5802 escapes these two in a name. librdkafka does, and kafka-python leaves it to its caller.
        if settings.sasl_mechanism != "PLAIN":
            user = user.replace("=", "=3D").replace(",", "=2C")
        config |= {"sasl_plain_username": user, "sasl_plain_password": read_secret(settings, "sasl_password")}
    return config


def passed_options(settings: ConnectionSettings) -> dict[str, Any]:
    """Beside librdkafka, kafka-python is the admin client, and takes those options that it knows."""
    options = {}
    for name, value in settings.passed_options.items():
        if name in OPTIONS:
            options[name.replace(".", "_")] = _typed(name, value)
        elif settings.client == "kafka-python":
            raise TonewireError(f"--client-option: kafka-python has no {name}.{suggestion(name, OPTIONS)}")
    return options


def _typed(name: str, value: str) -> object:
    kind, choices = OPTIONS[name], _CHOICES.get(name.replace(".", "_"))
    if kind is bool:
        choices = ("true", "false")
    if choices:
        if (word := value.lower()) not in choices:
            raise TonewireError(f"--client-option: {name} is one of {', '.join(choices)}.")
        return {"true": True, "false": False, "none": None}.get(word, word)
    if kind is int and not value.isdecimal():
        raise TonewireError(f"--client-option: {name} is a whole number.")
    return kind(value)


@contextmanager
def outages(doing: str) -> Iterator[None]:
    try:
        yield
    except (KafkaError, OSError) as error:
        raise Outage(f"{doing}: {error}") from error


def native(offsets: Offsets, notes: port.Notes) -> dict[Any, Any]:
    return {
        TopicPartition(*p): OffsetAndMetadata(at, (notes or {}).get(p.topic, "")) for p, at in offsets.items()
    }
