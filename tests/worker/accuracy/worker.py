"""A worker's handlers, ledger and metrics, joined with no broker."""

import json
from functools import cache

from tonewire.training import TrainingOptions, train
from tonewire_worker.accuracy.metrics import LedgerMetrics
from tonewire_worker.accuracy.partition import LedgerPartition
from tonewire_worker.accuracy.writer import ReviewEntries
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.kafka.records import PlainRecord, Records
from tonewire_worker.observe.metrics import Metrics
from tonewire_worker.streams.feedback import FeedbackHandler
from tonewire_worker.streams.reviews import Labeller, ReviewHandler, Shadow
from tonewire_worker.tools.accuracy import as_dict, snapshot_of

NOW = 1_800_000_000


@cache
def model_of(good="positive", bad="negative"):
    texts = ["lovely great", "great good", "awful bad", "bad broken"]
    return train(texts, [good, good, bad, bad], TrainingOptions(algorithm="naive-bayes"))


def rated(count, ids=None, stars=5):
    """Praise of differing lengths, of which every other has one star."""
    ratings = [stars if n % 2 else 1 for n in range(count)]
    return [
        {"id": n % (ids or count), "text": "great" + "!" * (n % 7), "rating": ratings[n]}
        for n in range(count)
    ]


class Worker:
    def __init__(self, model=None, shadow=None, **settings):
        self.settings = settings = StreamSettings(feedback_topic="feedback", **settings)
        self.model, self.metrics = model, metrics = model or model_of(), Metrics()
        self.now, self.sent, self.replaying = NOW, [], set()
        self.ledger = [LedgerPartition(settings, NOW) for _ in range(3)]
        limits = {settings.output: 10**6, settings.dead_letters: 10**6}
        self._reviews = ReviewHandler(
            Labeller(ReviewReader(settings), model.predict, *limits, limits),
            model,
            metrics,
            ReviewEntries(settings, model, shadow, lambda: self.now),
            shadow and Shadow(shadow, model, metrics),
        )
        self._feedback = FeedbackHandler(settings, model, limits, metrics)
        LedgerMetrics(settings, metrics, model, shadow, lambda: self.now).export(
            lambda: [(n, partition, 0, n not in self.replaying) for n, partition in enumerate(self.ledger)]
        )

    def label(self, events):
        return self._handle(self._reviews, events)

    def tell(self, events):
        return self._handle(self._feedback, events)

    def _handle(self, handler, events):
        values = [json.dumps(event).encode() if isinstance(event, dict) else event for event in events]
        records = [PlainRecord("in", 0, at, self.now * 1000, None, value) for at, value in enumerate(values)]
        handler.count(result := handler.process(Records.of(records)))
        self.send(result.outgoing.get(self.settings.ledger_name, []))
        return result.outgoing

    def send(self, sends):
        self.sent += sends
        for key, value, _, partition in sends:
            self.ledger[partition].add([PlainRecord("", partition, 0, self.now * 1000, key, value)], self.now)

    def snapshot(self):
        return snapshot_of(self.settings, self.ledger, self.now)

    def report(self):
        return as_dict(self.snapshot())

    def results(self):
        return {result["source"]: result for result in self.report()["results"]}

    def samples(self, name, **labels):
        found = (sample for family in self.metrics.registry.collect() for sample in family.samples)
        return [s for s in found if s.name == f"tonewire_{name}" and labels.items() <= s.labels.items()]

    def metric(self, name, **labels):
        return sum(sample.value for sample in self.samples(name, **labels))
