"""Labels the reviews of a span of time into a topic of their own, beside a running deployment.

It joins no group, and writes to no ledger and no dead-letter topic. The new topic itself says what is done.
"""

import threading
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from tonewire.compiled.records import Array
from tonewire_worker.app.deployment import Deployment
from tonewire_worker.delivery.backfill import progress_bar
from tonewire_worker.delivery.buffer import BatchLimit, Buffer
from tonewire_worker.delivery.resume import origins
from tonewire_worker.delivery.topics import Destinations
from tonewire_worker.kafka.records import Records
from tonewire_worker.kafka.span import milliseconds, read_between, read_span


@dataclass
class Relabelled:
    """What one run did."""

    labelled: int = 0
    already_there: int = 0
    unreadable: Counter[str] = field(default_factory=Counter)
    """By cause."""
    is_finished: bool = False


def relabel(
    deployment: Deployment, since: datetime, until: datetime | None, stop: threading.Event
) -> Relabelled:
    """Labels into the deployment's output whatever part of the span is not there yet."""
    settings, admin, totals = deployment.settings, deployment.admin, Relabelled()
    destinations = Destinations(admin, [deployment.output_plan])
    limits, limit = destinations.prepare(), deployment.batch_limit()
    # The labeller makes dead letters, which are dropped: the running deployment has written its own.
    destinations.max_record_bytes[settings.dead_letters] = 0
    labeller = deployment.labeller(destinations)
    transactional_id = None
    if settings.delivery == "exactly-once":
        # With one id for the topic, a second run stops the first before it looks at what is there.
        transactional_id = f"{settings.group}.relabel.{settings.output}"
    with closing(deployment.client.producer(transactional_id, limits)) as producer:
        done = _fingerprints_in_output(deployment)
        for records in _batches(_waiting(deployment, since, until, done, totals), limit):
            if stop.is_set():
                return totals
            result = labeller.label(records)
            if sends := result.outgoing.get(settings.output):
                if transactional_id:
                    producer.begin()
                producer.send(destinations.with_keys({settings.output: sends}))
                if transactional_id:
                    producer.commit()
            totals.labelled += len(result.verdicts)
            totals.unreadable.update(f"{each.reason}: {each.detail}" for each in result.rejections)
    totals.is_finished = True
    return totals


def _fingerprints_in_output(deployment: Deployment) -> Array:
    """A sorted hash of the source of each event in the output, at 8 bytes an event."""
    admin, found = deployment.admin, array("q")
    partitions = admin.readable_topic(deployment.settings.output).partitions
    oldest, ends = (admin.offsets(partitions, at) for at in ("oldest", "end"))
    for run in read_span(deployment.client, oldest, ends):
        found.extend(hash((origin.partition, origin.offset, origin.timestamp)) for origin in origins(run))
    return np.sort(np.array(found, np.int64))


def _waiting(
    deployment: Deployment, since: datetime, until: datetime | None, done: Array, totals: Relabelled
) -> Iterator[Records]:
    """The span's records that the output does not have yet."""
    admin = deployment.admin
    partitions = [partition for topic in deployment.inputs for partition in topic.partitions]
    starts = admin.offsets(partitions, milliseconds(since))
    ends = admin.offsets(partitions, milliseconds(until) if until else "stable")
    # The bar's total is an estimate: some offsets hold no record, and timestamps need not rise.
    with progress_bar("Relabelling", sum(max(0, ends[p] - starts[p]) for p in partitions)) as show:
        read = 0
        for topic in deployment.inputs:
            for run in read_between(deployment.client, admin, topic.name, since, until):
                sources = zip(run.sources, run.offsets, run.timestamps, strict=True)
                hashes = np.fromiter(map(hash, sources), np.int64, len(run))
                is_new = done.searchsorted(hashes, "left") == done.searchsorted(hashes, "right")
                totals.already_there += len(run) - int(is_new.sum())
                show(read := read + len(run))
                if is_new.any():
                    yield run.where(is_new.tolist())


def _batches(runs: Iterator[Records], limit: BatchLimit) -> Iterator[Records]:
    buffer = Buffer(limit)

    def take() -> Records:
        records, offsets = buffer.oldest()
        buffer.release(offsets)
        return records

    for run in runs:
        buffer.add(run.sources[0], run)
        while buffer.is_full:
            yield take()
    while buffer.count:
        yield take()
