"""A deployment under load, with handles on everything that can be broken."""

import os
import random
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import chain
from pathlib import Path

import orjson
from confluent_kafka import Consumer, TopicPartition

from tests.faults.checker import check
from tests.faults.feeder import Feeder
from tests.faults.proxy import Proxy
from tests.support.kafka import Topics, unique
from tests.support.replica import Replica
from tests.support.waiting import wait_until
from tonewire_worker.dev.broker import NodeSpec

RIGGED = [sys.executable, str(Path(__file__).with_name("rigged_worker.py"))]


@contextmanager
def proxied_cluster(cluster_class, size):
    """Workers reach each broker through a proxy. The feeder and the checker have a listener of their own."""
    with ExitStack() as stack:
        proxies = [stack.enter_context(Proxy()) for _ in range(size)]
        specs = [
            NodeSpec(port=proxy.broker_port, advertised_port=proxy.port, listeners={"DIRECT": "PLAINTEXT"})
            for proxy in proxies
        ]
        cluster = stack.enter_context(cluster_class(*specs))
        cluster.proxies = proxies
        cluster.direct = ",".join(node.address("DIRECT") for node in cluster.nodes)
        Topics(cluster.direct).wait_for_coordinators()
        yield cluster


class Rig(ExitStack):
    def __init__(self, cluster, seed, *, rate=400, partitions=6, transactional=False, **settings):
        super().__init__()
        self.cluster, self.random = cluster, random.Random(seed)
        self.topics = Topics(getattr(cluster, "direct", cluster.bootstrap_servers))
        self.input = self.topics.create(unique("faults"), partitions)
        self.output, self.dead = f"{self.input}.labelled", f"{self.input}.dead"
        self.settings = {"bootstrap_servers": cluster.bootstrap_servers, "group": self.input} | settings
        self.replicas, self.steady = [], []
        """Faults strike `replicas`. The `steady` ones only live through them."""
        self.started = []
        """Every replica that there has been."""
        self.deleted_input = []
        """The records of the input's earlier lives."""
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.feeder = self.enter_context(Feeder(self.topics, self.input, seed, rate, transactional))

    def add_replica(self, client, *, steady=False, env=None):
        orders = self._folder / unique("orders")
        env = os.environ | {"RIGGED_ORDERS": str(orders)} | (env or {})
        replica = Replica(**self.settings, input_topic=self.input, client=client, program=RIGGED, env=env)
        replica.client, replica.orders = client, orders
        self.started.append(replica)
        (self.steady if steady else self.replicas).append(self.enter_context(replica))
        return replica

    def save_logs(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        for number, replica in enumerate(self.started):
            (folder / f"{number:04}-{replica.client}.log").write_text(replica.log)

    def wait_until_ready(self):
        """One that finds Kafka failing as it starts exits with 3, and is started again, as in a cluster."""

        def ready():
            for replica in [replica for replica in self.replicas if replica.process.poll() == 3]:
                assert "Labelling" not in replica.log, replica.log
                self.replicas.remove(replica)
                self.add_replica(replica.client)
            everyone = self.replicas + self.steady
            assert not [replica.log for replica in everyone if replica.process.poll() not in (None, 3)]
            return all(replica.get("/readyz")[0] == 200 for replica in everyone)

        wait_until(ready, "every replica to be ready", 180)

    def wait_until_shared(self):
        """Until every replica is ready and owns some of the input, and all of it is owned."""
        self.wait_until_ready()
        everyone = self.replicas + self.steady

        def shared():
            counts = [
                replica.metric("tonewire_assigned_partitions", stream="reviews") for replica in everyone
            ]
            return all(counts) and sum(counts) == self.topics.partition_count(self.input)

        wait_until(shared, "every replica to own a partition", 180)

    def seconds_until_flowing(self, since, timeout=180):
        """Until a `read_committed` reader sees, from every input partition, a review written from now on."""
        waiting = self.topics.ends(self.input)
        config = {"group.id": "observer", "enable.auto.commit": False, "fetch.wait.max.ms": 50}
        with closing(Consumer(self.topics.config | config)) as observer:
            observer.assign(
                [TopicPartition(self.output, p, end) for p, end in self.topics.ends(self.output).items()]
            )
            while waiting:
                assert time.monotonic() - since < timeout, f"partitions {sorted(waiting)} do not flow"
                if (message := observer.poll(0.1)) and not message.error():
                    source = orjson.loads(message.value())["source"]
                    if source["offset"] >= waiting.get(source["partition"], float("inf")):
                        del waiting[source["partition"]]
            return time.monotonic() - since

    def catch_up(self):
        """Stops the load, and waits until all of it is committed."""
        self.feeder.stop()

        def caught_up():
            committed = self.topics.committed(self.input)
            return all(
                committed.get(partition, 0) >= end for partition, end in self.topics.ends(self.input).items()
            )

        wait_until(caught_up, "the group to catch up", 240)

    def finish(self):
        """Lets the replicas catch up and stop, and compares the topics."""
        self.catch_up()
        self.wait_until_ready()
        everyone = self.replicas + self.steady
        for replica in everyone:
            replica.process.terminate()
        assert [replica.process.wait(30) for replica in everyone] == [0] * len(everyone)
        for topic in (self.output, self.dead):
            self.topics.wait_for_open_transactions(topic)
        inputs, events, letters = map(self.topics.stream, (self.input, self.output, self.dead))
        return check(chain(self.deleted_input, inputs), events, letters)
