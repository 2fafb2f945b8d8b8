"""Turns the records of the labelled and feedback topics into what the store takes."""

import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import msgspec

from tonewire.labels import match_label
from tonewire_worker.accuracy.soundness import FEEDBACK
from tonewire_worker.config.events import EventSettings
from tonewire_worker.desk.database import Outcome
from tonewire_worker.desk.digest.periods import author_fields, find_author
from tonewire_worker.desk.filters import SEGMENT
from tonewire_worker.desk.store import FeedbackRow, StoredReview, Tombstone
from tonewire_worker.errors import BadData
from tonewire_worker.events.feedback import Feedback, FeedbackReader
from tonewire_worker.events.labelled import LabelledReader
from tonewire_worker.events.versions import Change
from tonewire_worker.kafka.records import Records


class Phrase(msgspec.Struct, gc=False):
    """Words of a review that weighed on its label."""

    text: str
    weight: float


class _Labelled(msgspec.Struct, gc=False):
    label: str | None = None


class _Shadow(_Labelled, gc=False):
    model: str | None = None


class _Source(msgspec.Struct, gc=False):
    timestamp: int | None = None


class _Event(msgspec.Struct, gc=False):
    """The parts of a labelled event that the desk relies on. They are checked as they are read."""

    id: str | int
    model: str
    label: str | None = None
    reason: str | None = None
    confidence: float | None = None
    mixed: bool = False
    language: str | None = None
    scores: dict[str, float] = {}
    evidence: list[Phrase] = []
    aspects: dict[str, _Labelled] | None = None
    shadow: _Shadow | None = None
    source: _Source | None = None


class Details(msgspec.Struct, array_like=True, gc=False):
    """What is kept of a review only to be shown, or for the digest."""

    confidence: float | None
    rating: float | None
    mixed: bool
    reason: str | None
    language: str | None
    evidence: list[Phrase]
    aspects: dict[str, str | None]
    segments: dict[str, str]
    author: int | None
    """A checksum of who wrote it, so that one person's copies count once."""


class ReadRecords(NamedTuple):
    """What some records of one partition of the labelled topic come to."""

    reviews: list[StoredReview]
    tombstones: list[Tombstone]
    labels: list[str]
    """The model's, or none while no event has shown them."""
    unreadable: int


def read_reviews(
    reader: LabelledReader, records: Records, labels: Collection[str], now_ms: int
) -> ReadRecords:
    """`labels` are the model's, as far as they are known. An abstention does not show them."""
    found, encode = reader.read_all(records.values), msgspec.json.Encoder().encode
    reviews, tombstones, unreadable = [], [], 0
    for row, written in enumerate(found.events):
        key, offset = records.keys[row], records.offsets[row]
        if records.values[row] is None:
            if key is not None:
                tombstones.append(Tombstone(key, offset, Change.of_tombstone(records[row])))
            continue
        try:
            event = msgspec.convert(written, _Event)
            segments = msgspec.convert(found.segments[row], dict[str, str]) if found.segments[row] else {}
        except msgspec.ValidationError:
            unreadable += 1
            continue
        labels = event.scores or labels
        text, shadow = found.texts[row], event.shadow or _Shadow()
        # Stars that stand for none of the model's labels say nothing about it. Nor do stars with no text.
        if rated := found.rating_labels[row]:
            rated = None if event.reason == "no_text" else match_label(rated, labels or [rated])
        outcome = Outcome(
            *(event.model, event.label, event.label, rated),
            *(shadow.model, shadow.label, bool(text), found.beyond_scale[row]),
        )
        aspects = {name: aspect.label for name, aspect in event.aspects.items()} if event.aspects else {}
        facets = [(SEGMENT + name, value) for name, value in segments.items()]
        facets += [("aspect", name) for name in aspects]
        if event.language:
            facets.append(("language", event.language))
        author = _author((written or {}).get("review") or {})
        details = Details(
            *(event.confidence, found.ratings[row], event.mixed, event.reason, event.language),
            *(event.evidence, aspects, segments, author),
        )
        time = _time(event.source.timestamp if event.source else None, records.timestamps[row], now_ms)
        change = Change.of_event(written or {}, records.timestamps[row])
        reviews.append(
            StoredReview(str(event.id), key, offset, change, time, outcome, facets, text, encode(details))
        )
    return ReadRecords(reviews, tombstones, list(labels), unreadable)


@lru_cache(maxsize=256)
def _author_fields(names: tuple[str, ...]) -> list[str]:
    return author_fields(dict.fromkeys(names))


def _author(review: dict[str, object]) -> int | None:
    author = find_author(review, _author_fields(tuple(review)))
    return zlib.crc32(author.encode()) if author else None


def _time(claimed: int | None, recorded: int, now_ms: int) -> int:
    """A review is no later than its labelling, whatever its producer's clock said.

    >>> _time(5, 7, now_ms=9), _time(8, 7, now_ms=9), _time(-1, 7, now_ms=9), _time(None, 12, now_ms=9)
    (5, 7, 7, 9)
    """
    latest = recorded if 0 < recorded < now_ms else now_ms
    return claimed if claimed and 0 < claimed < latest else latest


def read_feedback(
    settings: EventSettings, labels: Sequence[str], records: Records, now_ms: int
) -> list[FeedbackRow]:
    """What cannot be read is left out. The worker reports it, as a dead letter."""
    reader, rows = FeedbackReader(settings, labels), []
    for record in records:
        with suppress(BadData):
            if feedback := reader.read(record):
                rows.append(feedback_row(feedback, _time(None, record.timestamp, now_ms)))
    return rows


def feedback_row(feedback: Feedback, time_ms: int) -> FeedbackRow:
    id_, label, kind, predicted, model = feedback
    return FeedbackRow(str(id_), kind or FEEDBACK, time_ms, label, predicted, model)
