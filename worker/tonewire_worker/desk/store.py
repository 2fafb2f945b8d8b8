"""Keeps the database in step with reviews, their edits and tombstones, and feedback on them."""

import sqlite3
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from typing import NamedTuple

from tonewire.evaluation.confusion import name_of
from tonewire.labels import NEGATIVE, POSITIVE, canonical_label
from tonewire_worker.desk import database
from tonewire_worker.desk.database import Database, Outcome, ReviewRow, placeholders, position_at
from tonewire_worker.desk.search import indexed, tag
from tonewire_worker.events.versions import Change, Deletions

# The most rows that one call takes. It stays under SQLite's limit on a statement's parameters.
BATCH = 4_000

_POLES = {NEGATIVE, POSITIVE}

Facet = tuple[str, str]


class StoredReview(NamedTuple):
    """A labelled event, as the store takes it."""

    id: str
    key: bytes | None
    offset: int
    change: Change
    time: int
    outcome: Outcome
    facets: list[Facet]
    text: str
    details: bytes


class Tombstone(NamedTuple):
    """A record that deletes the reviews with its key."""

    key: bytes
    offset: int
    change: Change | None


class FeedbackRow(NamedTuple):
    """A person's word on a review. With no label, it withdraws the earlier word of its kind."""

    id: str
    kind: str
    """`audit`, `correction`, or `feedback` where it is unmarked."""
    time: int
    label: str | None
    predicted: str | None
    model: str | None
    """None where the feedback does not say whose label it is about."""


class _Version(NamedTuple):
    review: StoredReview
    edited: int
    edits: int


def _key_of(review: StoredReview | ReviewRow) -> bytes:
    """The key of the tombstones that delete it."""
    return review.key or review.id.encode()


def _next_version(review: StoredReview, earlier_text: str, edited: int, edits: int) -> _Version:
    if review.text == earlier_text:
        return _Version(review, edited, edits)
    return _Version(review, review.time, edits + 1)


@cache
def facets_of(outcome: Outcome) -> list[Facet]:
    """What a review can be filtered by, besides its segments, aspects and language."""
    model, predicted, label, rated, shadow_model, shadow, *_ = outcome
    holds = {
        ("label", name_of(label)): True,
        ("predicted", name_of(predicted)): True,
        ("model", model): True,
        ("shadow", shadow_model or ""): shadow_model,
        ("only", "against-stars"): label and rated and label != rated,
        ("only", "opposite-stars"): {canonical_label(each or "") for each in (label, rated)} == _POLES,
        ("only", "corrected"): label != predicted,
        ("only", "shadow-differs"): shadow_model and shadow != predicted,
    }
    return [facet for facet, is_so in holds.items() if is_so]


@cache
def _tags_of(outcome: Outcome) -> str:
    return " ".join(tag(*facet) for facet in facets_of(outcome))


