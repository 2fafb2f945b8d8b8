"""The faults. Each strikes a rig, heals what it broke, and returns without waiting for the workers."""

import signal
import time
from contextlib import closing, contextmanager
from functools import reduce

from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition

from tests.faults.proxy import END_TXN, PRODUCE, TXN_OFFSET_COMMIT
from tests.faults.rigged_worker import POINTS, RECORD_AGE_MS
from tests.support.kafka import Latin1
from tests.support.replica import run_tonewire
from tests.support.waiting import wait_until
from tonewire_worker.kafka.port import SESSION_TIMEOUT_MS

_PAST_THE_SESSION = SESSION_TIMEOUT_MS / 1000 + 3


def _last(seconds):
    """How long a fault lasts is part of the fault. Nothing is being waited for."""
    time.sleep(seconds)


def _victim(rig):
    rig.wait_until_ready()
    return rig.random.choice(rig.replicas)


def _working_victim(rig):
    rig.wait_until_shared()
    return _victim(rig)


def signal_in_batch(replica, name, point):
    replica.orders.write_text(f"{name} {point}")
    wait_until(lambda: not replica.orders.exists(), f"a batch to pass {point}", 180)


def _replace(rig, replica):
    rig.replicas.remove(replica)
    rig.add_replica(replica.client)


def kill_in_batch(rig, point=None):
    replica = _working_victim(rig)
    signal_in_batch(replica, "SIGKILL", point or rig.random.choice(POINTS))
    replica.process.wait()
    _replace(rig, replica)


def kill_at_any_moment(rig):
    """Also while it is starting or joining."""
    replica = rig.random.choice(rig.replicas)
    _last(rig.random.random())
    replica.kill()
    _replace(rig, replica)


def freeze_past_the_session(rig, point=None):
    replica = _working_victim(rig)
    signal_in_batch(replica, "SIGSTOP", point or rig.random.choice(POINTS))
    _last(_PAST_THE_SESSION)
    replica.process.send_signal(signal.SIGCONT)
    return replica


def leave_and_join(rig):
    replica = _victim(rig)
    assert replica.stop() == 0, replica.log
    _replace(rig, replica)


def rolling_restart(rig):
    for _ in rig.replicas.copy():
        rig.wait_until_ready()
        replica = rig.replicas[0]
        assert replica.stop() == 0, replica.log
        _replace(rig, replica)


def _bounce(rig, node):
    node.kill()
    # In a cluster, long enough for the others to take its partitions and groups over.
    _last(rig.random.uniform(0, 2) if len(rig.cluster.nodes) == 1 else rig.random.uniform(2, 12))
    node.start()
    wait_until(lambda: _in_sync(rig), "every replica of every partition to be in sync", 180)


def _in_sync(rig):
    """Losing a second broker before then could lose acknowledged records, whatever the worker does."""
    topics = rig.topics.admin.list_topics(timeout=30).topics.values()
    return all(len(p.isrs) == len(p.replicas) for topic in topics for p in topic.partitions.values())


def _leader(rig, topic, number=0):
    partitions = rig.topics.admin.list_topics(topic, timeout=30).topics[topic].partitions
    return rig.cluster.nodes[partitions[number % len(partitions)].leader - 1]


def kill_a_leader(rig):
    _bounce(rig, _leader(rig, rig.random.choice([rig.input, rig.output])))


def kill_the_coordinator(rig):
    """It leads the partition of `__consumer_offsets` that Java's hash of the group's name picks."""
    code = reduce(lambda code, letter: (31 * code + ord(letter)) % 2**32, rig.input, 0)
    _bounce(rig, _leader(rig, "__consumer_offsets", min(code, 2**32 - code)))


def cut_connections(rig):
    for proxy in rig.cluster.proxies:
        proxy.cut()


def stall_connections(rig, seconds=None):
    proxy = rig.random.choice(rig.cluster.proxies)
    proxy.flowing.clear()
    _last(seconds or rig.random.choice([1, 2, 4, _PAST_THE_SESSION]))
    proxy.flowing.set()


def slow_connections(rig):
    for proxy in rig.cluster.proxies:
        proxy.delay = rig.random.uniform(0.02, 0.2)
    _last(2)
    for proxy in rig.cluster.proxies:
        proxy.delay = 0.0


