"""Reads the reviews in a batch of records, and sets aside the records that hold none."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import compress, count, islice, repeat
from operator import attrgetter, not_
from typing import Any, Literal, NamedTuple

from tonewire.files import NO_FIELD, leaves, name_rank, value_at
from tonewire.limits import MAX_TEXT_BYTES
from tonewire_worker.config.events import EventSettings, is_in_key
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.decoder import Decoder, Event, Tombstone, is_change
from tonewire_worker.events.fields import INVALID_REVIEW, ReviewFields, Segments, SetAside, join_parts
from tonewire_worker.events.identity import Id, key_reader
from tonewire_worker.kafka.records import Record, Records

Doubt = Literal["no_id", "no_text_field", "unusable_rating", "unavailable_text"]
"""What can be odd about a review that is labelled all the same."""

_FIELDS_LOOKED_AT = 1_000
# A batch is read in parts that fit the processor's cache once parsed, which saves 40% on nested events.
_PART_BYTES, _FEWEST_IN_PART = 100_000, 200


class Reviews(NamedTuple):
    """The reviews of a batch, a column for each part of them."""

    records: Records
    ids: list[Id]
    texts: list[str]
    """What the model reads."""
    ratings: list[str | None]
    """The label that the reviewer's own rating stands for."""
    segments: Segments
    copies: list[bytes]
    """The JSON of as much of each review as goes into its labelled event."""
    doubts: Counter[Doubt]
    """How many of the reviews have each doubt."""
    beyond_scale: list[int]
    """The rows whose rating is too high for the scale. They suggest that the other ratings are misread."""

    def extend(self, more: "Reviews") -> None:
        """Adds to every column but `records`."""
        self.beyond_scale.extend(len(self.ids) + row for row in more.beyond_scale)
        self.ids.extend(more.ids)
        self.texts.extend(more.texts)
        self.ratings.extend(more.ratings)
        self.copies.extend(more.copies)
        self.doubts.update(more.doubts)
        for name, values in more.segments.items():
            self.segments[name] += values


