"""Makes a table of the labelled topic: the latest version of each review, with any human label."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import Any

from tonewire.labels import NEGATIVE, POSITIVE, SENTIMENTS, canonical_label
from tonewire_worker.config.events import EventSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.decoder import Event
from tonewire_worker.events.feedback import Feedback, FeedbackReader, human_label
from tonewire_worker.events.fields import ReviewFields
from tonewire_worker.events.labelled import LabelledReader
from tonewire_worker.events.versions import YEAR_9999, Change, Deletions
from tonewire_worker.kafka.records import Record, Records
from tonewire_worker.tools.label import NamedFields, labelled_table

HUMAN_LABEL = "human_label"
_BATCH_ROWS = 1000
_BATCH_BYTES = 1 << 23
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_SCHEMA = """
CREATE TABLE versions (
    id TEXT, key BLOB, source TEXT, offset INTEGER, written INTEGER, labelled INTEGER, event BLOB
);
CREATE INDEX by_key ON versions (key) WHERE key IS NOT NULL;
CREATE TABLE latest (written INTEGER, row INTEGER, PRIMARY KEY (written, row)) WITHOUT ROWID;
"""
_BY_ID = "SELECT id, key, rowid, source, offset, written, labelled FROM versions ORDER BY id, rowid"
_LATEST = """
SELECT latest.written, event FROM latest JOIN versions ON versions.rowid = row ORDER BY latest.written, row
"""


class Export:
    """Takes the labelled topic, then the feedback topic, and then gives the table.

    The events wait in a temporary database on disk, so their number is not bound by memory.
    """

    def __init__(self, settings: EventSettings, since: int = 0, until: int = YEAR_9999) -> None:
        """A review is in the table if any of its versions was written from `since` up to `until`."""
        self.events_in_span = 0
        self.other_records = 0
        self.unreadable_feedback: Counter[str] = Counter()
        self.named_fields = NamedFields(settings)
        self._settings, self._span = settings, range(since, until)
        self._reader, self._fields = LabelledReader(settings), ReviewFields(settings)
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)
        self._names: dict[str, dict[str, Any]] = {"scores": {}, "aspects": {}, "segments": {}}
        """The labels, aspects and segments that the events have, each of which is a column."""
        self._deletions = Deletions()
        self._human_labels: dict[str, str | None] | None = None

    def close(self) -> None:
        self._database.close()

    def add_labelled(self, runs: Iterable[Records]) -> None:
        for run in runs:
            pairs = zip(run, self._reader.read_all(run.values).events, strict=True)
            for are_tombstones, group in groupby(pairs, lambda pair: pair[0].value is None):
                if are_tombstones:
                    for record, _ in group:
                        self._delete(record)
                    continue
                versions = []
                for record, event in group:
                    if event is None:
                        self.other_records += 1
                        continue
                    change = self._note(event, record.timestamp)
                    versions.append((str(event["id"]), record.key, *change, record.value))
                self._database.executemany("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)", versions)

    def _delete(self, tombstone: Record) -> None:
        if (change := Change.of_tombstone(tombstone)) is None:
            self._database.execute("DELETE FROM versions WHERE key = ?", [tombstone.key])
        elif tombstone.key is not None:
            self._deletions.add(tombstone.key, change)

    def _note(self, event: Event, labelled: int) -> Change:
        """Notes the event's columns, and gives the change that it stands for."""
        change = Change.of_event(event, labelled)
        self.events_in_span += change.written in self._span
        for name, names in self._names.items():
            names.update(_object(event, name))
        return change

    def _latest(self) -> Iterator[tuple[int, int]]:
        """The time and the row of the newest version of each review of the span that is not deleted."""
        for _, versions in groupby(self._database.execute(_BY_ID), itemgetter(0)):
            newest, newest_row, is_in_span = None, 0, False
            for _, key, row, *parts in versions:
                change = Change(*parts)
                if self._deletions.cover(key, change):
                    continue
                is_in_span |= change.written in self._span
                if change.replaces(newest):
                    newest, newest_row = change, row
            if newest and is_in_span:
                yield newest.written, newest_row

    def add_feedback(self, runs: Iterable[Records]) -> None:
        reader = FeedbackReader(self._settings, list(self._names["scores"]) or SENTIMENTS)
        histories: dict[str, list[tuple[tuple[int, int, int], Feedback]]] = defaultdict(list)
        for run in runs:
            for record in run:
                try:
                    if feedback := reader.read(record):
                        order = record.timestamp, record.partition, record.offset
                        histories[str(feedback.id)].append((order, feedback))
                except BadData as error:
                    self.unreadable_feedback[error.detail] += 1
        self._human_labels = {
            identity: human_label(feedback for _, feedback in sorted(history, key=itemgetter(0)))
            for identity, history in histories.items()
        }

    def tables(self) -> Iterator[dict[str, Sequence[Any]]]:
        """The table in batches, oldest review first. The last batch may be empty."""
        self._database.executemany("INSERT OR IGNORE INTO latest VALUES (?, ?)", self._latest())
        batch, size = [], 0
        for row in self._database.execute(_LATEST):
            batch.append(row)
            size += len(row[1])
            if len(batch) == _BATCH_ROWS or size > _BATCH_BYTES:
                yield self._table(batch)
                batch, size = [], 0
        yield self._table(batch)

    def _table(self, batch: list[tuple[int, bytes]]) -> dict[str, Sequence[Any]]:
        events: list[Event] = strict_json.parse_all([event for _, event in batch], check_depth=False)
        reviews = [_object(event, "review") for event in events]
        self._fields.open_embedded_json(reviews)
        self.named_fields.look_at(reviews)
        verdicts: dict[str, Sequence[Any]] = {
            "id": [event["id"] for event in events],
            "time": [_EPOCH + timedelta(milliseconds=written) for written, _ in batch],
        }
        verdicts |= self._verdict_columns(events)
        segments = {name: _inside(events, "segments", name) for name in self._names["segments"]}
        for name, found in self._fields.segments(reviews).items():
            segments[name] = [new or old for new, old in zip(found, segments.get(name, found), strict=True)]
        columns = list(labelled_table(self._fields.filtered(reviews), verdicts, segments).items())
        if self._human_labels is not None:
            after_label = [name for name, _ in columns].index("tonewire_label") + 1
            human = [self._human_labels.get(str(event["id"])) for event in events]
            columns = [
                (f"review.{name}" if name == HUMAN_LABEL else name, column) for name, column in columns
            ]
            columns.insert(after_label, (HUMAN_LABEL, human))
        return dict(columns)

    def _verdict_columns(self, events: list[Event]) -> dict[str, Sequence[Any]]:
        """The columns of `Verdicts.to_dict`."""
        columns: dict[str, Sequence[Any]] = {
            name: [event.get(name) for event in events]
            for name in ("label", "confidence", "mixed", "reason", "language")
        }
        columns |= {f"score_{label}": _inside(events, "scores", label) for label in self._names["scores"]}
        sides = list(map(_evidence, events))
        columns["evidence"], columns["counter_evidence"] = (
            [side[0] for side in sides],
            [side[1] for side in sides],
        )
        for name in self._names["aspects"]:
            columns[f"aspect_{name}"] = [
                mention.get("label") or "mentioned" if isinstance(mention, dict) else None
                for mention in _inside(events, "aspects", name)
            ]
        return columns | {"model": [event.get("model") for event in events]}


def _object(event: Event, name: str) -> Event:
    """Anyone may write to the topic, so a part may be of any type."""
    part = event.get(name)
    return part if type(part) is dict else {}


def _inside(events: list[Event], part: str, name: str) -> list[Any]:
    return [_object(event, part).get(name) for event in events]


def _evidence(event: Event) -> tuple[str | None, str | None]:
    """The phrases on the verdict's side, and those against it."""
    try:
        scores = {canonical_label(label): score for label, score in event["scores"].items()}
        leans_up = scores[POSITIVE] >= scores[NEGATIVE]
        sides: tuple[list[str], list[str]] = [], []
        for phrase in event["evidence"]:
            sides[(phrase["weight"] > 0) != leans_up].append(phrase["text"])
        return " | ".join(sides[0]) or None, " | ".join(sides[1]) or None
    except (KeyError, TypeError, AttributeError):
        return None, None
