"""The labelled event: its model, how it is written with its headers, and how it is read back.

For speed it is joined from pieces that are JSON already. Tests hold those bytes to the model.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from tonewire.evaluation.confusion import ABSTAINED
from tonewire_worker.config.events import FieldSettings
from tonewire_worker.events import strict_json
from tonewire_worker.events.decoder import Event
from tonewire_worker.events.fields import ReviewFields, Segments
from tonewire_worker.events.review import Reviews
from tonewire_worker.kafka.records import Header

LABEL_HEADER = "tonewire.label"
_TIMESTAMP, _REVIEW = b',"timestamp":', b'},"review":'
# A consumer would decode our JSON by these. They come from HTTP, CloudEvents, Spring and three registries.
_DESCRIBES_VALUE = re.compile(
    r"content[-_]?(?:type|encoding|length)|ce[-_].*|__(?:content|key)?typeid__|spring\.kafka\.serialization"
    r"\.selector|__value_schema_id|apicurio\.value\..*|value\.schema\.version\.id",
    re.IGNORECASE | re.DOTALL,
)

Probability = Annotated[float, Field(ge=0, le=1)]


class _Part(BaseModel):
    model_config = ConfigDict(strict=True, use_attribute_docstrings=True)


class Phrase(_Part):
    """A piece of evidence."""

    text: str
    """Words of the review, as it has them."""
    weight: float
    """What they add to the log odds of positive against negative."""


class Aspect(_Part):
    """The verdict on one aspect. It has no label or confidence where the model abstains."""

    label: str | None
    confidence: Probability | None
    clause: str
    """The words of the review that mention the aspect."""


class Source(_Part):
    """The record that the review came from."""

    topic: str
    partition: Annotated[int, Field(ge=0)]
    offset: Annotated[int, Field(ge=0)]
    timestamp: int
    """The record's Kafka timestamp, in milliseconds since 1970, or -1 if it has none."""


class ShadowAnswer(_Part):
    """What the shadow model says of the review."""

    model: str
    label: str | None


class LabelledEvent(_Part):
    """A review with its verdict. The record keeps the review's key."""

    id: str | int
    """The review's id, or `topic:partition:offset` if it has none."""
    label: str | None
    """One of the model's labels, or null where the model abstains."""
    reason: Literal["no_text", "no_known_words", "unsupported_language"] | None = None
    """Why the model abstains. Only an abstention has it."""
    confidence: Probability | None
    """The label's probability."""
    mixed: bool
    """Whether the review both praises and complains."""
    scores: dict[str, Probability]
    """Each label's probability. Empty for an abstention."""
    evidence: list[Phrase]
    """The phrases that weighed most."""
    language: str | None = None
    """The language of the text, as an ISO 639-1 code, or null if the model cannot tell."""
    aspects: dict[str, Aspect] | None = None
    """With `--aspects`, a verdict on each aspect that the review mentions."""
    model: str
    """The id of the model."""
    shadow: ShadowAnswer | None = None
    """Only with `--shadow-model`."""
    segments: dict[str, str] | None = None
    """With `--segment`, the review's value for each segment that it has one for."""
    source: Source
    review: dict[str, Any] | None
    """The original event, as far as `--output-fields` and `--drop-fields` let it through."""
    review_omitted: bool = False
    """There, and true, only where the event would be too big for its topic. Then `review` is null."""


def write_events(reviews: Reviews, verdicts: Sequence[bytes], shadows: Iterable[bytes] = ()) -> list[bytes]:
    """The events for a topic. `verdicts` is from `Verdicts.to_json`, and `shadows` from `write_shadow`."""
    records = reviews.records
    # Kafka allows no character in a topic's name that JSON would escape.
    openings = {
        source: f',"source":{{"topic":"{source.topic}","partition":{source.partition},"offset":'.encode()
        for source in set(records.sources)
    }
    source = [
        map(openings.__getitem__, records.sources),
        strict_json.write_all(records.offsets),
        strict_json.write_all(records.timestamps, _TIMESTAMP, _REVIEW),
    ]
    verdict = [verdicts, shadows] if shadows else [verdicts]
    return _join(reviews.ids, verdict, reviews.segments, source, reviews.copies)


