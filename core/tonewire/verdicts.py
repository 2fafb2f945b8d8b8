"""What a model says about texts: arrays for a whole batch, or an object for one text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, overload

import numpy as np

from tonewire.aspects import Aspects
from tonewire.compiled.json_writer import quoted, write_json
from tonewire.compiled.packed import Packed
from tonewire.compiled.records import MENTION, REASONS, Array

_NO_NAMES = quoted([])


@dataclass(frozen=True, slots=True)
class Evidence:
    """A phrase of the text, `text[start:end]`, and what it adds to the log odds of positive against negative.

    For a model without those two labels, the odds are those of the verdict against the runner-up.
    """

    text: str
    weight: float
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Mention:
    """The verdict on one aspect, from its clause, `text[start:end]`."""

    label: str
    confidence: float
    scores: dict[str, float]
    clause: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Verdict:
    """An abstention has a `reason`, and no label, confidence, scores or evidence."""

    label: str | None
    confidence: float | None
    mixed: bool
    scores: dict[str, float]
    evidence: tuple[Evidence, ...]
    reason: str | None
    aspects: dict[str, Mention] = field(default_factory=dict)
    """Those that the text mentions."""


class Mentions(NamedTuple):
    """A row for each text, and a column for each aspect."""

    aspects: Aspects
    records: Array
    scores: Array


@dataclass(eq=False, repr=False, slots=True)
class Verdicts(Sequence[Verdict]):
    """The verdicts on a batch, in its order. All is computed already; indexing only builds the object."""

    labels: tuple[str, ...]
    scores: Array
    """A row of probabilities for each text, in the order of `labels`. Zeros for an abstention."""
    _texts: bytes
    _offsets: Array
    _pieces: Packed
    _records: Array
    _phrases: Array
    _mentions: Mentions | None

    @property
    def label_indices(self) -> Array:
        """Indices into `labels`, and -1 for an abstention."""
        return self._records["label"]

    @property
    def confidences(self) -> Array:
        """0 for an abstention."""
        return self._records["confidence"]

    @property
    def mixed(self) -> Array:
        return self._records["mixed"]

    @property
    def word_counts(self) -> Array:
        return self._records["words"]

    @property
    def unknown_counts(self) -> Array:
        """How many of each text's words the model has no weights for."""
        return self._records["unknown"]

    @property
    def aspect_label_indices(self) -> Array:
        """A row for each text and a column for each of `Aspects.names`: an index into `labels`, or -1."""
        return self._mention_records()["label"]

    def _mention_records(self) -> Array:
        return self._mentions.records if self._mentions else np.empty((len(self), 0), MENTION)

    def to_json(self) -> list[bytes]:
        """For each text, the members of a JSON object without its braces. Numbers have four decimals."""
        return self.packed_json().parts()

    def packed_json(self) -> Packed:
        names = self._mentions.aspects.pieces if self._mentions else _NO_NAMES
        results = self._records, self.scores, self._phrases, self._mention_records()
        return write_json(self._texts, self._offsets, self._pieces, names, *results)

    def __len__(self) -> int:
        return len(self._records)

    def __repr__(self) -> str:
        return f"<{len(self)} verdicts>"

    @overload
    def __getitem__(self, index: int) -> Verdict: ...
    @overload
    def __getitem__(self, index: slice) -> list[Verdict]: ...
    def __getitem__(self, index: int | slice) -> Verdict | list[Verdict]:
        rows = range(len(self))[index]
        return self._verdict(rows) if isinstance(rows, int) else [self._verdict(row) for row in rows]

    def _verdict(self, row: int) -> Verdict:
        confidence, label, _, _, phrases, reason, mixed = self._records.item(row)
        if reason:
            return Verdict(None, None, False, {}, (), REASONS[reason])
        text = self._texts[self._offsets[row] : self._offsets[row + 1]]
        evidence = []
        for start, end, weight in self._phrases[row, :phrases].tolist():
            phrase, start, end = _span(text, start, end)
            evidence.append(Evidence(phrase, weight, start, end))
        scores, aspects = self._by_label(self.scores[row]), self._aspects(row, text)
        return Verdict(self.labels[label], confidence, mixed, scores, tuple(evidence), None, aspects)

    def _aspects(self, row: int, text: bytes) -> dict[str, Mention]:
        if self._mentions is None:
            return {}
        aspects, records, scores = self._mentions
        return {
            aspects.names[column]: Mention(
                self.labels[label], confidence, self._by_label(scores[row, column]), *_span(text, start, end)
            )
            for column, (confidence, label, start, end, _) in enumerate(records[row].tolist())
            if label >= 0
        }

    def _by_label(self, scores: Array) -> dict[str, float]:
        return dict(zip(self.labels, scores.tolist(), strict=True))


def _span(text: bytes, start: int, end: int) -> tuple[str, int, int]:
    """The kernel counts bytes, and Python characters."""
    phrase, position = text[start:end].decode(), len(text[:start].decode())
    return phrase, position, position + len(phrase)
