"""A file's reviews: a batch at a time, or one by one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import is_
from pathlib import Path

from tonewire.errors import TonewireError
from tonewire.files.columns import SAMPLE_ROWS, Columns, FieldFinder
from tonewire.files.fields import Row, as_text, is_blank
from tonewire.files.formats import read_rows
from tonewire.files.json_records import as_json_lines
from tonewire.files.rows import UNREADABLE, Rows, count_extra_headers
from tonewire.files.stream import STANDARD_INPUT, StrPath, as_utf8, display_name, opened
from tonewire.labels import RatingError, ScaleError, clean_label, read_rating
from tonewire.limits import MAX_TEXT_BYTES

# A file may start with this many reviews that have only a rating.
_MOST_ROWS_WAITING = 50_000


@dataclass(frozen=True, slots=True)
class Review:
    """One review of a file."""

    id: str | None
    text: str
    """The title, if there is one, a newline, and the body."""
    label: str | None
    """In lower case."""
    rating: float | None
    where: str
    """Such as `line 12`."""
    record: Row
    """Every field, as the file has it."""


class RatingReader:
    """Reads a file's ratings. An odd one counts as none, but many mean a wrong column or a wrong scale."""

    def __init__(self, scale: float) -> None:
        self._scale = scale
        self._count = self._beyond_scale = 0
        self._first_beyond_scale: TonewireError | None = None
        self.odd = 0
        self.odd_rows: list[int] = []
        """The indices of the odd ratings in the last batch."""
        self.first_odd: TonewireError | None = None

    def read(self, batch: "ReviewBatch") -> list[float | None]:
        ratings: list[float | None] = []
        self.odd_rows = []
        for index, value in enumerate(batch.finder.values("rating", batch.rows)):
            try:
                ratings.append(read_rating(value, self._scale))
            except RatingError as error:
                ratings.append(None)
                # A row of totals has no text.
                if is_blank(batch.texts[index]):
                    continue
                error.message += f" It reads {value!r:.40}."
                self.odd += 1
                self.odd_rows.append(index)
                self.first_odd = self.first_odd or error.at(batch.where(index))
                if isinstance(error, ScaleError):
                    self._beyond_scale += 1
                    self._first_beyond_scale = self._first_beyond_scale or error.at(batch.where(index))
        self._count += len(ratings) - ratings.count(None)
        return ratings

    def check(self) -> None:
        """Ratings out of ten must not pass for stars, so over 5% beyond the scale is an error."""
        if self._first_beyond_scale and 20 * self._beyond_scale > self._count + self.odd:
            raise self._first_beyond_scale
        if self.first_odd and self.odd > self._count:
            self.first_odd.hint = (
                "Most of that column is so. Name the right one, or none, with {rating_column}. "
                "For words such as good and bad, give {label_column} and {label_map}."
            )
            raise self.first_odd


class ReviewBatch:
    """The reviews that one read of the file brought, held by column."""

    def __init__(self, records: Rows, finder: FieldFinder) -> None:
        self.records = records
        self.finder = finder
        self.texts = finder.texts(records.rows, records.problems)
        self.ids = finder.values("id", records.rows)
        if "" in self.ids:
            self.ids = [None if id_ == "" else id_ for id_ in self.ids]
        if max(map(len, self.texts)) * 4 > MAX_TEXT_BYTES:
            for index, text in enumerate(self.texts):
                if len(text.encode()) > MAX_TEXT_BYTES:
                    records.problems[index] = f"its text is over the limit of {MAX_TEXT_BYTES:,} bytes"
        for index in records.problems:
            self.texts[index] = ""

    def __len__(self) -> int:
        return len(self.records.rows)

    @property
    def rows(self) -> list[Row]:
        return self.records.rows

    def where(self, index: int) -> str:
        return f"{self.records.unit} {self.records.numbers[index]}"

    def labels(self) -> list[str | None]:
        renamed = {clean_label(old): clean_label(new) for old, new in self.finder.columns.label_map.items()}
        values = self.finder.values("label", self.rows)
        for index, value in enumerate(values):
            if isinstance(value, dict | list):
                raise TonewireError(f"{self.where(index)}: the label is a list or an object, not one value.")
        return [renamed.get(label, label) for label in map(clean_label, values)]

    def timestamps(self) -> list[int | None] | None:
        """Each review's time in milliseconds since 1970, or None if the file has no column for it."""
        if not self.finder.paths["time"]:
            return None
        self.finder.times.learn(written := self.finder.values("time", self.rows))
        return self.finder.times.read(written)

    def refuse_problems(self) -> None:
        if self.records.problems:
            raise TonewireError(self.first_problem())

    def first_problem(self) -> str:
        index = min(self.records.problems)
        return f"{self.where(index)} cannot be read: {self.records.problems[index]}."