class ReviewReader:
    """Reads reviews as the settings describe them. What it reads from one batch never depends on another."""

    def __init__(self, settings: EventSettings) -> None:
        self._settings = settings
        self._decoder, self._fields = Decoder(settings), ReviewFields(settings)
        self._key_id = key_reader(self._decoder, settings.id_field, INVALID_REVIEW)
        self._expects_id = is_in_key(settings.id_field) or not (
            settings.id_field == NO_FIELD or settings.plain_text
        )

    def read_all(self, records: Records) -> tuple[Reviews, SetAside]:
        """The reviews, and the other rows in order. Raises `Outage` for a registry that is down."""
        size = max(_FEWEST_IN_PART, _PART_BYTES // len(next(filter(None, records.values), b" ")))
        reviews, aside = self._read_part(records[:size])
        for start in range(size, len(records), size):
            more, more_aside = self._read_part(records[start : start + size])
            reviews.extend(more)
            aside |= {start + row: cause for row, cause in more_aside.items()}
        kept = records.where([row not in aside for row in range(len(records))]) if aside else records
        return reviews._replace(records=kept), aside

    def _read_part(self, records: Records) -> tuple[Reviews, SetAside]:
        aside: SetAside = {}
        doubts: list[tuple[int, Doubt]] = []
        events, originals = self._events(records, aside)
        self._fields.open_embedded_json(events)
        texts = self._texts(events, aside, doubts)
        ids = self._ids(events, records, aside, doubts)
        if aside:
            kept = [row not in aside for row in range(len(records))]
            events, originals, ids, texts = (_where(each, kept) for each in (events, originals, ids, texts))
        counts = Counter(doubt for row, doubt in doubts if row not in aside)
        ratings, beyond_scale = self._fields.ratings(events), []
        labels = list(map(attrgetter("label"), ratings))
        if not all(labels) and (unusable := sum(map(attrgetter("is_unusable"), ratings))):
            counts["unusable_rating"] = unusable
            beyond_scale = [row for row, rating in enumerate(ratings) if rating.is_beyond_scale]
        segments, copies = self._fields.segments(events), self._fields.copies(events, originals)
        reviews = Reviews(records, ids, texts, labels, segments, copies, counts, beyond_scale)
        return reviews, dict(sorted(aside.items()))

    def unwrap(self, record: Record) -> tuple[Event, bytes] | Tombstone:
        """The event that the paths start from, and its JSON. Raises `BadData` if there is none."""
        if self._settings.debezium:
            return self._decoder.row(record, INVALID_REVIEW)
        if not self._settings.plain_text:
            event, original = self._decoder.event(record, INVALID_REVIEW)
            return Tombstone.SKIPPED if event is None else (event, original)
        if (text := self._decoder.text(record)) is None:
            return Tombstone.SKIPPED
        event = {"text": text}
        return event, strict_json.write(event)

    def _events(self, records: Records, aside: SetAside) -> tuple[list[Event], list[bytes]]:
        """Each event and its JSON. Ordinary records are read all at once, and the rest by `unwrap`."""
        if self._settings.plain_text:
            events, originals = list[Any]([None] * len(records)), [b""] * len(records)
        else:
            events, originals = self._decoder.ordinary_events(records, self._settings.debezium)
        # The error says that one of them is no object.
        with suppress(TypeError):
            if not any(map(dict.__contains__, events, repeat("payload"))):
                return events, originals
        for row, event in enumerate(events):
            if type(event) is not dict or "payload" in event:
                try:
                    found = self.unwrap(records[row])
                except BadData as error:
                    aside[row], found = _without_traceback(error), ({}, b"")
                if isinstance(found, Tombstone):
                    aside[row], found = found, ({}, b"")
                events[row], originals[row] = found
        return events, originals

    def _texts(self, events: list[Event], aside: SetAside, doubts: list[tuple[int, Doubt]]) -> list[str]:
        parts, placeholder = self._fields.text_parts(events, aside), self._settings.debezium_placeholder
        texts = join_parts(parts)
        for row in _rows_without(parts[1]):
            if row not in aside and not any(has_field(events[row], path) for path in self._fields.text_paths):
                _attempt(self._require_rating_only, events[row], row, aside)
                doubts.append((row, "no_text_field"))
        if any(placeholder in column for column in parts if any(column)):
            for row, review in enumerate(zip(*parts, strict=True)):
                if placeholder in review:
                    # A verdict on the rest would replace the one that was made on the whole review.
                    texts[row] = ""
                    doubts.append((row, "unavailable_text"))
        # A character takes up to four bytes.
        if max(map(len, texts), default=0) * 4 > MAX_TEXT_BYTES:
            for row, text in enumerate(texts):
                _attempt(_require_text_size, text, row, aside)
        return texts

    def _require_rating_only(self, event: Event) -> None:
        """With no text field, an event is a rating on its own, or a sign that the settings are wrong."""
        settings = self._settings
        missing = f"it has no `{'` or `'.join(settings.text_field)}`"
        if not settings.debezium and is_change(event):
            raise BadData(INVALID_REVIEW, f"{missing}, and looks like a change event. See --debezium")
        if value_at(event, settings.rating_field) is None:
            raise BadData(INVALID_REVIEW, f"{missing}, and no rating. See --text-field")
        advice = "See --text-field and --missing-text"
        if settings.missing_text == "dead-letter":
            raise BadData(INVALID_REVIEW, f"{missing}. {advice}")
        if settings.missing_text == "auto" and any(
            value and isinstance(value, str) and self._could_be_text(path)
            for path, value in islice(leaves(event), _FIELDS_LOOKED_AT)
        ):
            raise BadData(INVALID_REVIEW, f"{missing}, but another field is named like a text. {advice}")

    def _could_be_text(self, path: str) -> bool:
        """`review.body` could, as could a `body` beside the text field. `reply.body` is someone else's."""
        settings = self._settings
        if path in (settings.id_field, settings.title_field, settings.rating_field):
            return False
        return name_rank("text", path.removeprefix(settings.text_field[0].rpartition(".")[0] + ".")) == 0

    def _ids(
        self, events: list[Event], records: Records, aside: SetAside, doubts: list[tuple[int, Doubt]]
    ) -> list[Any]:
        if self._key_id:
            ids = [_attempt(self._key_id, record, row, aside) for row, record in enumerate(records)]
        else:
            ids = self._fields.ids(events, aside)
        for row in _rows_without(ids):
            if ids[row] != 0:
                topic, partition = records.sources[row]
                ids[row] = f"{topic}:{partition}:{records.offsets[row]}"
                if self._expects_id:
                    doubts.append((row, "no_id"))
        return ids


def _attempt(step: Callable[[Any], Any], value: Any, row: int, aside: SetAside) -> Any:
    """Takes one row's value through a step, unless the row is set aside. Bad data sets it aside."""
    if row not in aside:
        try:
            return step(value)
        except BadData as error:
            aside[row] = _without_traceback(error)
    return None


def _without_traceback(error: BadData) -> BadData:
    """The traceback would hold the whole batch until the garbage collector's next round."""
    return BadData(error.reason, error.detail)


def _rows_without(column: Sequence[object]) -> list[int]:
    return [] if all(column) else list(compress(count(), map(not_, column)))


def _where(column: list[Any], kept: list[bool]) -> list[Any]:
    return list(compress(column, kept))


def _require_text_size(text: str) -> None:
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise BadData("too_large", f"the text is longer than {MAX_TEXT_BYTES:,} bytes")


def has_field(event: Event, path: str) -> bool:
    """Whether the event has a field at the path, even one that is null."""
    parent, _, name = path.rpartition(".")
    holder = value_at(event, parent) if parent else event
    return path in event or (isinstance(holder, dict) and name in holder) or value_at(event, path) is not None
