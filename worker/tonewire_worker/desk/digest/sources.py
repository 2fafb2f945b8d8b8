"""Reads labelled events into the digest, from the labelled topic or from a file that `label` wrote."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np

from tonewire.files import Columns, FieldFinder, values_at
from tonewire.labels import NEGATIVE, POSITIVE, RatingError, label_for_rating
from tonewire_worker.config.events import FieldSettings
from tonewire_worker.desk.digest import CHUNK, Digest
from tonewire_worker.desk.digest.periods import Collector, Review, author_fields, find_author
from tonewire_worker.desk.digest.trends import LANGUAGE
from tonewire_worker.desk.digest.words import Array
from tonewire_worker.events import strict_json
from tonewire_worker.events.decoder import Event
from tonewire_worker.events.fields import ReviewFields
from tonewire_worker.events.labelled import LabelledReader
from tonewire_worker.kafka.records import Records

_YEAR_9999 = 253_370_764_800_000


class EventReader:
    """Feeds a `Collector` with labelled events, and counts those that are of no use to it."""

    def __init__(self, settings: FieldSettings, collector: Collector) -> None:
        self.counts: Counter[str] = Counter()
        """Of `events`, those with `no_time` and those with `no_text`; and `other` records or lines."""
        self._settings, self._collector = settings, collector

    def read_topic(self, runs: Iterable[Records]) -> Digest:
        """An edited review counts once, as it now stands, and a deleted one not at all."""
        reader, versions, deletions, size = LabelledReader(self._settings), [], {}, 0
        for run in runs:
            read = reader.read_all(run.values)
            self.counts["other"] += read.events.count(None) - run.values.count(None)
            columns = read.events, read.texts, read.rating_labels, read.segments
            rows, reviews = self._add(*columns, run.timestamps)
            each = [
                (hash(str(r.id)), hash(run.keys[row]), r.time) for row, r in zip(rows, reviews, strict=True)
            ]
            versions.append(np.array(each, np.int64).reshape(-1, 3))
            for row, value in enumerate(run.values if len(rows) < len(run) else ()):
                if value is None and run.keys[row] is not None:
                    deletions[hash(run.keys[row])] = size + int(np.searchsorted(rows, row))
            size += len(rows)
        withdrawn = _withdrawn(np.concatenate(versions), deletions) if size else None
        return Digest.of(self._collector.periods(withdrawn))

    def read_lines(self, lines: Iterable[bytes], columns: Columns) -> Digest:
        """Each line's `review` is a row of the user's file, whose fields are found as `label` found them."""
        finder, fields = FieldFinder(columns), ReviewFields(self._settings)
        remaining = (line for line in lines if not line.isspace())
        while chunk := list(islice(remaining, CHUNK)):
            events = [each for each in strict_json.parse_all(chunk, check_depth=False) if _is_label(each)]
            self.counts["other"] += len(chunk) - len(events)
            rows = [event.get("review") or {} for event in events]
            segments = [event.get("segments") or {} for event in events]
            for name, values in fields.segments(rows).items():
                for own, value in zip(segments, values, strict=True):
                    own[name] = value or own.get(name)
            texts = finder.texts(rows)
            self._add(events, texts, self._rating_labels(finder, rows), segments, [None] * len(rows))
        return Digest.of(self._collector.periods())

    def _rating_labels(self, finder: FieldFinder, rows: Sequence[Event]) -> list[str | None]:
        ratings = [str(value) for value in values_at(rows, next(iter(finder.paths["rating"]), ""))]
        labels: dict[str, str | None] = {}
        for rating in set(ratings):
            with suppress(RatingError):
                labels[rating] = label_for_rating(rating, self._settings.rating_scale)
        return list(map(labels.get, ratings))

    def _add(
        self,
        events: Sequence[Event | None],
        texts: Sequence[str],
        rating_labels: Sequence[str | None],
        segments: Sequence[dict[str, Any]],
        labelled_at: Sequence[int | None],
    ) -> tuple[list[int], list[Review]]:
        """Gives the reviews that it added, and their places among the events."""
        names = set().union(*(event.get("review") or () for event in events if event))
        known = author_fields(dict.fromkeys(names))
        rows, reviews, no_time, no_text = [], [], 0, 0
        for row, event in enumerate(events):
            if event is None:
                continue
            source, label, stars = event.get("source"), event["label"], rating_labels[row]
            # An older worker wrote no timestamp. The time of labelling is then the best that there is.
            time = (source.get("timestamp") if type(source) is dict else None) or labelled_at[row]
            if type(time) is not int or not 0 <= time < _YEAR_9999:
                no_time += 1
                continue
            no_text += not texts[row] and event.get("reason") != "no_text"
            segments[row].setdefault(LANGUAGE, event.get("language"))
            author = find_author(event.get("review") or {}, known) if known else None
            # The stars speak where the model missed a complaint, or had nothing to say of some praise.
            text = "" if label is None and stars == POSITIVE else texts[row]
            complains = stars == NEGATIVE or event.get("mixed") is True
            rows.append(row)
            reviews.append(Review(event.get("id"), time, text, label, complains, segments[row], author))
        self.counts.update(events=len(rows) + no_time, no_time=no_time, no_text=no_text)
        self._collector.add(reviews)
        return rows, reviews


def _is_label(line: Any) -> bool:
    """Unlike an event of the topic, a line of `label` may have no id."""
    return (
        type(line) is dict
        and type(line.get("label", 0)) in (str, type(None))
        and type(line.get("review") or {}) is dict
        and type(line.get("segments") or {}) is dict
    )


def _withdrawn(versions: Array, deletions: dict[int, int]) -> Array:
    """Marks each version that a later one replaces, or that came before a tombstone for its key."""
    ids, keys, times = versions.T
    order = np.lexsort((times, ids))
    withdrawn = np.zeros(len(ids), bool)
    withdrawn[order[:-1]] = ids[order[:-1]] == ids[order[1:]]
    for row in np.flatnonzero(np.isin(keys, np.array(list(deletions), np.int64))).tolist():
        withdrawn[row] |= row < deletions[keys[row]]
    return withdrawn
