"""Calls into confluent-kafka, with its errors as outages."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from confluent_kafka import (
    KafkaError,
    KafkaException,
    TopicPartition,
)

from tonewire_worker.errors import Outage
from tonewire_worker.kafka import port
from tonewire_worker.kafka.port import Result, within
from tonewire_worker.kafka.records import Offsets


@contextmanager
def outages(doing: str) -> Iterator[None]:
    try:
        yield
    except KafkaException as error:
        raise Outage(f"{doing}: {describe(error.args[0])}") from error
    except SystemError as error:
        # When a producer is fenced in the middle of `flush`, confluent-kafka goes on with its error pending.
        raise Outage(f"{doing}: {error.__cause__ or error}") from error


class Calls:
    """One client's blocking calls. Some ignore their time-out once a connection has been cut.

    They run one at a time, so that a client is never destroyed under a call that was abandoned.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def make(self, doing: str, call: Callable[[], Result], seconds: float = port.CALL_SECONDS) -> Result:
        def in_turn() -> Result:
            with self._lock, outages(doing):
                return call()

        return within(seconds, doing, in_turn)


def describe(error: KafkaError) -> str:
    return f"{error.name().lstrip('_')}: {error.str()}"


def native(offsets: Offsets, notes: port.Notes = None) -> list[TopicPartition]:
    return [TopicPartition(*p, offset, (notes or {}).get(p.topic, "")) for p, offset in offsets.items()]
