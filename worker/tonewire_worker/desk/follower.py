"""Follows the labelled and feedback topics into the store. It joins no group: its offsets are in the file."""

import logging
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Literal, NamedTuple

from tonewire.errors import TonewireError
from tonewire_worker.config.desk import DeskSettings
from tonewire_worker.desk.database import is_damage, read_state, write_state
from tonewire_worker.desk.reading import read_feedback, read_reviews
from tonewire_worker.desk.store import BATCH, Store
from tonewire_worker.errors import Outage
from tonewire_worker.events.labelled import LabelledReader
from tonewire_worker.kafka.admin import Admin, Topic
from tonewire_worker.kafka.port import Client, Consumer
from tonewire_worker.kafka.records import Offsets, Partition, Record, Records

log = logging.getLogger(__name__)

# How often the topics are looked at, which is also how an outage is noticed: a poll only comes back empty.
_LOOK_SECONDS = 2.0
_FORGET_FEEDBACK_SECONDS = 60.0


class Status(NamedTuple):
    """How the desk stands with Kafka."""

    state: Literal["connecting", "loading", "live", "waiting", "down", "full"]
    """`waiting` is for the labelled topic to exist, and `full` is a disk that takes no more."""
    detail: str = ""
    behind: int = 0
    """About how many records there are still to read."""
    no_feedback: str = ""
    """Why the feedback topic cannot be used, if it cannot."""


class Follower:
    """Runs in a thread of its own. Others read `status`, and `changes`, which rises with each batch."""

    def __init__(self, settings: DeskSettings, store: Store, admin: Admin, client: Client) -> None:
        self._settings, self._store, self._admin, self._client = settings, store, admin, client
        self._reader = LabelledReader(settings)
        self._forgot_feedback_at = -_FORGET_FEEDBACK_SECONDS
        self.status, self.changes = Status("connecting"), 0
        self.is_damaged = False
        """A page sets this when it finds the file corrupt."""

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self._follow(stop)
                continue
            except Outage as outage:
                self._report(Status("down", str(outage)))
            except sqlite3.Error as error:
                if is_damage(error):
                    self.is_damaged = True
                    continue
                if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                    raise
                self._report(Status("full", f"cannot write to {self._store.file.path}: {error}"))
            stop.wait(_LOOK_SECONDS)

    def _report(self, status: Status) -> None:
        if status.detail:
            log.warning("%s", status.detail)
        self.status = status

    def _follow(self, stop: threading.Event) -> None:
        """Returns when what there is to read has changed."""
        self._tidy()
        topics, no_feedback = self._look()
        if not topics:
            stop.wait(_LOOK_SECONDS)
            return
        positions = self._starts(topics)
        ends, looked_at = self._admin.offsets(positions, "stable"), time.monotonic()
        has_caught_up = self.status.state == "live"
        with closing(self._client.assign(dict(positions))) as consumer:
            while not stop.is_set():
                behind = sum(max(0, ends[partition] - at) for partition, at in positions.items())
                if not behind and not has_caught_up:
                    if self._look() != (topics, no_feedback):
                        return
                    has_caught_up = True
                is_live = has_caught_up and behind < 10 * BATCH
                self.status = Status("live" if is_live else "loading", "", behind, no_feedback)
                self._read(consumer, positions)
                if time.monotonic() - looked_at > _LOOK_SECONDS:
                    if self._tidy() or self._look() != (topics, no_feedback):
                        return
                    ends, looked_at = self._admin.offsets(positions, "stable"), time.monotonic()

    def _tidy(self) -> bool:
        """Forgets what is too old. Says whether the file was lost, and so is now empty."""
        if self.is_damaged or self._store.file.is_lost:
            self._start_afresh("The database is lost or damaged")
            return True
        with self._store.writing():
            while self._store.forget_oldest():
                self.changes += 1
            if time.monotonic() - self._forgot_feedback_at > _FORGET_FEEDBACK_SECONDS:
                self._store.forget_oldest_feedback_and_tombstones()
                self._forgot_feedback_at = time.monotonic()
        return False

    def _start_afresh(self, reason: str) -> None:
        log.warning("%s, so the desk reads everything from Kafka again.", reason, extra={"every_time": True})
        self.status = Status("loading")
        self._store.start_afresh()
        self.is_damaged = False
        self.changes += 1

    def _look(self) -> tuple[list[Topic], str]:
        """The topics to read, and why feedback cannot be used."""
        try:
            topics = [self._admin.readable_topic(self._settings.output)]
        except TonewireError as error:
            self._report(Status("down" if isinstance(error, Outage) else "waiting", str(error)))
            return [], ""
        if (name := self._settings.feedback_topic) is None:
            return topics, "the desk was started without --feedback-topic."
        if (feedback := self._admin.topic(name)) is None:
            return topics, f"there is no topic {name}. Create it, or correct --feedback-topic."
        with self._store.writing() as db:
            # Feedback can be read only once an event has shown what the model's labels are.
            return [*topics, feedback] if read_state(db, "labels") else topics, ""

    def _starts(self, topics: list[Topic]) -> Offsets:
        partitions = [partition for topic in topics for partition in topic.partitions]
        ids, ends = {topic.name: topic.id for topic in topics}, self._admin.offsets(partitions, "end")
        with self._store.writing() as db:
            stored = {p: at for p in partitions if (at := read_state(db, f"offset {p}")) is not None}
            is_same = all(read_state(db, f"topic {name}", id_) == id_ for name, id_ in ids.items())
        if not is_same or any(at > ends[partition] for partition, at in stored.items()):
            self._start_afresh("A topic was deleted and made again")
            stored = {}
        with self._store.writing() as db:
            for name, id_ in ids.items():
                write_state(db, f"topic {name}", id_)
        new = [partition for partition in partitions if partition not in stored]
        return stored | (self._admin.offsets(new, self._store.oldest_time) if new else {})

    def _read(self, consumer: Consumer, positions: Offsets) -> None:
        runs = consumer.poll(BATCH, 0.2).runs
        moved = {partition: run[-1].offset + 1 for partition, run in runs}
        for partition, at in consumer.passed(positions | moved).items():
            if at > moved.get(partition, positions[partition]):
                moved[partition] = at
        if moved:
            self.take(runs, moved)
            positions |= moved

    def take(self, runs: Sequence[tuple[Partition, Sequence[Record]]], offsets: Offsets) -> None:
        """Stores one poll's records, together with the offsets to go on from."""
        with self._store.writing() as db:
            for partition, run in runs:
                self._add(db, partition, Records.of(run, partition))
            for partition, at in offsets.items():
                write_state(db, f"offset {partition}", at)
            self._store.forget_oldest()
        self.changes += bool(runs)

    def _add(self, db: sqlite3.Connection, partition: Partition, records: Records) -> None:
        labels, now_ms = read_state(db, "labels", []), int(time.time() * 1000)
        if partition.topic != self._settings.output:
            self._store.add_feedback(read_feedback(self._settings, labels, records, now_ms))
            return
        run = read_reviews(self._reader, records, labels, now_ms)
        self._store.add_reviews(run.reviews, run.tombstones)
        if run.labels != labels:
            write_state(db, "labels", run.labels)
        if run.unreadable:
            log.warning("Skipped %d records of %s that are no labelled events.", run.unreadable, partition)
