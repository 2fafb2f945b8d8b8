"""Takes from a batch of reviews what the settings name: texts, ratings, segments and the copy to pass on.

It works a column at a time, so that ordinary reviews need no loop in Python.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from itertools import repeat
from typing import Annotated, Any, NamedTuple, get_type_hints

from pydantic import AfterValidator, Field, StrictStr, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from tonewire.files import NO_FIELD, from_mongodb, join_text, join_texts, values_at
from tonewire.labels import RatingError, ScaleError, label_for_rating, read_rating
from tonewire_worker.config.events import FieldSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.decoder import Event
from tonewire_worker.events.identity import WrittenId

INVALID_REVIEW = "invalid_review"
_LONGEST_SEGMENT_VALUE = 200
_REMEMBERED_NAMES = 500
# A file's second column with the name `email` is read as, say, `email (7)`.
_REPEATED_COLUMN = re.compile(r" \(\d+\)$")

SetAside = dict[int, Any]
"""The rows of a batch that hold no review, each with its `BadData` or its `Tombstone`."""
Segments = dict[str, list[str | None]]
"""Each review's value, by the segment's name. None where the review has none."""

_Paragraphs = Annotated[
    list[StrictStr], Field(fail_fast=True), AfterValidator(lambda parts: join_text(*parts))
]
_Text = Annotated[StrictStr | _Paragraphs, Field(union_mode="left_to_right")]


class ReviewEvent(TypedDict, total=False):
    """A review, at the default paths. It needs a text or a rating, and may have any other fields."""

    id: Annotated[WrittenId | None, Field(description="Without one, the source position serves.")]
    text: Annotated[_Text | None, Field(description="The review, or a list of its paragraphs.")]
    title: Annotated[_Text | None, Field(description="It is read before the text.")]
    rating: Annotated[Any, Field(description="The reviewer's own rating: a number, or text such as 4/5.")]


class Rating(NamedTuple):
    """A reviewer's own rating. It has no number or label if the review is unrated, or if it is unusable."""

    number: float | None = None
    label: str | None = None
    is_unusable: bool = False
    is_beyond_scale: bool = False


class ReviewFields:
    """Finds the fields of reviews that are parsed already. The worker and the commands for files share it.

    >>> fields = ReviewFields(FieldSettings(segment="land=by.land", drop_fields="by.email"))
    >>> reviews = [{"title": "Good", "text": "It fits", "by": {"email": "a@example.com", "land": "NZ"}}]
    >>> fields.texts(reviews), fields.segments(reviews)
    (['Good\\nIt fits'], {'land': ['NZ']})
    >>> fields.copies(reviews)
    [b'{"title":"Good","text":"It fits","by":{"land":"NZ"}}']
    """

    def __init__(self, settings: FieldSettings) -> None:
        self.text_paths = ("text",) if settings.plain_text else settings.text_field
        self._settings = settings
        self._kept, self._dropped = _paths_of(settings.output_fields), _paths_of(settings.drop_fields)
        paths = [settings.id_field, settings.title_field, settings.rating_field, *self.text_paths]
        paths += settings.segment.values()
        self._parents = {path.partition(".")[0] for path in paths if "." in path}

    def open_embedded_json(self, events: Sequence[Event]) -> None:
        """Where a path leads into a field that holds JSON as a string, puts the object in its place."""
        for name in self._parents:
            if str in set(map(type, map(dict.get, events, repeat(name)))):
                for event in events:
                    if name in event:
                        event[name] = embedded(event[name])

    def ids(self, events: Sequence[Event], aside: SetAside) -> list[Any]:
        """Like `text_parts`, it gives None for a value of the wrong type, and sets that row aside."""
        return _valid_column("id", self._settings.id_field, events, aside)

    def text_parts(self, events: Sequence[Event], aside: SetAside) -> list[list[str | None]]:
        """The column of titles, and then a column for each text field."""
        bodies = [_valid_column("text", path, events, aside) for path in self.text_paths]
        return [_valid_column("title", self._settings.title_field, events, aside), *bodies]

    def texts(self, events: Sequence[Event]) -> list[str]:
        """What the model reads of each review. It is empty where the review has none."""
        return join_parts(self.text_parts(events, {}))

    def ratings(self, events: Sequence[Event]) -> list[Rating]:
        column = values_at(events, self._settings.rating_field)
        if not set(map(type, column)) <= {int, float, str, type(None)}:
            return list(map(self._rating, column))
        ratings = {value: self._rating(value) for value in set(column)}
        return list(map(ratings.__getitem__, column))

    def _rating(self, value: Any) -> Rating:
        scale = self._settings.rating_scale
        try:
            number = read_rating(from_mongodb(value), scale)
        except RatingError as error:
            return Rating(is_unusable=True, is_beyond_scale=isinstance(error, ScaleError))
        return Rating(number, label_for_rating(number, scale))

    def segments(self, events: Sequence[Event]) -> Segments:
        return {
            name: _segment_values(values_at(events, path)) for name, path in self._settings.segment.items()
        }

    def filtered(self, events: Sequence[Event]) -> Sequence[Event]:
        """As much of each review as may go into the output."""
        if self._kept is not None:
            events = [_filter(event, self._kept, True) for event in events]
        if self._dropped is not None:
            events = [_filter(event, self._dropped, False) for event in events]
        return events

    def copies(self, events: Sequence[Event], originals: Sequence[bytes] | None = None) -> list[bytes]:
        """The same as JSON. `originals` is the JSON of the whole reviews, where the caller has it."""
        filtered = self.filtered(events)
        return list(originals if originals and filtered is events else map(strict_json.write, filtered))


