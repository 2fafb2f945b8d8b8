"""The short set of faults. `make soak` deals hundreds, on three brokers."""

import os
import signal
import time
from contextlib import ExitStack
from functools import partial

import pytest

import tonewire
from tests.faults import faults
from tests.faults.proxy import END_TXN, PRODUCE, TXN_OFFSET_COMMIT
from tests.faults.rig import RIGGED, Rig, proxied_cluster
from tests.support.replica import CLIENTS, Replica
from tests.support.waiting import settles_at, wait_until


def flowing(rig):
    rig.seconds_until_flowing(time.monotonic())


def test_the_checker_catches_a_worker_whose_commit_order_is_broken(kafka):
    orders = {"lost": "offsets,output", "doubled": "output,offsets"}
    with ExitStack() as stack:
        rigs = {kind: stack.enter_context(Rig(kafka, seed=1, rate=100, partitions=2)) for kind in orders}
        for kind, rig in rigs.items():
            rig.add_replica("librdkafka", env={"RIGGED_COMMIT_ORDER": orders[kind]})
        for rig in rigs.values():
            faults.kill_in_batch(rig, "between")
        for kind, rig in rigs.items():
            assert rig.finish().faults.keys() == {kind}


def test_a_killed_replica_and_a_zombie_lose_and_double_nothing(kafka, client):
    with Rig(kafka, seed=2) as rig:
        survivor = rig.add_replica(client, steady=True)
        killed, zombie = rig.add_replica(client), rig.add_replica(client)
        rig.wait_until_shared()
        # It has read its batch but written none of it, so only the group's fencing stands in its way.
        faults.signal_in_batch(zombie, "SIGSTOP", "begin")
        faults.signal_in_batch(killed, "SIGKILL", "add_offsets")
        rig.replicas.remove(killed)
        flowing(rig)
        settles_at(6, lambda: survivor.metric("tonewire_assigned_partitions", stream="reviews"))
        zombie.process.send_signal(signal.SIGCONT)
        wait_until(lambda: zombie.metric("tonewire_aborted_transactions_total"), "the zombie to be fenced")
        rig.wait_until_shared()
        faults.rolling_restart(rig)
        rig.wait_until_shared()
        findings = rig.finish()
    assert findings.events and findings.dead_letters and not findings.faults


def test_broken_connections_and_a_killed_broker(jvm_cluster):
    with proxied_cluster(jvm_cluster, 1) as cluster, ExitStack() as stack:
        rigs = [
            stack.enter_context(
                Rig(cluster, seed=3, rate=200, partitions=2, client_option=f"client.id={client}")
            )
            for client in CLIENTS
        ]
        replicas = [rig.add_replica(client).wait_ready() for rig, client in zip(rigs, CLIENTS, strict=True)]
        for request, action in [
            (PRODUCE, "cut after"),
            (TXN_OFFSET_COMMIT, "cut after"),
            (END_TXN, "cut before"),
            (END_TXN, "cut after"),
            (END_TXN, "mute"),
        ]:
            faults.break_a_commit(rigs[0], request, action, client_ids=CLIENTS)
        for rig in rigs:
            flowing(rig)

        cluster.nodes[0].kill()
        for replica in replicas:
            wait_until(lambda replica=replica: replica.get("/readyz")[0] == 503, "readiness to fail")
            assert replica.get("/healthz")[0] == 200
        cluster.nodes[0].start()

        for rig, replica in zip(rigs, replicas, strict=True):
            flowing(rig)
            replica.wait_ready()
            rig.catch_up()
            rig.topics.wait_for_open_transactions(rig.output)
            # Also where a commit went through and its answer did not.
            events = len(rig.topics.read(rig.output))
            settles_at(events, partial(replica.metric, "tonewire_reviews_total"))
            assert len(replica.log.splitlines()) < 60
            assert not rig.finish().faults


def test_a_group_that_loses_some_of_its_offsets_doubles_nothing(kafka):
    with Rig(kafka, seed=5, partitions=4) as rig:
        for client in CLIENTS:
            rig.add_replica(client)
        rig.wait_until_shared()
        flowing(rig)
        faults.lose_some_offsets(rig)
        flowing(rig)
        assert not rig.finish().faults


