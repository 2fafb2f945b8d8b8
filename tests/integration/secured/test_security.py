"""Each way to connect, on both clients, and each way to get it wrong."""

import logging
import time
from contextlib import closing

import pytest

from tests.support.certificates import KEY_PASSWORD
from tests.support.kafka import unique
from tests.support.replica import run_tonewire
from tests.support.secured import PASSWORD, jwt
from tests.support.waiting import wait_until
from tests.support.web import serving
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.errors import Misconfigured, Outage
from tonewire_worker.kafka import make_client, port
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.records import Partition
from tonewire_worker.kafka.span import read_span

IMPATIENT = {"client_option": "bootstrap.timeout.ms=200"}


def login(mechanism="PLAIN", password=PASSWORD):
    return {"sasl_mechanism": mechanism, "sasl_username": "admin", "sasl_password": password}


def connection(secured, listener, **settings):
    if "PLAINTEXT" not in settings.get("security_protocol", ""):
        settings.setdefault("ssl_ca_file", secured.certificates.ca.cert)
    return ConnectionSettings(**{"bootstrap_servers": secured.address(listener)} | settings)


def write(producer, topic, value):
    producer.begin()
    producer.send({topic: [(b"k", value, None, None)]})
    producer.commit()


def round_trip(secured, settings):
    topic, client = secured.topics.create(unique("secured"), 1), make_client(settings)
    with Admin(settings) as admin:
        assert admin.topic(topic).partition_count == 1
    with closing(client.producer(topic, [10**6])) as producer:
        write(producer, topic, b"hello")
    [[record]] = read_span(client, {Partition(topic, 0): 0}, {Partition(topic, 0): 1})
    assert record.value == b"hello"


@pytest.mark.parametrize(
    "way", ["TLS", "MUTUAL", "LOGIN", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "TOKEN"]
)
def test_records_travel(secured, client, way, tmp_path):
    own = secured.certificates.client
    (tmp_path / "token").write_text(jwt() + "\n")
    listener, settings = {
        "TLS": ("TLS", {}),
        "MUTUAL": (
            "MUTUAL",
            {"ssl_cert_file": own.cert, "ssl_key_file": own.key, "ssl_key_password": KEY_PASSWORD},
        ),
        "LOGIN": ("LOGIN", login() | {"security_protocol": "SASL_PLAINTEXT"}),
        "TOKEN": ("SECURE", {"sasl_mechanism": "oauthbearer", "oauth_token_file": tmp_path / "token"}),
    }.get(way, ("SECURE", login(way)))
    round_trip(secured, connection(secured, listener, client=client, **settings))


def test_records_travel_with_the_tokens_of_awss_signer(secured, client, monkeypatch):
    """The local broker cannot check AWS's signature, so a stand-in signs with a token that it takes."""
    regions = []

    def sign(region):
        regions.append(region)
        return jwt(), (time.time() + 600) * 1000

    monkeypatch.setattr("aws_msk_iam_sasl_signer.MSKAuthTokenProvider.generate_auth_token", sign)
    iam = {"sasl_mechanism": "aws_msk_iam", "aws_region": "eu-west-1"}
    round_trip(secured, connection(secured, "SECURE", client=client, **iam))
    assert set(regions) == {"eu-west-1"}


def test_a_connection_that_works_is_not_probed(secured, monkeypatch):
    monkeypatch.setattr("tonewire_worker.kafka.probe.Probe", None)
    round_trip(secured, connection(secured, "SECURE", **login()))


def test_the_systems_authorities_serve_by_default(secured, client, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(secured.certificates.ca.cert))
    round_trip(secured, connection(secured, "SECURE", client=client, ssl_ca_file=None, **login()))


def test_an_idle_producer_outlives_its_tokens(secured, client):
    # A client may log in with a token that is halfway through its life, and needs the rest to do so.
    issued, life = [], 10

    def endpoint(_):
        issued.append(time.time() + life)
        return 200, {"access_token": jwt(seconds=life), "token_type": "Bearer", "expires_in": life}

    topic = secured.topics.create(unique("secured"), 1)
    with serving(endpoint) as url:
        oauth = {"oauth_token_url": url, "oauth_client_id": "tonewire", "oauth_client_secret": PASSWORD}
        oauth |= {"sasl_mechanism": "OAUTHBEARER", "oauth_extensions": "logicalCluster=lkc-1"}
        settings = connection(secured, "SECURE", client=client, **oauth)
        with closing(make_client(settings).producer(topic, [10**6])) as producer:
            write(producer, topic, b"before")
            last = issued[-1]
            wait_until(lambda: time.time() > last and issued[-1] > last, "the token to be renewed")
            write(producer, topic, b"after")
    assert [record.value for record in secured.topics.read(topic, 2)] == [b"before", b"after"]


