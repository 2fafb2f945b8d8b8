"""The reviews to stream: the bundled samples with their staged incident, or a user's file."""

import random
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from tonewire.errors import TonewireError
from tonewire.files import NO_FIELD, Columns, display_name, read_reviews
from tonewire.labels import SENTIMENTS, label_for_rating

SEGMENTS = "category=category,app_version=app_version"
"""The worker's `--segment` for the bundled samples."""
APP_VERSIONS = ("4.0", "4.1", "4.2")

# Kafka takes records of about 1 MiB by default, and the labelled event holds the review as well.
MAX_EVENT_BYTES = 900_000


class DemoReview(NamedTuple):
    """A review to send."""

    fields: dict[str, Any]
    """The review event, less its id."""
    label: str | None
    """What its feedback will say."""


@dataclass(frozen=True)
class ReviewSupply:
    """All the reviews that a feeder can send. The bundled ones repeat, and a file's are sent once."""

    samples: list[DemoReview]
    repeats: bool
    note: str
    """What a reader of the accuracy figure must know."""
    incident: list[DemoReview] = field(default_factory=list)
    """Complaints of one problem, in one segment. Only the bundled samples have them."""

    def stream(self, shuffler: random.Random) -> Iterator[DemoReview]:
        if not self.repeats:
            yield from self.samples
        while self.repeats:
            for fields, label in shuffler.sample(self.samples, len(self.samples)):
                yield DemoReview(fields | {"app_version": shuffler.choice(APP_VERSIONS)}, label)


def load_source(path: Path | None, columns: Columns, labels: Collection[str] | None = None) -> ReviewSupply:
    """`labels` are the model's, where they are known: feedback can only name one of them."""
    return _own_file(path, columns, labels) if path else _bundled(labels)


def _bundled(labels: Collection[str] | None) -> ReviewSupply:
    rows = map(orjson.loads, files(__package__).joinpath("samples.jsonl").read_bytes().splitlines())
    samples: list[DemoReview] = []
    incident: list[DemoReview] = []
    for row in rows:
        label, group = row.pop("label"), incident if row.pop("incident", False) else samples
        group.append(DemoReview(row, label if labels is None or label in labels else None))
    note = f"The {len(samples)} samples repeat and are model-labelled: this accuracy is no benchmark."
    return ReviewSupply(samples, repeats=True, note=note, incident=incident)


def _own_file(path: Path, columns: Columns, labels: Collection[str] | None) -> ReviewSupply:
    name = display_name(path)
    stars_only = columns.rating not in (None, NO_FIELD) and columns.label is None
    samples = []
    for review in read_reviews(path, columns):
        if len(orjson.dumps(review.text)) > MAX_EVENT_BYTES:
            raise TonewireError(f"{name}: {review.where}: the review is over {MAX_EVENT_BYTES:,} bytes long.")
        label = None if stars_only else review.label
        if label and labels is not None and label not in labels:
            raise TonewireError(
                f"{name}: {review.where}: the label {label!r:.40} is not one of the model's "
                f"({', '.join(labels)}). Rename it with --label-map OLD=NEW, or give --label-column none."
            )
        if label is None and review.rating is not None:
            starred = label_for_rating(review.rating, columns.rating_scale)
            label = starred if starred in (labels or SENTIMENTS) else None
        samples.append(DemoReview({"text": review.text}, label))
    if not samples:
        raise TonewireError(f"{name}: there are no reviews in it.")
    if any(sample.label for sample in samples):
        return ReviewSupply(
            samples, repeats=False, note=f"Feedback comes from the labels or ratings in {name}."
        )
    return ReviewSupply(
        samples, repeats=False, note=f"{name} has no labels or ratings, so there is no feedback."
    )
