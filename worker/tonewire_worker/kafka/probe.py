"""Finds out why a broker cannot be used, by taking a connection's first steps by hand.

Both clients retry a wrong password or certificate until they time out, and tell the cause only to their log.
So this runs after a connection has failed, and in `doctor`. It uses kafka-python's protocol and SASL modules,
which are not its public API: pyproject.toml pins its exact version.
"""

import socket
import ssl
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, errors
from kafka.net.sasl import get_sasl_mechanism
from kafka.protocol.metadata import ApiVersionsRequest, MetadataRequest
from kafka.protocol.sasl import SaslAuthenticateRequest, SaslHandshakeRequest

from tonewire_worker.config.connection import ConnectionSettings, host_and_port
from tonewire_worker.config.security import ways_to_give
from tonewire_worker.config.web import trusting
from tonewire_worker.errors import Misconfigured, Outage
from tonewire_worker.kafka.kafka_python.config import common_config

# The time for trying all the addresses, and the least that each one gets.
_ROUND_SECONDS, _LEAST_SECONDS = 5.0, 2.0
_MAX_ANSWER_BYTES = 1 << 20
_WRONG_HOST = (62, 64)  # OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH.
_TLS_ALERT = b"\x15\x03"
_NO_BROKER = "no Kafka broker answers at {}. Check --bootstrap-servers, and that Kafka is running."


def connect_admin(settings: ConnectionSettings) -> Any:
    """kafka-python's admin client, connected, or an `Outage` that says why there is none."""
    config, connections = common_config(settings), []

    def kept(**options: Any) -> Any:
        connections.append(KafkaAdminClient.DEFAULT_CONFIG["kafka_client"](**options))
        return connections[-1]

    try:
        return KafkaAdminClient(**config, kafka_client=kept)
    except (errors.KafkaError, OSError) as error:
        # A client that fails to start leaves its thread and its sockets open.
        for connection in connections:
            connection.close()
        diagnose(settings)
        raise Outage(_NO_BROKER.format(", ".join(settings.bootstrap_servers))) from error


def diagnose(settings: ConnectionSettings) -> list[str]:
    """Raises an `Outage` that says why the cluster cannot be used, or gives the brokers' addresses."""
    if "proxy.url" in settings.client_option:
        return []
    try:
        address, brokers = _first_to_answer(settings, settings.bootstrap_servers)
    except NoAnswer as outage:
        raise Outage(_NO_BROKER.format(outage)) from None
    if brokers and host_and_port(address) not in map(host_and_port, brokers):
        try:
            _first_to_answer(settings, brokers)
        except Outage as outage:
            raise type(outage)(
                f"{address} answers, but sends its clients on to an address that fails: "
                f"{str(outage).rstrip('.')}. That address comes from the brokers' advertised.listeners."
            ) from None
    return brokers


def _first_to_answer(settings: ConnectionSettings, addresses: Sequence[str]) -> tuple[str, list[str]]:
    failures: list[Outage] = []
    for address in addresses:
        try:
            seconds = max(_LEAST_SECONDS, _ROUND_SECONDS / len(addresses))
            return address, Probe(settings, address, seconds).brokers()
        except (Misconfigured, NoAnswer) as failure:
            failures.append(failure)
    telling = next((failure for failure in failures if isinstance(failure, Misconfigured)), None)
    raise telling or NoAnswer(", or at ".join(map(str, failures)))


class NoAnswer(Outage):
    """An address gave no answer, and no cause. The message is the address and what happened."""

    @classmethod
    def at(cls, address: str, error: Exception) -> "NoAnswer":
        return cls(f"{address} ({getattr(error, 'strerror', None) or error})")


class _SpeaksTls(ConnectionError):
    pass


