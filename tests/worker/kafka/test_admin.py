from types import SimpleNamespace

import pytest
from kafka import OffsetAndMetadata, TopicPartition, errors

from tonewire_worker.config.connection import ConnectionSettings
from tonewire_worker.kafka.admin import Admin


@pytest.mark.parametrize("error", [errors.NotCoordinatorError, errors.KafkaConnectionError])
def test_a_client_that_keeps_asking_the_wrong_broker_is_replaced(error, monkeypatch):
    def stale(group):
        raise error

    def fresh(group):
        return {group: {TopicPartition("reviews", 0): OffsetAndMetadata(7)}}

    clients = [SimpleNamespace(list_group_offsets=answer, close=lambda: None) for answer in (stale, fresh)]
    monkeypatch.setattr("tonewire_worker.kafka.admin.connect_admin", lambda settings: clients.pop(0))
    monkeypatch.setattr("tonewire_worker.kafka.admin.diagnose", lambda settings: None)
    assert Admin(ConnectionSettings()).group_offsets("group") == {("reviews", 0): 7}
