"""Checks the connection, the topics and this login's rights, and prints the commands for what is missing."""

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

from tonewire.errors import TonewireError
from tonewire_worker.app.deployment import Deployment
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.delivery.ledger_topic import (
    plan_ledger,
    require_ledger,
    retention_command,
    short_retention,
)
from tonewire_worker.delivery.topics import TopicPlan, allowed_plan
from tonewire_worker.errors import Denied, Outage, TopicRefused
from tonewire_worker.kafka.admin import Topic
from tonewire_worker.kafka.credentials import TokenKeeper
from tonewire_worker.kafka.probe import Probe, diagnose
from tonewire_worker.tools.doctor.report import Report, counted

_BROKER_SECONDS = 3.0
_UNKNOWN_PRINCIPAL = "User:NAME"
_ADMIN_CONFIG = "admin.properties"


class Grant(NamedTuple):
    """The operations that a deployment needs on one resource, in the words of Kafka's ACLs."""

    kind: Literal["topic", "group", "transactional-id"]
    name: str
    """A topic's whole name, or how the names of the groups or transactional ids begin."""
    operations: tuple[str, ...]


def needed_grants(settings: StreamSettings) -> list[Grant]:
    """Every ACL that `run` uses with these settings."""
    grants = [
        Grant("topic", name, ("Read", "DescribeConfigs")) for name in dict.fromkeys(settings.input_topic)
    ]
    if settings.feedback_topic:
        grants.append(Grant("topic", settings.feedback_topic, ("Read",)))
    written = [settings.output, settings.dead_letters, *([settings.ledger_name] if settings.ledger else [])]
    grants += [Grant("topic", name, ("Read", "Write", "DescribeConfigs")) for name in written]
    grants.append(Grant("group", settings.group, ("Read",)))
    if settings.delivery == "exactly-once":
        grants.append(Grant("transactional-id", f"{settings.group}.", ("Write",)))
    return grants


def check_connection(settings: StreamSettings, report: Report) -> bool:
    """Tries each broker. False if the cluster cannot be used, so that no other check can be made."""
    try:
        brokers = diagnose(settings)
    except Outage as outage:
        report.fail(str(outage))
        return False
    if not brokers:
        report.warn("the brokers are not tried one by one through a proxy")
        return True
    login = f", {settings.sasl_mechanism}" if settings.uses_sasl else ""
    who = _principal(settings)
    login += "" if who == _UNKNOWN_PRINCIPAL else f", as {who}"
    servers = ", ".join(settings.bootstrap_servers)
    report.ok(f"{servers}: {counted(len(brokers), 'broker')}, {settings.protocol}{login}")
    for address in brokers:
        try:
            Probe(settings, address, _BROKER_SECONDS).brokers()
        except Outage as outage:
            report.fail(f"a broker cannot be used: {outage}")
    return True