def test_changing_topics_and_an_input_written_in_transactions(kafka, client):
    with Rig(kafka, seed=4, partitions=2, transactional=True) as rig:
        replica = rig.add_replica(client).wait_ready()
        faults.add_a_partition(rig)
        with faults.refusing_writes(rig):
            # The new partition's rebalance can abort a transaction too, and then the log is quiet for a time.
            wait_until(lambda: f"writing to {rig.output}" in replica.log, "a refused write to be named")
        assert replica.metric("tonewire_aborted_transactions_total")
        flowing(rig)
        rig.catch_up()
        wait_until(lambda: [s.value for s in replica.samples("tonewire_lag_records")] == [0] * 3, "no lag")
        assert replica.metric("tonewire_expired_records_total") == 0
        tombstones = sum(record.value is None for record in rig.topics.stream(rig.input))
        settles_at(tombstones, lambda: replica.metric("tonewire_tombstones_total"))
        findings = rig.finish()
    assert findings.inputs < rig.feeder.sent
    assert findings.tombstones == tombstones and not findings.faults


@pytest.mark.slow
def test_at_least_once_loses_nothing_when_killed_before_its_commit(kafka, client):
    with Rig(kafka, seed=5, delivery="at-least-once") as rig:
        rig.add_replica(client)
        faults.kill_in_batch(rig, "send")
        flowing(rig)
        assert rig.finish().faults.keys() <= {"doubled"}


@pytest.mark.slow
def test_the_faults_of_topics_and_groups_under_load(kafka):
    with Rig(kafka, seed=6, rate=200, partitions=4) as rig:
        for client in CLIENTS:
            rig.add_replica(client)
        rig.wait_until_shared()
        for fault in (
            faults.flood_with_junk,
            faults.lose_the_offsets,
            faults.send_a_header_name_that_is_not_utf8,
            faults.compact_the_output,
            faults.make_the_input_again,
            faults.start_a_second_deployment,
            faults.delete_the_ledger,
            faults.lose_the_offsets,
        ):
            fault(rig)
            flowing(rig)
        findings = rig.finish()
    assert findings.dead_letters > 1_500 and not findings.faults


@pytest.mark.slow
def test_the_short_faults_with_a_transformer(kafka, tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    from tests.support.transformer import make_transformer

    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "cache"))
    make_transformer(folder := tmp_path / "tiny", ["negative", "neutral", "positive"])
    # This converts it once, for all the replicas.
    tonewire.load(folder).predict(["great"])
    with Rig(kafka, seed=8, rate=40, partitions=4, model=folder) as rig:
        for client in CLIENTS:
            rig.add_replica(client)
        faults.kill_in_batch(rig, "add_offsets")
        faults.freeze_past_the_session(rig, "begin")
        faults.rolling_restart(rig)
        findings = rig.finish()
    assert findings.events and not findings.faults


@pytest.mark.slow
def test_a_slow_model_works_through_a_backlog_and_stops_in_time(deployment, topics, client, tmp_path):
    name = deployment["input_topic"]
    short, long = {"text": "I love it."}, {"text": "I love it. " * 200}
    # The junk is quick, and must not lead to a large batch of what follows. That would take over an hour.
    backlog = [b"junk"] * 25 + [short] * 20 + [long] * 2_000 + [short] * 20_000
    topics.write(name, [(b"k", event, None) for event in backlog])
    env = os.environ | {"RIGGED_ORDERS": str(tmp_path / "none"), "RIGGED_SLOW_MODEL": "1"}
    with Replica(**deployment, client=client, program=RIGGED, env=env) as replica:
        wait_until(lambda: replica.metric("tonewire_reviews_total") > 20, "a long review's label")
        assert replica.get("/readyz")[0] == 200
        assert replica.metric("tonewire_aborted_transactions_total") == 0
        # It waits 30 s, as Kubernetes does.
        assert replica.stop() == 0
    topics.wait_for_open_transactions(f"{name}.labelled")
    offsets = [event["source"]["offset"] for event in topics.events(f"{name}.labelled")]
    assert offsets == list(range(25, max(topics.committed(name).values())))
    assert topics.members(name) == []
