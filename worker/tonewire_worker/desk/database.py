"""The desk's SQLite file: its tables, and when it is thrown away.

It is a cache of Kafka. A file of a later format, or one built with other settings, is built again.
"""

import fcntl
import logging
import os
import sqlite3
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from tonewire.errors import TonewireError
from tonewire.evaluation.confusion import name_of
from tonewire_worker.desk.search import TOKENIZER
from tonewire_worker.events.versions import Change

log = logging.getLogger(__name__)

FORMAT_VERSION = 2
# SQLite keeps this in bytes 68 to 71 of the file. The desk replaces no file that lacks it.
_APPLICATION_ID = b"twdk"
# A review's position is its time in seconds, followed by this many bits that number it within that second.
# So every index is in order of time, and a stretch of time is a range of positions.
_PLACE_BITS = 24
# An id whose text has changed this often is shared by different reviews.
MANY_EDITS = 8
# The database is three files. A reader must not open some of the old ones and some of the new.
_REPLACING = threading.Lock()

_DELETIONS = """
CREATE TABLE deletions (key BLOB PRIMARY KEY, source, source_offset, written, labelled) WITHOUT ROWID;
CREATE INDEX deletions_by_time ON deletions (labelled);
"""
_SCHEMA = f"""
PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE state (name TEXT PRIMARY KEY, value BLOB);
CREATE TABLE outcomes (
    number INTEGER PRIMARY KEY, model, predicted, label, actual, shadow_model, shadow,
    has_text, beyond_scale
);
CREATE TABLE reviews (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, key BLOB, offset, edited, edits,
    outcome INTEGER NOT NULL, tags TEXT, text TEXT, details BLOB, source, source_offset, written, labelled
);
CREATE INDEX reviews_by_outcome ON reviews (outcome);
CREATE INDEX reviews_often_edited ON reviews (position, edits) WHERE edits >= {MANY_EDITS};
CREATE INDEX reviews_by_key ON reviews (key) WHERE key IS NOT NULL;
{_DELETIONS}
CREATE VIRTUAL TABLE words USING fts5 (text, content = '', columnsize = 0, tokenize = "{TOKENIZER}");
CREATE TABLE facets (tag TEXT PRIMARY KEY, name TEXT, value TEXT, reviews INTEGER) WITHOUT ROWID;
CREATE INDEX facets_by_size ON facets (name, reviews);
CREATE TABLE feedback (
    id TEXT, kind TEXT, time INTEGER, label, predicted, model, first_time INTEGER, outcome INTEGER,
    PRIMARY KEY (id, kind)
) WITHOUT ROWID;
CREATE INDEX feedback_by_outcome ON feedback (kind, outcome, first_time);
CREATE INDEX feedback_by_time ON feedback (time);
"""
# Format 1 did not keep where a review came from, so its reviews are ordered against later ones by time.
_FROM_FORMAT_1 = f"""
BEGIN;
ALTER TABLE reviews DROP COLUMN partition;
ALTER TABLE reviews ADD COLUMN source;
ALTER TABLE reviews ADD COLUMN source_offset DEFAULT 0;
ALTER TABLE reviews ADD COLUMN written;
ALTER TABLE reviews ADD COLUMN labelled DEFAULT 0;
UPDATE reviews SET written = (position >> {_PLACE_BITS}) * 1000;
{_DELETIONS}
"""


class Outcome(NamedTuple):
    """All that the figures tell reviews apart by. There are few, so a figure counts a few index ranges."""

    model: str
    predicted: str | None
    """The model's label, or None where it abstained."""
    label: str | None
    """The latest label that a person gave, or else the model's."""
    actual: str | None
    """What the model is scored against: for a review its stars, and for feedback its label."""
    shadow_model: str | None = None
    shadow: str | None = None
    has_text: bool = True
    beyond_scale: bool = False
    """Whether its rating is too high for the scale."""


class ReviewRow(NamedTuple):
    """A row of the table `reviews`."""

    position: int
    id: str
    key: bytes | None
    """The record's key, which a tombstone names. None where it is the id, or there is none."""
    offset: int
    """That of its labelled event."""
    edited: int
    """When its text last changed, in milliseconds, or 0. Earlier feedback was about other words."""
    edits: int
    outcome: int
    tags: str
    """Those for its segments, aspects and language."""
    text: str
    details: bytes
    """JSON of what is only shown: evidence, confidence and so on."""
    source: str | None
    source_offset: int
    written: int
    labelled: int

    @property
    def change(self) -> Change:
        return Change(self.source, self.source_offset, self.written, self.labelled)


def position_at(second: int) -> int:
    """The first position of that second."""
    return second << _PLACE_BITS


