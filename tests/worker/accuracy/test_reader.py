"""The reader's own logic, one step at a time, on a scripted stand-in for the broker."""

from collections import Counter

import pytest

from tests.worker.accuracy.entries import START, as_records, feedback, review, settings
from tests.worker.delivery.fakes import PARTITIONS, Broker
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.delivery.ledger_topic import plan_ledger
from tonewire_worker.errors import Outage
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.ledger import LedgerReader

FIRST = PARTITIONS[0]


class Ledger(Broker):
    """A gained partition starts at its oldest record, wherever the group's offset is."""

    def __init__(self):
        super().__init__()
        self.replay_offsets, self.outcomes = {}, Counter()

    def group_offsets(self, group):
        return dict(self.replay_offsets)

    def commit(self, offsets):
        self._maybe_fail("commit")
        self.replay_offsets |= offsets

    def score(self, identity):
        log = self.logs[FIRST]
        for record in as_records([review(identity, "positive", 0), feedback(identity, "positive", 0)]):
            log.append(record._replace(topic=FIRST.topic, offset=len(log)))

    def reader(self):
        plan, stream = plan_ledger(StreamSettings()), Metrics().stream("ledger")
        return LedgerReader(
            settings(),
            plan,
            self,
            self,
            stream,
            lambda increments: self.outcomes.update(increments.outcomes),
            lambda: START,
        )


def scored(reader):
    owned = reader.owned[FIRST]
    return owned.entries.figures(START).cells.total() if owned.ready else None


def test_a_partition_is_not_ready_until_it_is_replayed_and_leaves_when_lost():
    ledger = Ledger()
    ledger.score(1)
    reader = ledger.reader()
    reader.step()
    ledger.rebalance(PARTITIONS[1:])
    reader.step()
    assert FIRST not in reader.owned

    ledger.score(2)
    ledger.rebalance(PARTITIONS)
    ledger.silent.add(FIRST)
    reader.step()
    assert scored(reader) is None and reader.owned[PARTITIONS[1]].ready
    ledger.silent.clear()
    reader.step()
    assert (scored(reader), ledger.outcomes) == (2, {"scored": 2})


def test_what_could_not_be_committed_is_counted_by_the_next_owner_alone():
    ledger = Ledger()
    ledger.score(1)
    ledger.failing.add("commit")
    with pytest.raises(Outage):
        ledger.reader().step()
    assert ledger.outcomes == {}
    for _ in range(2):
        reader = ledger.reader()
        reader.step()
        assert (scored(reader), ledger.outcomes) == (1, {"scored": 1})


def test_a_ledger_that_is_made_again_starts_afresh():
    ledger = Ledger()
    ledger.score(1)
    ledger.score(2)
    reader = ledger.reader()
    reader.step()
    ledger.logs[FIRST], ledger._cursors[FIRST] = [], 0
    ledger.score(3)
    reader.step()
    assert (scored(reader), ledger.outcomes) == (1, {"scored": 3})