class Permissions:
    """Asks the cluster what this login may do, and collects the commands that would make up the rest."""

    def __init__(self, deployment: Deployment, report: Report) -> None:
        self._deployment, self._report = deployment, report
        self._settings, self._admin = deployment.settings, deployment.admin
        self._ledger = plan_ledger(self._settings)
        self._needs_ledger = bool(self._settings.feedback_topic or self._settings.ledger_topic)
        self._missing: list[Grant] = []
        self._to_create: list[str] = []
        self.readable: dict[str, Topic] = {}

    def check(self) -> None:
        settings, report = self._settings, self._report
        for grant in needed_grants(settings):
            if grant.kind == "group":
                self._check_groups(grant)
            elif grant.kind == "transactional-id":
                self._check_transactions(grant)
            else:
                self._check_topic(grant)
        who = _principal(settings)
        report.commands += [
            *map(self._creation_command, self._to_create),
            *_grant_commands(settings, who, self._missing),
        ]
        if settings.protocol != "PLAINTEXT":
            report.command_notes.append(f"{_ADMIN_CONFIG} holds their own login.")
        if self._missing and settings.sasl_mechanism == "AWS_MSK_IAM":
            report.command_notes.append(
                "MSK ignores ACLs for an IAM login. Allow the same in its IAM policy."
            )
        elif self._missing and who == _UNKNOWN_PRINCIPAL:
            report.command_notes.append("NAME is the subject of this client's certificate or token.")

    def _check_topic(self, grant: Grant) -> None:
        name, report = grant.name, self._report
        is_written, is_ledger = "Write" in grant.operations, name == self._ledger.topic.name
        fatal = self._needs_ledger or not is_ledger
        cost = "" if fatal else ". Until then there is no rolling accuracy"
        try:
            topic = self._admin.topic(name)
        except Denied:
            self._missing.append(grant)
            self._to_create += [name] if is_written else []
            needs = ", ".join(grant.operations)
            return report.fail(
                f"topic {name}: this login may not see it, and needs {needs}{cost}", fatal=fatal
            )
        if topic is None and not is_written:
            return self._refuse_with(lambda: self._admin.readable_topic(name))
        if topic is None:
            return self._check_creation(grant, fatal, cost)
        held = {right.replace("_", "") for right in topic.rights or ()}
        if held and (lacking := tuple(op for op in grant.operations if op.upper() not in held)):
            self._missing.append(grant._replace(operations=lacking))
            problem = f"topic {name}: this login lacks {', '.join(lacking)}"
            if not is_written and lacking == ("DescribeConfigs",):
                report.warn(f"{problem}, so a new output topic cannot take over its retention and size limit")
            elif is_written and not is_ledger and lacking == ("Read",):
                report.warn(f"{problem}, so a group that has lost its offsets cannot see where it got to")
            else:
                return report.fail(problem + cost, fatal=fatal)
        else:
            report.ok(f"topic {name}: {counted(topic.partition_count, 'partition')}")
        if is_ledger:
            self._check_ledger(fatal)
        elif not is_written:
            self.readable[name] = topic
        elif name == self._settings.dead_letters and "compact" in self._admin.topic_config(name).get(
            "cleanup.policy", ""
        ):
            report.fail(f"topic {name}: it is compacted, so it would drop dead letters that share a key")
        return None

    def _check_creation(self, grant: Grant, fatal: bool, cost: str) -> None:
        """Has the broker judge the very plan that `run` would follow, without creating anything."""
        name, plan = grant.name, self._plan(grant.name)
        try:
            _, refusals = allowed_plan(self._admin, replace(plan, partition_count=plan.partition_count or 1))
        except TopicRefused as refusal:
            self._to_create.append(name)
            return self._report.fail(f"topic {name}: the cluster refuses it ({refusal}){cost}", fatal=fatal)
        except Denied:
            self._to_create.append(name)
            # Kafka tells the rights only to a topic that exists, so they are asked for along with it.
            self._missing.append(grant)
            return self._report.fail(
                f"topic {name}: missing, and this login may not create it{cost}", fatal=fatal
            )
        self._report.ok(f"topic {name}: will be created")
        for reason in refusals:
            self._report.warn(f"topic {name}: the cluster refuses {reason}")
        return None

    def _refuse_with(self, requirement: Callable[[], object]) -> None:
        try:
            requirement()
        except TonewireError as error:
            self._report.fail(str(error))

    def _check_ledger(self, fatal: bool) -> None:
        name = self._ledger.topic.name
        self._refuse_with(lambda: require_ledger(self._admin, self._ledger))
        if needed := short_retention(self._admin, self._ledger):
            topic = self._admin.topic(name)
            if topic and topic.rights is not None and "ALTER_CONFIGS" not in topic.rights:
                self._report.fail(
                    f"topic {name}: it keeps its records too briefly for these settings", fatal=fatal
                )
                command = retention_command(self._admin, name, needed)
                self._report.commands.append(_as_admin(self._settings, command))

    def _plan(self, name: str) -> TopicPlan:
        deployment, names = self._deployment, self._settings.input_topic
        # An input that cannot be seen yet gets a stand-in, so one request to the cluster's owner is enough.
        deployment.inputs = [self.readable.get(each, Topic(each, 0, None)) for each in names]
        plans = [deployment.output_plan, deployment.dead_letter_plan, self._ledger.topic]
        return next(plan for plan in plans if plan.name == name)

    def _creation_command(self, name: str) -> str:
        command = self._plan(name).command(self._settings.bootstrap_servers)
        return _as_admin(self._settings, command.replace(" --partitions 0", "") + " --if-not-exists")

    def _check_groups(self, grant: Grant) -> None:
        settings = self._settings
        groups = [settings.group, *([self._ledger.group] if settings.ledger else [])]
        groups += [self._ledger.feedback_group] if settings.feedback_topic else []
        refused = [group for group in groups if not self._may_join(group)]
        if not refused:
            return self._report.ok(f"group{'s' * (len(groups) > 1)} {', '.join(groups)}")
        self._missing.append(grant)
        fatal = self._needs_ledger or refused != [self._ledger.group]
        return self._report.fail(
            f"group{'s' * (len(refused) > 1)} {', '.join(refused)}: this login lacks Read", fatal=fatal
        )

    def _may_join(self, group: str) -> bool:
        try:
            held = self._admin.group_rights(group)
        except Denied:
            return False
        # Kafka lists the rights only for a group that exists. For a new one, being allowed to ask has to do.
        return not held or "READ" in held

    def _check_transactions(self, grant: Grant) -> None:
        subject = f"transactional ids {grant.name}*"
        try:
            self._admin.require_fencing()
            self._admin.describe_transaction(f"{grant.name}doctor")
        except Denied:
            self._missing.append(grant)
            self._report.fail(f"{subject}: this login lacks Write")
        except TonewireError as error:
            self._report.fail(str(error))
        except Outage:
            self._report.warn(
                f"{subject}: the broker does not say. If it has none, use --delivery at-least-once"
            )
        else:
            self._report.ok(f"{subject}: visible. Only using one can prove Write")


def _principal(settings: StreamSettings) -> str:
    """As Kafka names a login by default."""
    if settings.wire_mechanism == "OAUTHBEARER":
        subject = TokenKeeper(settings).current().subject
        return f"User:{subject}" if subject else _UNKNOWN_PRINCIPAL
    if settings.sasl_username:
        return f"User:{settings.sasl_username}"
    return _UNKNOWN_PRINCIPAL if settings.ssl_cert_file else "User:ANONYMOUS"


def _as_admin(settings: StreamSettings, command: str) -> str:
    return command if settings.protocol == "PLAINTEXT" else f"{command} --command-config {_ADMIN_CONFIG}"


def _grant_commands(settings: StreamSettings, who: str, grants: Iterable[Grant]) -> list[str]:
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
        commands.append(_as_admin(settings, shlex.join(words)))
    return commands
