"""The port on confluent-kafka."""

from collections.abc import Collection, Sequence

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.kafka import port
from tonewire_worker.kafka.librdkafka.consumer import Reader
from tonewire_worker.kafka.librdkafka.producer import Writer
from tonewire_worker.kafka.records import Offsets


class Librdkafka:
    """The fast `port.Client`."""

    def __init__(self, settings: ConnectionSettings) -> None:
        self._settings = settings

    def subscribe(
        self, group: str, topics: Sequence[str], *, replay: bool = False, unhurried: bool = False
    ) -> port.Consumer:
        consumer = Reader(self._settings, group)
        consumer.subscribe(topics, replay)
        return consumer

    def assign(self, starts: Offsets) -> port.Consumer:
        # confluent-kafka insists on a group's name. With explicit offsets the group is never joined.
        consumer = Reader(self._settings, "tonewire.unused")
        consumer.assign(starts)
        return consumer

    def producer(self, transactional_id: str | None, max_record_bytes: Collection[int]) -> port.Producer:
        return Writer(self._settings, transactional_id, max_record_bytes)
