"""Sends what a person decides to the feedback topic, singly or from a spreadsheet."""

import sqlite3
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tonewire.errors import TonewireError
from tonewire.files import LabelRow, read_labels
from tonewire_worker.config.desk import DeskSettings
from tonewire_worker.desk.follower import Follower
from tonewire_worker.desk.lists import ShownReview, read_where
from tonewire_worker.desk.reading import feedback_row
from tonewire_worker.desk.store import BATCH, Store
from tonewire_worker.errors import Outage
from tonewire_worker.events.feedback import Feedback, FeedbackReader, Kind, write_feedback
from tonewire_worker.kafka.port import Client, Producer

MAX_UPLOAD_ROWS = 100_000
_MAX_RECORD_BYTES = 1_000_000


def about(review: ShownReview, kind: Kind, label: str | None) -> Feedback:
    """Feedback that names the answer that it is about. With no label, it takes back the last of its kind."""
    return Feedback(review.row.id, label, kind, review.outcome.predicted, review.outcome.model)


class Sender:
    """Writes decisions to Kafka, and only then to the store, so that nothing is shown that Kafka lacks."""

    def __init__(self, settings: DeskSettings, store: Store, follower: Follower, client: Client) -> None:
        self._settings, self._store, self._follower, self._client = settings, store, follower, client
        self._lock = threading.Lock()
        self._producer: Producer | None = None

    def send(self, decisions: Sequence[Feedback]) -> None:
        """Raises `Outage` if Kafka did not confirm them."""
        topic, status = self._settings.feedback_topic, self._follower.status
        if topic is None or status.no_feedback:
            raise Outage(status.no_feedback or "the desk was started without --feedback-topic.")
        if status.state not in ("live", "loading"):
            is_full = status.state == "full"
            raise Outage("the desk's disk is full." if is_full else "the desk cannot reach Kafka just now.")
        for start in range(0, len(decisions), BATCH):
            with self._lock:
                self._send(topic, decisions[start : start + BATCH])

    def _send(self, topic: str, decisions: Sequence[Feedback]) -> None:
        records = [(*write_feedback(self._settings, decision), None, None) for decision in decisions]
        self._producer = self._producer or self._client.producer(None, [_MAX_RECORD_BYTES])
        try:
            self._producer.send({topic: records})
        except Outage:
            self.close()
            raise
        # This is no earlier than the records' own time, so they change nothing when they are read back.
        now_ms = int(time.time() * 1000) + 1
        # They are saved whatever befalls the cache. The follower reads them back, and reports on the file.
        with suppress(sqlite3.Error), self._store.writing():
            self._store.add_feedback([feedback_row(decision, now_ms) for decision in decisions])

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.close()


@dataclass
class Sheet:
    """What a spreadsheet of ids and labels comes to."""

    decisions: list[Feedback] = field(default_factory=list)
    bad_rows: list[tuple[LabelRow, str]] = field(default_factory=list)
    unlabelled: int = 0
    unchanged: int = 0
    """Rows that say what a person has said already."""


def read_sheet(
    db: sqlite3.Connection, path: Path, kind: Kind, settings: DeskSettings, labels: Sequence[str]
) -> Sheet:
    """Raises `TonewireError` for a file that cannot be read at all."""
    rows, sheet, label_for = read_labels(path), Sheet(), FeedbackReader(settings, labels).label_for
    if not rows:
        raise TonewireError("it has no rows.")
    if len(rows) > MAX_UPLOAD_ROWS:
        raise TonewireError(f"it has {len(rows):,} rows, and the limit is {MAX_UPLOAD_ROWS:,}. Split it.")
    labelled = [row for row in rows if row.label]
    sheet.unlabelled = len(rows) - len(labelled)
    given = defaultdict[str | None, set[str]](set)
    for row in labelled:
        given[row.id].update(filter(None, [label_for(row.label)]))
    done = set[str]()
    for start in range(0, len(labelled), BATCH):
        batch = labelled[start : start + BATCH]
        reviews = {review.row.id: review for review in read_where(db, "id", {row.id for row in batch})}
        for row in batch:
            if row.id is None:
                sheet.bad_rows.append((row, "It has no id."))
            elif (label := label_for(row.label)) is None:
                sheet.bad_rows.append((row, f"The label is none of {', '.join(labels)}."))
            elif len(given[row.id]) > 1:
                sheet.bad_rows.append((row, "Another row gives this id a different label."))
            elif (review := reviews.get(row.id)) is None:
                sheet.bad_rows.append((row, "The desk holds no review with this id."))
            elif row.id in done or label == _already_said(review, kind):
                sheet.unchanged += 1
            else:
                sheet.decisions.append(about(review, kind, label))
                done.add(row.id)
    return sheet


def _already_said(review: ShownReview, kind: Kind) -> str | None:
    return review.given.get(kind) if kind == "audit" else review.human_label
