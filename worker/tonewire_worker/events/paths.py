"""Paths to the fields of an event: names with dots between them, and a number for a place in a list."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from typing import Any, get_type_hints

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, core_schema

NO_FIELD = "none"
KEY = "@key"
_LONGEST_PATH = 200

Event = dict[str, Any]
_Route = list[str | int]


def is_in_key(path: str) -> bool:
    return path == KEY or path.startswith(KEY + ".")


def _routes(path: str) -> list[_Route]:
    """A flattened event has names with dots in them, so the whole path is tried as one name too.

    >>> _routes("notes.0")
    [['notes', 0], ['notes', '0'], ['notes.0']]
    """
    first, *rest = path.split(".")
    places: _Route = [int(step) if step.isdecimal() else step for step in rest]
    return [list(route) for route in dict.fromkeys([(first, *places), (first, *rest), (path,)])]


def picker(fields: Mapping[str, tuple[Any, str]]) -> Callable[[Event], Event]:
    """Validates an event and picks fields from it, in one call. Each name comes with its type and its path.

    What the event lacks is left out.

    >>> picker({"text": (str, "review.body"), "id": (int, "id")})({"review": {"body": "Fine"}})
    {'text': 'Fine'}
    """
    schemas = {
        name: core_schema.typed_dict_field(
            TypeAdapter(kind).core_schema, required=False, validation_alias=_routes(path)
        )
        for name, (kind, path) in fields.items()
        if path != NO_FIELD and not is_in_key(path)
    }
    config = core_schema.CoreConfig(loc_by_alias=False, hide_input_in_errors=True)
    return SchemaValidator(core_schema.typed_dict_schema(schemas, config=config), config).validate_python


def column_at(path: str) -> Callable[[Sequence[Event]], list[Any]]:
    """Gives what each of many events has at the path, or None. It validates nothing.

    >>> column_at("review.body")([{"review": {"body": "Fine"}}, {"review": 5}])
    ['Fine', None]
    """
    if path == NO_FIELD or is_in_key(path):
        return lambda events: [None] * len(events)
    if "." in path:
        return lambda events: list(map(dict.get, map(_picker_of(path), events), repeat("value")))
    return lambda events: list(map(dict.get, events, repeat(path)))


def types_of(model: type) -> dict[str, Any]:
    """The types of a `TypedDict`'s fields, for `picker`."""
    return get_type_hints(model, include_extras=True)


def value_at(event: Event, path: str) -> Any:
    """For looking at a few events. `picker` is the one for a stream."""
    return _picker_of(path)(event).get("value")


@lru_cache(maxsize=256)
def _picker_of(path: str) -> Callable[[Event], Event]:
    return picker({"value": (Any, path)})


def first_wrong(error: ValidationError) -> tuple[str, str]:
    """The name of the first field that `picker` refused, and what kind of value it holds."""
    problem = error.errors(include_url=False)[0]
    return str(problem["loc"][0]), kind_of(problem["input"])


def kind_of(value: object) -> str:
    kinds = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}
    return kinds.get(type(value), "a number")


def leaves(event: Event, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """
    >>> list(leaves({"id": 1, "review": {"body": "Fine"}}))
    [('id', 1), ('review.body', 'Fine')]
    """
    for name, value in event.items():
        # One huge name above many small ones would otherwise be copied for each of them.
        if len(prefix) + len(name) > _LONGEST_PATH:
            continue
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def only(event: Event, paths: Sequence[str]) -> Event:
    """The event with nothing but these fields, nested as they were. A path reaches into each item of a list.

    >>> only({"id": 1, "by": [{"name": "Ann", "land": "NZ"}]}, ["id", "by.land", "gone"])
    {'id': 1, 'by': [{'land': 'NZ'}]}
    """
    kept = {}
    for name, value in event.items():
        if name in paths:
            kept[name] = value
        elif isinstance(value, dict | list) and (
            inner := [path[len(name) + 1 :] for path in paths if path.startswith(name + ".")]
        ):
            if isinstance(value, dict):
                kept[name] = only(value, inner)
            else:
                kept[name] = [only(item, inner) for item in value if isinstance(item, dict)]
    return kept
