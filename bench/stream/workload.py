"""Review events made from a file of real reviews, and the topics that carry them."""

import itertools
import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.stream.shapes import FLAT, Shape
from tests.support.kafka import Topics, unique
from tonewire.files import read_reviews


@dataclass
class Workload:
    name: str
    reviews: list[tuple[str, float | None]]

    @classmethod
    def of(cls, path: Path) -> "Workload":
        reviews = [(review.text, review.rating) for review in read_reviews(path)]
        random.Random(0).shuffle(reviews)
        return cls(path.name.partition(".")[0], reviews)

    def events(self, numbers: range, shape: Shape = FLAT) -> Iterator[tuple[bytes, bytes]]:
        """Keys and values. The reviews repeat, under new ids, when the file has too few."""
        for number, (text, rating) in zip(numbers, itertools.cycle(self.reviews)):
            yield b"r-%d" % number, shape.encode(number, text, rating)

    def event_bytes(self, shape: Shape = FLAT) -> int:
        return sum(len(value) for _, value in self.events(range(len(self.reviews)), shape)) // len(
            self.reviews
        )


@contextmanager
def fresh_topic(topics: Topics, partitions: int) -> Iterator[str]:
    """With its output topic. Both are deleted afterwards, with whatever else bears their name."""
    topic = topics.create(unique("bench"), partitions)
    topics.create(f"{topic}.labelled", partitions)
    yield topic
    names = [name for name in topics.admin.list_topics(timeout=30).topics if name.startswith(topic)]
    for deletion in topics.admin.delete_topics(names).values():
        deletion.result(60)
