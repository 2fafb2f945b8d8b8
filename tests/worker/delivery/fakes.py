"""A scripted stand-in for the port, to drive the loop's own logic one step at a time.

It proves nothing about Kafka. `tests/integration` does that, on a real broker.
"""

from dataclasses import dataclass, field

from tonewire_worker.delivery.breaker import Breaker
from tonewire_worker.delivery.courier import Courier
from tonewire_worker.delivery.intake import Intake
from tonewire_worker.delivery.relay import Relay
from tonewire_worker.errors import Outage
from tonewire_worker.events.dead_letter import Rejection
from tonewire_worker.kafka.port import STARTING_TRANSACTIONS, Move, Polled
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

    def _maybe_fail(self, point):
        if point in self.failing:
            self.failing.remove(point)
            raise Outage(point)

    def subscribe(self):
        self.joined += 1
        self._cursors, self._moves, self.silent = {}, [], set()
        self.rebalance(PARTITIONS)
        return self

    def rebalance(self, owned):
        lost, gained = self._cursors.keys() - set(owned), set(owned) - self._cursors.keys()
        self._moves += [Move(False, frozenset(lost)), Move(True, frozenset(gained))]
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

    def group_offsets(self, group):
        self._maybe_fail("group_offsets")
        return dict(self.offsets_of_group)

    def offsets(self, partitions, at):
        return {partition: 0 if at == "oldest" else len(self.logs[partition]) for partition in partitions}

    def producer(self, transactional_id, limits):
        self._maybe_fail(STARTING_TRANSACTIONS)
        return self

    def begin(self):
        self._sent, self._offsets = [], {}

    def send(self, outgoing):
        self._sent += outgoing["out"]
        self._maybe_fail("send")

    def add_offsets(self, offsets, membership):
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
class Copied:
    outgoing: dict
    rejections: list


@dataclass
class Copier:
    counted: list = field(default_factory=list)

    def process(self, records):
        return Copied(
            {"out": list(records)}, [Rejection(r, "malformed", "") for r in records if r.value == b"bad"]
        )

    def count(self, result):
        self.counted += result.outgoing["out"]


def make_relay(broker, max_bad_records=0):
    metrics, handler = Metrics().stream("reviews"), Copier()
    intake = Intake(broker.subscribe, "group", broker, metrics, clock=lambda: broker.now)
    courier = Courier(broker, "group", "exactly-once", lambda: [1 << 20])
    courier.connect()
    return Relay(intake, handler, courier, Breaker(max_bad_records), metrics), handler
