"""Reads the labels that people gave: with their reviews, for training and evaluation, or by id alone."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from tonewire.errors import TonewireError
from tonewire.files.columns import Columns
from tonewire.files.fields import NO_FIELD, as_text, is_blank, listing
from tonewire.files.guess import Role
from tonewire.files.reviews import RatingReader, ReviewBatch, naming, unnamed_batches
from tonewire.files.stream import StrPath, display_name
from tonewire.files.write import without_guard
from tonewire.labels import SENTIMENTS, clean_label, label_for_rating, unify_labels

# These reviews are all held in memory, and a packed file can stand for far more of them than fit.
_ALWAYS_HELD_BYTES = 1 << 28
_HELD_FOR_A_BYTE = 40
_BYTES_A_ROW = 150


@dataclass
class LabelledReviews:
    """Parallel lists, one entry a review."""

    texts: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    groups: list[int] = field(default_factory=list)
    """The index in `files` of each review's file."""
    places: list[str] = field(default_factory=list)
    """Where each review stands in its file, such as `line 12`."""
    files: list[str] = field(default_factory=list)
    unlabelled: int = 0
    """How many rows were left out because they have neither a label nor a rating."""
    without_text: int = 0
    """How many were left out because they have no text, as when a customer gave only stars."""
    odd_ratings: int = 0
    """How many were left out because they have no label, and their rating cannot be read."""
    first_odd_rating: str = ""
    columns: list[str] = field(default_factory=list)
    """For each file, the columns that were read."""

    def __len__(self) -> int:
        return len(self.texts)

    def notes(self) -> list[str]:
        """Sentences that say which columns were read, and which rows were left out."""
        if len(set(self.columns)) == 1:
            notes = [f"Columns: {self.columns[0]}."]
        else:
            notes = [
                f"Columns of {file}: {used}." for file, used in zip(self.files, self.columns, strict=False)
            ]
        if self.without_text:
            notes.append(f"Rows left out because they have no text: {self.without_text:,}.")
        if self.unlabelled:
            notes.append(f"Rows left out because they have no label: {self.unlabelled:,}.")
        if self.odd_ratings:
            notes.append(f"Rows left out for an odd rating: {self.odd_ratings:,}. {self.first_odd_rating}")
        return notes


def read_labelled(
    paths: StrPath | Iterable[StrPath],
    columns: Columns = Columns(),  # noqa: B008
) -> LabelledReviews:
    """The texts and labels of one file or several. Stars stand in where a review has no label."""
    data = LabelledReviews()
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        with naming(path):
            _add_file(data, path, columns)
        data.files.append(display_name(path))
    data.labels = unify_labels(data.labels)
    return data


def _held_batches(path: StrPath, columns: Columns) -> Iterator[ReviewBatch]:
    """The batches of a file that is to be held in memory. A pipe has no size to go by."""
    size = Path(path).stat().st_size if Path(path).is_file() else None
    held = 0
    for batch in unnamed_batches(path, columns):
        batch.refuse_problems()
        held += sum(map(len, batch.texts)) + _BYTES_A_ROW * len(batch)
        if size is not None and held > (limit := max(_ALWAYS_HELD_BYTES, _HELD_FOR_A_BYTE * size)):
            raise TonewireError(
                f"its reviews take over {limit >> 20:,} MiB of memory, the limit for a file of its size. "
                "Use a sample of them, or save them as plain CSV."
            )
        yield batch


def _add_file(data: LabelledReviews, path: StrPath, columns: Columns) -> None:
    # Naming the rating's column, and not the label's, asks for the stars.
    if columns.rating not in (None, NO_FIELD) and columns.label is None and "rating" not in columns.optional:
        columns = replace(columns, label=NO_FIELD)
    ratings = RatingReader(columns.rating_scale)
    rows: list[tuple[str, str | None, float | None, str]] = []
    odd: set[int] = set()
    batch, doubt = None, None
    for batch in _held_batches(path, columns):
        labels = batch.labels()
        stars: list[float | None] = [None] * len(batch)
        if None in labels and doubt is None:
            try:
                stars = ratings.read(batch)
                odd.update(len(rows) + index for index in ratings.odd_rows)
            except TonewireError as error:
                doubt = error
        rows += zip(batch.texts, labels, stars, map(batch.where, range(len(batch))), strict=True)
    if batch is None:
        raise TonewireError("there are no reviews in it.")
    # Among labels of another kind, such as `pos` or `billing`, stars would add classes of their own.
    kinds = {label for _, label, _, _ in rows}
    use_stars = None in kinds and kinds <= {*SENTIMENTS, None}
    if use_stars and doubt:
        raise doubt
    if use_stars:
        ratings.check()
    before = len(data)
    for index, (text, written, rating, place) in enumerate(rows):
        label = written or (label_for_rating(rating, columns.rating_scale) if use_stars else None)
        if _is_no_text(text):
            data.without_text += 1
        elif label:
            data.texts.append(text)
            data.labels.append(label)
            data.groups.append(len(data.files))
            data.places.append(place)
        elif use_stars and index in odd and ratings.first_odd:
            data.odd_ratings += 1
            first = f"The first is in {display_name(path)}, {ratings.first_odd.message}"
            data.first_odd_rating = data.first_odd_rating or first
        else:
            data.unlabelled += 1
    if len(data) == before:
        names = f"The columns are: {listing(batch.finder.sample.values)}."
        if all(_is_no_text(text) for text, _, _, _ in rows):
            raise TonewireError(
                f"no review has any text. {names}", hint="Name its column with {text_column}."
            )
        raise TonewireError(
            f"no review with a text has a label or a rating. {names}",
            hint="Name the column with {label_column} or {rating_column}.",
        )
    used: list[Role] = ["text", "title", "label", "rating"] if use_stars else ["text", "title", "label"]
    data.columns.append(batch.finder.describe(used))


def _is_no_text(text: str) -> bool:
    """A database or a data frame writes `NULL` or `nan` where a customer gave only stars."""
    return is_blank(text) or (len(text) < 20 and not any(map(clean_label, text.split("\n"))))


class LabelRow(NamedTuple):
    """A label that a person gave to the review with an id."""

    where: str
    """Such as `row 12`."""
    id: str | None
    label: str | None
    """In lower case."""


def read_labels(path: StrPath, columns: Columns = Columns()) -> list[LabelRow]:  # noqa: B008
    """The ids and labels of a file that need have no text, such as a sheet of corrections."""
    columns = replace(columns, text=NO_FIELD, title=NO_FIELD, required=("id", "label"))
    with naming(path):
        return [
            LabelRow(batch.where(index), without_guard(as_text(id_).strip()) or None, label)
            for batch in _held_batches(path, columns)
            for index, (id_, label) in enumerate(zip(batch.ids, batch.labels(), strict=True))
        ]
