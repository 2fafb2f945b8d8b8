"""Everything that touches a Kafka client library. The rest of the worker sees only `port` and `admin`."""

from tonewire.errors import TonewireError
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.kafka.port import Client


def make_client(settings: ConnectionSettings) -> Client:
    if settings.client == "kafka-python":
        from tonewire_worker.kafka.kafka_python import KafkaPython

        return KafkaPython(settings)
    try:
        from tonewire_worker.kafka.librdkafka import Librdkafka
        from tonewire_worker.kafka.librdkafka.config import check_options
    except ModuleNotFoundError as error:
        if error.name != "confluent_kafka":
            raise
        raise TonewireError(
            '--client librdkafka needs the `fast` extra. In the checkout, run: pip install ".[fast]"'
        ) from None
    check_options(settings)
    return Librdkafka(settings)
