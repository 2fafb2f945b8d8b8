"""A review's id, which joins feedback to it."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import AfterValidator, Field, StrictInt, StrictStr, WithJsonSchema

Id = str | int

# Past this, a float stands for more than one whole number.
_EXACT = 2**53


def _whole(number: float) -> int:
    if not number.is_integer():
        raise ValueError("an id has no fraction")
    return int(number)


# A data frame with a gap in its ids writes the others as 17.0.
_WholeFloat = Annotated[float, Field(strict=True, gt=-_EXACT, lt=_EXACT), AfterValidator(_whole)]
WrittenId = Annotated[
    StrictStr | StrictInt | _WholeFloat,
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
