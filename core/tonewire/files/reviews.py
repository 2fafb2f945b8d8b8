"""Picks each review's fields out of a file's records."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from tonewire.errors import TonewireError
from tonewire.files.columns import NO_COLUMN, ROLES, Columns, Role
from tonewire.files.fields import join_texts
from tonewire.files.formats import read_records
from tonewire.files.records import Record, Records
from tonewire.files.stream import StrPath, display_name
from tonewire.files.values import as_label, as_rating, as_text, flattened
from tonewire.labels import RatingError
from tonewire.limits import MAX_TEXT_BYTES


@dataclass(frozen=True, slots=True)
class Review:
    id: str | None
    text: str
    """The title, if there is one, a newline, and the body."""
    label: str | None
    """In lower case."""
    rating: float | None
    where: str
    """Such as `line 12`."""
    record: Record
    """Every field, as the file has it."""


class ReviewBatch:
    """The reviews that one read of the file brought, held by column."""

    def __init__(self, records: Records, columns: Columns) -> None:
        self.records = records
        self._columns = columns
        self._rows = records.rows
        if any("." in (columns.named(role) or "") for role in ROLES):
            self._rows = list(map(flattened, self._rows))
        self._distinct_shapes = dict.fromkeys(map(tuple, self._rows))
        self.ids = self.values("id")
        if records.json and float in set(map(type, self.ids)):
            # orjson rounds an integer of more than 64 bits.
            exact = Records(list(map(json.loads, records.json)), records.numbers)
            self.ids = ReviewBatch(exact, columns).ids
        self.texts = self._texts()
        self._set_aside_long_texts()

    def __len__(self) -> int:
        return len(self._rows)

    def where(self, index: int) -> str:
        return f"{self.records.unit} {self.records.numbers[index]}"

    def names(self) -> list[str]:
        return list(dict.fromkeys(name for shape in self._distinct_shapes for name in shape))

    def has(self, role: Role) -> bool:
        return any(self._columns.candidates(role, shape) for shape in self._distinct_shapes)

    def values(self, role: Role) -> list[Any]:
        """Each review's value, or `None`. JSON records need not all have the same keys."""
        keys = {shape: self._columns.find(role, shape) for shape in self._distinct_shapes}
        found = set(keys.values()) - {None}
        if not found:
            return [None] * len(self)
        if len(found) == 1:
            key = found.pop() or ""
            return list(map(dict.get, self._rows, repeat(key)))
        return [row.get(keys[tuple(row)] or "") for row in self._rows]

    def labels(self) -> list[str | None]:
        renamed = {as_label(old): as_label(new) for old, new in self._columns.label_map.items()}
        values = self.values("label")
        for index, value in enumerate(values):
            if isinstance(value, dict | list):
                raise TonewireError(f"{self.where(index)}: the label is a list or an object, not one value.")
        return [renamed.get(label, label) for label in map(as_label, values)]

    def ratings(self) -> list[float | None]:
        ratings = []
        for index, value in enumerate(self.values("rating")):
            try:
                ratings.append(as_rating(value, self._columns.rating_scale))
            except RatingError as error:
                raise TonewireError(f"{self.where(index)}: {error} It reads {value!r:.40}.") from None
        return ratings

    def refuse_problems(self) -> None:
        if self.records.problems:
            raise TonewireError(self.first_problem())

    def first_problem(self) -> str:
        index = min(self.records.problems)
        return f"{self.where(index)} cannot be read: {self.records.problems[index]}."

    def _texts(self) -> list[str]:
        bodies = self._strings("text")
        if not self.has("title"):
            return bodies
        return join_texts(self._strings("title"), bodies)

    def _set_aside_long_texts(self) -> None:
        if max(map(len, self.texts)) * 4 > MAX_TEXT_BYTES:
            for index, text in enumerate(self.texts):
                if len(text.encode()) > MAX_TEXT_BYTES:
                    self.records.problems[index] = f"its text is over the limit of {MAX_TEXT_BYTES:,} bytes"
                    self.texts[index] = ""

    def _strings(self, role: Role) -> list[str]:
        values = self.values(role)
        if set(map(type, values)) == {str} and not self.records.may_hold_surrogates:
            return values
        for index, value in enumerate(values):
            if isinstance(value, dict | list):
                self.records.problems[index] = (
                    f"its {role} is a list or an object; name a field in it as --{role}-column OUTER.INNER"
                )
                values[index] = None
        return list(map(as_text, values))


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Puts the file's name before any complaint about it."""
    try:
        yield
    except TonewireError as error:
        raise TonewireError(f"{display_name(path)}: {error}") from None


def unnamed_batches(path: StrPath, columns: Columns) -> Iterator[ReviewBatch]:
    text_seen = False
    for records in read_records(path, columns):
        if not records.rows:
            continue
        batch = ReviewBatch(records, columns)
        if not text_seen and len(records.problems) < len(batch):
            for role in ROLES:
                if (role == "text" or columns.named(role) not in (None, NO_COLUMN)) and not batch.has(role):
                    raise columns.missing(role, batch.names())
            text_seen = True
        yield batch


def read_batches(path: StrPath, columns: Columns = Columns()) -> Iterator[ReviewBatch]:  # noqa: B008
    """The file's reviews in order, in constant memory. `-` is standard input.

    A row that cannot be read stays in its place, with its cause in `batch.records.problems`.
    """
    with naming(path):
        yield from unnamed_batches(path, columns)


def read_reviews(path: StrPath, columns: Columns = Columns()) -> Iterator[Review]:  # noqa: B008
    """The file's reviews in order. A row that cannot be read is an error that names it."""
    with naming(path):
        for batch in unnamed_batches(path, columns):
            batch.refuse_problems()
            fields = zip(batch.ids, batch.texts, batch.labels(), batch.ratings(), strict=True)
            for index, (id_, text, label, rating) in enumerate(fields):
                record = batch.records.rows[index]
                yield Review(as_text(id_) or None, text, label, rating, batch.where(index), record)
