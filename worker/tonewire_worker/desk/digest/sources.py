"""Reads labelled events into the digest, from the labelled topic or from a file that `label` wrote."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count, islice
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
from tonewire_worker.events.versions import YEAR_9999, Change, Deletions
from tonewire_worker.kafka.records import Record, Records


class _Source(msgspec.Struct, frozen=True):
    topic: Any = None
    partition: Any = None
    offset: Any = None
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
        versions = _Versions()
        for run in runs:
            # An older worker wrote no timestamp. The time of labelling is then the best that there is.
            rows, events, times = self._parse(run.values, run.timestamps)
            reviews = [event.review or {} for event in events]
            self._fields.open_embedded_json(reviews)
            stars = [rating.label for rating in self._fields.ratings(reviews)]
            self._add(events, times, reviews, self._fields.texts(reviews), stars)
            versions.add(run, rows, events)
        return Digest.of(self._collector.periods(versions.withdrawn()))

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
            time = event.source.timestamp
            if not (time and 0 < time < YEAR_9999):
                time = other_times[row]
            if time is not None and 0 <= time < YEAR_9999:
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


class _Versions:
    """The versions and tombstones of a topic. A version is six numbers, since there may be millions."""

    def __init__(self) -> None:
        self._runs, self._size = [np.empty((0, 6), np.int64)], 0
        self._sources: dict[str | None, int] = defaultdict(count().__next__)
        self._deletions = Deletions()
        self._deleted_before: dict[int, int] = {}
        """For the tombstones that do not say where they came from: how many versions were before each."""

    def add(self, run: Records, rows: list[int], events: list[_Event]) -> None:
        """`rows` are the places of the events in the run."""
        versions = []
        for row, event in zip(rows, events, strict=True):
            at = event.source
            source, *numbers = Change.of(at.topic, at.partition, at.offset, at.timestamp, run.timestamps[row])
            versions.append((hash(str(event.id)), hash(run.keys[row]), self._sources[source], *numbers))
        self._runs.append(np.array(versions, np.int64).reshape(-1, 6))
        for row, value in enumerate(run.values if len(rows) < len(run) else ()):
            if value is None and run.keys[row] is not None:
                self._add_tombstone(run[row], self._size + bisect(rows, row))
        self._size += len(rows)

    def _add_tombstone(self, tombstone: Record, versions_before: int) -> None:
        if change := Change.of_tombstone(tombstone):
            self._deletions.add(hash(tombstone.key), change)
        else:
            self._deleted_before[hash(tombstone.key)] = versions_before

    def withdrawn(self) -> Array:
        """Marks each version that is deleted, or that a newer one replaces. Call it once, at the end."""
        versions, sources = np.concatenate(self._runs), list(self._sources)
        self._runs.clear()
        _, review, counts = np.unique(versions[:, 0], return_inverse=True, return_counts=True)
        deleted_keys = np.array([*self._deletions, *self._deleted_before], np.int64)
        # Most reviews have one version and no tombstone. Any other is withdrawn unless it is found to stand.
        withdrawn = (counts[review] > 1) | np.isin(versions[:, 1], deleted_keys)
        newest: dict[int, tuple[Change, int]] = {}
        for row in np.flatnonzero(withdrawn).tolist():
            id_, key, source, *numbers = versions[row].tolist()
            change = Change(sources[source], *numbers)
            if row >= self._deleted_before.get(key, 0) and (
                id_ not in newest or change.replaces(newest[id_][0])
            ):
                newest[id_] = change, row
        for change, row in newest.values():
            withdrawn[row] = self._deletions.cover(int(versions[row, 1]), change)
        return np.asarray(withdrawn)
