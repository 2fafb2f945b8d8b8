"""Keeps a recent digest of the database for the Today page.

The digest takes seconds, so a process of its own works it out: a thread would hold up every page.
"""

import logging
import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tonewire.labels import NEGATIVE, canonical_label
from tonewire_worker.desk import figures
from tonewire_worker.desk.database import position_at, read_outcomes, reading, second_of
from tonewire_worker.desk.digest import Digest, DigestReview, summarise
from tonewire_worker.desk.follower import Follower
from tonewire_worker.desk.reading import Details

log = logging.getLogger(__name__)

RECENT_SECONDS, BASELINE_SECONDS = 86_400, 7 * 86_400
# While nobody is looking, a digest is redone this seldom.
_UNWATCHED_SECONDS = 600.0
# For this long after someone has looked, it rests only `_REST` times the CPU time that it took.
# Its time by the clock would not do: on a busy machine that is mostly waiting, since it yields to others.
_WATCHED_SECONDS = 60.0
_REST = 4
_ROWS_AT_A_TIME = 20_000


def _reviews(path: Path, start: int) -> Iterator[DigestReview]:
    """Each stretch has its own transaction, since SQLite's log cannot be emptied during one."""
    decode, after = msgspec.json.Decoder(Details).decode, position_at(start)
    query = (
        "SELECT position, outcome, text, details FROM reviews WHERE position > ? ORDER BY position LIMIT ?"
    )
    while True:
        with reading(path) as db:
            outcomes, rows = read_outcomes(db), db.execute(query, [after, _ROWS_AT_A_TIME]).fetchall()
        if not rows:
            return
        for after, outcome, text, written in rows:
            details = decode(written)
            segments = details.segments | ({"language": details.language} if details.language else {})
            author = None if details.author is None else str(details.author)
            label, stars = outcomes[outcome].label, outcomes[outcome].actual
            may_complain = details.mixed or canonical_label(stars or "") == NEGATIVE
            yield DigestReview(after, second_of(after) * 1000, text, label, may_complain, segments, author)


def digest_of(path: Path) -> Digest:
    """The day up to the newest review, against the week before. Its ids are positions."""
    with reading(path) as db:
        end = figures.held(db).newest + 1
    reviews = _reviews(path, max(0, end - RECENT_SECONDS - BASELINE_SECONDS))
    return summarise(reviews, RECENT_SECONDS, BASELINE_SECONDS, until=end * 1000 - 1)


def _cpu_seconds_of_digests() -> float:
    """Of those that have ended. The desk starts no other process."""
    times = os.times()
    return times.children_user + times.children_system


class Rising:
    """Runs in a thread of its own, and redoes the digest when the reviews have changed."""

    def __init__(self, path: Path, follower: Follower) -> None:
        self._path, self._follower = path, follower
        self.digest: Digest | None = None
        self._changes, self._due, self._due_unwatched, self._watched_at = -1, 0.0, 0.0, 0.0
        self._process: subprocess.Popen[bytes] | None = None
        self.has_failed = False

    def latest(self) -> Digest | None:
        """None until the first is ready."""
        self._watched_at = time.monotonic()
        return self.digest

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(0.2):
            now, state = time.monotonic(), self._follower.status.state
            is_wanted = self.digest is None or now - self._watched_at < _WATCHED_SECONDS
            is_due = now > (self._due if is_wanted else self._due_unwatched)
            # Part of the history would make ordinary complaints look new.
            is_whole = self.digest is not None or state not in ("connecting", "loading")
            if is_due and is_whole and self._changes != self._follower.changes:
                before = _cpu_seconds_of_digests()
                self._redo(stop)
                # A digest of no reviews took only its start, and the first real one should not wait.
                took = _cpu_seconds_of_digests() - before if self.digest or self.has_failed else 0.0
                done = time.monotonic()
                self._due, self._due_unwatched = done + took * _REST, done + _UNWATCHED_SECONDS

    def _redo(self, stop: threading.Event) -> None:
        changes, command = self._follower.changes, [sys.executable, "-P", "-m", __name__, str(self._path)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as self._process:
            written, errors = self._process.communicate()
        self.has_failed = self._process.returncode != 0
        if not self.has_failed:
            digest = msgspec.json.decode(written, type=Digest)
            self.digest, self._changes = digest if digest.reviews else None, changes
        elif not stop.is_set():
            # Only the error's type is logged, since its message may quote a review.
            kinds = re.findall(r"^[\w.]+Error\b", errors.decode(errors="replace"), re.MULTILINE)
            cause = kinds[-1] if kinds else f"exit status {self._process.returncode}"
            log.warning("The digest failed with %s, and will be tried again.", cause)

    def close(self) -> None:
        if self._process:
            self._process.kill()


if __name__ == "__main__":
    os.nice(10)
    sys.stdout.buffer.write(msgspec.json.encode(digest_of(Path(sys.argv[1]))))