class Probe:
    """One attempt to connect and log in to one address."""

    def __init__(self, settings: ConnectionSettings, address: str, seconds: float) -> None:
        self._settings, self._address, self._seconds = settings, address, seconds
        self._config = common_config(settings)
        self._host, self._port = host_and_port(address)

    def brokers(self) -> list[str]:
        """Logs in, and gives the addresses that the cluster tells its clients to use.

        Raises `Misconfigured` where the broker has said what is wrong, and `NoAnswer` where it has not.
        """
        try:
            with self._greeted(self._config.get("ssl_context")) as connection:
                if self._settings.uses_sasl:
                    self._log_in(connection)
                answer = _ask(connection, MetadataRequest(topics=[], version=4))
        except OSError as error:
            if cause := self._cause(error):
                raise Misconfigured(cause) from None
            raise NoAnswer.at(self._address, error) from None
        return [f"[{b.host}]:{b.port}" if ":" in b.host else f"{b.host}:{b.port}" for b in answer.brokers]

    @contextmanager
    def _greeted(self, tls: ssl.SSLContext | None) -> Iterator[socket.socket]:
        try:
            plain = socket.create_connection((self._host, self._port), self._seconds)
        except (OSError, UnicodeError) as error:
            raise NoAnswer.at(self._address, error) from None
        with (
            plain,
            tls.wrap_socket(plain, server_hostname=self._host.rstrip(".")) if tls else plain as connection,
        ):
            _ask(connection, ApiVersionsRequest(version=0))
            yield connection

    def _log_in(self, connection: socket.socket) -> None:
        name = self._settings.wire_mechanism
        offer = _ask(connection, SaslHandshakeRequest(mechanism=name, version=1))
        if offer.error_code == errors.UnsupportedSaslMechanismError.errno:
            offered = " or ".join(offer.mechanisms)
            raise Misconfigured(f"{self._address} does not take {name}. Its --sasl-mechanism is {offered}.")
        if offer.error_code == errors.IllegalSaslStateError.errno:
            protocol = "SSL" if self._settings.uses_tls else "PLAINTEXT"
            raise Misconfigured(
                f"{self._address} takes no SASL login. Drop it, and use --security-protocol {protocol}."
            )
        mechanism = get_sasl_mechanism(name)(host=self._host, **self._config)
        while not mechanism.is_done():
            answer = _ask(connection, SaslAuthenticateRequest(auth_bytes=mechanism.auth_bytes(), version=0))
            if answer.error_code:
                raise Misconfigured(self._refused_login())
            try:
                mechanism.receive(answer.auth_bytes)
            except (KeyError, ValueError):
                raise Misconfigured(f"{self._address} could not prove that it knows this login.") from None

    def _refused_login(self) -> str:
        """Not in the broker's own words, which may quote a token."""
        if self._settings.sasl_mechanism == "AWS_MSK_IAM":
            return f"{self._address} refuses these AWS credentials. Check their kafka-cluster:Connect."
        if self._settings.sasl_mechanism == "OAUTHBEARER":
            return f"{self._address} refuses the OAuth token. Check its issuer, audience, scope and expiry."
        return (
            f"{self._address} refuses the user name or the password. "
            f"Check --sasl-username, and {ways_to_give('sasl_password')}."
        )

    def _cause(self, error: OSError) -> str | None:
        address, settings = self._address, self._settings
        if isinstance(error, ssl.SSLCertVerificationError):
            if error.verify_code in _WRONG_HOST:
                return (
                    f"the certificate of {address} is not for the host name {self._host}. "
                    "Reach the broker by a name that its certificate lists."
                )
            return (
                f"the certificate of {address} is not trusted ({error.verify_message}). "
                "--ssl-ca-file names the authority that signed it."
            )
        if isinstance(error, _SpeaksTls):
            protocol = "SASL_SSL" if settings.uses_sasl else "SSL or SASL_SSL"
            return f"{address} expects TLS. Use --security-protocol {protocol}."
        if isinstance(error, TimeoutError):
            return None
        if isinstance(error, ssl.SSLError) and any(
            word in str(error.reason) for word in ("CERTIFICATE", "UNKNOWN_CA")
        ):
            verb = "refuses this" if settings.ssl_cert_file else "asks for a"
            return f"{address} {verb} client certificate. Check --ssl-cert-file and --ssl-key-file."
        return self._other_protocol()

    def _other_protocol(self) -> str | None:
        """A broker hangs up on the wrong protocol, so the others are tried. None is sent a secret."""
        settings = self._settings
        if not settings.uses_sasl:
            with suppress(OSError, Outage), self._greeted(self._config.get("ssl_context")) as connection:
                if offered := _ask(connection, SaslHandshakeRequest(mechanism="NONE", version=1)).mechanisms:
                    return (
                        f"{self._address} expects a SASL login. Use --security-protocol "
                        f"SASL_{settings.protocol}, with --sasl-mechanism {' or '.join(offered)}."
                    )
        if settings.uses_tls:
            with suppress(OSError, Outage), self._greeted(None):
                protocol = "SASL_PLAINTEXT" if settings.uses_sasl else "PLAINTEXT"
                return f"{self._address} does not speak TLS. Its --security-protocol is {protocol}."
            return None
        # A TLS proxy in front of a broker hangs up with no alert.
        try:
            with self._greeted(trusting(None, "")):
                pass
        except (OSError, Outage) as error:
            if not isinstance(error, ssl.SSLCertVerificationError):
                return None
        return self._cause(_SpeaksTls())


def _ask(connection: socket.socket, request: Any) -> Any:
    request.with_header(correlation_id=1, client_id="tonewire")
    connection.sendall(request.encode(header=True, framed=True))
    with connection.makefile("rb") as stream:
        prefix = stream.read(4)
        if prefix.startswith(_TLS_ALERT):
            raise _SpeaksTls
        if len(prefix) < 4:
            raise ConnectionError("it closed the connection")
        if (size := int.from_bytes(prefix)) > _MAX_ANSWER_BYTES:
            raise ConnectionError("its answer is not Kafka's")
        body = stream.read(size)
    try:
        return request.header.get_response_class().decode(body, header=True)
    except (ValueError, IndexError, struct.error):
        raise ConnectionError("its answer is not Kafka's") from None
