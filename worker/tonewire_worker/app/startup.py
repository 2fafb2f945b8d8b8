"""What a replica does before it joins its group, where any delay would hold up the other members."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from tonewire.aspects import Aspects
from tonewire.errors import TonewireError
from tonewire.model import Model
from tonewire_worker.config.events import EventSettings
from tonewire_worker.delivery.buffer import MAX_BATCH_BYTES, MAX_BATCH_RECORDS, SLOW_BATCH_SECONDS, BatchLimit
from tonewire_worker.errors import Outage
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.kafka.partitioning import partitions_of, rounds
from tonewire_worker.kafka.port import Client
from tonewire_worker.kafka.records import PlainRecord, Record, Records, Sends
from tonewire_worker.kafka.span import read_span
from tonewire_worker.streams.reviews import Labeller

_SENTENCE = "The parcel came two days late, but the staff were kind and the shoes fit well. "
_LONG_REVIEW_SENTENCES = 60
_ENOUGH_SECONDS, _ENOUGH_CHARACTERS = 0.05, 100_000
# How much of a topic is tried: this many of each partition's latest records, then of the topic's oldest.
_LATEST_RECORDS, _OLDEST_RECORDS = 20, 200_000
_SAMPLE_RECORDS = 100


def warm_up(model: Model, aspects: Aspects | None) -> None:
    """Loads the compiled code that labelling calls, or compiles it."""
    reader, predict = ReviewReader(EventSettings.model_construct()), partial(model.predict, aspects=aspects)
    labeller = Labeller(reader, predict, "output", "dead letters", defaultdict(lambda: 1 << 20))
    sends = labeller.label([PlainRecord("", 0, 0, 0, b"", b'{"text":"ready"}')]).outgoing["output"]
    rounds(Sends.of(sends), 1, 1)
    partitions_of([b""], 1)
    if aspects:
        # Some kernels run only for a text that mentions an aspect.
        model.predict(["great price"], Aspects({"price": ["price"]}))


def measure_batch_limit(predict: Callable[[Sequence[str]], object]) -> BatchLimit:
    """Times a model, so that even its first batch ends within seconds.

    The stream itself cannot tell: a quick batch may have held only records that the model never saw.
    """
    predict([_SENTENCE])
    long_review = _SENTENCE * _LONG_REVIEW_SENTENCES
    records = SLOW_BATCH_SECONDS / 2 / _seconds_for_one(predict, _SENTENCE)
    # Only part of a record's bytes are text, so they are allowed more time.
    size = 2 * SLOW_BATCH_SECONDS / _seconds_for_one(predict, long_review) * len(long_review)
    return BatchLimit(max(1, int(min(records, MAX_BATCH_RECORDS))), int(min(size, MAX_BATCH_BYTES)))


def _seconds_for_one(predict: Callable[[Sequence[str]], object], text: str) -> float:
    """The time for each text like this one, in a batch that is large enough to be timed."""

    def timed(count: int) -> float:
        started = time.perf_counter()
        predict([f"{number}. {text}" for number in range(count)])
        return time.perf_counter() - started

    count = 1
    while True:
        seconds = timed(count)
        if seconds > _ENOUGH_SECONDS:
            # The machine may have been busy with something else.
            seconds = min(seconds, timed(count))
        if seconds > _ENOUGH_SECONDS or 8 * count * len(text) > _ENOUGH_CHARACTERS:
            return seconds / count
        count *= 8


class NothingReadable(TonewireError):
    """The settings fit no record of the input. `sample` holds some, from which to work out better ones."""

    def __init__(self, message: str, sample: Sequence[Record]) -> None:
        super().__init__(message)
        self.sample = sample


def require_a_review(
    client: Client, admin: Admin, topics: Sequence[Topic], reader: ReviewReader, max_bad_records: int
) -> None:
    """Raises if the topics hold that many records or more, and not one review with a text among them."""
    sample, unreadable = list[Record](), 0
    # If the schema registry or a broker is down, the worker starts, and waits for it as for any outage.
    with suppress(Outage):
        for run in _runs_to_try(client, admin, topics):
            reviews, _ = reader.read_all(run)
            if any(reviews.texts):
                return
            records = run.where([value is not None for value in run.values])
            unreadable += len(records)
            sample += records[: _SAMPLE_RECORDS - len(sample)]
        if unreadable >= max_bad_records:
            raise NothingReadable(
                f"these settings find no review in the {unreadable:,} records tried of "
                f"{', '.join(topic.name for topic in topics)}, so nothing was started. "
                "`tonewire doctor` shows why. If the records are junk, give --max-bad-records 0.",
                sample,
            )


def _runs_to_try(client: Client, admin: Admin, topics: Sequence[Topic]) -> Iterator[Records]:
    partitions = [partition for topic in topics for partition in topic.partitions]
    oldest, ends = admin.offsets(partitions, "oldest"), admin.offsets(partitions, "stable")
    latest = {p: max(oldest[p], ends[p] - _LATEST_RECORDS) for p in partitions}
    yield from read_span(client, latest, ends)
    share = _OLDEST_RECORDS // len(partitions)
    yield from read_span(client, oldest, {p: min(latest[p], oldest[p] + share) for p in partitions})