def mistakes(secured):
    stranger, by_name = (
        secured.certificates.stranger,
        secured.address("TLS").replace("127.0.0.1", "localhost"),
    )
    unsealed = {"security_protocol": "SASL_PLAINTEXT"}
    return [
        ("SECURE", login(password="wrong-s3cret"), "refuses the user name or the password"),
        ("SECURE", login("SCRAM-SHA-512", "wrong-s3cret"), "refuses the user name or the password"),
        ("SECURE", {"sasl_mechanism": "OAUTHBEARER", "oauth_token": "s3cret"}, "refuses the OAuth token"),
        ("SECURE", {"sasl_mechanism": "OAUTHBEARER", "oauth_token": jwt(seconds=-1)}, "has expired"),
        ("LOGIN", login("SCRAM-SHA-512") | unsealed, "not take SCRAM-SHA-512. Its --sasl-mechanism is PLAIN"),
        ("TLS", {"ssl_ca_file": stranger.cert}, "is not trusted"),
        ("TLS", {"ssl_ca_file": None, "security_protocol": "SSL"}, "is not trusted"),
        ("TLS", {"bootstrap_servers": by_name}, "is not for the host name localhost"),
        ("MUTUAL", {}, "asks for a client certificate"),
        (
            "MUTUAL",
            {"ssl_cert_file": stranger.cert, "ssl_key_file": stranger.key},
            "refuses this client cert",
        ),
        ("TLS", {"security_protocol": "PLAINTEXT"}, "expects TLS"),
        ("SECURE", login() | unsealed, "expects TLS. Use --security-protocol SASL_SSL"),
        ("SECURE", {}, "expects a SASL login. Use --security-protocol SASL_SSL"),
        ("LOGIN", {"security_protocol": "PLAINTEXT"}, "SASL_PLAINTEXT, with --sasl-mechanism PLAIN"),
        ("LOGIN", login(), "does not speak TLS"),
        ("INTERNAL", {}, "does not speak TLS"),
        ("TLS", login(), "takes no SASL login"),
    ]


def test_each_mistake_is_named(secured, caplog):
    caplog.set_level(logging.WARNING)
    for listener, settings, cause in mistakes(secured):
        with (
            Admin(connection(secured, listener, **IMPATIENT, **settings)) as admin,
            pytest.raises(Misconfigured) as caught,
        ):
            admin.topic_names()
        assert cause in str(caught.value)
        assert "s3cret" not in str(caught.value) + caplog.text


def test_a_wrong_advertised_address_is_named(secured, monkeypatch):
    monkeypatch.setattr(port, "CALL_SECONDS", 1.0)
    settings = ConnectionSettings(bootstrap_servers=f"127.0.0.1:{secured.cluster.nodes[0].port}")
    with (
        Admin(settings) as admin,
        pytest.raises(Outage, match=rf"{secured.address()}.*advertised\.listeners"),
    ):
        admin.topic_names()


@pytest.mark.parametrize("fault", ["authority", "host name"])
def test_the_clients_themselves_verify_the_broker(secured, client, fault, monkeypatch):
    """The admin client finds these first. Here it is left out, so each client has to refuse on its own."""
    monkeypatch.setattr(port, "CALL_SECONDS", 1.0)
    wrong = {"ssl_ca_file": secured.certificates.stranger.cert}
    if fault == "host name":
        wrong = {"bootstrap_servers": secured.address("TLS").replace("127.0.0.1", "localhost")}
    options = "bootstrap.timeout.ms=700" if client == "kafka-python" else {}
    with pytest.raises(Outage):
        make_client(connection(secured, "TLS", client=client, client_option=options, **wrong)).producer(
            "t", [10**6]
        )


def test_a_wrong_password_is_one_line_and_a_bad_setting(secured, tmp_path):
    (tmp_path / "password").write_text("wrong-s3cret\n")
    settings = {"bootstrap_servers": secured.address("SECURE"), "ssl_ca_file": secured.certificates.ca.cert}
    settings |= {
        "sasl_mechanism": "plain",
        "sasl_username": "admin",
        "sasl_password_file": tmp_path / "password",
    }
    result = run_tonewire("run", metrics_port=0, **IMPATIENT, **settings)
    [line] = result.stderr.splitlines()
    assert (result.returncode, "refuses the user name or the password" in line) == (2, True)
    result = run_tonewire("run", metrics_port=0, log_level="debug", **IMPATIENT, **settings)
    assert result.returncode == 2 and "s3cret" not in line + result.stderr + result.stdout


def test_options_reach_the_client(secured, client):
    topic = secured.topics.create(unique("secured"), 1, {"max.message.bytes": "2000"})
    options = "compression.type=zstd,client_id=mine,fetch.max.wait.ms=50"
    settings = connection(secured, "TLS", client=client, client_option=options)
    with closing(make_client(settings).producer(topic, [10**6])) as producer:
        # The topic takes this only compressed.
        write(producer, topic, b"a" * 50_000)
    [[record]] = read_span(make_client(settings), {Partition(topic, 0): 0}, {Partition(topic, 0): 1})
    assert len(record.value) == 50_000
