"""Reads a review from a record."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import compress, islice, repeat
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, Field, StrictStr, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from tonewire.files.columns import Columns
from tonewire.files.values import as_rating
from tonewire.limits import MAX_TEXT_BYTES
from tonewire.pipeline.packed import Packed
from tonewire.ratings import RatingError, label_for_rating
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.columns import Result, rows_without
from tonewire_worker.events.decoder import Decoder, require_size
from tonewire_worker.events.envelopes import Tombstone, changed_row, is_change
from tonewire_worker.events.identity import Id, WrittenId
from tonewire_worker.events.keys import key_reader
from tonewire_worker.events.paths import NO_FIELD, Event, column_at, kind_of, leaves, only, picker, types_of
from tonewire_worker.events.settings import EventSettings
from tonewire_worker.records import Record, Records

__all__ = ["Doubt", "Review", "ReviewEvent", "ReviewReader", "Reviews", "Tombstone"]

_REASON = "invalid_review"
_LONGEST_RATING = 40
_FIELDS_LOOKED_AT = 1_000
_RATING_TYPES = frozenset({int, float, str, type(None)})
_KNOWN_RATINGS = 1_000

_Paragraphs = Annotated[list[StrictStr], Field(fail_fast=True), AfterValidator("\n".join)]
_Text = Annotated[StrictStr | _Paragraphs, Field(union_mode="left_to_right")]


class ReviewEvent(TypedDict, total=False):
    """A review, at the default paths. It needs a text or a rating, and may have any other fields."""

    id: Annotated[WrittenId | None, Field(description="Without one, the source position serves.")]
    text: Annotated[_Text | None, Field(description="The review, or a list of its paragraphs.")]
    title: Annotated[_Text | None, Field(description="It is read before the text.")]
    rating: Annotated[Any, Field(description="The reviewer's own rating: a number, or text such as 4/5.")]


# The id, the text that the model reads, the label that the reviewer's own rating stands for, and the
# original event as JSON.
Review = tuple[Id, str, str | None, bytes]


class Reviews(NamedTuple):
    """The same by column, with the records that held them."""

    records: Records
    ids: list[Id]
    texts: list[str]
    ratings: list[str | None]
    originals: Packed


SetAside = dict[int, BadData | Tombstone]
"""The rows of a batch that hold no review."""

Doubt = Literal["no_id", "no_text_field", "unusable_rating", "unavailable_text"]


class ReviewReader:
    def __init__(self, settings: EventSettings) -> None:
        self.doubts: Counter[Doubt] = Counter()
        """What was odd about reviews that were read all the same. Whoever reports it clears it."""
        self._settings = settings
        self._decoder = Decoder(settings)
        self._more_texts = [f"text {place}" for place in range(1, len(settings.text_field))]
        self._paths = dict(zip(["text", *self._more_texts], settings.text_field, strict=True))
        self._paths |= {
            "id": settings.id_field,
            "title": settings.title_field,
            "rating": settings.rating_field,
        }
        if settings.plain_text:
            self._paths = {"text": "text", "id": NO_FIELD, "title": NO_FIELD, "rating": NO_FIELD}
        kinds = types_of(ReviewEvent)
        self._pick = picker({name: (kinds[name.split()[0]], path) for name, path in self._paths.items()})
        self._columns = {
            name: (column_at(path), _list_validator(kinds[name.split()[0]]))
            for name, path in self._paths.items()
        }
        self._key_id = key_reader(self._decoder, settings.id_field, _REASON)
        self._expects_id = self._key_id is not None or self._paths["id"] != NO_FIELD
        self._placeholder = settings.debezium_placeholder
        self._rated: dict[float | str | None, str | None] = {}
        self._is_plain_json = not (
            settings.plain_text or settings.debezium or settings.schema_registry_url or settings.output_fields
        )

    def read(self, record: Record) -> Review | Tombstone:
        """Raises `BadData` for a record that can never be read, and `Outage` for a registry that is down."""
        reviews, aside = self.read_all(Records.of([record]))
        if not aside:
            return reviews.ids[0], reviews.texts[0], reviews.ratings[0], reviews.originals.parts()[0]
        if isinstance(aside[0], BadData):
            raise aside[0]
        return aside[0]

    def read_all(self, records: Records) -> tuple[Reviews, SetAside]:
        """Column by column. Only the rows that are unusual in some way meet a loop in Python."""
        aside: SetAside = {}
        events, originals = self._events(records, aside)
        fields = {name: self._column(name, events, aside) for name in self._columns}
        texts = self._texts(fields["text"], fields["title"], events, aside)
        ids = self._ids(fields["id"], records, aside)
        ratings = self._ratings(fields["rating"], aside)
        if not aside:
            return Reviews(records, ids, texts, ratings, originals), aside
        kept = [row not in aside for row in range(len(records))]
        ids, texts, ratings = (list(compress(column, kept)) for column in (ids, texts, ratings))
        originals = Packed.of(list(compress(originals.parts(), kept)))
        return Reviews(records.where(kept), ids, texts, ratings, originals), dict(sorted(aside.items()))

    def _events(self, records: Records, aside: SetAside) -> tuple[list[Event], Packed]:
        """Each event, and the JSON of it that goes into the output."""
        written: list[Any] = records.values
        events: list[Any] = [None] * len(records)
        if self._is_plain_json:
            if not all(written) or max(map(len, written), default=0) > MAX_TEXT_BYTES:
                written = [value if value and len(value) <= MAX_TEXT_BYTES else b"" for value in written]
            originals = Packed.of(written)
            events = strict_json.parse_ordinary(written, originals)
            # The error says that one of them is no object.
            with suppress(TypeError):
                if not any(map(dict.__contains__, events, repeat("payload"))):
                    return events, originals
        written = written.copy()
        for row, event in enumerate(events):
            if not isinstance(event, dict) or "payload" in event:
                found = _attempt(self.unwrap, row, aside, records[row])
                if isinstance(found, Tombstone):
                    aside[row] = found
                events[row], written[row] = found if isinstance(found, tuple) else ({}, b"")
        return events, Packed.of(written)

    def _column(self, name: str, events: list[Event], aside: SetAside) -> list[Any]:
        """One field of each event, validated."""
        pick, validate = self._columns[name]
        column = pick(events)
        try:
            return validate(column)
        except ValidationError:
            return [_attempt(self._valid, row, aside, name, value) for row, value in enumerate(column)]

    def _valid(self, name: str, value: Any) -> Any:
        try:
            return self._columns[name][1]([value])[0]
        except ValidationError:
            role = name.split()[0]
            detail = (
                f"`{self._paths[name]}` is {kind_of(value)}, which cannot be the {role}. See --{role}-field"
            )
            raise BadData(_REASON, detail) from None

    def _texts(self, texts: list[Any], titles: list[Any], events: list[Event], aside: SetAside) -> list[str]:
        is_whole = not (self._more_texts or self._placeholder in texts or self._placeholder in titles)
        unusual = rows_without(texts) if is_whole else range(len(texts))
        if any(titles):
            texts = [f"{title}\n{text}" if title else text for title, text in zip(titles, texts, strict=True)]
        for row in unusual:
            texts[row] = _attempt(self._unusual_text, row, aside, events[row]) or ""
        if max(map(len, texts), default=0) * 4 > MAX_TEXT_BYTES:
            for row, text in enumerate(texts):
                _attempt(_require_text_size, row, aside, text)
        return texts

    def _ids(self, ids: list[Any], records: Records, aside: SetAside) -> list[Any]:
        if self._key_id:
            ids = [_attempt(self._key_id, row, aside, record) for row, record in enumerate(records)]
        for row in rows_without(ids):
            if ids[row] != 0 and row not in aside:
                topic, partition = records.sources[row]
                ids[row] = f"{topic}:{partition}:{records.offsets[row]}"
                if self._expects_id:
                    self.doubts["no_id"] += 1
        return ids

    def _ratings(self, ratings: list[Any], aside: SetAside) -> list[Any]:
        """The labels that they stand for."""
        if set(map(type, ratings)) <= _RATING_TYPES:
            with suppress(KeyError):
                return list(map(self._rated.__getitem__, ratings))
        return [None if row in aside else self._rate(rating) for row, rating in enumerate(ratings)]

    def unwrap(self, record: Record) -> tuple[Event, bytes] | Tombstone:
        """The event that the paths start from, and the JSON of as much of it as goes into the output."""
        settings = self._settings
        if settings.plain_text:
            event, written = None if record.value is None else {"text": _plain_text(record.value)}, None
        else:
            event, written = self._decoder.event(record, _REASON)
        if event is None:
            return Tombstone.PASSED_ON if settings.debezium else Tombstone.SKIPPED
        if settings.debezium and (row := changed_row(event)) is not event:
            if isinstance(row, Tombstone):
                return row
            event, written = row, None
        if settings.output_fields:
            return event, strict_json.write(only(event, [*filter(NO_FIELD.__ne__, settings.output_fields)]))
        return event, written or strict_json.write(event)

    def _unusual_text(self, event: Event) -> str:
        fields = self._pick(event)
        texts = [fields[name] for name in ("text", *self._more_texts) if name in fields]
        if not texts:
            self._require_rated_only(fields, event)
            self.doubts["no_text_field"] += 1
        parts = [part for part in (fields.get("title"), *texts) if part]
        if self._placeholder in parts:
            # A verdict on the rest would replace the one that was made on the whole review.
            self.doubts["unavailable_text"] += 1
            return ""
        return "\n".join(parts)

    def _require_rated_only(self, fields: Event, event: Event) -> None:
        """With no text field, an event is a rating on its own, or a sign that the mapping is wrong."""
        settings = self._settings
        missing = f"it has no `{'` or `'.join(settings.text_field)}`"
        if not settings.debezium and is_change(event):
            raise BadData(_REASON, f"{missing}, and looks like a change event. See --debezium")
        if fields.get("rating") is None:
            raise BadData(_REASON, f"{missing}, and no rating. See --text-field")
        if settings.missing_text == "dead-letter":
            raise BadData(_REASON, f"{missing}. See --text-field and --missing-text")
        if settings.missing_text == "auto" and any(
            value and isinstance(value, str) and self._could_be_text(path)
            for path, value in islice(leaves(event), _FIELDS_LOOKED_AT)
        ):
            raise BadData(
                _REASON,
                f"{missing}, but another field is named like a text. See --text-field and --missing-text",
            )

    def _could_be_text(self, path: str) -> bool:
        """`review.body` could, as could a `body` beside the mapped text. `reply.body` is another's."""
        beside = self._paths["text"].rpartition(".")[0] + "."
        if path in self._paths.values():
            return False
        return _is_named_like_text(path.removeprefix(beside))

    def _rate(self, rating: Any) -> str | None:
        is_known_type, scale = type(rating) in _RATING_TYPES, self._settings.rating_scale
        if is_known_type and rating in self._rated:
            return self._rated[rating]
        try:
            if isinstance(rating, str) and len(rating) > _LONGEST_RATING:
                raise RatingError
            # Among stars, 0 is how many sites write "not rated".
            number = None if rating in (0, "0") and scale < 10 else as_rating(rating, scale)
        except RatingError:
            self.doubts["unusable_rating"] += 1
            return None
        label = None if number is None else label_for_rating(number, scale)
        if is_known_type and len(self._rated) < _KNOWN_RATINGS:
            self._rated[rating] = label
        return label


def _attempt(step: Callable[..., Result], row: int, aside: SetAside, *arguments: Any) -> Result | None:
    """Takes one row through a step, unless it is set aside. Bad data sets it aside."""
    if row not in aside:
        try:
            return step(*arguments)
        except BadData as error:
            # Its traceback would hold the whole batch until the garbage collector's next round.
            aside[row] = BadData(error.reason, error.detail)
    return None


def _list_validator(kind: Any) -> Callable[[list[Any]], list[Any]]:
    return TypeAdapter(Annotated[list[kind], Field(fail_fast=True)]).validate_python


def _require_text_size(text: str) -> None:
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise BadData("too_large", f"the text is longer than {MAX_TEXT_BYTES:,} bytes")


def _plain_text(value: bytes) -> str:
    require_size(value)
    try:
        return value.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadData("malformed", f"not UTF-8, at byte {error.start:,}") from None


@lru_cache(maxsize=1024)
def _is_named_like_text(path: str) -> bool:
    return bool(Columns().candidates("text", [path]))
