"""The connection settings: what is refused, what is passed on, and what stays secret."""

import base64
import gc
import os
import ssl
import threading
import time
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import psutil
import pytest
from kafka import KafkaConsumer, KafkaProducer
from kafka.protocol.api_key import ApiKey

from tests.support.certificates import make_certificates
from tests.support.programs import require_program
from tests.support.replica import CLIENTS
from tests.support.secured import jwt
from tests.support.waiting import wait_until
from tests.support.web import serving
from tonewire.errors import TonewireError
from tonewire_worker.cli.settings import read_settings
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.dev.broker import free_port
from tonewire_worker.errors import Misconfigured, Outage
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.credentials import TokenKeeper
from tonewire_worker.kafka.kafka_python import config as kafka_python_config
from tonewire_worker.kafka.librdkafka import config as librdkafka_config

LOGIN = {"sasl_mechanism": "PLAIN", "sasl_username": "ann", "sasl_password": "s3cret"}
GRANT = {"sasl_mechanism": "OAUTHBEARER", "oauth_client_id": "an id", "oauth_client_secret": "s3cret:+"}


def refusal(*arguments):
    with pytest.raises(TonewireError) as caught:
        settings = read_settings("run", arguments)
        make_client(settings)
        kafka_python_config.common_config(settings)
    assert "s3cret" not in str(caught.value)
    return str(caught.value)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    require_program("openssl")
    return make_certificates(tmp_path_factory.mktemp("certificates"))