def second_of(position: int) -> int:
    return position >> _PLACE_BITS


def read_state(connection: sqlite3.Connection, name: str, default: Any = None) -> Any:
    row = connection.execute("SELECT value FROM state WHERE name = ?", [name]).fetchone()
    return orjson.loads(row[0]) if row else default


def write_state(connection: sqlite3.Connection, name: str, value: object) -> None:
    connection.execute("REPLACE INTO state VALUES (?, ?)", [name, orjson.dumps(value)])


def read_outcomes(connection: sqlite3.Connection) -> dict[int, Outcome]:
    return {number: Outcome(*rest) for number, *rest in connection.execute("SELECT * FROM outcomes")}


def placeholders(count: int) -> str:
    return ",".join("?" * count)


def is_damage(error: sqlite3.Error) -> bool:
    """Whether the file is gone or corrupt, as opposed to the disk being full or a query being wrong."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """A read-only connection that sees one moment, so that a page's figures agree with each other."""
    with ExitStack() as stack:
        with _REPLACING:
            connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
            stack.callback(connection.close)
            connection.executescript(
                "PRAGMA mmap_size = 4000000000; PRAGMA temp_store = MEMORY; BEGIN; SELECT 1 FROM state"
            )
        yield connection


class Database:
    """The file, held by one desk at a time, with its one connection for writing."""

    def __init__(self, path: Path, built_with: str) -> None:
        """`built_with` spells out every setting that the content depends on."""
        self.path = path
        # Removing a review from the index means folding its text just as it was folded before.
        self._built_with = [FORMAT_VERSION, unicodedata.unidata_version, built_with]
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._require_ours()
            self._lock = os.open(f"{path}.lock", os.O_CREAT | os.O_RDWR, 0o600)
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if not self._open_existing():
                self._create()
        except BlockingIOError:
            os.close(self._lock)
            raise TonewireError(f"another desk is using {path}. Give this one its own --database.") from None
        except OSError as error:
            raise TonewireError(f"cannot keep the --database at {path}: {error.strerror}.") from None

    def _require_ours(self) -> None:
        if self.path.exists():
            with self.path.open("rb") as file:
                header = file.read(72)
            if header and header[68:] != _APPLICATION_ID:
                raise TonewireError(
                    f"{self.path} is not a desk's database. Name another file with --database."
                )

    def _files(self) -> list[Path]:
        return [Path(f"{self.path}{suffix}") for suffix in ("", "-wal", "-shm")]

    def _open_existing(self) -> bool:
        if not self.path.exists():
            return False
        for file in filter(Path.exists, self._files()):
            file.chmod(0o600)
        try:
            self._connect()
            if read_state(self.connection, "built_with") == [1, *self._built_with[1:]]:
                self._upgrade_format_1()
            if read_state(self.connection, "built_with") == self._built_with:
                return True
        except sqlite3.DatabaseError:
            pass
        log.info("The database is damaged, or was built by another version or with other settings.")
        self.connection.close()
        return False

    def _upgrade_format_1(self) -> None:
        # That format indexed a model's own label `none` as an abstention, which only a rebuild puts right.
        outcomes = read_outcomes(self.connection).values()
        if all(name_of(label) == label for each in outcomes for label in each[1:3] if label):
            with self.connection:
                self.connection.executescript(_FROM_FORMAT_1)
                write_state(self.connection, "built_with", [2, *self._built_with[1:]])

    def _connect(self) -> None:
        self._inode = self.path.stat().st_ino
        self.connection = sqlite3.connect(self.path, check_same_thread=False)
        # A power cut may lose the last batches, together with their offsets, so they are read again.
        self.connection.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -64000; PRAGMA temp_store = MEMORY;"
            "PRAGMA wal_autocheckpoint = 16000; PRAGMA journal_size_limit = 128000000"
        )

    def _create(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # It is made under another name, so that it is never found with half of its tables.
        draft = Path(f"{self.path}.new")
        for file in (*self._files(), draft):
            file.unlink(missing_ok=True)
        # SQLite gives its other two files the permissions of this one.
        draft.touch(0o600)
        with closing(sqlite3.connect(draft)) as connection:
            connection.executescript(f"PRAGMA synchronous = OFF; {_SCHEMA}")
            with connection:
                write_state(connection, "built_with", self._built_with)
            connection.execute("PRAGMA journal_mode = WAL")
        draft.rename(self.path)
        self._connect()

    @property
    def is_lost(self) -> bool:
        try:
            return self.path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def start_afresh(self) -> None:
        with _REPLACING:
            self.connection.close()
            self._require_ours()
            self._create()

    def close(self) -> None:
        self.connection.close()
        os.close(self._lock)
