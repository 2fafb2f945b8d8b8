"""A login with some of the rights that it needs."""

import time
from contextlib import closing

import pytest
from confluent_kafka.admin import AclBinding

from tests.integration.test_doctor import doctor
from tests.support.kafka import unique
from tests.support.secured import PASSWORD
from tests.support.waiting import wait_until
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.records import Partition


@pytest.fixture
def login(secured, monkeypatch):
    monkeypatch.setenv("TONEWIRE_SASL_PASSWORD", PASSWORD)
    settings = {"bootstrap_servers": secured.address("SECURE"), "ssl_ca_file": secured.certificates.ca.cert}
    return settings | {"sasl_mechanism": "PLAIN", "sasl_username": "guest"}


def allow(secured, login, *rights):
    """The last right is to a topic that exists, which shows when they have all taken effect."""
    acls = [
        AclBinding(kind, name, "LITERAL", "User:guest", "*", right, "ALLOW") for kind, name, right in rights
    ]
    for created in secured.topics.admin.create_acls(acls).values():
        created.result(30)
    with Admin(ConnectionSettings(**login)) as admin:
        wait_until(lambda: rights[-1][1] in admin.topic_names(), "the rights to take effect")


def test_events_are_sampled_with_no_right_to_any_group(secured, login, client):
    name = secured.topics.create(unique("reviews"), 1)
    secured.topics.write(name, [{"id": 1, "text": "Excellent, I love it."}])
    allow(secured, login, ("TOPIC", name, "READ"))
    _, text = doctor(input_topic=name, group=name, client=client, **login)
    assert "Excellent, I love it." in text, text
    # The refusal of a group comes late, so only a reader that stays would meet it.
    reader = make_client(ConnectionSettings(client=client, **login)).assign({Partition(name, 0): 0})
    with closing(reader):
        until = time.monotonic() + 2.5
        runs = []
        while not runs or time.monotonic() < until:
            runs += reader.poll(10, 0.1).runs
    assert len(runs) == 1


def test_only_what_is_missing_is_asked_for(secured, login):
    name = secured.topics.create(unique("reviews"), 2)
    dead = secured.topics.create(f"{name}.dead", 1)
    rights = [
        ("GROUP", name, "READ"),
        ("TOPIC", f"{name}.labelled", "WRITE"),
        ("TOPIC", dead, "DESCRIBE_CONFIGS"),
    ]
    allow(secured, login, *rights, ("TOPIC", dead, "DESCRIBE"), ("TOPIC", name, "READ"))
    report, text = doctor("--no-ledger", input_topic=name, group=name, delivery="at-least-once", **login)
    assert report.failures == 2, text
    assert "missing, and this login may not create it" in text
    creation, *grants = report.commands
    assert f"--topic {name}.labelled --partitions 2" in creation
    assert [grant.partition("User:guest ")[2].partition(" --command")[0] for grant in grants] == [
        f"--operation DescribeConfigs --topic {name}",
        f"--operation Read --operation Write --operation DescribeConfigs --topic {name}.labelled",
        f"--operation Read --operation Write --topic {dead}",
    ]
