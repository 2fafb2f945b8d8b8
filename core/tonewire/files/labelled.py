"""Reads labelled reviews, for training and evaluation."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field

from tonewire.errors import TonewireError
from tonewire.files.columns import NO_COLUMN, Columns, listing
from tonewire.files.reviews import naming, unnamed_batches
from tonewire.files.stream import StrPath, display_name
from tonewire.labels import SENTIMENTS, label_for_rating, unify_labels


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

    def __len__(self) -> int:
        return len(self.texts)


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


def _add_file(data: LabelledReviews, path: StrPath, columns: Columns) -> None:
    # Naming the rating's column, and not the label's, asks for the stars.
    stars_only = columns.rating not in (None, NO_COLUMN) and columns.label is None
    rows: list[tuple[str, str | None, str | None, str]] = []
    names: list[str] = []
    star_error = None
    for batch in unnamed_batches(path, columns):
        batch.refuse_problems()
        names = names or batch.names()
        nothing: list[str | None] = [None] * len(batch)
        labels, stars = nothing if stars_only else batch.labels(), nothing
        if None in labels and star_error is None:
            try:
                scale = columns.rating_scale
                stars = [
                    None if value is None else label_for_rating(value, scale) for value in batch.ratings()
                ]
            except TonewireError as error:
                star_error = error
        rows += zip(batch.texts, labels, stars, map(batch.where, range(len(batch))), strict=True)
    # Among labels of another kind, such as `pos` or `billing`, stars would add classes of their own.
    use_stars = {label for _, label, _, _ in rows} <= {*SENTIMENTS, None}
    if use_stars and star_error:
        raise star_error
    before = len(data)
    for text, written, starred, place in rows:
        if label := written or (starred if use_stars else None):
            data.texts.append(text)
            data.labels.append(label)
            data.groups.append(len(data.files))
            data.places.append(place)
        else:
            data.unlabelled += 1
    if not rows:
        raise TonewireError("there are no reviews in it.")
    if len(data) == before:
        raise TonewireError(
            "no review has a label or a rating. Name the column with --label-column or --rating-column. "
            f"The columns are: {listing(names)}."
        )
