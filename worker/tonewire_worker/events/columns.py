"""Works through a column of a batch with the loop in C, and finds the few rows that need more."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress, count
from operator import not_
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def each(
    function: Callable[[Item], Result], items: Sequence[Item], error: type[Exception]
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