@contextmanager
def naming(path: StrPath) -> Iterator[None]:
    """Puts the file's name before any complaint about it."""
    try:
        yield
    except TonewireError as error:
        raise error.at(display_name(path)) from None
    except RecursionError:
        raise TonewireError(f"{display_name(path)}: a value is too deeply nested.") from None
    except MemoryError:
        raise TonewireError(f"{display_name(path)}: there is not enough memory to read it.") from None


def unnamed_batches(path: StrPath, columns: Columns) -> Iterator[ReviewBatch]:
    """Rows wait while a column that is needed has not been seen, since JSON may have it only further on.

    In a file, they also wait for a date that shows whether the day or the month comes first.
    """
    finder, is_found = FieldFinder(columns), False
    waiting: list[Rows] = []
    may_wait_for_date = os.fspath(path) != STANDARD_INPUT
    for records in _from_first_review(path, columns):
        if not (records := _unwrapped(records, columns)).rows:
            continue
        waiting.append(records)
        has_room = sum(len(each.rows) for each in waiting) < _MOST_ROWS_WAITING
        if not is_found:
            finder.learn(records.rows, records.problems)
            if finder.sample.rows and (missing := finder.missing()):
                if has_room and (finder.paths["text"] or finder.paths["rating"]):
                    continue
                raise missing
            is_found = bool(finder.sample.rows)
        if may_wait_for_date:
            finder.times.learn(finder.values("time", records.rows))
            if may_wait_for_date := has_room and finder.times.is_undecided:
                continue
        while waiting:
            yield ReviewBatch(waiting.pop(0), finder)
    if waiting and not is_found and (missing := finder.missing()):
        raise missing
    for records in waiting:
        yield ReviewBatch(records, finder)


def _from_first_review(path: StrPath, columns: Columns) -> Iterator[Rows]:
    """A file's first batch is a whole sample, so that its columns do not depend on where a read ends."""
    batches = (records for records in read_rows(path, columns) if records.rows)
    if first := next(batches, None):
        is_file = os.fspath(path) != STANDARD_INPUT and Path(path).is_file()
        while is_file and len(first.rows) < SAMPLE_ROWS and (more := next(batches, None)):
            first = first.followed_by(more)
        yield first.without_first(count_extra_headers(first.rows))
        yield from batches


def _unwrapped(records: Rows, columns: Columns) -> Rows:
    if columns.unwrap is None:
        return records
    numbers: list[int] = []
    inner = Rows([], numbers, records.unit)
    for index, row in enumerate(records.rows):
        try:
            if index in records.problems:
                inner.add_unreadable(row.get(UNREADABLE), records.problems[index])
            elif (found := columns.unwrap(row)) is not None:
                inner.rows.append(found)
            else:
                continue
        except TonewireError as error:
            inner.add_unreadable(row, error.message)
        numbers.append(records.numbers[index])
    return records if len(numbers) == len(records.rows) and all(map(is_, inner.rows, records.rows)) else inner


def read_json_values(path: StrPath, encoding: str | None = None) -> Iterator[bytes]:
    """The JSON of each line of a file, or of each item of its array, for a caller that has its own parser."""
    with naming(path), opened(path) as raw:
        yield from as_json_lines(as_utf8(next(raw, b""), raw, encoding))


def read_batches(path: StrPath, columns: Columns = Columns()) -> Iterator[ReviewBatch]:  # noqa: B008
    """The file's reviews in order, in constant memory. `-` is standard input.

    A row that cannot be read stays in its place, with its cause in `batch.records.problems`.
    """
    with naming(path):
        yield from unnamed_batches(path, columns)


def read_reviews(path: StrPath, columns: Columns = Columns()) -> Iterator[Review]:  # noqa: B008
    """The file's reviews in order. A row that cannot be read is an error that names it."""
    ratings = RatingReader(columns.rating_scale)
    with naming(path):
        for batch in unnamed_batches(path, columns):
            batch.refuse_problems()
            fields = zip(batch.ids, batch.texts, batch.labels(), ratings.read(batch), batch.rows, strict=True)
            ratings.check()
            for index, (id_, text, label, rating, row) in enumerate(fields):
                yield Review(as_text(id_) or None, text, label, rating, batch.where(index), row)
