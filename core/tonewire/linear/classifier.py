"""The linear kind of model: a weight for each label on each word and phrase."""

from functools import cached_property

import numpy as np

from tonewire.classifier import Reading, Rules, Stored, polar_labels
from tonewire.compiled.batch import TextBatch
from tonewire.compiled.records import Array, record_of
from tonewire.compiled.table import build_table, contents
from tonewire.limits import MAX_LABELS
from tonewire.linear import kernel
from tonewire.linear.parameters import LinearHeader, Parameters
from tonewire.text.tokens import Tokens, configure
from tonewire.text.workspace import workspaces

_NUMBERS = record_of(
    bias=(np.float64, MAX_LABELS),
    norm_floor=np.float64,
    unknown_word=np.float64,
    positive=np.int64,
    negative=np.int64,
    normalise=np.bool_,
)


class LinearClassifier:
    """A `Classifier` that adds up the weights of a text's features, whichever algorithm learned them."""

    kind = "linear"

    def __init__(self, parameters: Parameters, model_id: str | None = None) -> None:
        self.header = header = parameters.header
        self.id = model_id or _stored(parameters).make_id(header.name)
        self.labels = header.labels
        self.languages: tuple[str, ...] = ()
        self.pipeline = header.pipeline
        self.rules = Rules(header.temperature, header.clear_pull, cites_clauses=False, prior=header.bias)
        self._config = configure(header.pipeline)
        self._numbers = np.zeros(1, _NUMBERS)
        self._numbers[0] = (
            np.pad(header.bias, (0, MAX_LABELS - len(header.bias))),
            header.norm_floor,
            header.unknown_word,
            *polar_labels(header.labels),
            header.pipeline.normalise,
        )
        self._features = build_table(parameters.keys, parameters.scales, *parameters.weights.T)
        self._words = build_table(parameters.words, parameters.word_odds)
        self._precision = parameters.weights.dtype
        self._rest = {name: getattr(parameters, name) for name in ("counts", "words", "word_odds")}

    @classmethod
    def from_stored(cls, stored: Stored, model_id: str | None = None) -> "LinearClassifier":
        """Raises `ValueError` or `TypeError` if the parts do not fit together."""
        return cls(Parameters(LinearHeader.model_validate(stored.header), **stored.arrays), model_id)

    @cached_property
    def parameters(self) -> Parameters:
        """Read back from the table, so that a model that only labels holds its numbers once."""
        keys, numbers = contents(self._features)
        numbers = numbers[:, : 1 + len(self.labels)].astype(self._precision)
        return Parameters(self.header, keys, numbers[:, 0], numbers[:, 1:], **self._rest)

    def stored(self) -> Stored:
        return _stored(self.parameters)

    def read(self, batch: TextBatch) -> Reading:
        reading = Reading.blank(Tokens.room_for(batch), len(self.labels))
        workspace = workspaces.borrow(batch.longest)
        model = self._config, self._numbers, self._features[:], self._words[:]
        results = *reading.tokens, reading.logits, reading.reasons, reading.unknown_counts
        kernel.read_batch(batch.data, batch.offsets, workspace, *model, *results)
        workspaces.give_back(workspace, batch.longest)
        return reading

    def score_spans(self, batch: TextBatch, reading: Reading, spans: Array) -> Array:
        logits = np.zeros((len(spans), len(self.labels)))
        workspace = workspaces.borrow(batch.longest)
        model = self._config, self._numbers, self._features[:]
        kernel.score_spans(reading.tokens.records, spans, workspace, *model, logits)
        workspaces.give_back(workspace, batch.longest)
        return logits


def _stored(parameters: Parameters) -> Stored:
    return Stored(LinearClassifier.kind, parameters.header.model_dump(mode="json"), parameters.arrays())
