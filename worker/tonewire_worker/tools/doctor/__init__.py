"""`tonewire doctor`: checks a deployment against its cluster. It writes nothing and joins no group."""

import math
from collections.abc import Sequence

from tonewire_worker.app.deployment import Deployment
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.errors import Outage
from tonewire_worker.events.feedback import FeedbackReader
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.kafka.records import Record
from tonewire_worker.kafka.span import read_span
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.reviews import Shadow
from tonewire_worker.tools.doctor.cluster import Permissions, check_connection
from tonewire_worker.tools.doctor.feedback import check_feedback
from tonewire_worker.tools.doctor.report import Report, counted
from tonewire_worker.tools.doctor.reviews import check_reviews


def examine(settings: StreamSettings, sample_size: int, report: Report) -> None:
    """Raises `TonewireError` for what is wrong whatever the cluster says, as `run` would."""
    model, client = settings.load_model(), make_client(settings)
    if settings.shadow_model:
        Shadow(settings.load_model(settings.shadow_model), model, Metrics())
    settings.read_aspects()
    FeedbackReader(settings, model.labels)
    report.heading("Connection")
    if not check_connection(settings, report):
        return
    with Admin(settings) as admin:
        deployment = Deployment(settings, model, client, admin, Metrics())
        try:
            report.heading("Topics and rights")
            access = Permissions(deployment, report)
            access.check()
            _check_events(deployment, access.readable, sample_size, report)
        except Outage as outage:
            report.fail(str(outage))


def _check_events(deployment: Deployment, readable: dict[str, Topic], size: int, report: Report) -> None:
    settings, model = deployment.settings, deployment.model

    def sample(what: str, names: Sequence[str]) -> list[Record]:
        if not (topics := [readable[name] for name in dict.fromkeys(names) if name in readable]):
            return []
        records = [record for topic in topics for record in _latest(deployment, topic, size)]
        where = ", ".join(topic.name for topic in topics)
        report.heading(f"{what}: the latest {counted(len(records), 'record')} of {where}")
        if not records:
            report.warn("there is nothing to try the settings on")
        return records

    ids: set[str] = set()
    if records := sample("Reviews", settings.input_topic):
        ids = set(map(str, check_reviews(settings, model, records, report).ids))
    if settings.feedback_topic and (records := sample("Feedback", [settings.feedback_topic])):
        # Feedback's ratings follow the reviews' scale, which may just have been put right.
        fitted = settings.model_copy(update=report.settings)
        check_feedback(fitted, model.labels, records, ids, report)


def _latest(deployment: Deployment, topic: Topic, size: int) -> list[Record]:
    admin = deployment.admin
    oldest, ends = admin.offsets(topic.partitions, "oldest"), admin.offsets(topic.partitions, "stable")
    filled = [partition for partition in ends if ends[partition] > oldest[partition]]
    # A transaction's marker takes an offset too, so with one record in each, half the offsets are records.
    each = 2 * math.ceil(size / max(1, len(filled)))
    starts = {partition: max(oldest[partition], ends[partition] - each) for partition in filled}
    records = [record for run in read_span(deployment.client, starts, ends) for record in run]
    return sorted(records, key=lambda record: record.timestamp)[-size:]
