"""A scripted stand-in for the port, to drive the loop's own logic one step at a time.

It proves nothing about Kafka. `tests/integration` does that, on a real broker.
"""

from dataclasses import dataclass, field
from types import SimpleNamespace

from tonewire_worker.delivery.courier import Courier
from tonewire_worker.delivery.intake import Intake
from tonewire_worker.delivery.relay import Relay
from tonewire_worker.delivery.subscription import Subscription
from tonewire_worker.errors import NoTransactions, Outage
from tonewire_worker.kafka.admin import Commit, Topic
from tonewire_worker.kafka.port import Polled, Reassignment
from tonewire_worker.kafka.records import Partition, PlainRecord
from tonewire_worker.observe.metrics import Metrics

PARTITIONS = [Partition("in", number) for number in range(3)]


class Broker:
    """The cluster, its one consumer and its producer, in one object."""

    def __init__(self):
        self.logs = {partition: [] for partition in PARTITIONS}
        self.output, self.offsets_of_group, self.failing = [], {}, set()
        self.now, self.joined, self.is_stable, self.silent = 0.0, 0, True, set()

    def append(self, partition, value):
        log = self.logs[partition]
        log.append(PlainRecord(*partition, len(log), sum(map(len, self.logs.values())), None, value))

    def _maybe_fail(self, point, kind=Outage):
        if point in self.failing:
            self.failing.remove(point)
            raise kind(point)

    def subscribe(self, *_, **__):
        self.joined += 1
        self._cursors, self._moves, self.silent = {}, [], set()
        self.rebalance(PARTITIONS)
        return self

    def rebalance(self, owned):
        lost, gained = self._cursors.keys() - set(owned), set(owned) - self._cursors.keys()
        self._moves += [Reassignment(False, frozenset(lost)), Reassignment(True, frozenset(gained))]
        self._cursors = {p: self._cursors.get(p, self.offsets_of_group.get(p, 0)) for p in owned}

    def poll(self, max_records, timeout):
        runs = []
        for partition, at in self._cursors.items():
            if partition not in self.silent and (run := self.logs[partition][at : at + max_records]):
                runs.append((partition, run))
                self._cursors[partition] += len(run)
                max_records -= len(run)
        self._maybe_fail("poll")
        moves, self._moves = self._moves, []
        return Polled(moves, runs)

    def membership(self):
        return "member" if self.is_stable else None

    def passed(self, known):
        return {}

    def committed(self, partitions):
        self._maybe_fail("committed")
        return {p: self.offsets_of_group[p] for p in partitions if p in self.offsets_of_group}

    def group_commits(self, group):
        self._maybe_fail("group_commits")
        return {partition: Commit(offset, "") for partition, offset in self.offsets_of_group.items()}

    def topic(self, name):
        self._maybe_fail("topic")
        return Topic(name, len(PARTITIONS), None)

    def offsets(self, partitions, at):
        return {partition: 0 if at == "oldest" else len(self.logs[partition]) for partition in partitions}

    def producer(self, transactional_id, limits):
        self._maybe_fail("producer", NoTransactions)
        return self

    def begin(self):
        self._sent, self._offsets = [], {}

    def send(self, outgoing):
        self._sent += outgoing.get("out", ())
        self._maybe_fail("send")

    def add_offsets(self, offsets, membership, notes):
        self._offsets = offsets
        self._maybe_fail("add_offsets")

    def commit(self):
        self._maybe_fail("before commit")
        self.output += self._sent
        self.offsets_of_group |= self._offsets
        self._maybe_fail("after commit")

    def close(self):
        pass


@dataclass
class Copier:
    counted: list = field(default_factory=list)

    def process(self, records):
        return SimpleNamespace(outgoing={"out": list(records)})

    def count(self, result):
        self.counted += result.outgoing["out"]


def make_courier(broker):
    destinations = SimpleNamespace(prepare=lambda: [1 << 20], with_keys=lambda outgoing: outgoing)
    return Courier(broker, "group", "exactly-once", destinations)


def make_relay(broker, handler=None, limit=None):
    metrics, courier = Metrics().stream("reviews"), make_courier(broker)
    subscription = Subscription(broker, broker, "group", ["in"], clock=lambda: broker.now)
    intake = Intake(subscription, metrics, limit, clock=lambda: broker.now)
    courier.connect()
    return Relay(intake, handler or Copier(), courier, metrics)
