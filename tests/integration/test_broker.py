import os
import re
import signal
import socket
import subprocess
import sys
import uuid

import psutil
import pytest
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from tests.support.waiting import wait_until
from tonewire_worker.dev.broker import NodeSpec, free_port
from tonewire_worker.errors import Fault


def read(servers, topic, count, **settings):
    consumer = KafkaConsumer(
        bootstrap_servers=servers,
        isolation_level="read_committed",
        auto_offset_reset="earliest",
        consumer_timeout_ms=60_000,
        **settings,
    )
    try:
        consumer.assign([TopicPartition(topic, 0)])
        return [next(consumer).value for _ in range(count)]
    finally:
        consumer.close()


def write(servers, topic, value, **settings):
    producer = KafkaProducer(bootstrap_servers=servers, **settings)
    try:
        producer.send(topic, value).get(timeout=60)
    finally:
        producer.close()


def listens(address):
    with socket.socket() as probe:
        host, port = address.split(":")
        return probe.connect_ex((host, int(port))) == 0


def test_transactions_commit_and_abort(kafka):
    topic = f"transactions-{uuid.uuid4().hex}"
    producer = KafkaProducer(bootstrap_servers=kafka.bootstrap_servers, transactional_id=topic)
    producer.init_transactions()
    for value, end in [(b"aborted", producer.abort_transaction), (b"kept", producer.commit_transaction)]:
        producer.begin_transaction()
        producer.send(topic, value).get(timeout=60)
        end()
    producer.close()
    assert read(kafka.bootstrap_servers, topic, 1) == [b"kept"]


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_the_command_leaves_nothing_behind(runtime, tmp_path, ending, code):
    command = [sys.executable, "-m", "tonewire_worker", "broker", "--port", "0", "--runtime", runtime]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env, cwd=tmp_path) as broker:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", broker.stdout.readline())[0]
            write(address, "packed", b"x" * 1000, compression_type="zstd")
        finally:
            broker.send_signal(ending)
    assert broker.returncode == code
    wait_until(lambda: not any(tmp_path.iterdir()), "the data to go")
    wait_until(lambda: not listens(address), "the port to close")


def test_a_secured_node_with_a_proxy_address(jvm_cluster):
    proxy = free_port()
    spec = NodeSpec(
        advertised_port=proxy,
        listeners={"SECURE": "SASL_PLAINTEXT"},
        properties={
            "listener.name.secure.sasl.enabled.mechanisms": "SCRAM-SHA-256",
            "listener.name.secure.scram-sha-256.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        },
        format_arguments=["--add-scram", "SCRAM-SHA-256=[name=writer,password=secret]"],
    )
    login = {
        "security_protocol": "SASL_PLAINTEXT",
        "sasl_mechanism": "SCRAM-SHA-256",
        "sasl_plain_username": "writer",
        "sasl_plain_password": "secret",
    }
    with jvm_cluster(spec) as cluster:
        [node] = cluster.nodes
        cluster.tool(
            "kafka-acls", "--add", "--allow-principal", "User:writer", "--producer", "--topic", "mine"
        )
        wait_until(lambda: "User:writer" in cluster.tool("kafka-acls", "--list"), "the rights to take effect")
        write(node.address("SECURE"), "mine", b"allowed", **login)
        assert read(node.address("INTERNAL"), "mine", 1) == [b"allowed"]
        assert cluster.bootstrap_servers == f"127.0.0.1:{proxy}"
        assert listens(f"127.0.0.1:{node.port}")
        assert not listens(cluster.bootstrap_servers)
        sockets = psutil.Process(node.process.pid).net_connections("tcp")
        assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_three_nodes_keep_their_data_through_a_kill(jvm_cluster):
    with jvm_cluster(NodeSpec(), NodeSpec(), NodeSpec()) as cluster:
        first = cluster.nodes[0]
        cluster.tool("kafka-topics", "--create", "--topic", "only-on-1", "--replica-assignment", "1")
        write(cluster.bootstrap_servers, "only-on-1", b"kept")
        first.kill()
        with pytest.raises(Fault, match="Kafka has stopped"):
            cluster.check()
        first.start()
        assert read(first.address(), "only-on-1", 1) == [b"kept"]
    assert not any(node.running for node in cluster.nodes)
    assert not cluster.path.exists()


def test_a_bad_property_is_named(jvm_cluster):
    with (
        pytest.raises(Fault, match=r"num\.partitions"),
        jvm_cluster(NodeSpec(properties={"num.partitions": "x"})),
    ):
        pass
