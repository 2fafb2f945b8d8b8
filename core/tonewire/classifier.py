"""What a kind of model must provide. `Model` works all the rest out from it, once for every kind."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from tonewire.compiled.batch import TextBatch
from tonewire.compiled.compiling import stage
from tonewire.compiled.records import Array
from tonewire.labels import NEGATIVE, POSITIVE, canonical_label
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokens import Tokens


class Reading(NamedTuple):
    """What a classifier makes of a batch. Each array but the tokens has a row for each text."""

    logits: Array
    """A float64 column for each label: its log probability, before calibration and up to a constant."""
    tokens: Tokens
    """With `share` and `opinion` filled in, in the units of `logits`, for the labels of `choose_axis`."""
    reasons: Array
    """Why it cannot judge the text, as a uint8 index into `REASONS`, or 0. `Model` finds `no_text` itself."""
    languages: Array
    """An int16 index into the classifier's `languages`, or a negative number."""
    unknown_counts: Array
    """How many of the text's words it has never seen, as int32."""

    @classmethod
    def blank(cls, tokens: Tokens, labels: int) -> "Reading":
        """With logits of 0, no reason to abstain, no language and no unknown word."""
        count = len(tokens.offsets) - 1
        languages = np.full(count, -1, np.int16)
        return cls(
            np.zeros((count, labels)), tokens, np.zeros(count, np.uint8), languages, np.zeros(count, np.int32)
        )


@dataclass(frozen=True)
class Rules:
    """How a classifier's logits become probabilities, evidence and the `mixed` flag."""

    temperature: float = 1.0
    """The calibration: logits are divided by it."""
    clear_opinion: float = 1.0
    """The log odds from which a clause is clear praise or a clear complaint."""
    balance: float = 0.2
    """In a mixed review, the weaker side has at least this share of the stronger side's opinions."""
    cites_clauses: bool = True
    """Whether evidence is whole clauses that have an opinion, or the few words with the greatest shares."""
    prior: tuple[float, ...] = ()
    """The logits of a text that says nothing, if they are not zeros."""


class Stored(NamedTuple):
    """A classifier as a model file holds it."""

    kind: str
    header: dict[str, Any]
    arrays: Mapping[str, Array]

    def make_id(self, name: str) -> str:
        """The name, and a hash of all that the classifier knows."""
        digest = hashlib.sha256(json.dumps([self.kind, self.header]).encode())
        for array in self.arrays.values():
            digest.update(np.ascontiguousarray(array).tobytes())
        return f"{name}-{digest.hexdigest()[:8]}"


class Classifier(Protocol):
    """One kind of model. It never changes, and several threads may call it at once."""

    id: str
    labels: tuple[str, ...]
    languages: tuple[str, ...]
    """The ISO 639-1 codes of those that it can tell apart. It may have none."""
    pipeline: PipelineSettings
    """The settings with which the tokens of its readings are made."""
    rules: Rules

    def read(self, batch: TextBatch) -> Reading:
        """The logits for each text, and each token's share of them."""

    def score_spans(self, batch: TextBatch, reading: Reading, spans: Array) -> Array:
        """The logits for each of these `SPAN` records of the batch, read as a text of its own."""

    def stored(self) -> Stored:
        """What `Model.save` writes. Raises `TonewireError` if it is not kept in a model file."""


def polar_labels(labels: Sequence[str]) -> tuple[int, int]:
    """The places of positive and of negative among the labels, or (-1, -1) if either is missing."""
    names = [canonical_label(label) for label in labels]
    return (names.index(POSITIVE), names.index(NEGATIVE)) if {POSITIVE, NEGATIVE} <= {*names} else (-1, -1)


@stage
def likeliest(logits: Array) -> int:
    best = 0
    for label in range(len(logits)):
        if logits[label] > logits[best]:
            best = label
    return best


@stage
def to_probabilities(logits: Array, temperature: float, scores: Array) -> int:
    """Fills in the scores, and returns the likeliest label."""
    best, total = likeliest(logits), 0.0
    for label in range(len(logits)):
        # Taking the greatest away keeps the longest text from overflowing.
        scores[label] = math.exp((logits[label] - logits[best]) / temperature)
        total += scores[label]
    for label in range(len(logits)):
        scores[label] /= total
    return best


@stage
def choose_axis(logits: Array, positive: int, negative: int) -> tuple[int, int]:
    """The two labels whose log odds are shared out among a text's tokens.

    They are positive against negative, or for a model without those the likeliest against the runner-up.
    """
    if positive >= 0:
        return positive, negative
    best = likeliest(logits)
    rival = 1 if best == 0 else 0
    for label in range(len(logits)):
        if label != best and logits[label] > logits[rival]:
            rival = label
    return best, rival
