"""Gathers examples for `tonewire learn` from the labelled and feedback topics. Joins no group."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter
from typing import NamedTuple

import orjson

from tonewire_worker.accuracy.labels import plain
from tonewire_worker.config.events import EventSettings
from tonewire_worker.delivery.topics import require_input
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.feedback import FeedbackReader
from tonewire_worker.events.identity import canonical
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.port import Client
from tonewire_worker.kafka.records import PlainRecord, Record, Records
from tonewire_worker.kafka.span import read_span

_EVENTS_AT_A_TIME = 100


class _Seen(NamedTuple):
    timestamp: int
    text: str
    label: str | None


class _Newest(dict[bytes, _Seen]):
    """The latest word on each id. It holds at most twice `limit` of them, however long the topic is."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def note(self, identity: bytes, seen: _Seen) -> None:
        if identity not in self or seen.timestamp >= self[identity].timestamp:
            self[identity] = seen
        if len(self) > 2 * self._limit:
            kept = heapq.nlargest(self._limit, self.items(), key=lambda item: item[1].timestamp)
            self.clear()
            self.update(kept)

    def newest(self, count: int) -> list[_Seen]:
        return heapq.nlargest(count, self.values(), key=attrgetter("timestamp"))


@dataclass
class Examples:
    texts: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    from_feedback: int = 0
    """The rest are from ratings."""
    unjudged: list[str] = field(default_factory=list)
    without_text: int = 0
    unreadable_feedback: Counter[str] = field(default_factory=Counter)
    """By cause."""


def read_since(admin: Admin, client: Client, name: str, since_ms: int) -> Iterator[Record]:
    partitions = require_input(admin, name).partitions
    for run in read_span(client, admin.offsets(partitions, since_ms), admin.offsets(partitions, "stable")):
        yield from run


def gather(
    events: Iterable[Record],
    feedback: Iterable[Record],
    settings: EventSettings,
    labels: Sequence[str],
    limit: int,
    use_ratings: bool,
) -> Examples:
    """Up to `limit` of the newest. Feedback outranks a rating, and a correction the earlier word."""
    examples, edited = Examples(), set()
    verdicts = _read_feedback(feedback, FeedbackReader(settings, labels), limit, examples.unreadable_feedback)
    by_sentiment = {plain(label): label for label in labels} if use_ratings else {}
    judged, rated, unjudged = _Newest(2 * limit), _Newest(limit), _Newest(limit)
    for timestamp, identity, text, rating in _read_events(events, settings):
        if not text:
            examples.without_text += 1
        elif identity in verdicts:
            if identity in judged and judged[identity].text != text:
                edited.add(identity)
            judged.note(identity, _Seen(timestamp, text, verdicts[identity].label))
        else:
            label = by_sentiment.get(rating or "")
            (rated if label else unjudged).note(identity, _Seen(timestamp, text, label))
    # Which version of an edited review the feedback was about cannot be told from the labelled topic.
    for identity in edited:
        del judged[identity]
    chosen = judged.newest(limit)
    examples.from_feedback = len(chosen)
    chosen += rated.newest(limit - len(chosen))
    examples.texts, examples.labels = [seen.text for seen in chosen], [str(seen.label) for seen in chosen]
    examples.unjudged = [seen.text for seen in unjudged.newest(limit)]
    return examples


def _read_feedback(
    records: Iterable[Record], reader: FeedbackReader, limit: int, causes: Counter[str]
) -> _Newest:
    verdicts = _Newest(limit)
    for record in records:
        try:
            if feedback := reader.read(record):
                verdicts.note(canonical(feedback[0]), _Seen(record.timestamp, "", feedback[1]))
        except BadData as error:
            causes[error.detail] += 1
    return verdicts


def _read_events(
    records: Iterable[Record], settings: EventSettings
) -> Iterator[tuple[int, bytes, str, str | None]]:
    """The time, id, text and rating's label of each labelled event. The text may be empty."""
    # An event's `review` is plain JSON, whatever the review came wrapped in.
    unwrapped: dict[str, object] = {"debezium": False, "plain_text": False, "schema_registry_url": None}
    unwrapped |= {"id_field": "none", "output_fields": None}
    if settings.plain_text:
        unwrapped["text_field"] = ("text",)
    reader = ReviewReader(settings.model_copy(update=unwrapped))
    with_values = (record for record in records if record.value is not None)
    while batch := list(islice(with_values, _EVENTS_AT_A_TIME)):
        identities, inner = zip(*map(_id_and_review, batch), strict=True)
        reviews, aside = reader.read_all(Records.of(inner))
        found = zip(reviews.texts, reviews.ratings, strict=True)
        for row, record in enumerate(batch):
            yield (
                (record.timestamp, b"", "", None)
                if row in aside
                else (record.timestamp, identities[row], *next(found))
            )


def _id_and_review(labelled: Record) -> tuple[bytes, Record]:
    """The review is a record of its own, which is a tombstone where the event is no labelled event."""
    try:
        event = orjson.loads(labelled.value or b"")
        identity, review = canonical(event["id"]), strict_json.write(event["review"])
    except (orjson.JSONDecodeError, KeyError, TypeError):
        identity, review = b"", None
    return identity, PlainRecord("", 0, 0, 0, None, review)
