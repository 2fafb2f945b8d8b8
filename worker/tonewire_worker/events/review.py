"""Reads a review from a record."""

from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from itertools import compress, repeat
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, Field, StrictStr, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from tonewire.compiled.packed import Packed
from tonewire.limits import MAX_TEXT_BYTES
from tonewire_worker.config.events import EventSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.columns import SetAside, attempt, rows_without
from tonewire_worker.events.decoder import Decoder, require_size
from tonewire_worker.events.doubts import Doubt
from tonewire_worker.events.envelopes import Tombstone, changed_row
from tonewire_worker.events.identity import Id, WrittenId
from tonewire_worker.events.keys import key_reader
from tonewire_worker.events.paths import NO_FIELD, Event, column_at, kind_of, only, picker, types_of
from tonewire_worker.events.review_ratings import RatingReader
from tonewire_worker.events.review_texts import REASON, TextReader
from tonewire_worker.kafka.records import Record, Records

__all__ = ["Review", "ReviewEvent", "ReviewReader", "Reviews", "Tombstone"]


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


class ReviewReader:
    def __init__(self, settings: EventSettings) -> None:
        self.doubts: Counter[Doubt] = Counter()
        """What was odd about reviews that were read all the same. Whoever reports it clears it."""
        self._settings = settings
        self._decoder = Decoder(settings)
        more_texts = [f"text {place}" for place in range(1, len(settings.text_field))]
        self._paths = dict(zip(["text", *more_texts], settings.text_field, strict=True))
        self._paths |= {
            "id": settings.id_field,
            "title": settings.title_field,
            "rating": settings.rating_field,
        }
        if settings.plain_text:
            self._paths = {"text": "text", "id": NO_FIELD, "title": NO_FIELD, "rating": NO_FIELD}
        kinds = types_of(ReviewEvent)
        pick = picker({name: (kinds[name.split()[0]], path) for name, path in self._paths.items()})
        self._columns = {
            name: (column_at(path), _list_validator(kinds[name.split()[0]]))
            for name, path in self._paths.items()
        }
        self._key_id = key_reader(self._decoder, settings.id_field, REASON)
        self._expects_id = self._key_id is not None or self._paths["id"] != NO_FIELD
        self._texts = TextReader(settings, self._paths, pick, self.doubts)
        self._ratings = RatingReader(settings.rating_scale, self.doubts)
        self._is_plain_json = not (
            settings.plain_text or settings.debezium or settings.schema_registry_url or settings.output_fields
        )

    def read(self, record: Record) -> Review | Tombstone:
        """Raises `BadData` for a record that can never be read, and `Outage` for a registry that is down."""
        reviews, aside = self.read_all(Records.of([record]))
        if not aside:
            return reviews.ids[0], reviews.texts[0], reviews.ratings[0], reviews.originals.parts()[0]
        cause: BadData | Tombstone = aside[0]
        if isinstance(cause, BadData):
            raise cause
        return cause

    def read_all(self, records: Records) -> tuple[Reviews, SetAside]:
        """Column by column. For good reviews in plain JSON, no loop over the rows runs in Python."""
        aside: SetAside = {}
        events, originals = self._events(records, aside)
        fields = {name: self._column(name, events, aside) for name in self._columns}
        texts = self._texts.read_all(fields["text"], fields["title"], events, aside)
        ids = self._ids(fields["id"], records, aside)
        ratings = self._ratings.read_all(fields["rating"], aside)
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
                found = attempt(self.unwrap, row, aside, records[row])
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
            return [attempt(self._valid, row, aside, name, value) for row, value in enumerate(column)]

    def _valid(self, name: str, value: Any) -> Any:
        try:
            return self._columns[name][1]([value])[0]
        except ValidationError:
            role = name.split()[0]
            detail = (
                f"`{self._paths[name]}` is {kind_of(value)}, which cannot be the {role}. See --{role}-field"
            )
            raise BadData(REASON, detail) from None

    def _ids(self, ids: list[Any], records: Records, aside: SetAside) -> list[Any]:
        if self._key_id:
            ids = [attempt(self._key_id, row, aside, record) for row, record in enumerate(records)]
        for row in rows_without(ids):
            if ids[row] != 0 and row not in aside:
                topic, partition = records.sources[row]
                ids[row] = f"{topic}:{partition}:{records.offsets[row]}"
                if self._expects_id:
                    self.doubts["no_id"] += 1
        return ids

    def unwrap(self, record: Record) -> tuple[Event, bytes] | Tombstone:
        """The event that the paths start from, and the JSON of as much of it as goes into the output."""
        settings = self._settings
        if settings.plain_text:
            event, written = None if record.value is None else {"text": _plain_text(record.value)}, None
        else:
            event, written = self._decoder.event(record, REASON)
        if event is None:
            return Tombstone.PASSED_ON if settings.debezium else Tombstone.SKIPPED
        if settings.debezium and (row := changed_row(event)) is not event:
            if isinstance(row, Tombstone):
                return row
            event, written = row, None
        if settings.output_fields:
            return event, strict_json.write(only(event, [*filter(NO_FIELD.__ne__, settings.output_fields)]))
        return event, written or strict_json.write(event)


def _list_validator(kind: Any) -> Callable[[list[Any]], list[Any]]:
    return TypeAdapter(Annotated[list[kind], Field(fail_fast=True)]).validate_python


def _plain_text(value: bytes) -> str:
    require_size(value)
    try:
        return value.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadData("malformed", f"not UTF-8, at byte {error.start:,}") from None