def break_a_commit(rig, request=None, action=None, client_ids=("tonewire",)):
    request = (
        rig.random.choice([PRODUCE, TXN_OFFSET_COMMIT, END_TXN, END_TXN]) if request is None else request
    )
    action = action or rig.random.choice(["cut before", "cut after", "cut after", "mute"])
    actions = dict.fromkeys(client_ids, action)

    def trap(kind, client_id):
        return actions.pop(client_id, None) if kind == request else None

    for proxy in rig.cluster.proxies:
        proxy.trap = trap
    wait_until(lambda: not actions, "a transaction to walk into the trap", 180)


def add_a_partition(rig):
    count = len(rig.topics.ends(rig.input)) + 1
    rig.topics.admin.create_partitions([NewPartitions(rig.input, count)])[rig.input].result(60)
    wait_until(lambda: rig.topics.partition_count(rig.input) == count, "the new partition")


@contextmanager
def topic_config(topics, topic, name, value):
    def alter(operation):
        entry = ConfigEntry(name, value, incremental_operation=operation)
        resource = ConfigResource("topic", topic, incremental_configs=[entry])
        topics.admin.incremental_alter_configs([resource])[resource].result(60)

    alter(AlterConfigOpType.SET)
    try:
        yield
    finally:
        alter(AlterConfigOpType.DELETE)


def refusing_writes(rig):
    """The output refuses the worker's records as too old, while the other topics take theirs.

    The limit leaves room for the broker's own abort markers, which it stamps as it writes them.
    """
    return topic_config(rig.topics, rig.output, "message.timestamp.before.max.ms", str(RECORD_AGE_MS - 500))


def refuse_writes(rig):
    with refusing_writes(rig):
        _last(2)


def compact_the_output(rig):
    """It then refuses the reviews that have no key. Its one segment is open, so nothing is cleaned away."""
    with topic_config(rig.topics, rig.output, "cleanup.policy", "compact"):
        _last(2)


def flood_with_junk(rig):
    """On one partition, and some of it large and repetitive."""
    junk = [b"junk"] * 1_500 + [b"a " * 450_000] * 10
    rig.topics.write(rig.input, [(b"junk", value, None) for value in junk], compression_type="zstd")


def send_a_header_name_that_is_not_utf8(rig):
    with closing(KafkaProducer(bootstrap_servers=rig.topics.config["bootstrap.servers"])) as producer:
        producer.send(rig.input, b'{"id": 0, "text": "Fine."}', headers=[(Latin1("caf\xe9"), b"1")]).get(120)


@contextmanager
def _everyone_frozen(rig):
    rig.wait_until_ready()
    everyone = rig.replicas + rig.steady
    for replica in everyone:
        replica.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for replica in everyone:
            replica.process.send_signal(signal.SIGCONT)


def lose_the_offsets(rig):
    with _everyone_frozen(rig):
        rig.topics.delete_group(rig.input)


def lose_some_offsets(rig):
    """All but the first partition's."""
    with _everyone_frozen(rig):
        wait_until(lambda: not rig.topics.members(rig.input), "the members to be evicted")
        with closing(KafkaAdminClient(bootstrap_servers=rig.topics.config["bootstrap.servers"])) as admin:
            lost = [TopicPartition(rig.input, number) for number in rig.topics.committed(rig.input) if number]
            admin.delete_group_offsets(rig.input, lost)


def make_the_input_again(rig):
    """Once it has all been read, since what is deleted unread is beyond the promise."""
    rig.catch_up()
    rig.deleted_input += rig.topics.stream(rig.input)
    partitions = rig.topics.partition_count(rig.input)
    with _everyone_frozen(rig):
        rig.topics.delete(rig.input)
        rig.topics.create(rig.input, partitions)
        rig.feeder.start()
        _last(rig.random.uniform(0, 3))


def delete_the_ledger(rig):
    ledger = f"{rig.input}.{rig.input}.ledger"
    rig.topics.admin.delete_topics([ledger])[ledger].result(60)
    _last(1)
    wait_until(lambda: rig.topics.partition_count(ledger) == 3, "the ledger to be made again as planned", 180)


def start_a_second_deployment(rig):
    rig.wait_until_shared()
    wait_until(lambda: rig.topics.committed(rig.input), "the group's first commit")
    settings = rig.settings | {"input_topic": rig.input, "output_topic": f"{rig.input}.other"}
    done = run_tonewire("run", **settings, client=rig.random.choice(rig.replicas).client, metrics_port=0)
    # It exits with 3 if an earlier fault still keeps it from Kafka.
    assert done.returncode == 3 or "another deployment is running" in done.stderr, done.stderr