def test_a_login_is_encrypted_unless_it_is_told_not_to_be():
    given = [{}, {"ssl_ca_file": "ca.pem"}, LOGIN, LOGIN | {"security_protocol": "sasl_plaintext"}]
    assert [ConnectionSettings(**s).protocol for s in given] == [
        "PLAINTEXT",
        "SSL",
        "SASL_SSL",
        "SASL_PLAINTEXT",
    ]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--sasl-password=s3cret", "Set TONEWIRE_SASL_PASSWORD"),
        ("--sasl-username=ann", "needs --sasl-mechanism"),
        ("--sasl-username=ann --sasl-mechanism=plain", "TONEWIRE_SASL_PASSWORD or --sasl-password-file"),
        (
            "--sasl-username=ann --sasl-mechanism=plain --sasl-password-file=s3cret",
            "cannot read the --sasl-pass",
        ),
        ("--sasl-username=ann --security-protocol=SSL", "sasl_username has no effect"),
        ("--ssl-ca-file=ca.pem --security-protocol=PLAINTEXT", "ssl_ca_file has no effect"),
        ("--ssl-ca-file=absent.pem", "cannot read absent.pem"),
        ("--ssl-ca-file=pyproject.toml", "holds no PEM certificate"),
        ("--ssl-key-file=key.pem", "Give --ssl-cert-file"),
        ("--sasl-mechanism=oauthbearer", "needs one of --oauth-token-url"),
        ("--sasl-mechanism=oauthbearer --oauth-token-url=http://127.0.0.1", "needs --oauth-client-id"),
        ("--bootstrap-servers=SASL_SSL://ann:s3cret@kafka:9092", "give HOST:PORT"),
        ("--bootstrap-servers=kafka:99999", "give HOST:PORT"),
        ("--aws-region=eu-west-1", "is for --sasl-mechanism AWS_MSK_IAM"),
        ("--sasl-mechanism=aws_msk_iam --sasl-username=ann", "sasl_username has no effect"),
        ("--sasl-mechanism=aws_msk_iam", "Give --aws-region"),
        ("--client-option=max.request.size=1MB", "is a whole number of bytes"),
        ("--client-option=s3cret", "give NAME=VALUE"),
    ],
)
def test_settings_that_cannot_work_are_refused(arguments, said, request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    assert said in refusal(*arguments.split())


def test_a_bad_key_is_named(certificates, monkeypatch):
    own = [f"--ssl-cert-file={certificates.client.cert}"]
    assert "does not belong" in refusal(*own, f"--ssl-key-file={certificates.stranger.key}")
    assert "as PEM" in refusal(*own)
    assert "right password" in refusal(*own, f"--ssl-key-file={certificates.client.key}")
    monkeypatch.setenv("TONEWIRE_SSL_KEY_PASSWORD", "wrong-s3cret")
    assert "right password" in refusal(*own, f"--ssl-key-file={certificates.client.key}")


@pytest.mark.parametrize(
    "name",
    [
        *("enable.auto.commit", "ENABLE_AUTO_COMMIT", "enable.auto.offset.store", "auto.offset.reset"),
        *("isolation.level", "acks", "topic.request.required.acks", "enable.idempotence", "transactional.id"),
        *("max.in.flight", "group.instance.id", "group.protocol", "partitioner", "value_deserializer"),
        *("ssl_check_hostname", "enable.ssl.certificate.verification", "sasl.password", "error_cb"),
    ],
)
def test_an_option_that_breaks_a_promise_is_refused_by_name(name):
    assert f"{name.lower().replace('_', '.')} cannot be set" in refusal(f"--client-option={name}=s3cret")


@pytest.mark.parametrize("client", CLIENTS)
def test_a_wrong_option_is_named_without_its_value(client, capfd):
    assert "Did you mean linger.ms?" in refusal(f"--client={client}", "--client-option=lingr.ms=s3cret")
    for name in "linger.ms", "compression.type", "check.crcs":
        assert name in refusal(f"--client={client}", f"--client-option={name}=s3cret")
    assert capfd.readouterr().err == ""


def test_options_come_from_a_file_and_go_to_the_client_that_has_them(tmp_path):
    file = tmp_path / "tonewire.toml"
    file.write_text('[client_option]\nlinger.ms = 5\n"check.crcs" = false\nfetch_max_wait_ms = 20\n')
    settings = read_settings("run", [f"--config={file}"])
    consumer, producer = (
        kafka_python_config.common_config(settings, k) for k in (KafkaConsumer, KafkaProducer)
    )
    assert (consumer["check_crcs"], consumer["fetch_max_wait_ms"], producer["linger_ms"]) == (False, 20, 5)
    assert "linger_ms" not in consumer
    assert librdkafka_config.common_config(settings)["fetch.wait.max.ms"] == "20"


def test_no_dump_of_the_settings_shows_a_secret():
    settings = ConnectionSettings(**LOGIN, client_option="proxy.url=socks5://ann:s3cret@proxy")
    assert "s3cret" not in f"{settings} {settings!r} {settings.model_dump()} {settings.model_dump_json()}"


def test_a_secrets_file_is_read_again_for_each_connection(tmp_path):
    file = tmp_path / "password"
    settings = ConnectionSettings(**LOGIN | {"sasl_password": None, "sasl_password_file": file})
    for written, read in (b"first\n", "first"), (b"\xef\xbb\xbf second \r\n", " second "):
        file.write_bytes(written)
        assert kafka_python_config.common_config(settings)["sasl_plain_password"] == read


def test_tokens_are_kept_renewed_and_outlast_an_outage():
    requests, now, answer = [], [0.0], [200, {"access_token": "first", "expires_in": 100}]
    with serving(lambda request: requests.append(request) or answer) as url:
        tokens = TokenKeeper(
            ConnectionSettings(oauth_token_url=url, oauth_scope="kafka", **GRANT), lambda: now[0]
        )

        def at(seconds):
            now[0] = seconds
            return tokens.current().value

        assert (at(0), at(40), len(requests)) == ("first", "first", 1)
        answer[:] = 503, b""
        assert at(60) == "first"
        with pytest.raises(Outage, match="HTTP 503"):
            at(100)
        answer[:] = 401, {"error": "invalid_client", "error_description": "s3cret is wrong"}
        with pytest.raises(Misconfigured, match=r"\(HTTP 401, invalid_client\)\. Check"):
            at(101)
        answer[:] = 200, {"access_token": "second"}
        assert at(102) == "second"
    assert parse_qs(requests[0].body) == {b"grant_type": [b"client_credentials"], b"scope": [b"kafka"]}
    assert base64.b64decode(requests[0].headers["Authorization"].split()[1]) == b"an+id:s3cret%3A%2B"


def test_the_token_endpoint_is_verified(certificates):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates.server.both)
    with serving(lambda _: (200, {"access_token": jwt("ann")}), tls) as url:
        trusted = ConnectionSettings(oauth_token_url=url, oauth_ca_file=certificates.ca.cert, **GRANT)
        assert TokenKeeper(trusted).current().subject == "ann"
        with pytest.raises(Outage, match="certificate verify failed"):
            TokenKeeper(ConnectionSettings(oauth_token_url=url, **GRANT)).current()


