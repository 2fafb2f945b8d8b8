"""The port on confluent-kafka."""

from collections.abc import Collection, Sequence

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.kafka import port
from tonewire_worker.kafka.librdkafka.consumer import LibrdkafkaConsumer
from tonewire_worker.kafka.librdkafka.producer import LibrdkafkaProducer
from tonewire_worker.kafka.records import Offsets

# librdkafka unpacks a whole fetch at once, and zstd can shrink a repetitive record 6,000 times. A fetch of
# this size, from each broker, then takes under 200 MB. A producer's batch that is larger still comes whole.
_FETCH_BYTES = 32 << 10
# Only the ledger is replayed, and its records are hashes, which do not compress.
_REPLAY_FETCH_BYTES = 2 << 20


class Librdkafka:
    """The fast `port.Client`."""

    def __init__(self, settings: ConnectionSettings) -> None:
        self._settings = settings

    def subscribe(
        self, group: str, topics: Sequence[str], *, replay: bool = False, unhurried: bool = False
    ) -> port.Consumer:
        consumer = LibrdkafkaConsumer(self._settings, group, _REPLAY_FETCH_BYTES if replay else _FETCH_BYTES)
        consumer.subscribe(topics, replay)
        return consumer

    def assign(self, starts: Offsets) -> port.Consumer:
        # confluent-kafka insists on a group's name. With explicit offsets the group is never joined.
        consumer = LibrdkafkaConsumer(self._settings, "tonewire.unused", _FETCH_BYTES)
        consumer.assign(starts)
        return consumer

    def producer(self, transactional_id: str | None, max_record_bytes: Collection[int]) -> port.Producer:
        return LibrdkafkaProducer(self._settings, transactional_id, max_record_bytes)
