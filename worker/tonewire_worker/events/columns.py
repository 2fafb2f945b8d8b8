"""Works through a column of a batch with the loop in C, and finds the few rows that need more."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, count
from operator import not_
from typing import Any, TypeVar

from tonewire_worker.errors import BadData

Item = TypeVar("Item")
Result = TypeVar("Result")

SetAside = dict[int, Any]
"""The rows that hold no review, each with its `BadData` or its `Tombstone`."""


def each(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    error: type[Exception] | tuple[type[Exception], ...],
) -> list[Result | None]:
    """The function's results, with None where it raises that error.

    >>> each(int, ["1", "x", "3"], ValueError)
    [1, None, 3]
    """
    results: list[Result | None] = []
    rest = map(function, items)
    while len(results) < len(items):
        try:
            results.extend(rest)
        except error:
            results.append(None)
    return results


def rows_with(column: Iterable[object]) -> Iterator[int]:
    return compress(count(), column)


def rows_without(column: Sequence[object]) -> list[int]:
    """
    >>> rows_without(["a", "", None])
    [1, 2]
    """
    return [] if all(column) else list(rows_with(map(not_, column)))


def attempt(step: Callable[..., Result], row: int, aside: SetAside, *arguments: Any) -> Result | None:
    """Takes one row through a step, unless it is set aside. Bad data sets it aside."""
    if row not in aside:
        try:
            return step(*arguments)
        except BadData as error:
            # Its traceback would hold the whole batch until the garbage collector's next round.
            aside[row] = BadData(error.reason, error.detail)
    return None
