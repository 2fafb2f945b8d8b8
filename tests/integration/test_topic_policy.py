"""A cluster that refuses some topic settings, as the rented ones do."""

import os
import subprocess

import pytest

from tests.support.kafka import Topics, unique
from tests.support.programs import require_program
from tests.support.replica import run_tonewire
from tonewire_worker.dev.broker import NodeSpec
from tonewire_worker.dev.broker.jars import kafka_jars

pytestmark = pytest.mark.slow

CAP = 2_097_164
POLICY = f"""
import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

public class Rented implements CreateTopicPolicy {{
    public void validate(RequestMetadata topic) {{
        Map<String, String> settings = topic.configs();
        if (topic.topic().startsWith("__")) return;
        if (topic.topic().contains("forbidden")) throw new PolicyViolationException("That name is reserved");
        if (settings.containsKey("segment.bytes") || settings.containsKey("segment.ms"))
            throw new PolicyViolationException("Segments are managed by the service");
        if (Long.parseLong(settings.getOrDefault("max.message.bytes", "0")) > {CAP})
            throw new PolicyViolationException("Records are capped at {CAP} bytes");
    }}
    public void configure(Map<String, ?> settings) {{}}
    public void close() {{}}
}}
"""


@pytest.fixture(scope="module")
def rented(jvm_cluster, tmp_path_factory):
    folder, jars = tmp_path_factory.mktemp("policy"), kafka_jars(lambda _: None) / "*"
    (folder / "Rented.java").write_text(POLICY)
    subprocess.run([require_program("javac"), "-proc:none", "-cp", jars, folder / "Rented.java"], check=True)
    spec = NodeSpec(
        properties={"create.topic.policy.class.name": "Rented"},
        jvm_flags=["-cp", f"{jars}{os.pathsep}{folder}"],
    )
    with jvm_cluster(spec) as cluster:
        Topics(cluster.bootstrap_servers).wait_for_coordinators()
        yield cluster.bootstrap_servers


def test_topics_are_created_as_the_service_allows_and_doctor_says_so_first(rented):
    topics = Topics(rented)
    kept = {"max.message.bytes": str(CAP), "retention.ms": "123456789000", "cleanup.policy": "compact,delete"}
    name = topics.create(unique("reviews"), 2, kept)
    topics.write(name, [(b"k", {"id": 1, "text": "I love it."}, None)])
    settings = {"bootstrap_servers": rented, "input_topic": name, "group": name}

    doctor = run_tonewire("doctor", **settings)
    assert doctor.returncode == 0 and topics.partition_count(f"{name}.labelled") == 0, doctor.stdout
    done = run_tonewire("run", **settings, until_caught_up=True, metrics_port=0)
    assert done.returncode == 0, done.stderr
    for said in (doctor.stdout, done.stderr):
        assert "Segments are managed by the service" in said and "Records are capped" in said

    assert len(topics.read(f"{name}.labelled", 1)) == 1
    assert kept.items() <= topics.settings(f"{name}.labelled").items()
    assert topics.settings(f"{name}.dead").items() >= {
        ("max.message.bytes", str(CAP)),
        ("retention.ms", "-1"),
    }
    ledger = f"{name}.{name}.ledger"
    assert topics.settings(ledger)["message.timestamp.type"] == "LogAppendTime"
    assert topics.read(ledger, 1)


def test_a_topic_that_cannot_be_had_is_refused_in_the_brokers_words(rented):
    name = Topics(rented).create(unique("reviews"), 1)
    settings = {"bootstrap_servers": rented, "input_topic": name, "group": name, "output_topic": "forbidden"}
    doctor, done = run_tonewire("doctor", **settings), run_tonewire("run", **settings, metrics_port=0)
    assert doctor.returncode == 1 and "That name is reserved" in doctor.stdout
    assert done.returncode == 3 and "That name is reserved" in done.stderr
