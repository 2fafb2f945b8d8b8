"""A steady, seeded stream of reviews, with some unreadable records, tombstones and aborted transactions."""

import random
import threading
import time

import orjson
from confluent_kafka import KafkaException

from tests.support.kafka import unique

_SUBJECTS = ("The app", "Delivery", "The room", "Support", "The battery", "Our driver")
_VERDICTS = ("was excellent", "was not good", "crashed twice", "was fine", "is awful", "works really well")


class Feeder:
    def __init__(self, topics, topic, seed, rate, transactional=False):
        self._topics, self._topic, self.rate = topics, topic, rate
        self._random = random.Random(seed)
        self._transactional = transactional
        self._stop = threading.Event()
        self._error = None
        self.sent = 0
        self.bursts_a_second = 20

    def __enter__(self):
        self.start()
        return self

    def start(self):
        self._stop.clear()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self._stop.set()
        self._thread.join()
        assert self._error is None, self._error

    def _record(self):
        choose, roll = self._random.choice, self._random.random()
        self.sent += 1
        key = None if roll > 0.98 else b"k%d" % self._random.randrange(500)
        if roll < 0.005:
            return key, b'{"id": %d, "text": "cut off' % self.sent
        if roll < 0.01:
            return key, None
        text = " ".join(f"{choose(_SUBJECTS)} {choose(_VERDICTS)}." for _ in range(choose((1, 2, 8))))
        return key, orjson.dumps({"id": self.sent, "text": text, "rating": choose((1, 3, 5, None))})

    def _run(self):
        config = {"topic_metadata_refresh_interval_ms": 1000, "reconnect_backoff_max_ms": 500}
        config |= {"sticky_partitioning_linger_ms": 0, "queue_buffering_max_messages": 1_000_000}
        if self._transactional:
            config["transactional_id"] = unique("feeder")
        producer = self._topics.producer(**config)
        try:
            if self._transactional:
                producer.init_transactions(60)
            due = time.monotonic()
            while not self._stop.wait(max(0, (due := due + 1 / self.bursts_a_second) - time.monotonic())):
                self._tick(producer)
            assert producer.flush(120) == 0
        except (KafkaException, AssertionError) as error:
            self._error = error

    def _tick(self, producer):
        if self._transactional:
            producer.begin_transaction()
        for _ in range(max(1, round(self.rate / self.bursts_a_second))):
            key, value = self._record()
            producer.produce(self._topic, value, key)
        producer.poll(0)
        if self._transactional:
            producer.flush(60)
            (producer.abort_transaction if self._random.random() < 0.3 else producer.commit_transaction)(60)
