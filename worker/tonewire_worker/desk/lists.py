"""Finds the reviews that fit some filters, newest first, and reads them for showing."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import msgspec
import orjson

from tonewire.evaluation.confusion import name_of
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
_FEW_CHECKED = 20_000
_read_details = msgspec.json.Decoder(Details).decode


@dataclass(frozen=True)
class ShownReview:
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
    bound: dict[str, object] = {"limit": limit, "match": _match(db, filters)}
    if filters["q"] and not (filters.id or any(filters.terms)):
        return []
    table, conditions = "reviews AS found", ["found.rowid >= :low AND found.rowid < :high"]
    if bound["match"]:
        table = "words AS found"
        conditions.append("words MATCH :match")
    if filters.id:
        among = [review.row.position for review in read_where(db, "id", [filters.id])]
    elif filters["source"]:
        rows, is_one = _checked(db, filters)
        bound |= {"kind": filters["source"], "since": filters.second("checked-from") or 0}
        # A few are quickest to list. Where there are many, the list's first page is soon found by looking.
        listed = _positions(db, f"SELECT position AS rowid {rows} LIMIT {_FEW_CHECKED + 1}", bound)
        if len(listed) <= _FEW_CHECKED:
            among = listed if among is None else [*{*among} & {*listed}]
        else:
            conditions.append(is_one)
    if among is not None:
        low, high = max(low, min(among, default=high)), min(high, max(among, default=0) + 1)
        # The plus keeps FTS5 from starting its search again for each position.
        conditions.append(
            f"{'+' if bound['match'] else ''}found.rowid IN (SELECT value FROM json_each(:among))"
        )
    bound |= {"low": low, "high": min(high, before or high), "among": orjson.dumps(among).decode()}
    where = " AND ".join(conditions)
    return _positions(
        db, f"SELECT found.rowid AS rowid FROM {table} WHERE {where} ORDER BY 1 DESC LIMIT :limit", bound
    )


def _match(db: sqlite3.Connection, filters: Filters) -> str:
    """The search and the facets, in FTS5's query language. Empty if there are none."""
    wanted, excluded = (list(map(as_phrase, terms)) for terms in filters.terms)
    # With a source, these are what the feedback is about, and the review may have been labelled again since.
    skipped = ("model", "predicted", "shadow") if filters["source"] else ()
    wanted += [f'"{tag(name, value)}"' for name, value in filters.facets if name not in skipped]
    if excluded and not wanted:
        # FTS5 can only exclude from something, and every review has a label.
        wanted = [" OR ".join(f'"{tag("label", label)}"' for label in choices(db, "label"))]
    return " NOT ".join([f"({' AND '.join(wanted)})", *excluded]) if any(wanted) else ""


def _positions(db: sqlite3.Connection, query: str, bound: dict[str, object]) -> list[int]:
    """Fetched as one row, since each row means waiting for the interpreter while a batch is being read."""
    [found] = db.execute(f"SELECT json_group_array(rowid) FROM ({query})", bound).fetchone()
    return sorted(orjson.loads(found), reverse=True)


def _checked(db: sqlite3.Connection, filters: Filters) -> tuple[str, str]:
    """SQL for the reviews behind an accuracy figure or a cell: all of them, and whether `found` is one."""
    numbers = ",".join(
        str(number) for number, outcome in read_outcomes(db).items() if _fits(outcome, filters)
    )
    if filters["source"] == RATING:
        fits = f"outcome IN ({numbers}) AND position >= :since * {position_at(1)}"
        return (
            f"FROM reviews WHERE {fits}",
            f"EXISTS (SELECT 1 FROM reviews WHERE position = found.rowid AND {fits})",
        )
    fits = f"kind = :kind AND feedback.outcome IN ({numbers}) AND first_time >= :since * 1000"
    # CROSS JOIN makes SQLite start from the table on its left.
    own = f"reviews CROSS JOIN feedback USING (id) WHERE position = found.rowid AND {fits}"
    return f"FROM feedback CROSS JOIN reviews USING (id) WHERE {fits}", f"EXISTS (SELECT 1 FROM {own})"


def _fits(outcome: Outcome, filters: Filters) -> bool:
    has = {
        "model": outcome.model,
        "predicted": name_of(outcome.predicted),
        "actual": outcome.actual,
        "verdict": "right" if outcome.predicted == outcome.actual else "wrong",
        "shadow": outcome.shadow_model,
        "shadow-verdict": "right" if outcome.shadow == outcome.actual else "wrong",
    }
    return outcome.actual is not None and all(filters[name] in ("", value) for name, value in has.items())


def read(db: sqlite3.Connection, positions: Sequence[int]) -> Iterator[ShownReview]:
    """Those of the reviews that are still held, newest first."""
    for start in range(0, len(positions), BATCH):
        yield from read_where(db, "position", positions[start : start + BATCH])


def read_where(db: sqlite3.Connection, column: str, values: Collection[object]) -> list[ShownReview]:
    query = f"SELECT * FROM reviews WHERE {column} IN ({placeholders(len(values))}) ORDER BY position DESC"
    outcomes, rows = read_outcomes(db), map(ReviewRow._make, db.execute(query, [*values]))
    shown = {row.id: ShownReview(row, outcomes[row.outcome], _read_details(row.details), {}) for row in rows}
    query = (
        f"SELECT id, kind, label, time FROM feedback WHERE id IN ({placeholders(len(shown))}) ORDER BY time"
    )
    for id_, kind, label, time in db.execute(query, [*shown]):
        if label and time >= shown[id_].row.edited:
            shown[id_].given[kind] = label
    return list(shown.values())


def by_handle(db: sqlite3.Connection, handle: str) -> ShownReview | None:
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
