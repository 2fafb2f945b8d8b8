"""Reads labelled events into the digest, from the labelled topic or from a file that `label` wrote."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from tonewire.files import Columns, FieldFinder, values_at
from tonewire.labels import NEGATIVE, POSITIVE, RatingError, label_for_rating
from tonewire_worker.config.events import FieldSettings
from tonewire_worker.desk.digest import CHUNK, Digest
from tonewire_worker.desk.digest.periods import LANGUAGE, Collector, DigestReview, author_fields, find_author
from tonewire_worker.desk.digest.words import Array
from tonewire_worker.events.fields import ReviewFields
from tonewire_worker.kafka.records import Records

_YEAR_9999 = 253_370_764_800_000


class _Source(msgspec.Struct, frozen=True):
    timestamp: int | None = None


class _Event(msgspec.Struct):
    """What the digest needs of a labelled event. The scores and evidence, most of its parts, are skipped."""

    label: str | None
    id: str | int | float | None = None
    reason: str | None = None
    mixed: bool = False
    language: str | None = None
    segments: dict[str, str | None] = {}
    source: _Source = _Source()
    review: dict[str, Any] | None = None


class EventReader:
    """Feeds a `Collector` with labelled events, and counts those that are of no use to it."""

    def __init__(self, settings: FieldSettings, collector: Collector) -> None:
        self.counts: Counter[str] = Counter()
        """Of `events`, those with `no_time` and those with `no_text`; and `other` records or lines."""
        self._collector, self._fields, self._scale = collector, ReviewFields(settings), settings.rating_scale
        self._decode = msgspec.json.Decoder(_Event).decode

    def read_topic(self, runs: Iterable[Records]) -> Digest:
        """An edited review counts once, as it now stands, and a deleted one not at all."""
        versions, deletions, size = [], {}, 0
        for run in runs:
            # An older worker wrote no timestamp. The time of labelling is then the best that there is.
            rows, events, times = self._parse(run.values, run.timestamps)
            reviews = [event.review or {} for event in events]
            self._fields.open_embedded_json(reviews)
            stars = [rating.label for rating in self._fields.ratings(reviews)]
            self._add(events, times, reviews, self._fields.texts(reviews), stars)
            ids, keys = [hash(str(event.id)) for event in events], [hash(run.keys[row]) for row in rows]
            versions.append(np.array([ids, keys, times], np.int64).T)
            for row, value in enumerate(run.values if len(rows) < len(run) else ()):
                if value is None and run.keys[row] is not None:
                    deletions[hash(run.keys[row])] = size + int(np.searchsorted(rows, row))
            size += len(rows)
        withdrawn = _withdrawn(np.concatenate(versions), deletions) if size else None
        return Digest.of(self._collector.periods(withdrawn))

    def read_lines(self, lines: Iterable[bytes], columns: Columns) -> Digest:
        """Each line's `review` is a row of the user's file, whose fields are found as `label` found them."""
        finder, remaining = FieldFinder(columns), (line for line in lines if not line.isspace())
        while chunk := list(islice(remaining, CHUNK)):
            _, events, times = self._parse(chunk, [None] * len(chunk))
            if rows := [event.review or {} for event in events]:
                texts = finder.texts(rows)
                self._add(events, times, rows, texts, self._stars(finder, rows))
        return Digest.of(self._collector.periods())

    def _parse(
        self, values: Sequence[bytes | None], other_times: Sequence[int | None]
    ) -> tuple[list[int], list[_Event], list[int]]:
        """The events that have a time, with their places among the values."""
        rows, events, times = [], [], []
        for row, value in enumerate(values):
            if value is None:
                continue
            try:
                event = self._decode(value)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                self.counts["other"] += 1
                continue
            time = event.source.timestamp or other_times[row]
            if time is not None and 0 <= time < _YEAR_9999:
                rows.append(row)
                events.append(event)
                times.append(time)
            else:
                self.counts.update(events=1, no_time=1)
        self.counts["events"] += len(events)
        return rows, events, times

    def _stars(self, finder: FieldFinder, rows: Sequence[dict[str, Any]]) -> list[str | None]:
        """The label that each row's rating stands for."""
        if not finder.paths["rating"]:
            return [None] * len(rows)
        ratings, labels = list(map(str, values_at(rows, finder.paths["rating"][0]))), {}
        for rating in set(ratings):
            with suppress(RatingError):
                labels[rating] = label_for_rating(rating, self._scale)
        return list(map(labels.get, ratings))

    def _add(
        self,
        events: Sequence[_Event],
        times: Sequence[int],
        originals: Sequence[dict[str, Any]],
        texts: Sequence[str],
        stars: Sequence[str | None],
    ) -> None:
        for name, values in self._fields.segments(originals).items():
            for event, value in zip(events, values, strict=True):
                event.segments[name] = value or event.segments.get(name)
        names = author_fields(dict.fromkeys(set().union(*originals)))
        reviews = []
        for event, time, original, text, starred in zip(events, times, originals, texts, stars, strict=True):
            if not text and event.reason != "no_text":
                self.counts["no_text"] += 1
            event.segments.setdefault(LANGUAGE, event.language)
            # The stars speak where the model had nothing to say of some praise, or missed a complaint.
            if event.label is None and starred == POSITIVE:
                text = ""
            complains, author = event.mixed or starred == NEGATIVE, find_author(original, names)
            reviews.append(DigestReview(event.id, time, text, event.label, complains, event.segments, author))
        self._collector.add(reviews)


def _withdrawn(versions: Array, deletions: dict[int, int]) -> Array:
    """Marks each version that a later one replaces, or that came before a tombstone for its key."""
    ids, keys, times = versions.T
    order = np.lexsort((times, ids))
    withdrawn = np.zeros(len(ids), bool)
    withdrawn[order[:-1]] = ids[order[:-1]] == ids[order[1:]]
    for row in np.flatnonzero(np.isin(keys, np.array(list(deletions), np.int64))).tolist():
        withdrawn[row] |= row < deletions[keys[row]]
    return withdrawn
