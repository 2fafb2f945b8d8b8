"""The reader kind of model: a linear model, and a network that reads the texts that it is unsure of."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from tonewire.classifier import Reading, Rules, Stored, polar_labels
from tonewire.compiled.batch import TextBatch
from tonewire.compiled.hashing import hash_of
from tonewire.compiled.records import Array
from tonewire.limits import MAX_LANGUAGES
from tonewire.linear.classifier import LinearClassifier
from tonewire.reader.kernel import blend, choose_weights, pool_spans, run_network
from tonewire.reader.network import WIDTH, Network
from tonewire.reader.vocabulary import PIPELINE, Encoded, Vocabulary, whole_texts
from tonewire.text.settings import ModelName, PipelineSettings

_LINEAR = "linear."
_GREATEST_WEIGHT = 100
Weight = Annotated[float, Field(ge=0, le=10)]


class LanguageWeights(BaseModel):
    """The weights of the linear model's and the network's calibrated logits in one language.

    The linear model is weakest on short texts, so a text's weights lie between these two pairs. Its weights
    are 0 in a language that it has not learned.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    code: str = Field(pattern=r"^[a-z]{2,3}$")
    on_short: tuple[Weight, Weight]
    on_long: tuple[Weight, Weight]


class ReaderHeader(BaseModel):
    """A reader's settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: ModelName
    languages: tuple[LanguageWeights, ...] = Field(min_length=1, max_length=MAX_LANGUAGES)
    contrast_words: tuple[str, ...] = Field(max_length=100)
    """Besides the English ones. A clause ends before each."""
    scale: float = Field(gt=0, le=1)
    """The vectors are whole numbers of this."""
    sure_of_short: float
    """The network is not asked where the linear model is at least this sure."""
    sure_of_long: float
    clear_opinion: float = Field(gt=0)
    """As in `Rules`, for the linear model's opinions."""
    opinion_weight: Weight
    """Brings the network's opinions to the same scale."""
    balance: float

    def with_linear_in(self, is_learned: Sequence[bool] | Array) -> "ReaderHeader":
        """For a new linear model, which has learned these of the languages."""
        both = max(self.languages, key=lambda language: language.on_long[0])
        alone = min(self.languages, key=lambda language: language.on_long[0])
        languages = [
            (both if learned else alone).model_copy(update={"code": language.code})
            for language, learned in zip(self.languages, is_learned, strict=True)
        ]
        return self.model_copy(update={"languages": tuple(languages)})


class DetailedReading(NamedTuple):
    """A reading, and how it came about."""

    reading: Reading
    weights: Array
    """For each text, what the linear model's logits and the network's were multiplied by."""
    outputs: Array
    """The network's row for each token that it read."""


def to_whole_numbers(vectors: Array) -> tuple[Array, float]:
    """The vectors as int8, and what one unit stands for. The few greatest numbers are cut down."""
    scale = float(np.quantile(np.abs(vectors), 0.99999)) / 127
    return np.round(vectors / scale).clip(-127, 127).astype(np.int8), scale


def can_share_tokens(pipeline: PipelineSettings) -> bool:
    """Whether a linear model with these settings keeps the tokens as the network reads them."""
    return all(
        getattr(pipeline, name) == getattr(PIPELINE, name)
        for name in ("lowercase", "punctuation", "drop_stop_words")
    )


