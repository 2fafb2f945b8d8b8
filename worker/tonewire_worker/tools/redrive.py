"""Sends dead letters through again, with corrected settings."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from tonewire_worker.app.deployment import Deployment
from tonewire_worker.app.loops import Loop, Loops
from tonewire_worker.delivery.backfill import Backfill
from tonewire_worker.delivery.relay import Handler
from tonewire_worker.delivery.subscription import Subscription
from tonewire_worker.delivery.topics import Destinations
from tonewire_worker.events.dead_letter import Rejection
from tonewire_worker.kafka.records import Offsets, Partition, Record, Send
from tonewire_worker.kafka.span import read_span
from tonewire_worker.observe.health import Health
from tonewire_worker.streams.reviews import ReviewHandler
from tonewire_worker.tools.dead_letters import bookmark, fetch_source, marked_offset, redriven_up_to, restore


@dataclass
class Redriven:
    """What became of a batch of dead letters."""

    outgoing: dict[str, list[Send]] = field(default_factory=dict)
    rejections: list[Rejection] = field(default_factory=list)
    read: Counter[str] = field(default_factory=Counter)
    """By stream."""
    kept: int = 0
    """Letters of other topics, and pointers to records that are gone."""


@dataclass
class RedriveHandler:
    """Hands each dead letter to the handler of the stream that it came from, and keeps the totals.

    A letter that cannot be dealt with is written again at the topic's end, for the next redrive.
    """

    streams: Mapping[str, str]
    """Each topic's stream."""
    handlers: Mapping[str, Handler[Any]]
    """Each stream's handler."""
    dead_letter_topic: str
    fetch_source: Callable[[Record], Record | None]
    redriven: Offsets
    """Where the letters that earlier redrives took end."""
    is_transactional: bool
    """Outside a transaction, a bookmark could be written without the events that it stands for."""
    read: Counter[str] = field(default_factory=Counter)
    causes: Counter[str] = field(default_factory=Counter)
    kept: int = 0

    def process(self, records: Sequence[Record]) -> Redriven:
        result = Redriven()
        originals: dict[str, list[Record]] = {stream: [] for stream in self.handlers}
        letters = list(filter(self._is_waiting, records))
        for letter in letters:
            if original := self._original(letter):
                originals[self.streams[original.topic]].append(original)
            elif letter.value is not None or letter.key is not None:
                result.kept += 1
                copy = letter.key, letter.value, letter.headers, None
                result.outgoing.setdefault(self.dead_letter_topic, []).append(copy)
        for stream, batch in originals.items():
            processed = self.handlers[stream].process(batch)
            result.read[stream] = len(batch) - len(processed.rejections)
            result.rejections += processed.rejections
            for topic, sends in processed.outgoing.items():
                result.outgoing.setdefault(topic, []).extend(sends)
        ends = {letter.partition: letter.offset + 1 for letter in letters} if self.is_transactional else {}
        for partition, offset in ends.items():
            result.outgoing.setdefault(self.dead_letter_topic, []).append(bookmark(partition, offset))
        return result

    def _is_waiting(self, record: Record) -> bool:
        start = self.redriven.get(Partition(record.topic, record.partition), 0)
        return record.offset >= start and marked_offset(record) is None

    def _original(self, letter: Record) -> Record | None:
        restored = restore(letter)
        if restored is None or restored[0].topic not in self.streams:
            return None
        record, is_whole = restored
        return record if is_whole else self.fetch_source(record)

    def count(self, result: Redriven) -> None:
        self.read += result.read
        self.kept += result.kept
        self.causes.update(f"{rejection.reason}: {rejection.detail}" for rejection in result.rejections)


class Redrive:
    """Takes every dead letter that is there at its start, and that no earlier redrive has taken."""

    def __init__(self, deployment: Deployment) -> None:
        self._deployment, settings = deployment, deployment.settings
        self._topic = deployment.admin.readable_topic(settings.dead_letters)
        self._group = f"{settings.group}.redrive"
        self._backlog = Backfill(deployment.admin, {self._group: [self._topic]})
        self._ends = self._backlog.ends[self._group]

    def rehearse(self) -> RedriveHandler:
        """Gives the totals that `run` would, but joins no group, and creates and writes nothing."""
        deployment, admin = self._deployment, self._deployment.admin
        destinations = Destinations(admin, [deployment.output_plan, deployment.dead_letter_plan])
        destinations.read_limits()
        reviews = ReviewHandler(deployment.labeller(destinations), deployment.model, deployment.metrics)
        handler = self._handler(destinations, reviews)
        for letters in self._unread():
            handler.count(handler.process(letters))
        return handler

    def run(self, stop: threading.Event) -> tuple[RedriveHandler, bool]:
        """Gives the totals, and whether it got to the end."""
        deployment = self._deployment
        destinations = deployment.destinations(deployment.output_plan)
        handler = self._handler(destinations, deployment.review_handler(destinations))
        client, admin = deployment.client, deployment.admin
        subscription = Subscription(client, admin, self._group, [self._topic.name], ends=self._ends)
        relay = deployment.relay("redrive", subscription, handler, destinations, deployment.batch_limit())
        loops = Loops(Health(), stop)
        loops.start(Loop("redrive", relay.step, relay.close))
        try:
            is_finished = self._backlog.wait(stop.wait)
        finally:
            loops.finish()
        if loops.refusal:
            raise loops.refusal
        if loops.crashed:
            raise RuntimeError("the redrive stopped on the bug that is logged above")
        return handler, is_finished

    def _unread(self) -> Iterator[Sequence[Record]]:
        admin = self._deployment.admin
        oldest, committed = admin.offsets(self._ends, "oldest"), admin.group_offsets(self._group)
        starts = {partition: max(at, committed.get(partition, 0)) for partition, at in oldest.items()}
        return read_span(self._deployment.client, starts, self._ends)

    def _handler(self, destinations: Destinations, reviews: Handler[Any]) -> RedriveHandler:
        deployment, settings = self._deployment, self._deployment.settings
        streams, handlers = dict.fromkeys(settings.input_topic, "reviews"), {"reviews": reviews}
        if settings.feedback_topic:
            streams[settings.feedback_topic] = "feedback"
            handlers["feedback"] = deployment.feedback_handler(destinations)
        fetch = partial(fetch_source, deployment.client, deployment.admin)
        redriven = redriven_up_to(chain.from_iterable(self._unread()))
        is_transactional = settings.delivery == "exactly-once"
        return RedriveHandler(streams, handlers, settings.dead_letters, fetch, redriven, is_transactional)