def write_lines(
    ids: Sequence[Any],
    verdicts: Sequence[bytes],
    unit: str,
    numbers: Sequence[int],
    copies: Sequence[bytes],
    segments: Segments,
    timestamps: Sequence[int | None] | None = None,
) -> bytes:
    """The events for a file, as JSON Lines. Their source is a number of some `unit`, such as a line.

    >>> write_lines(["a"], [b'"label":null'], "row", [2], [b"{}"], {})
    b'{"id":"a","label":null,"source":{"row":2},"review":{}}\\n'
    """
    source = [
        strict_json.write_all(numbers, f',"source":{{"{unit}":'.encode()),
        repeat(_REVIEW) if timestamps is None else strict_json.write_all(timestamps, _TIMESTAMP, _REVIEW),
    ]
    return b"\n".join([*_join(ids, [verdicts], segments, source, copies), b""])


def _join(
    ids: Sequence[Any],
    verdict: Sequence[Iterable[bytes]],
    segments: Segments,
    source: Sequence[Iterable[bytes]],
    copies: Sequence[bytes],
) -> list[bytes]:
    """`source` ends in `_REVIEW`. Each column costs time, so fixed text is joined to its neighbour first."""
    columns = [strict_json.write_all(ids, b'{"id":', b","), *verdict]
    if segments:
        columns.append(_segments_json(segments))
    columns += *source, copies, repeat(b"}")
    return list(map(b"".join, zip(*columns, strict=False)))


def _segments_json(segments: Segments) -> Iterable[bytes]:
    rows = list(zip(*segments.values(), strict=True))
    written = {row: b',"segments":' + strict_json.write(_present(segments, row)) for row in set(rows)}
    return map(written.__getitem__, rows)


def _present(names: Iterable[str], values: Iterable[str | None]) -> dict[str, str]:
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


def write_shadow(model: str, label: str | None) -> bytes:
    return b',"shadow":' + strict_json.write({"model": model, "label": label})


def without_review(event: bytes, copy: bytes) -> bytes:
    """The event that ends in this copy of its review, with a note in place of the copy."""
    return event[: -len(copy) - 1] + b'null,"review_omitted":true}'


def label_header(label: str | None) -> Header:
    return LABEL_HEADER, (ABSTAINED if label is None else label).encode()


def copied_headers(headers: Iterable[Header]) -> list[Header]:
    """Those of a review's headers that stay true of a record with a new value. A null becomes empty."""
    return [(name, content or b"") for name, content in headers if _is_copied(name)]


@lru_cache(maxsize=256)
def _is_copied(name: str) -> bool:
    return name != LABEL_HEADER and not _DESCRIBES_VALUE.fullmatch(name)


class LabelledEvents(NamedTuple):
    """Labelled events that were read back, a column for each part of them."""

    events: list[Event | None]
    """None for a tombstone, and for anything else that is no labelled event."""
    texts: list[str]
    """What the model read. It is empty where the event's copy of the review lacks it."""
    ratings: list[float | None]
    rating_labels: list[str | None]
    segments: list[dict[str, str]]
    """The event's own, and those that the settings find in its copy of the review."""
    beyond_scale: list[bool]
    """Whether the rating is too high for the scale."""


class LabelledReader:
    """Reads the worker's output, given the settings that it was written with."""

    def __init__(self, settings: FieldSettings) -> None:
        self._fields = ReviewFields(settings)

    def read_all(self, values: Sequence[bytes | None]) -> LabelledEvents:
        """Each column is in step with `values`."""
        parsed = strict_json.parse_all([value or b"" for value in values], check_depth=False)
        events = [event if _is_labelled(event) else None for event in parsed]
        reviews = [(event and event.get("review")) or {} for event in events]
        self._fields.open_embedded_json(reviews)
        texts = [
            "" if event is None or event.get("reason") == "no_text" else text
            for event, text in zip(events, self._fields.texts(reviews), strict=True)
        ]
        segments = [(event and event.get("segments")) or {} for event in events]
        if found := self._fields.segments(reviews):
            rows = zip(segments, *found.values(), strict=True)
            segments = [own | _present(found, more) for own, *more in rows]
        ratings = self._fields.ratings(reviews)
        numbers, labels = [rating.number for rating in ratings], [rating.label for rating in ratings]
        beyond_scale = [rating.is_beyond_scale for rating in ratings]
        return LabelledEvents(events, texts, numbers, labels, segments, beyond_scale)


def _is_labelled(event: Any) -> bool:
    return (
        type(event) is dict
        and type(event.get("id")) in (str, int)
        and type(event.get("label", 0)) in (str, type(None))
        and type(event.get("review") or {}) is dict
        and type(event.get("segments") or {}) is dict
    )
