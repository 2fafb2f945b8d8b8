"""Streams reviews and their late feedback: `Timetable` says what is due, and `Feeder` writes it to Kafka."""

import heapq
import math
import random
import time
from collections.abc import Iterator
from itertools import groupby, islice
from typing import Any, NamedTuple

import orjson

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.dev.demo import SampleSettings
from tonewire_worker.dev.demo.samples import DemoReview, ReviewSupply
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.records import Send

INCIDENT_SHARES = ((10, 0.05), (360, 0.15))
"""From so many seconds on, the incident has this share of the stream.

The digest sees the first step at once. The alert needs minutes of history, and sees the second.
"""
HISTORY_DAYS = 8
_HISTORY_ROUNDS_A_DAY = 2
# Enough for several replicas to share the reviews. Feedback has another count, as it would in the field.
_PARTITIONS = (6, 2)
FEEDBACK_DELAY_SECONDS = (1.0, 4.0)
# Where the machine cannot keep up with the rate, a step still ends in time to draw, or to stop.
MAX_STEP = 1_000

Event = dict[str, Any]


class DueEvents(NamedTuple):
    """The events to send in one step."""

    reviews: list[Event]
    feedback: list[Event]


class Timetable:
    """Decides which reviews and which feedback are due. It is told the time, and knows nothing of Kafka."""

    def __init__(
        self, source: ReviewSupply, rate: float, duration: float | None, seed: int | None = None
    ) -> None:
        self._random = random.Random(seed)
        self._source = source
        self._samples = source.stream(self._random)
        self._rate = rate
        self._duration = duration
        # To the worker, an id that an earlier run has used would be an edit of that review.
        self._run = f"{self._random.getrandbits(32):08x}"
        self._waiting: list[tuple[float, str, str]] = []
        self._without_feedback: set[str] = set()
        self._ended = False
        self.reviews_sent = 0
        self.feedback_sent = 0

    @property
    def finished(self) -> bool:
        return self._ended and not self._waiting

    def gets_feedback(self, review_id: str) -> bool:
        return review_id not in self._without_feedback

    def is_history(self, review_id: str) -> bool:
        return review_id.startswith(f"{self._run}-past-")

    def history(self) -> Iterator[tuple[float, Event]]:
        """Earlier days of the same samples, for the digest to compare with: each one's age in seconds."""
        size = HISTORY_DAYS * _HISTORY_ROUNDS_A_DAY * len(self._source.samples) * self._source.repeats
        for number, (fields, _) in enumerate(islice(self._source.stream(self._random), size)):
            yield HISTORY_DAYS * 86_400 * (1 - number / size), {"id": f"{self._run}-past-{number}", **fields}

    def due(self, elapsed: float) -> DueEvents:
        """What to send now, `elapsed` seconds after the start. When time is up, all feedback falls due."""
        time_is_up = self._duration is not None and elapsed >= self._duration
        reviews = [] if self._ended else self._reviews(min(elapsed, self._duration or elapsed))
        self._ended |= time_is_up
        feedback = []
        while self._waiting and (time_is_up or self._waiting[0][0] <= elapsed):
            _, review_id, label = heapq.heappop(self._waiting)
            feedback.append({"id": review_id, "label": label})
        self.feedback_sent += len(feedback)
        return DueEvents(reviews, feedback)

    def _with_incident(self, elapsed: float) -> Iterator[DemoReview]:
        share = max((share for start, share in INCIDENT_SHARES if elapsed >= start), default=0)
        for sample in self._samples:
            is_staged = self._source.incident and self._random.random() < share
            yield self._random.choice(self._source.incident) if is_staged else sample

    def _reviews(self, elapsed: float) -> list[Event]:
        wanted = min(max(1, int(elapsed * self._rate)) - self.reviews_sent, MAX_STEP)
        events = []
        for fields, label in islice(self._with_incident(elapsed), wanted):
            self.reviews_sent += 1
            review_id = f"{self._run}-{self.reviews_sent}"
            events.append({"id": review_id, **fields})
            if label:
                when = elapsed + self._random.uniform(*FEEDBACK_DELAY_SECONDS)
                heapq.heappush(self._waiting, (when, review_id, label))
            else:
                self._without_feedback.add(review_id)
        self._ended = len(events) < wanted
        return events


class Feeder:
    """Creates `topic` and `<topic>.feedback` where they are missing. Its clock starts at the first step."""

    def __init__(
        self, connection: ConnectionSettings, topic: str, source: ReviewSupply, stream: SampleSettings
    ):
        self.topics = (topic, f"{topic}.feedback")
        seconds = stream.duration.total_seconds() if stream.duration else None
        self.schedule = Timetable(source, stream.rate, seconds)
        with Admin(connection) as admin:
            for name, partitions in zip(self.topics, _PARTITIONS, strict=True):
                if admin.topic(name) is None:
                    admin.create_topic(name, partitions, {})
            limits = [admin.max_record_bytes(name) for name in self.topics]
        self._producer = make_client(connection).producer(None, limits)
        self._started: float | None = None

    def write_history(self) -> None:
        """The records are dated in the past, an hour's at a time, and get no feedback."""
        now = time.time()
        for hours, events in groupby(self.schedule.history(), lambda each: math.ceil(each[0] / 3_600)):
            sends = [_as_record(event) for _, event in events]
            self._producer.send({self.topics[0]: sends}, round((now - (hours - 0.5) * 3_600) * 1000))

    def step(self) -> DueEvents:
        now = time.monotonic()
        self._started = self._started or now
        due = self.schedule.due(now - self._started)
        if any(due):
            self._producer.send(
                {topic: list(map(_as_record, events)) for topic, events in zip(self.topics, due, strict=True)}
            )
        return due

    def close(self) -> None:
        self._producer.close()


def _as_record(event: Event) -> Send:
    return event["id"].encode(), orjson.dumps(event), None, None