class Store:
    """The only writer. Call its other methods inside `with store.writing()`."""

    def __init__(
        self, file: Database, retention: float, max_reviews: int, clock: Callable[[], float] = time.time
    ) -> None:
        self.file, self._retention, self._max_reviews, self._clock = file, retention, max_reviews, clock
        self._lock = threading.Lock()
        self._load()

    def _load(self) -> None:
        self._db = self.file.connection
        self._outcomes = database.read_outcomes(self._db)
        self._numbers = {outcome: number for number, outcome in self._outcomes.items()}
        self._new_facets, self._lessened_tags = set[Facet](), set[str]()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, so that a batch and its offsets are kept together or not at all."""
        with self._lock:
            try:
                with self._db:
                    yield self._db
                    # Not sooner, as a review that is relabelled goes out and comes back with only its tags.
                    unused = "DELETE FROM facets WHERE tag = ? AND reviews = 0"
                    self._db.executemany(unused, zip(self._lessened_tags))
                    self._lessened_tags.clear()
            except Exception:
                # The outcomes that this transaction numbered are gone with it.
                with suppress(sqlite3.Error):
                    self._load()
                raise

    def start_afresh(self) -> None:
        with self._lock:
            self.file.start_afresh()
            self._load()

    def close(self) -> None:
        with self._lock:
            self.file.close()

    @property
    def oldest_time(self) -> int:
        """In milliseconds. Nothing older is kept."""
        return max(0, int((self._clock() - self._retention) * 1000))

    def add_reviews(self, reviews: Sequence[StoredReview], tombstones: Collection[Tombstone]) -> None:
        """Takes a run of one partition."""
        deletions = self._deletions({*map(_key_of, reviews), *(each.key for each in tombstones)})
        # A tombstone that does not say where it came from deletes all that is before its offset.
        deleted_before = {key: offset for key, offset, change in tombstones if change is None}
        if tombstones:
            self._delete(tombstones, deletions, deleted_before)
        rows = {row.id: row for row in self._rows("id", {review.id for review in reviews})}
        latest: dict[str, _Version] = {}
        for review in reviews:
            if earlier := latest.get(review.id):
                is_gone = earlier.review.offset < deleted_before.get(_key_of(earlier.review), -1)
                if is_gone or review.change.replaces(earlier.review.change):
                    text = earlier.review.text
                    latest[review.id] = _next_version(review, text, earlier.edited, earlier.edits)
            elif (row := rows.get(review.id)) is None:
                latest[review.id] = _Version(review, 0, 0)
            elif review.change.replaces(row.change):
                latest[review.id] = _next_version(review, row.text, row.edited, row.edits)
        self._remove([row for row in rows.values() if row.id in latest])
        oldest = self.oldest_time
        kept = [
            version
            for version in latest.values()
            if (review := version.review).time >= oldest
            and deleted_before.get(key := _key_of(review), -1) < review.offset
            and not deletions.cover(key, review.change)
        ]
        self._insert(list(self._as_rows(kept)))
        self._join_feedback([version.review.id for version in kept])

    def _deletions(self, keys: Collection[bytes]) -> Deletions:
        query = f"SELECT * FROM deletions WHERE key IN ({placeholders(len(keys))})"
        return Deletions((key, Change(*change)) for key, *change in self._db.execute(query, [*keys]))

    def _delete(
        self, tombstones: Collection[Tombstone], deletions: Deletions, outright: Collection[bytes]
    ) -> None:
        """Adds the tombstones to `deletions` and to the file, and removes the reviews that they delete."""
        for key, _, change in tombstones:
            if change:
                deletions.add(key, change)
        keys = {each.key for each in tombstones}
        newest = [(key, *deletions[key]) for key in keys if key in deletions]
        self._db.executemany("REPLACE INTO deletions VALUES (?, ?, ?, ?, ?)", newest)
        by_id = self._rows("id", [key.decode(errors="replace") for key in keys])
        rows = [*self._rows("key", keys), *(row for row in by_id if row.key is None)]
        self._remove([r for r in rows if (key := _key_of(r)) in outright or deletions.cover(key, r.change)])

    def _as_rows(self, versions: list[_Version]) -> Iterator[ReviewRow]:
        last_in: dict[int, int] = {}
        # Most reviews are newer than all that are held, and then there is nothing to look up.
        [newest] = self._db.execute("SELECT coalesce(max(position), 0) FROM reviews").fetchone()
        for (id_, key, offset, change, time_ms, outcome, facets, text, details), edited, edits in versions:
            if (second := time_ms // 1000) not in last_in:
                span = position_at(second), position_at(second + 1) - 1
                query = "SELECT max(position) FROM reviews WHERE position BETWEEN ? AND ?"
                taken = span[0] <= newest and self._db.execute(query, span).fetchone()[0]
                last_in[second] = taken or span[0]
            position = last_in[second] = last_in[second] + 1
            key = None if key == id_.encode() else key
            number, tags = self._number(outcome), " ".join([tag(*facet) for facet in facets])
            self._new_facets.update(facets)
            yield ReviewRow(position, id_, key, offset, edited, edits, number, tags, text, details, *change)

    def add_feedback(self, feedback: Sequence[FeedbackRow]) -> None:
        """For each id and kind, the latest counts. The same word again keeps its first time."""
        self._db.executemany(
            """INSERT INTO feedback VALUES (?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE
               SET first_time = iif(
                       (label, predicted, model) IS (excluded.label, excluded.predicted, excluded.model),
                       first_time, excluded.time
                   ),
                   time = excluded.time, label = excluded.label, predicted = excluded.predicted,
                   model = excluded.model, outcome = NULL
               WHERE excluded.time >= time""",
            [(*each, each.time) for each in feedback],
        )
        self._join_feedback({each.id for each in feedback})

    def _join_feedback(self, ids: Collection[str]) -> None:
        """Scores the feedback on these reviews, and gives each review the latest label that it was given."""
        query = f"SELECT * FROM feedback WHERE id IN ({placeholders(len(ids))}) ORDER BY time"
        given = defaultdict[str, list[FeedbackRow]](list)
        for *fields, _, _ in self._db.execute(query, [*ids]):
            given[fields[0]].append(FeedbackRow(*fields))
        rows = {row.id: row for row in self._rows("id", given)}
        scores, stale, relabelled = [], [], []
        for id_, all_feedback in given.items():
            row = rows.get(id_)
            outcome = row and self._outcomes[row.outcome]
            label = outcome and outcome.predicted
            for feedback in (each for each in all_feedback if each.label):
                is_current = row and feedback.time >= row.edited
                label = feedback.label if is_current else label
                scored = _scored(feedback, outcome if is_current else None)
                scores.append((scored and self._number(scored), id_, feedback.kind))
            if row and outcome and label != outcome.label:
                stale.append(row)
                relabelled.append(row._replace(outcome=self._number(outcome._replace(label=label))))
        self._db.executemany("UPDATE feedback SET outcome = ? WHERE id = ? AND kind = ?", scores)
        self._remove(stale)
        self._insert(relabelled)

    def forget_oldest(self) -> bool:
        """Removes a batch of what is too old, or over the limit. Says whether there may be more."""
        [held] = self._db.execute("SELECT total(reviews) FROM facets WHERE name = 'label'").fetchone()
        query = "SELECT * FROM reviews WHERE position < ? ORDER BY position LIMIT ?"
        rows = self._db.execute(query, [position_at(self.oldest_time // 1000), BATCH]).fetchall()
        if len(rows) < (excess := min(BATCH, int(held) - self._max_reviews)):
            rows = self._db.execute("SELECT * FROM reviews ORDER BY position LIMIT ?", [excess]).fetchall()
        self._remove(list(map(ReviewRow._make, rows)))
        return len(rows) == BATCH

    def forget_oldest_feedback_and_tombstones(self) -> None:
        for table, time_ in (("feedback", "time"), ("deletions", "labelled")):
            query = f"SELECT {time_} + 1 FROM {table} ORDER BY {time_} DESC LIMIT 1 OFFSET ?"
            [over_limit] = self._db.execute(query, [self._max_reviews]).fetchone() or [0]
            self._db.execute(f"DELETE FROM {table} WHERE {time_} < ?", [max(over_limit, self.oldest_time)])

    def _number(self, outcome: Outcome) -> int:
        if outcome not in self._numbers:
            number = len(self._numbers) + 1
            self._db.execute(
                f"INSERT INTO outcomes VALUES (?, {placeholders(len(outcome))})", [number, *outcome]
            )
            self._numbers[outcome], self._outcomes[number] = number, outcome
        return self._numbers[outcome]

    def _rows(self, column: str, values: Collection[object]) -> list[ReviewRow]:
        query = f"SELECT * FROM reviews WHERE {column} IN ({placeholders(len(values))})"
        return list(map(ReviewRow._make, self._db.execute(query, [*values])))

    def _insert(self, rows: list[ReviewRow]) -> None:
        # FTS5 writes out what it has gathered whenever a row's position is below the one before.
        rows.sort()
        self._db.executemany(f"INSERT INTO reviews VALUES ({placeholders(len(ReviewRow._fields))})", rows)
        self._db.executemany("INSERT INTO words (rowid, text) VALUES (?, ?)", self._documents(rows))
        self._new_facets.update(*(facets_of(self._outcomes[n]) for n in {row.outcome for row in rows}))
        named = [(tag(*facet), *facet) for facet in self._new_facets]
        self._db.executemany("INSERT OR IGNORE INTO facets VALUES (?, ?, ?, 0)", named)
        self._new_facets.clear()
        self._count_facets(rows, +1)

    def _remove(self, rows: list[ReviewRow]) -> None:
        rows.sort()
        self._db.executemany("DELETE FROM reviews WHERE position = ?", [row[:1] for row in rows])
        self._db.executemany(
            "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)", self._documents(rows)
        )
        self._lessened_tags.update(self._count_facets(rows, -1))

    def _documents(self, rows: list[ReviewRow]) -> list[tuple[int, str]]:
        outcomes = self._outcomes
        return [(r.position, f"{indexed(r.text)} {r.tags} {_tags_of(outcomes[r.outcome])}") for r in rows]

    def _count_facets(self, rows: list[ReviewRow], sign: int) -> Iterable[str]:
        counts = Counter(chain.from_iterable(row.tags.split() for row in rows))
        for number, count in Counter(row.outcome for row in rows).items():
            counts.update(dict.fromkeys(_tags_of(self._outcomes[number]).split(), count))
        changes = [(sign * count, each) for each, count in counts.items()]
        self._db.executemany("UPDATE facets SET reviews = reviews + ? WHERE tag = ?", changes)
        return counts


def _scored(feedback: FeedbackRow, review: Outcome | None) -> Outcome | None:
    """What the feedback counts as. That needs its review, unless it names the model and its label."""
    if review and (feedback.model is None or (feedback.model, feedback.predicted) == review[:2]):
        # A review with no text is in no figure.
        is_blank = review.predicted is None and not review.has_text
        return None if is_blank else review._replace(label=feedback.label, actual=feedback.label)
    if feedback.model is None:
        return None
    return Outcome(feedback.model, feedback.predicted, feedback.label, feedback.label)
