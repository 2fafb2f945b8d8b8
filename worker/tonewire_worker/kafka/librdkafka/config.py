"""The connection settings, in librdkafka's terms."""

import logging
import ssl
from typing import Any

from confluent_kafka import KafkaException, Producer

from tonewire.errors import TonewireError
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.config.options import suggestion
from tonewire_worker.config.security import read_secret
from tonewire_worker.kafka.credentials import TokenKeeper
from tonewire_worker.kafka.kafka_python.config import OPTIONS

# So that a change of client needs no change of settings.
_ITS_OWN_NAMES = {
    "fetch.max.wait.ms": "fetch.wait.max.ms",
    "receive.buffer.bytes": "socket.receive.buffer.bytes",
    "send.buffer.bytes": "socket.send.buffer.bytes",
}
# librdkafka cannot list its options. Suggestions come from kafka-python's, and from these.
_WELL_KNOWN = (
    *_ITS_OWN_NAMES.values(),
    *("batch.num.messages", "broker.address.family", "compression.codec", "compression.level"),
    *("fetch.queue.backoff.ms", "message.timeout.ms", "queue.buffering.max.kbytes", "queue.buffering.max.ms"),
    *("queue.buffering.max.messages", "queued.max.messages.kbytes", "queued.min.messages"),
    *("socket.keepalive.enable", "socket.timeout.ms", "topic.metadata.refresh.interval.ms"),
)
_LOG = logging.getLogger("kafka.librdkafka")


def common_config(settings: ConnectionSettings) -> dict[str, Any]:
    """What the consumer and the producer both take. Each ignores the options that are the other's."""
    return {
        "bootstrap.servers": ",".join(settings.bootstrap_servers),
        "client.id": "tonewire",
        "reconnect.backoff.max.ms": 1_000,
        "socket.nagle.disable": True,
        "enable.metrics.push": False,
        "logger": _LOG,
        **{_ITS_OWN_NAMES.get(name, name): value for name, value in settings.passed_options.items()},
        **{name: value for name, value in _security(settings).items() if value is not None},
    }


def _security(settings: ConnectionSettings) -> dict[str, Any]:
    config: dict[str, Any] = {
        "security.protocol": settings.protocol,
        "sasl.mechanism": settings.wire_mechanism,
    }
    if settings.uses_tls:
        # librdkafka has an OpenSSL of its own, which would look for the system's authorities elsewhere.
        system = ssl.get_default_verify_paths()
        files = {
            "ssl.ca.location": settings.ssl_ca_file or system.cafile or system.capath,
            "ssl.certificate.location": settings.ssl_cert_file,
            "ssl.key.location": settings.ssl_key_file or settings.ssl_cert_file,
        }
        config |= {name: str(path) for name, path in files.items() if path}
        config["ssl.key.password"] = read_secret(settings, "ssl_key_password")
        config |= {
            "enable.ssl.certificate.verification": True,
            "ssl.endpoint.identification.algorithm": "https",
        }
    if settings.wire_mechanism == "OAUTHBEARER":
        tokens = TokenKeeper(settings)
        # Here a failure is an `Outage` with its cause. In the callback it would be a time-out.
        tokens.current()

        def token(_: str | None) -> tuple[str, float, str, dict[str, str]]:
            value, expires, subject = tokens.current()
            return value, expires, subject or "tonewire", settings.oauth_extensions

        config["oauth_cb"] = token
    return config | {
        "sasl.username": settings.sasl_username,
        "sasl.password": read_secret(settings, "sasl_password"),
    }


def check_options(settings: ConnectionSettings) -> None:
    """Has librdkafka judge each option, on a producer that has no broker to connect to."""
    for name, value in settings.passed_options.items():
        if problem := _refusal(_ITS_OWN_NAMES.get(name, name), value):
            if "No such configuration property" not in problem:
                raise TonewireError(f"--client-option: librdkafka does not take that value for {name}.")
            hint = suggestion(name, {*OPTIONS, *_WELL_KNOWN} - {name})
            raise TonewireError(f"--client-option: librdkafka has no {name}.{hint}")


def _refusal(name: str, value: str) -> str | None:
    try:
        Producer({"log_level": 0, "logger": _LOG, name: value})
    except (KafkaException, TypeError, ValueError) as error:
        return str(error)
    return None
