"""The transformer kind of model. Its evidence is its own verdict on each clause, read alone."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Protocol

import numpy as np
from tokenizers import Tokenizer

from tonewire.classifier import Reading, Rules, Stored, choose_axis, polar_labels
from tonewire.compiled.batch import TextBatch
from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.labels import NEUTRAL, canonical_label
from tonewire.text.clean import cleaned
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokens import spans_of, tokens_in

# These bound the time that one review can take. Past them, windows and clauses are sampled evenly.
MAX_TOKENS, MAX_CLAUSES, _LONGEST_CLAUSE = 16_384, 100, 400
# A model with no neutral class takes a side on every clause, so only its surest verdicts are opinions.
_CLEAR_OPINION, _CLEAR_OPINION_WITHOUT_NEUTRAL = 2.0, 5.0


class Engine(Protocol):
    """What runs the network."""

    tokenizer: Tokenizer
    """It cuts a text into windows that the network can take."""

    def run(self, windows: Sequence[list[int]]) -> Array:
        """A row of the network's outputs for each list of token ids."""


class TransformerClassifier:
    """A `Classifier` around a Hugging Face text classifier."""

    def __init__(self, model_id: str, classes: Sequence[str], engine: Engine) -> None:
        """`classes` has the label of each of the network's outputs."""
        self.id, self.engine = model_id, engine
        self.labels = tuple(sorted(set(classes)))
        self.languages: tuple[str, ...] = ()
        self.pipeline = PipelineSettings(punctuation=True, negation=True)
        self._outputs = np.array([[name == label for label in self.labels] for name in classes], np.float64)
        self._is_neutral = np.array([canonical_label(label) == NEUTRAL for label in self.labels])
        self._polar = polar_labels(self.labels)
        is_binary = self._polar[0] >= 0 and not self._is_neutral.any()
        self.rules = Rules(clear_opinion=_CLEAR_OPINION_WITHOUT_NEUTRAL if is_binary else _CLEAR_OPINION)

    def logits(self, texts: Sequence[str]) -> Array:
        """The log probability of each label. A long text's is the mean over its windows, by their lengths."""
        rows: dict[str, int] = {}
        order = [rows.setdefault(text, len(rows)) for text in cleaned(texts)]
        windows: list[list[int]] = []
        owners: list[int] = []
        for row, encoding in enumerate(self.engine.tokenizer.encode_batch_fast(list(rows))):
            parts = [encoding, *encoding.overflowing] if len(encoding) else []
            for index in _sample(len(parts), MAX_TOKENS // max(len(encoding), 1)):
                windows.append(parts[index].ids)
                owners.append(row)
        sums, lengths = np.zeros((len(rows), len(self.labels))), np.array([*map(len, windows)])
        if windows:
            outputs = self.engine.run(windows).astype(np.float64)
            chances = np.exp(outputs - outputs.max(axis=1, keepdims=True)) @ self._outputs
            logs = np.log(chances / chances.sum(axis=1, keepdims=True) + 1e-30)
            np.add.at(sums, owners, logs * (lengths / np.bincount(owners, lengths)[owners])[:, None])
        return sums[order]

    def read(self, batch: TextBatch) -> Reading:
        tokens = tokens_in(batch, self.pipeline)
        reading = Reading.blank(tokens, len(self.labels))
        spans, peaks = spans_of(tokens, tokens.records["clause"])
        bounds = pairwise(spans["text"].searchsorted(np.arange(batch.size + 1)).tolist())
        chosen = [first + at for first, end in bounds for at in _sample(end - first, MAX_CLAUSES)]
        spans, peaks = spans[chosen], peaks[chosen]
        # A text of one clause is read once, since `logits` reads each different text once.
        logits = self.logits(batch.texts() + _clauses(batch, spans))
        reading.logits[:], alone = logits[: batch.size], logits[batch.size :]
        axes = np.array([choose_axis(row, *self._polar) for row in reading.logits])[spans["text"]]
        up, down = np.take_along_axis(alone, axes, axis=1).T
        # A clause that is probably neutral has no opinion, whichever of the other labels comes second.
        opinions = (up - down) * (1 - np.exp(alone) @ self._is_neutral if self._polar[0] >= 0 else 1)
        # Nothing says which word of a clause did it, so all of the share goes to one in its middle.
        tokens.records["opinion"][spans["last"]] = tokens.records["share"][peaks] = opinions
        return reading

    def score_spans(self, batch: TextBatch, reading: Reading, spans: Array) -> Array:
        return self.logits(_clauses(batch, spans))

    def stored(self) -> Stored:
        raise TonewireError(f"{self.id} is a transformer, which is kept in a folder and not in a model file")


def _clauses(batch: TextBatch, spans: Array) -> list[str]:
    return [text[:_LONGEST_CLAUSE] for text in batch.cut(spans).texts()]


def _sample(count: int, limit: int) -> Sequence[int]:
    """All of so many places, or `limit` of them, evenly spread from the first to the last."""
    return range(count) if count <= limit else np.linspace(0, count - 1, limit).round().astype(int).tolist()
