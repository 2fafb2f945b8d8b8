"""Finds rows in a column."""

from collections.abc import Iterable, Iterator
from itertools import compress, count


def rows_with(column: Iterable[object]) -> Iterator[int]:
    return compress(count(), column)
