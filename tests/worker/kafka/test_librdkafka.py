import threading

import pytest
from confluent_kafka import KafkaError, KafkaException

from tests.support.waiting import PATIENCE
from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.errors import Outage
from tonewire_worker.kafka import librdkafka
from tonewire_worker.kafka.port import within


def test_a_producer_fenced_while_it_flushes_is_an_outage_and_can_be_closed(monkeypatch):
    class Fenced:
        def __init__(self, config):
            self.produce = self.purge = self.close = lambda **_: None

        def flush(self, timeout):
            raise SystemError("returned a result with an exception set") from KafkaException(
                KafkaError(KafkaError._FENCED)
            )

    monkeypatch.setattr(librdkafka.producer, "Producer", Fenced)
    producer = librdkafka.Librdkafka(ConnectionSettings()).producer(None, [1 << 20])
    with pytest.raises(Outage, match="FENCED"):
        producer.send({"out": []})
    producer.close()


def test_a_call_that_ignores_its_time_out_is_abandoned_and_the_client_outlives_it(monkeypatch):
    entered, release, closed = threading.Event(), threading.Event(), threading.Event()

    class Hanging:
        def __init__(self, config):
            self.purge = self.flush = lambda *_, **__: None
            self.send_offsets_to_transaction = lambda *_: entered.set() or release.wait(PATIENCE)
            self.close = closed.set

    monkeypatch.setattr(librdkafka.producer, "Producer", Hanging)
    monkeypatch.setattr(librdkafka.calls, "within", lambda _, doing, call: within(0.05, doing, call))
    producer = librdkafka.Librdkafka(ConnectionSettings()).producer(None, [1 << 20])
    with pytest.raises(Outage, match="no answer"):
        producer.add_offsets({}, "member")
    assert entered.wait(PATIENCE)
    producer.close()
    assert not closed.is_set()
    release.set()
    assert closed.wait(PATIENCE)
