"""Everything that touches a Kafka client library. The rest of the worker sees only `port` and `admin`."""

from tonewire.environment import needs_extra
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.kafka.port import Client


def make_client(settings: ConnectionSettings) -> Client:
    if settings.client == "kafka-python":
        from tonewire_worker.kafka.kafka_python import KafkaPython

        return KafkaPython(settings)
    with needs_extra("fast", "--client librdkafka"):
        from tonewire_worker.kafka.librdkafka import Librdkafka
        from tonewire_worker.kafka.librdkafka.config import check_options
    check_options(settings)
    return Librdkafka(settings)