class ReaderClassifier:
    """A `Classifier` whose logits are a weighted sum of a linear model's and a network's."""

    kind = "reader"

    def __init__(
        self,
        header: ReaderHeader,
        linear: LinearClassifier,
        vocabulary: Vocabulary,
        vectors: Array,
        network: Network,
        model_id: str | None = None,
    ) -> None:
        self.header, self.linear, self.vocabulary = header, linear, vocabulary
        self.vectors, self.network = vectors, network
        self.labels, self.pipeline = linear.labels, linear.pipeline
        self.languages = tuple(language.code for language in header.languages)
        self._check_shapes()
        self._rounded = network.rounded()
        self.id = model_id or self.stored().make_id(header.name)
        temperature = linear.header.temperature
        self.rules = Rules(temperature, header.clear_opinion, header.balance)
        # Logits stay in the linear model's units, so that its reading can stand as it is.
        self._weights = np.array([(each.on_short, each.on_long) for each in header.languages]) * (
            1,
            temperature,
        )
        self._polar = polar_labels(self.labels)
        self._contrast_words = np.array([hash_of(word) for word in header.contrast_words], np.int64)

    def _check_shapes(self) -> None:
        """Compiled code checks no bounds, so nothing of the wrong shape may reach it."""
        size, odds = len(self.vocabulary.keys), self.vocabulary.language_odds
        parts = [(self.vectors, (size, WIDTH), np.int8), (odds, (size, len(self.languages)), np.int8)]
        shapes = Network.shapes(len(self.labels))
        for array, shape, kind in [*parts, *zip(self.network, shapes, [np.float32] * 4, strict=True)]:
            if array.shape != shape or array.dtype != kind or not array.flags.c_contiguous:
                raise ValueError("the network does not match the vocabulary or the labels")
        if not all(np.abs(part).max() < _GREATEST_WEIGHT for part in self.network):
            raise ValueError("a weight is too large")
        if not can_share_tokens(self.pipeline):
            raise ValueError("the linear model leaves out tokens that the network reads")

    @staticmethod
    def linear_half(stored: Stored) -> LinearClassifier:
        arrays = {name[len(_LINEAR) :]: array for name, array in stored.arrays.items() if _LINEAR in name}
        own = Stored(LinearClassifier.kind, stored.header["linear"], arrays)
        return LinearClassifier.from_stored(own, stored.header["linear_id"])

    @classmethod
    def from_stored(cls, stored: Stored, model_id: str | None = None) -> "ReaderClassifier":
        """Raises `ValueError`, `TypeError` or `KeyError` if the parts do not fit together."""
        arrays, header = stored.arrays, ReaderHeader.model_validate(stored.header["reader"])
        vocabulary = Vocabulary(arrays["keys"], arrays["language_odds"])
        network = Network(*(arrays[name] for name in Network._fields))
        return cls(header, cls.linear_half(stored), vocabulary, arrays["vectors"], network, model_id)

    def stored(self) -> Stored:
        linear = self.linear.stored()
        header = {
            "reader": self.header.model_dump(mode="json"),
            "linear": linear.header,
            "linear_id": self.linear.id,
        }
        arrays = {
            "keys": self.vocabulary.keys,
            "language_odds": self.vocabulary.language_odds,
            "vectors": self.vectors,
            **self.network._asdict(),
            **{_LINEAR + name: array for name, array in linear.arrays.items()},
        }
        return Stored(self.kind, header, arrays)

    def reweighted(self, factors: Array) -> "ReaderClassifier":
        """With the linear model's weights and the network's multiplied by these, in every language."""
        languages = [
            LanguageWeights(
                code=each.code,
                on_short=tuple((factors * each.on_short).clip(max=10)),
                on_long=tuple((factors * each.on_long).clip(max=10)),
            )
            for each in self.header.languages
        ]
        header = self.header.model_copy(update={"languages": tuple(languages)})
        return ReaderClassifier(header, self.linear, self.vocabulary, self.vectors, self.network)

    def read(self, batch: TextBatch) -> Reading:
        return self.read_in_detail(batch).reading

    def read_in_detail(self, batch: TextBatch, always_ask: bool = False) -> DetailedReading:
        """With `always_ask`, the network also reads the texts of which the linear model is sure."""
        logits, tokens, reasons, _, unknown_counts = self.linear.read(batch)
        languages = self.vocabulary.identify(batch, tokens)
        sure = (math.inf, math.inf) if always_ask else (self.header.sure_of_short, self.header.sure_of_long)
        texts = whole_texts(tokens)
        weights = choose_weights(
            self._weights, texts, languages, reasons, unknown_counts, logits, self.rules.temperature, *sure
        )
        asked = texts[weights[:, 1] > 0]
        encoded, strange_counts = self.vocabulary.encode(batch, tokens, asked)
        outputs = self._run(encoded)
        network = outputs, encoded.offsets, self.network.bias, strange_counts
        opinions = self.header.opinion_weight * self.rules.temperature, self._contrast_words
        blend(
            *network, asked, weights, *self._polar, *opinions, tokens.records, logits, reasons, unknown_counts
        )
        return DetailedReading(Reading(logits, tokens, reasons, languages, unknown_counts), weights, outputs)

    def score_spans(self, batch: TextBatch, reading: Reading, spans: Array) -> Array:
        logits = self.linear.score_spans(batch, reading, spans)
        never = math.inf
        weights = choose_weights(
            self._weights,
            spans,
            reading.languages,
            reading.reasons,
            reading.unknown_counts,
            logits,
            self.rules.temperature,
            never,
            never,
        )
        encoded, _ = self.vocabulary.encode(batch, reading.tokens, spans)
        own = pool_spans(self._run(encoded), encoded.offsets, self.network.bias)
        # Without its bias, the linear model says nothing of a clause in which it knows no word.
        both: Array = weights[:, :1] * (logits - self.linear.header.bias) + weights[:, 1:] * own
        return both

    def _run(self, encoded: Encoded) -> Array:
        return run_network(*encoded[:4], self.vectors, self.header.scale, *self._rounded)