def test_the_token_endpoint_is_reached_through_the_environments_proxy(monkeypatch):
    asked, url = [], f"http://127.0.0.1:{free_port()}/token"
    with serving(lambda request: asked.append(request) or (200, {"access_token": "t"})) as proxy:
        monkeypatch.setenv("http_proxy", proxy.replace("//", "//ann:p%40ss@"))
        monkeypatch.setenv("no_proxy", "")
        assert TokenKeeper(ConnectionSettings(oauth_token_url=url, **GRANT)).current().value == "t"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(Outage, match="refused"):
            TokenKeeper(ConnectionSettings(oauth_token_url=url, **GRANT)).current()
    [request] = asked
    assert (request.path, base64.b64decode(request.headers["Proxy-Authorization"][6:])) == (url, b"ann:p@ss")


@pytest.fixture
def aws(monkeypatch):
    """AWS's real signer, with no credentials, and nowhere to look for any but the environment."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG":
        monkeypatch.setenv(name, os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    return monkeypatch


@pytest.mark.parametrize(
    "host",
    ["b-1.shop.abc.c2.kafka.eu-west-1.amazonaws.com", "boot-abc.c1.kafka-serverless.eu-west-1.amazonaws.com"],
)
def test_an_msk_token_is_signed_for_the_brokers_region(aws, host):
    """Signing is arithmetic. Nothing connects to the host."""
    tokens = TokenKeeper(ConnectionSettings(bootstrap_servers=f"{host}:9098", sasl_mechanism="AWS_MSK_IAM"))
    with pytest.raises(Misconfigured, match="no AWS credentials"):
        tokens.current()
    aws.setenv("AWS_ACCESS_KEY_ID", "DUMMY")
    aws.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
    token = tokens.current()
    query = parse_qs(urlsplit(base64.urlsafe_b64decode(token.value + "==").decode()).query)
    assert query["X-Amz-Credential"][0].endswith("/eu-west-1/kafka-cluster/aws4_request")
    assert token.expires == pytest.approx(time.time() + 900, abs=60) and tokens.current() is token


def test_requests_to_event_hubs_are_capped_unless_an_option_says_otherwise():
    hub = {"bootstrap_servers": "shop.servicebus.windows.net:9093"}
    assert 1_000_000 < ConnectionSettings(**hub).max_record_bytes < 1_046_528
    assert ConnectionSettings(**hub, client_option="max.request.size=20000000").max_record_bytes > 19_000_000
    assert ConnectionSettings().max_record_bytes == 2**31 - 1


@pytest.mark.parametrize("versions", [{}, {ApiKey.TxnOffsetCommit: (0, 2)}], ids=["no transactions", "2.4"])
def test_a_broker_that_cannot_fence_is_refused(versions, monkeypatch):
    broker = SimpleNamespace(api_versions=lambda: versions, close=lambda: None)
    monkeypatch.setattr("tonewire_worker.kafka.probe.KafkaAdminClient", lambda **_: broker)
    with Admin(ConnectionSettings()) as admin, pytest.raises(TonewireError, match="--delivery at-least-once"):
        admin.require_fencing()


def test_a_failed_connection_leaves_no_thread_or_socket_behind(caplog):
    # A captured log record would keep the client alive.
    caplog.set_level("CRITICAL", "kafka")
    nobody = f"127.0.0.1:{free_port()}"
    gc.collect()
    threads, files = set(threading.enumerate()), psutil.Process().num_fds()
    with pytest.raises(Outage, match="Connection refused"):
        Admin(
            ConnectionSettings(bootstrap_servers=nobody, client_option="bootstrap.timeout.ms=50")
        ).topic_names()
    wait_until(lambda: set(threading.enumerate()) <= threads, "the client's thread to end")
    gc.collect()
    assert psutil.Process().num_fds() <= files