def join_parts(parts: Sequence[list[Any]]) -> list[str]:
    """The texts, from what `ReviewFields.text_parts` gives."""
    first, *others = [column for column in parts if any(column)] or parts[:1]
    for column in others:
        first = join_texts(first, column)
    return first if all(first) else [text or "" for text in first]


@cache
def _validator(role: str) -> Callable[[list[Any]], list[Any]]:
    kind = get_type_hints(ReviewEvent, include_extras=True)[role]
    column: Any = Annotated[list[kind], Field(fail_fast=True)]  # type: ignore[valid-type]
    return TypeAdapter(column).validate_python


def _valid_column(role: str, path: str, events: Sequence[Event], aside: SetAside) -> list[Any]:
    column, validate = values_at(events, path), _validator(role)
    with suppress(ValidationError):
        return validate(column)
    for row, value in enumerate(column):
        try:
            [column[row]] = validate([value])
        except ValidationError:
            column[row] = None
            problem = f"`{path}` is {strict_json.kind_of(value)}, which cannot be the {role}"
            aside.setdefault(row, BadData(INVALID_REVIEW, f"{problem}. See --{role}-field"))
    return column


def _segment_values(column: list[Any]) -> list[str | None]:
    # In a set, true would count as 1.
    if not set(map(type, column)) <= {int, float, str, type(None)}:
        return list(map(_segment_value, column))
    values = {value: _segment_value(value) for value in set(column)}
    return list(map(values.__getitem__, column))


def _segment_value(value: Any) -> str | None:
    """
    >>> [_segment_value(value) for value in (" 8.1 ", 7.0, True, "", ["a"])]
    ['8.1', '7', 'true', None, None]
    """
    value = from_mongodb(value)
    if value is None or isinstance(value, dict | list):
        return None
    text = value.strip() if isinstance(value, str) else strict_json.write(value).decode().removesuffix(".0")
    return text[:_LONGEST_SEGMENT_VALUE] or None


def embedded(value: Any) -> Any:
    """The object that a string holds as JSON. Any other value is left as it is."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        with suppress(BadData):
            return strict_json.parse(value.encode())
    return value


class _Paths(dict[str, "_Paths | bool"]):
    """Says of a field's name whether some paths take in all of the field, none of it, or paths inside it.

    Letter case is ignored. A name may have dots in it, as a table's does. A list's places are names too, and
    a path that gives no place reaches into each of them.

    >>> paths = _paths_of(["by.email", "items.card"])
    >>> paths["id"], paths["by"]["Email"], paths["items.0.card.number"]
    (False, True, True)
    """

    def __init__(self, routes: frozenset[tuple[str, ...]]) -> None:
        self._routes = routes

    def __missing__(self, name: str) -> "_Paths | bool":
        routes = self._routes
        for step in name.lower().split("."):
            if not routes or () in routes:
                break
            spellings = step, _REPEATED_COLUMN.sub("", step)
            routes = frozenset([r[1:] for r in routes if r[0] in spellings]).union(
                routes if step.isdecimal() else ()
            )
        answer = () in routes or (bool(routes) and _paths_along(routes))
        if len(self) < _REMEMBERED_NAMES and len(name) < _REMEMBERED_NAMES:
            self[name] = answer
        return answer


_paths_along = cache(_Paths)


def _paths_of(paths: Sequence[str] | None) -> _Paths | None:
    if paths is None:
        return None
    return _paths_along(frozenset(tuple(path.lower().split(".")) for path in paths if path != NO_FIELD))


def _filter(value: Any, paths: _Paths, keep: bool, is_embedded: bool = False) -> Any:
    """A copy with only the fields at the paths, or else without them. A list has null for a lost item."""
    if type(value) is dict:
        copy = {}
        for name, field in value.items():
            if (inner := paths[name]) is keep:
                copy[name] = field
            elif isinstance(inner, _Paths):
                copy[name] = _filter(field, inner, keep, is_embedded)
                if keep and copy[name] is None:
                    del copy[name]
        return copy
    if type(value) is list:
        places = list(map(str, range(len(value))))
        return list(map(_filter(dict(zip(places, value, strict=True)), paths, keep, is_embedded).get, places))
    # Strings inside embedded JSON stay closed, since there is no limit to how deep those could go.
    if not is_embedded and (opened := embedded(value)) is not value:
        return _filter(opened, paths, keep, is_embedded=True)
    return None if keep else value
