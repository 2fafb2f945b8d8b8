"""Checks the connection, the topics, the groups and the right to transactions."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from kafka import errors

from tonewire.errors import TonewireError
from tonewire_worker.app.deployment import Deployment
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.delivery.ledger_topic import (
    plan_ledger,
    require_ledger,
    retention_command,
    short_retention,
)
from tonewire_worker.delivery.topics import TopicPlan, require_input
from tonewire_worker.errors import Denied, Outage
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.kafka.probe import Probe, diagnose
from tonewire_worker.tools.doctor import rights
from tonewire_worker.tools.doctor.report import Report, counted
from tonewire_worker.tools.doctor.rights import Grant

_BROKER_SECONDS = 3.0


def check_connection(settings: StreamSettings, report: Report) -> bool:
    """Whether there is any use in going on."""
    try:
        brokers = diagnose(settings)
    except Outage as outage:
        report.fail(str(outage))
        return False
    if not brokers:
        report.warn("the brokers are not tried one by one through a proxy")
        return True
    login = f", {settings.sasl_mechanism}" if settings.uses_sasl else ""
    who = rights.principal(settings)
    login += "" if who == rights.UNKNOWN_PRINCIPAL else f", as {who}"
    servers = ", ".join(settings.bootstrap_servers)
    report.ok(f"{servers}: {counted(len(brokers), 'broker')}, {settings.protocol}{login}")
    for address in brokers:
        try:
            Probe(settings, address, _BROKER_SECONDS).brokers()
        except Outage as outage:
            report.fail(f"a broker cannot be used: {outage}")
    return True


class Access:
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
        for grant in rights.needed_grants(settings):
            if grant.kind == "group":
                self._check_groups(grant)
            elif grant.kind == "transactional-id":
                self._check_transactions(grant)
            else:
                self._check_topic(grant)
        who = rights.principal(settings)
        report.commands += [
            *map(self._creation, self._to_create),
            *rights.grant_commands(settings, who, self._missing),
        ]
        if settings.protocol != "PLAINTEXT":
            report.command_notes.append(f"{rights.ADMIN_CONFIG} holds their own login.")
        if self._missing and who == rights.UNKNOWN_PRINCIPAL:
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
            return self._refuse_with(lambda: require_input(self._admin, name))
        if topic is None:
            if self._may_create(name):
                return report.ok(f"topic {name}: will be created")
            self._to_create.append(name)
            # Kafka tells the rights only to a topic that exists, so they are asked for along with it.
            self._missing.append(grant)
            return report.fail(f"topic {name}: missing, and this login may not create it{cost}", fatal=fatal)
        held = {right.replace("_", "") for right in topic.rights or ()}
        if held and (lacking := tuple(op for op in grant.operations if op.upper() not in held)):
            self._missing.append(grant._replace(operations=lacking))
            return report.fail(f"topic {name}: this login lacks {', '.join(lacking)}{cost}", fatal=fatal)
        report.ok(f"topic {name}: {counted(topic.partition_count, 'partition')}")
        if is_ledger:
            self._check_ledger(fatal)
        elif not is_written:
            self.readable[name] = topic
        elif name == self._settings.dead_letters and "compact" in self._admin.topic_config(name).get(
            "cleanup.policy", ""
        ):
            report.fail(
                f"topic {name}: it is compacted, so it would drop dead letters, and refuse those with no key"
            )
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
                self._report.commands.append(rights.as_admin(self._settings, command))

    def _may_create(self, name: str) -> bool:
        try:
            self._admin.ask(
                "asking to create", lambda client: client.create_topics([name], validate_only=True)
            )
        except Denied:
            return False
        return True

    def _creation(self, name: str) -> str:
        deployment, names = self._deployment, self._settings.input_topic
        # An input that cannot be seen yet gets a stand-in, so one request to the cluster's owner is enough.
        deployment.inputs = [self.readable.get(each, Topic(each, 0, None)) for each in names]
        plans: list[TopicPlan] = [deployment.output_plan, deployment.dead_letter_plan, self._ledger.topic]
        command = next(plan for plan in plans if plan.name == name).command(self._settings.bootstrap_servers)
        return rights.as_admin(self._settings, command.replace(" --partitions 0", "") + " --if-not-exists")

    def _check_groups(self, grant: Grant) -> None:
        settings = self._settings
        groups = [settings.group, *([self._ledger.group] if settings.ledger else [])]
        groups += [self._ledger.feedback_group] if settings.feedback_topic else []
        refused = [group for group in groups if not _may_join(self._admin, group)]
        if not refused:
            return self._report.ok(f"group{'s' * (len(groups) > 1)} {', '.join(groups)}")
        self._missing.append(grant)
        fatal = self._needs_ledger or refused != [self._ledger.group]
        return self._report.fail(
            f"group{'s' * (len(refused) > 1)} {', '.join(refused)}: this login lacks Read", fatal=fatal
        )

    def _check_transactions(self, grant: Grant) -> None:
        def describe(client: Any) -> None:
            with suppress(errors.TransactionalIdNotFoundError):
                client.describe_transactions([f"{grant.name}doctor"])

        subject = f"transactional ids {grant.name}*"
        try:
            self._admin.ask("asking about transactions", describe)
        except Denied:
            self._missing.append(grant)
            self._report.fail(f"{subject}: this login lacks Write")
        except Outage:
            self._report.warn(
                f"{subject}: the broker does not say. If it has none, use --delivery at-least-once"
            )
        else:
            self._report.ok(f"{subject}: visible. Only using one can prove Write")


def _may_join(admin: Admin, group: str) -> bool:
    try:
        admin.group_offsets(group)
        found = admin.ask(f"describing the group {group}", lambda client: client.describe_groups([group]))
    except Denied:
        return False
    # Kafka lists the rights only for a group that exists. For a new one, being allowed to ask has to do.
    held = found[group].get("authorized_operations")
    return not held or "READ" in held
