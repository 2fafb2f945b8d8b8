"""Gives a partition's models and labels the small numbers that the ring stores, and reads them back."""

from typing import Any, NamedTuple, get_args

import numpy as np
from pydantic import ValidationError

from tonewire.labels import canonical_label
from tonewire_worker.accuracy import format, ring
from tonewire_worker.accuracy.figures import ModelLabel
from tonewire_worker.accuracy.format import EntryKind, LedgerKey

UNREADABLE = -1
_MOST_CODES = 0xFFFF
_KINDS: tuple[EntryKind, ...] = get_args(EntryKind)


class Finding(NamedTuple):
    """Something that the compiled code has found to count."""

    what: int
    kind: EntryKind
    needs_no_review: bool
    answer: ModelLabel | None
    shadow: ModelLabel | None
    actual: str
    """In its canonical spelling. Empty where the entry has no label."""


class Codes(dict[bytes | None, int]):
    """Maps a record's key to its row in `tables` and in `headers`, or to `UNREADABLE`."""

    def __init__(self) -> None:
        self.tables = np.zeros((0, 3, 256), np.uint16)
        """The code for each value of an entry's `label`, `shadow` and `actual`."""
        self.headers = np.zeros(0, [("version", "i8"), ("kind", "i8"), ("halvings", "i8")])
        self._answers: list[ModelLabel | None] = [None]
        self._actuals = ["", ""]

    def __missing__(self, key: bytes | None) -> int:
        try:
            header = LedgerKey.model_validate_json(key or b"")
        except ValidationError:
            return UNREADABLE
        labels, kind = header.labels, header.kind or ("review" if header.model else "feedback")
        is_full = max(len(self._answers), len(self._actuals)) + 2 * len(labels) + 2 > _MOST_CODES
        if is_full or (kind == "review" and not header.model):
            return UNREADABLE
        table = np.zeros((1, 3, 256), np.uint16)
        for row, model in enumerate((header.model, header.shadow)):
            if model:
                codes = [_code(self._answers, ModelLabel(model, labels, label)) for label in (None, *labels)]
                table[0, row] = codes + codes[:1] * (256 - len(codes))
        table[0, 2, 1 : len(labels) + 1] = [_code(self._actuals, canonical_label(label)) for label in labels]
        table[0, 2, format.BEYOND_SCALE] = ring.BEYOND_SCALE
        facts = np.array([(header.version, _KINDS.index(kind), header.halvings)], self.headers.dtype)
        self.tables, self.headers = np.concatenate([self.tables, table]), np.append(self.headers, facts)
        self[key] = len(self.tables) - 1
        return self[key]

    def read(self, packed: int) -> Finding:
        """Takes apart what `ring.add_finding` packed."""
        answer, shadow, actual, rest = (packed >> shift & _MOST_CODES for shift in (0, 16, 32, 48))
        labels = self._answers[answer], self._answers[shadow], self._actuals[actual]
        return Finding(rest >> 3, _KINDS[rest & 3], bool(rest & 4), *labels)


def _code(known: list[Any], value: object) -> int:
    if value not in known:
        known.append(value)
    return known.index(value)
