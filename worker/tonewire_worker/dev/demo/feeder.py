"""Writes a schedule's reviews and feedback to Kafka."""

import time

import orjson

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.dev.demo.options import StreamSettings
from tonewire_worker.dev.demo.samples import Source
from tonewire_worker.dev.demo.schedule import Due, Schedule
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin

# Enough for several replicas to share the reviews. Feedback has another count, as it would in the field.
_PARTITIONS = (6, 2)


class Feeder:
    """Creates `topic` and `<topic>.feedback` where they are missing. Its clock starts at the first step."""

    def __init__(self, connection: ConnectionSettings, topic: str, source: Source, stream: StreamSettings):
        self.topics = (topic, f"{topic}.feedback")
        seconds = stream.duration.total_seconds() if stream.duration else None
        self.schedule = Schedule(source, stream.rate, seconds)
        with Admin(connection) as admin:
            for name, partitions in zip(self.topics, _PARTITIONS, strict=True):
                if admin.topic(name) is None:
                    admin.create_topic(name, partitions, {})
            limits = [admin.max_record_bytes(name) for name in self.topics]
        self._producer = make_client(connection).producer(None, limits)
        self._started: float | None = None

    def step(self) -> Due:
        now = time.monotonic()
        self._started = self._started or now
        due = self.schedule.due(now - self._started)
        if any(due):
            self._producer.send(
                {
                    topic: [(event["id"].encode(), orjson.dumps(event), None, None) for event in events]
                    for topic, events in zip(self.topics, due, strict=True)
                }
            )
        return due

    def close(self) -> None:
        self._producer.close()
