"""The short set of faults. `make soak` deals hundreds, on three brokers."""

import signal
import time
from contextlib import ExitStack

import pytest

from tests.faults import faults
from tests.faults.proxy import END_TXN, PRODUCE, TXN_OFFSET_COMMIT
from tests.faults.rig import Rig, proxied_cluster
from tests.support.replica import CLIENTS
from tests.support.waiting import wait_until


def flowing(rig):
    rig.seconds_until_flowing(time.monotonic())


def counted(replicas):
    return sum(replica.metric("tonewire_reviews_total") for replica in replicas)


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
        assert survivor.metric("tonewire_assigned_partitions", stream="reviews") == 6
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
            wait_until(lambda r=replica, events=events: counted([r]) == events, f"a count of {events}", 10)
            assert len(replica.log.splitlines()) < 60
            assert not rig.finish().faults


def test_changing_topics_and_an_input_written_in_transactions(kafka, client):
    with Rig(kafka, seed=4, partitions=2, transactional=True) as rig:
        replica = rig.add_replica(client).wait_ready()
        faults.add_a_partition(rig)
        with faults.refusing_writes(rig):
            wait_until(lambda: replica.metric("tonewire_aborted_transactions_total"), "a refused write")
        flowing(rig)
        assert f"writing to {rig.output}" in replica.log
        rig.catch_up()
        wait_until(lambda: [s.value for s in replica.samples("tonewire_lag_records")] == [0] * 3, "no lag")
        assert replica.metric("tonewire_expired_records_total") == 0
        tombstones = replica.metric("tonewire_tombstones_total")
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
