"""Gives a partition's models and labels the small numbers that the ring stores."""

from typing import NamedTuple

import numpy as np
from pydantic import ValidationError

from tonewire_worker.accuracy.format import Legend
from tonewire_worker.accuracy.labels import plain

UNREADABLE = -1
_MOST = 0xFFFF


class Answer(NamedTuple):
    model: str
    labels: tuple[str, ...]
    label: str | None
    """None for an abstention."""

    def spell(self, actual: str) -> str:
        """A label as this model spells it, so that equal labels are equal strings."""
        return next((label for label in self.labels if plain(label) == actual), actual)


class Word(NamedTuple):
    answer: Answer | None
    shadow: Answer | None
    actual: str | None
    tag: int


class Names(dict[bytes | None, int]):
    """Maps a record's key to its row in `legends`, which translates its entries' three label bytes."""

    def __init__(self) -> None:
        self.legends = np.zeros((0, 3, 256), np.uint16)
        self._answers: list[Answer | None] = [None]
        self._actuals: list[str | None] = [None]

    def __missing__(self, key: bytes | None) -> int:
        try:
            legend = Legend.model_validate_json(key or b"")
        except ValidationError:
            return UNREADABLE
        labels = legend.labels
        if max(len(self._answers), len(self._actuals)) + 2 * len(labels) + 2 > _MOST:
            return UNREADABLE
        table = np.zeros((1, 3, 256), np.uint16)
        for row, model in enumerate((legend.model, legend.shadow)):
            if model is not None:
                numbers = [_number(self._answers, Answer(model, labels, label)) for label in (None, *labels)]
                table[0, row] = numbers + numbers[:1] * (256 - len(numbers))
        table[0, 2, 1 : len(labels) + 1] = [_number(self._actuals, plain(label)) for label in labels]
        self.legends = np.concatenate([self.legends, table])
        self[key] = len(self.legends) - 1
        return self[key]

    def read(self, word: int) -> Word:
        answer, shadow, actual, tag = (word >> shift & _MOST for shift in (0, 16, 32, 48))
        return Word(self._answers[answer], self._answers[shadow], self._actuals[actual], tag)


def _number(known: list, name: object) -> int:  # type: ignore[type-arg]
    if name not in known:
        known.append(name)
    return known.index(name)
