"""The ACLs that a deployment needs, and the commands that grant them."""

import shlex
from collections import defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.kafka.credentials import Tokens

UNKNOWN_PRINCIPAL = "User:NAME"
ADMIN_CONFIG = "admin.properties"


class Grant(NamedTuple):
    kind: Literal["topic", "group", "transactional-id"]
    name: str
    """A topic's whole name, or how the names of the groups or transactional ids begin."""
    operations: tuple[str, ...]


def needed_grants(settings: StreamSettings) -> list[Grant]:
    read = [*dict.fromkeys(settings.input_topic), *filter(None, [settings.feedback_topic])]
    grants = [Grant("topic", name, ("Read",)) for name in read]
    # Without DescribeConfigs the worker could not know how big a record may be.
    grants += [
        Grant("topic", name, ("Write", "DescribeConfigs"))
        for name in (settings.output, settings.dead_letters)
    ]
    if settings.ledger:
        grants.append(Grant("topic", settings.ledger_name, ("Read", "Write", "DescribeConfigs")))
    grants.append(Grant("group", settings.group, ("Read",)))
    if settings.delivery == "exactly-once":
        grants.append(Grant("transactional-id", f"{settings.group}.", ("Write",)))
    return grants


def principal(settings: StreamSettings) -> str:
    """As Kafka names a login by default."""
    if settings.wire_mechanism == "OAUTHBEARER":
        subject = Tokens(settings).current().subject
        return f"User:{subject}" if subject else UNKNOWN_PRINCIPAL
    if settings.sasl_username:
        return f"User:{settings.sasl_username}"
    return UNKNOWN_PRINCIPAL if settings.ssl_cert_file else "User:ANONYMOUS"


def as_admin(settings: StreamSettings, command: str) -> str:
    return command if settings.protocol == "PLAINTEXT" else f"{command} --command-config {ADMIN_CONFIG}"


def grant_commands(settings: StreamSettings, who: str, grants: Iterable[Grant]) -> list[str]:
    names = defaultdict(list)
    for kind, name, operations in grants:
        names[kind, operations].append(name)
    commands = []
    for (kind, operations), resources in names.items():
        words = ["kafka-acls.sh", "--bootstrap-server", ",".join(settings.bootstrap_servers)]
        words += ["--add", "--allow-principal", who]
        words += [word for operation in operations for word in ("--operation", operation)]
        words += [word for name in resources for word in (f"--{kind}", name)]
        words += [] if kind == "topic" else ["--resource-pattern-type", "prefixed"]
        commands.append(as_admin(settings, shlex.join(words)))
    return commands
