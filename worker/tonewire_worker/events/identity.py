"""A review's id, which joins feedback to it. It is in a field of the event, or in the record's key."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictInt,
    StrictStr,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
)

from tonewire.files import from_mongodb, value_at
from tonewire_worker.config.events import KEY, is_in_key
from tonewire_worker.errors import BadData
from tonewire_worker.events import strict_json
from tonewire_worker.events.decoder import Decoder
from tonewire_worker.kafka.records import Record

Id = str | int

# Past this, a float stands for more than one whole number.
_EXACT = 2**53


def _whole(number: float) -> int:
    if not number.is_integer():
        raise ValueError("an id has no fraction")
    return int(number)


# A data frame with a gap in its ids writes the others as 17.0.
_WholeFloat = Annotated[float, Field(strict=True, gt=-_EXACT, lt=_EXACT), AfterValidator(_whole)]
_MongoDbId = Annotated[StrictStr | StrictInt | _WholeFloat, BeforeValidator(from_mongodb)]
WrittenId = Annotated[
    StrictStr | StrictInt | _WholeFloat | _MongoDbId,
    Field(union_mode="left_to_right"),
    WithJsonSchema({"type": ["string", "integer"]}),
]


def canonical(identity: Id) -> bytes:
    """One spelling for an id, since a review and its feedback often come from different programs.

    >>> canonical(17) == canonical("17")
    True
    """
    return all_canonical([identity])[0]


def all_canonical(ids: Iterable[Id]) -> list[bytes]:
    return list(map(str.encode, map(str, ids)))


def key_reader(decoder: Decoder, path: str, reason: str) -> Callable[[Record], Id | None] | None:
    """A function that reads the id from a record's key, if the path is `@key` or leads into it."""
    if not is_in_key(path):
        return None
    validate: Callable[[Any], Id | None] = TypeAdapter(WrittenId | None).validator.validate_python
    inner = path.removeprefix(KEY + ".")

    def read(record: Record) -> Id | None:
        key = from_mongodb(decoder.key(record))
        if path != KEY:
            key = value_at(key, inner) if isinstance(key, dict) else None
        elif isinstance(key, dict):
            # A table's primary key: one column is the id itself, and several make it together.
            key = next(iter(key.values())) if len(key) == 1 else strict_json.write(key).decode()
        # Debezium writes a MongoDB document's id as JSON inside a string.
        if isinstance(key, str) and key.startswith('{"$'):
            with suppress(BadData):
                typed = from_mongodb(strict_json.parse(key.encode()))
                key = key if isinstance(typed, dict) else typed
        try:
            return validate(key)
        except ValidationError:
            raise BadData(reason, f"`{path}` is {strict_json.kind_of(key)}, which cannot be the id") from None

    return read
