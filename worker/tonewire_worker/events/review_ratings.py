"""Reads the label that a reviewer's own rating stands for."""

from collections import Counter
from contextlib import suppress
from typing import Any

from tonewire.files.values import as_rating
from tonewire.ratings import RatingError, label_for_rating
from tonewire_worker.events.columns import SetAside
from tonewire_worker.events.doubts import Doubt

_LONGEST_RATING = 40
_RATING_TYPES = frozenset({int, float, str, type(None)})
_KNOWN_RATINGS = 1_000


class RatingReader:
    def __init__(self, scale: float, doubts: Counter[Doubt]) -> None:
        self._scale, self._doubts = scale, doubts
        self._rated: dict[float | str | None, str | None] = {}

    def read_all(self, ratings: list[Any], aside: SetAside) -> list[Any]:
        if set(map(type, ratings)) <= _RATING_TYPES:
            with suppress(KeyError):
                return list(map(self._rated.__getitem__, ratings))
        return [None if row in aside else self._rate(rating) for row, rating in enumerate(ratings)]

    def _rate(self, rating: Any) -> str | None:
        is_known_type, scale = type(rating) in _RATING_TYPES, self._scale
        if is_known_type and rating in self._rated:
            return self._rated[rating]
        try:
            if isinstance(rating, str) and len(rating) > _LONGEST_RATING:
                raise RatingError
            # Among stars, 0 is how many sites write "not rated".
            number = None if rating in (0, "0") and scale < 10 else as_rating(rating, scale)
        except RatingError:
            self._doubts["unusable_rating"] += 1
            return None
        label = None if number is None else label_for_rating(number, scale)
        if is_known_type and len(self._rated) < _KNOWN_RATINGS:
            self._rated[rating] = label
        return label
