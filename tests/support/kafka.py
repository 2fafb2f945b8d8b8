"""Writes and reads topics for tests, with none of the worker's code."""

import json
import uuid
from collections import namedtuple
from contextlib import suppress

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec
from kafka import KafkaAdminClient, errors

from tests.support.waiting import PATIENCE, wait_until

Seen = namedtuple("Seen", "topic partition offset timestamp key value headers")


class Latin1(str):
    """A header name that kafka-python's producer writes in Latin-1."""

    def encode(self, *_):
        return super().encode("latin-1")


def unique(stem):
    return f"{stem}-{uuid.uuid4().hex[:8]}"


class Topics:
    def __init__(self, bootstrap_servers, config=None):
        self.config = {"bootstrap.servers": bootstrap_servers, "log_level": 0, **(config or {})}
        self.admin = AdminClient(self.config)
        self._group_admin = None

    def wait_for_coordinators(self):
        """A new broker sets them up for its first client, and may take longer than a worker waits."""
        self.committed("warm-up")
        self.producer(transactional_id=unique("warm-up")).init_transactions(PATIENCE)
        return self

    def create(self, name, partitions=3, config=None, replicas=-1):
        self.admin.create_topics([NewTopic(name, partitions, replicas, config=config or {})])[name].result(30)
        wait_until(lambda: self.partition_count(name) == partitions, f"the topic {name}")
        return name

    def delete(self, name):
        self.admin.delete_topics([name])[name].result(30)
        wait_until(lambda: name not in self.admin.list_topics(timeout=10).topics, f"{name} to be gone")

    def settings(self, name):
        resource = ConfigResource("topic", name)
        found = self.admin.describe_configs([resource])[resource].result(30)
        return {key: entry.value for key, entry in found.items()}

    def partition_count(self, name):
        topic = self.admin.list_topics(timeout=10).topics.get(name)
        return sum(partition.leader >= 0 for partition in topic.partitions.values()) if topic else 0

    def producer(self, **config):
        defaults = {"enable.idempotence": True, "partitioner": "murmur2_random", "message.max.bytes": 10**7}
        return Producer(self.config | defaults | {key.replace("_", "."): v for key, v in config.items()})

    def write(self, topic, events, key=None, **config):
        """Each event is a dict to be sent as JSON, bytes, None, or a (key, event, headers) tuple."""
        producer, failures = self.producer(**config), []
        for event in events:
            event_key, value, headers = (
                event if isinstance(event, tuple) else (key and key(event), event, None)
            )
            value = json.dumps(value).encode() if isinstance(value, dict) else value
            if len(producer) > 50_000:
                producer.flush(60)
            producer.produce(
                topic, value, event_key, headers=headers, on_delivery=lambda e, _: e and failures.append(e)
            )
        assert producer.flush(60) == 0 and not failures, failures

    def stream(self, topic, isolation="read_committed"):
        """Everything that is visible in the topic now."""
        waiting = set(range(self.partition_count(topic)))
        settings = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        settings |= {"isolation.level": isolation, "fetch.wait.max.ms": 20, "fetch.queue.backoff.ms": 10}
        consumer = Consumer(self.config | settings)
        try:
            consumer.assign([TopicPartition(topic, partition, -2) for partition in waiting])
            while waiting:
                message = consumer.poll(60)
                assert message is not None, f"{topic} {waiting} gave nothing for a minute"
                if message.error() is None:
                    where = (topic, message.partition(), message.offset(), message.timestamp()[1])
                    yield Seen(*where, message.key(), message.value(), _headers(message))
                else:
                    assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                    waiting.discard(message.partition())
        finally:
            consumer.close()

    def ends(self, topic, level=IsolationLevel.READ_UNCOMMITTED):
        """By partition number."""

        def ask():
            numbers = self.admin.list_topics(topic, timeout=10).topics[topic].partitions
            specs = {TopicPartition(topic, number): OffsetSpec.latest() for number in numbers}
            answers = self.admin.list_offsets(specs, isolation_level=level, request_timeout=5)
            return {where.partition: answer.result().offset for where, answer in answers.items()}

        return _eventually(ask, f"the ends of {topic}")

    def _about_groups(self, question):
        """librdkafka's admin client can crash the process when a group's coordinator is down."""

        def ask():
            admin = self._group_admin or KafkaAdminClient(bootstrap_servers=self.config["bootstrap.servers"])
            try:
                answer, self._group_admin = question(admin), admin
            except errors.KafkaError:
                # It would go on asking the coordinator that it first found.
                self._group_admin = None
                admin.close()
                raise
            return answer

        return _eventually(ask, "the group's coordinator")

    def committed(self, group):
        """By partition number, for a group that reads one topic."""
        offsets = self._about_groups(lambda admin: admin.list_group_offsets(group)[group])
        return {where.partition: at.offset for where, at in offsets.items()}

    def delete_group(self, group):
        """Waits for its members to leave or be evicted, and deletes it with its offsets."""
        wait_until(
            lambda: self._about_groups(lambda admin: admin.delete_groups([group]))[group] == "OK",
            f"the group {group} to be empty",
        )

    def members(self, group):
        return self._about_groups(lambda admin: admin.describe_groups([group])[group]["members"])

    def members_at_work(self, group):
        shares = [member["member_assignment"] or {} for member in self.members(group)]
        return sum(bool(share.get("assigned_partitions")) for share in shares)

    def wait_for_open_transactions(self, topic):
        """A dead producer's transaction hides everything after it until it times out."""
        wait_until(
            lambda: self.ends(topic, IsolationLevel.READ_COMMITTED) == self.ends(topic),
            f"the transactions in {topic} to end",
        )

    def read(self, topic, at_least=0, timeout=PATIENCE):
        """Give `at_least` for what a transaction wrote: it becomes visible a moment after its commit."""

        def enough():
            records = list(self.stream(topic))
            return [records] if len(records) >= at_least else None

        return wait_until(enough, f"{at_least} records in {topic}", timeout)[0]

    def events(self, topic, at_least=0, timeout=PATIENCE):
        return [json.loads(record.value) for record in self.read(topic, at_least, timeout)]


def _headers(message):
    """confluent-kafka cannot give the headers of a record that has a name that is not UTF-8."""
    with suppress(UnicodeDecodeError, SystemError):
        # It leaves its error pending. Only a call from C, as in `map`, raises that at once.
        return next(map(type(message).headers, [message])) or []
    return []


def _eventually(ask, what):
    """Brokers come and go in the fault suite."""

    def attempt():
        with suppress(KafkaException, errors.KafkaError):
            return [ask()]

    return wait_until(attempt, what)[0]
