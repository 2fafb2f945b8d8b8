"""Finds the reviews that fit some filters, newest first, and reads them for showing."""

import heapq
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import msgspec
import orjson

from tonewire.evaluation.confusion import ABSTAINED
from tonewire_worker.accuracy.soundness import RATING
from tonewire_worker.desk.database import (
    Outcome,
    ReviewRow,
    placeholders,
    position_at,
    read_outcomes,
    second_of,
)
from tonewire_worker.desk.filters import SEGMENT, Filters
from tonewire_worker.desk.reading import Details
from tonewire_worker.desk.search import as_phrase, tag
from tonewire_worker.desk.store import BATCH

_MOST_CHOICES = 200
_MOST_SEGMENTS = 12
_read_details = msgspec.json.Decoder(Details).decode


@dataclass(frozen=True)
class Shown:
    """A review with all that a page or a spreadsheet says of it."""

    row: ReviewRow
    outcome: Outcome
    details: Details
    given: dict[str, str]
    """The label that each kind of feedback gave this version of it, the latest last."""

    @property
    def second(self) -> int:
        return second_of(self.row.position)

    @property
    def human_label(self) -> str | None:
        return next(reversed(self.given.values()), None)

    @property
    def handle(self) -> str:
        """Names this version of the review in a form, so that a decision is about what the person saw."""
        return f"{self.row.position}.{self.row.offset}"


def find(
    db: sqlite3.Connection,
    filters: Filters,
    now: float,
    limit: int,
    before: int | None = None,
    among: Sequence[int] | None = None,
) -> list[int]:
    """The positions of up to `limit` reviews, of those below `before` and in `among`."""
    low, high = map(position_at, filters.span(now))
    high = min(high, before or high)
    if filters.id:
        among = [
            position for [position] in db.execute("SELECT position FROM reviews WHERE id = ?", [filters.id])
        ]
    elif filters["source"]:
        among = _checked(db, filters, low, high, limit)
    wanted, excluded = (list(map(as_phrase, terms)) for terms in filters.terms)
    # With a source, the model and its label are those that the feedback names.
    skipped = ("model", "predicted") if filters["source"] else ()
    wanted += [f'"{tag(name, value)}"' for name, value in filters.facets if name not in skipped]
    if filters["q"] and not (filters.id or any(filters.terms)):
        return []
    if excluded and not wanted:
        labels = [f'"{tag("label", label)}"' for label in choices(db, "label")]
        wanted = [f"({' OR '.join(labels)})"] if labels else []
    table, conditions = "reviews", "rowid >= :low AND rowid < :high"
    if wanted:
        table, conditions = "words", f"{conditions} AND words MATCH :match"
    if among is not None:
        low, high = max(low, min(among, default=high)), min(high, max(among, default=0) + 1)
        # The plus keeps FTS5 from starting its search again for each position.
        conditions += f" AND {'+' if wanted else ''}rowid IN (SELECT value FROM json_each(:among))"
    match = " NOT ".join([f"({' AND '.join(wanted)})", *excluded])
    query = f"SELECT rowid FROM {table} WHERE {conditions} ORDER BY rowid DESC LIMIT :limit"
    bound = {"low": low, "high": high, "match": match, "limit": limit, "among": orjson.dumps(among).decode()}
    return _positions(db, query, bound)


def _positions(db: sqlite3.Connection, query: str, bound: dict[str, object]) -> list[int]:
    """Fetched as one row, since each row means waiting for the interpreter while a batch is being read."""
    [found] = db.execute(f"SELECT json_group_array(rowid) FROM ({query})", bound).fetchone()
    return sorted(orjson.loads(found), reverse=True)


def _checked(db: sqlite3.Connection, filters: Filters, low: int, high: int, limit: int) -> list[int]:
    """The reviews behind an accuracy figure or a cell: the `limit` that were checked most recently."""
    numbers = [number for number, outcome in read_outcomes(db).items() if _fits(outcome, filters)]
    since = filters.second("checked-from") or 0
    if filters["source"] == RATING:
        query = """SELECT position AS rowid FROM reviews WHERE outcome = :number
                   AND position >= :low AND position < :high ORDER BY position DESC LIMIT :limit"""
        bound = {"low": max(low, position_at(since)), "high": high, "limit": limit}
        found = (_positions(db, query, {**bound, "number": number}) for number in numbers)
        return list(heapq.merge(*found, reverse=True))[:limit]
    query = f"""SELECT position AS rowid FROM (
                    SELECT id FROM feedback INDEXED BY feedback_by_outcome
                    WHERE kind = :kind AND outcome IN ({",".join(map(str, numbers))}) AND first_time >= :since
                    ORDER BY first_time DESC LIMIT :limit
                ) JOIN reviews USING (id)"""
    return _positions(db, query, {"kind": filters["source"], "since": since * 1000, "limit": limit})


def _fits(outcome: Outcome, filters: Filters) -> bool:
    has = {
        "model": outcome.model,
        "predicted": outcome.predicted or ABSTAINED,
        "actual": outcome.actual,
        "verdict": "right" if outcome.predicted == outcome.actual else "wrong",
        "shadow": outcome.shadow_model,
        "shadow-verdict": "right" if outcome.shadow == outcome.actual else "wrong",
    }
    return outcome.actual is not None and all(filters[name] in ("", value) for name, value in has.items())


def read(db: sqlite3.Connection, positions: Sequence[int]) -> Iterator[Shown]:
    """Those of the reviews that are still held, newest first."""
    for start in range(0, len(positions), BATCH):
        yield from read_where(db, "position", positions[start : start + BATCH])


def read_where(db: sqlite3.Connection, column: str, values: Collection[object]) -> list[Shown]:
    query = f"SELECT * FROM reviews WHERE {column} IN ({placeholders(len(values))}) ORDER BY position DESC"
    outcomes, rows = read_outcomes(db), map(ReviewRow._make, db.execute(query, [*values]))
    shown = {row.id: Shown(row, outcomes[row.outcome], _read_details(row.details), {}) for row in rows}
    query = (
        f"SELECT id, kind, label, time FROM feedback WHERE id IN ({placeholders(len(shown))}) ORDER BY time"
    )
    for id_, kind, label, time in db.execute(query, [*shown]):
        if label and time >= shown[id_].row.edited:
            shown[id_].given[kind] = label
    return list(shown.values())


def by_handle(db: sqlite3.Connection, handle: str) -> Shown | None:
    """None if that version of the review is no longer held."""
    position = handle.partition(".")[0]
    found = read(db, [int(position)]) if position.isdecimal() and len(position) < 19 else ()
    return next((review for review in found if review.handle == handle), None)


def choices(db: sqlite3.Connection, facet: str) -> list[str]:
    """The facet's commonest values, in alphabetical order."""
    query = "SELECT value FROM facets WHERE name = ? AND reviews > 0 ORDER BY reviews DESC LIMIT ?"
    return sorted((value for [value] in db.execute(query, [facet, _MOST_CHOICES])), key=str.casefold)


def segment_facets(db: sqlite3.Connection) -> list[str]:
    """Each segment's facet, such as `segment.route`."""
    names = [SEGMENT]
    query = "SELECT min(name) FROM facets WHERE name > ?"
    while len(names) <= _MOST_SEGMENTS and (name := db.execute(query, names[-1:]).fetchone()[0]):
        if not name.startswith(SEGMENT):
            break
        names.append(name)
    return names[1:]
