"""The port on kafka-python."""

from collections.abc import Collection, Sequence

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.kafka import port
from tonewire_worker.kafka.kafka_python.consumer import KafkaPythonConsumer
from tonewire_worker.kafka.kafka_python.producer import KafkaPythonProducer
from tonewire_worker.kafka.records import Offsets

# Each request costs about 2 ms of CPU, and at four a second three idle consumers would use over 2% of a core.
_UNHURRIED = {"heartbeat_interval_ms": 2_000, "fetch_max_wait_ms": 1_500}
_REPLAY = {"fetch_max_wait_ms": 500}


class KafkaPython:
    """The default `port.Client`, which is pure Python."""

    def __init__(self, settings: ConnectionSettings) -> None:
        self._settings = settings

    def subscribe(
        self, group: str, topics: Sequence[str], *, replay: bool = False, unhurried: bool = False
    ) -> port.Consumer:
        tuning = (_UNHURRIED if unhurried else {}) | (_REPLAY if replay else {})
        consumer = KafkaPythonConsumer(self._settings, group, **tuning)
        consumer.subscribe(topics, replay)
        return consumer

    def assign(self, starts: Offsets) -> port.Consumer:
        consumer = KafkaPythonConsumer(self._settings, None)
        consumer.assign(starts)
        return consumer

    def producer(self, transactional_id: str | None, max_record_bytes: Collection[int]) -> port.Producer:
        return KafkaPythonProducer(self._settings, transactional_id, max_record_bytes)
