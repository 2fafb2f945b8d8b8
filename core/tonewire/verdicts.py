"""What a model says about texts: arrays for a whole batch, or an object for one text."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, overload

import numpy as np

from tonewire.classifier import polar_labels
from tonewire.compiled.batch import TextBatch
from tonewire.compiled.json_writer import DECIMALS, make_pieces, quoted, write_json
from tonewire.compiled.packed import Packed
from tonewire.compiled.records import MENTION, REASONS, Array
from tonewire.evidence.columns import joined_phrases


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
    """The verdict on one aspect, from its clause, `text[start:end]`. No label if the model abstains."""

    label: str | None
    confidence: float | None
    scores: dict[str, float]
    clause: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Verdict:
    """What a model says about one text. An abstention has a `reason`, and no label, scores or evidence."""

    label: str | None
    confidence: float | None
    mixed: bool
    scores: dict[str, float]
    evidence: tuple[Evidence, ...]
    reason: str | None
    aspects: dict[str, Mention] = field(default_factory=dict)
    """Those that the text mentions."""
    language: str | None = None
    """An ISO 639-1 code, if the model tells languages apart and knows this one."""


@dataclass(frozen=True)
class Names:
    """What the numbers in one model's verdicts stand for."""

    model_id: str
    labels: tuple[str, ...]
    languages: tuple[str, ...]

    @cached_property
    def as_json(self) -> Packed:
        return make_pieces(self.model_id, self.labels, self.languages)


class Mentions(NamedTuple):
    """The verdicts on a batch's aspects: a row for each text, and a column for each name."""

    names: tuple[str, ...]
    records: Array
    scores: Array


class Verdicts(Sequence[Verdict]):
    """The verdicts on a batch, in its order, held as columns. Indexing builds the object for one text."""

    def __init__(
        self,
        names: Names,
        texts: TextBatch,
        records: Array,
        scores: Array,
        phrases: Array,
        mentions: Mentions | None = None,
    ) -> None:
        self.labels = names.labels
        self.scores = scores
        """A row of probabilities for each text, in the order of `labels`. Zeros for an abstention."""
        self._names, self._texts, self._records, self._phrases = names, texts, records, phrases
        self._mentions = mentions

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
    def reasons(self) -> list[str | None]:
        """Why the model abstains on each text, or None."""
        return _named(REASONS, self._records["reason"])

    @property
    def language_indices(self) -> Array:
        """Indices into the model's `languages`, and -1 where the language is not known."""
        return self._records["language"]

    @property
    def languages(self) -> list[str | None]:
        return _named((*self._names.languages, None), self.language_indices)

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

    @property
    def aspects_mentioned(self) -> Array:
        """In the same shape: whether the text mentions the aspect, even if the model abstains."""
        mentioned: Array = self._mention_records()["end"] > 0
        return mentioned

    def _mention_records(self) -> Array:
        return self._mentions.records if self._mentions else np.empty((len(self), 0), MENTION)

    def to_dict(self) -> dict[str, list[Any]]:
        """Flat columns, for `pandas.DataFrame` or `polars.DataFrame`. A missing value is None.

        `evidence` is the phrases on the verdict's side, and `counter_evidence` those against it. An aspect's
        column has its label, or `mentioned` where the model abstains.

        >>> import tonewire
        >>> columns = tonewire.load().predict(["Terrible service.", None]).to_dict()
        >>> columns["label"], columns["reason"]
        (['negative', None], [None, 'no_text'])
        """
        answered = self.label_indices >= 0
        columns: dict[str, list[Any]] = {
            "label": _named((*self.labels, None), self.label_indices),
            "confidence": _rounded(self.confidences, answered),
            "mixed": self.mixed.tolist(),
            "reason": self.reasons,
            "language": self.languages,
        }
        for label, scores in zip(self.labels, self.scores.T, strict=True):
            columns[f"score_{label}"] = _rounded(scores, answered)
        positive, negative = polar_labels(self.labels)
        leans_up = self.scores[:, positive] >= self.scores[:, negative]
        for name, side in (("evidence", leans_up), ("counter_evidence", ~leans_up)):
            columns[name] = joined_phrases(self._texts, self._phrases, self._records["phrases"].copy(), side)
        indices = np.where(answered[:, None], self.aspect_label_indices, -1 - self.aspects_mentioned)
        for name, column in zip(self._mentions.names if self._mentions else (), indices.T, strict=True):
            columns[f"aspect_{name}"] = _named((*self.labels, "mentioned", None), column)
        columns["model"] = [self._names.model_id] * len(self)
        return columns

    def to_json(self) -> list[bytes]:
        """For each text, the members of a JSON object without its braces. Numbers have four decimals."""
        return self.packed_json().parts()

    def packed_json(self) -> Packed:
        """`to_json`, with no Python object for each text."""
        aspects = quoted(self._mentions.names if self._mentions else ())
        results = self._records, self.scores, self._phrases, self._mention_records()
        return write_json(self._texts.data, self._texts.offsets, self._names.as_json, aspects, *results)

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
        confidence, label, _, _, language_index, phrases, reason, mixed = self._records.item(row)
        text = self._texts.data[self._texts.offsets[row] : self._texts.offsets[row + 1]]
        language = self._names.languages[language_index] if language_index >= 0 else None
        aspects = self._aspects(row, text)
        if reason:
            return Verdict(None, None, False, {}, (), REASONS[reason], aspects, language)
        evidence = []
        for start, end, weight in self._phrases[row, :phrases].tolist():
            phrase, start, end = _span(text, start, end)
            evidence.append(Evidence(phrase, weight, start, end))
        scores = self._by_label(self.scores[row])
        return Verdict(
            self.labels[label], confidence, mixed, scores, tuple(evidence), None, aspects, language
        )

    def _aspects(self, row: int, text: bytes) -> dict[str, Mention]:
        if self._mentions is None:
            return {}
        names, records, scores = self._mentions
        found = {}
        for column, (confidence, label, start, end, _) in enumerate(records[row].tolist()):
            if label >= 0:
                own = self._by_label(scores[row, column])
                found[names[column]] = Mention(self.labels[label], confidence, own, *_span(text, start, end))
            elif end:
                found[names[column]] = Mention(None, None, {}, *_span(text, start, end))
        return found

    def _by_label(self, scores: Array) -> dict[str, float]:
        return dict(zip(self.labels, scores.tolist(), strict=True))


def _named(names: Sequence[str | None], indices: Array) -> list[str | None]:
    named: list[str | None] = np.array(names, object)[indices].tolist()
    return named


def _rounded(numbers: Array, answered: Array) -> list[float | None]:
    rounded: list[float | None] = np.where(answered, numbers.round(DECIMALS).astype(object), None).tolist()  # type: ignore[call-overload]
    return rounded


def _span(text: bytes, start: int, end: int) -> tuple[str, int, int]:
    """The phrase between two bytes, and its start and end in characters."""
    phrase, position = text[start:end].decode(), len(text[:start].decode())
    return phrase, position, position + len(phrase)
