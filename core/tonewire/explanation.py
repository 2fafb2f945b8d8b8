"""One text on its way through a model's stages."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from tonewire.aspects import Aspects
from tonewire.compiled.batch import pack
from tonewire.compiled.hashing import STEM_LETTERS
from tonewire.compiled.records import Array, Record
from tonewire.linear.classifier import LinearClassifier
from tonewire.linear.extraction import FIRST, LAST, SINGLE, STEM, extract
from tonewire.linear.parameters import positions
from tonewire.model import Model
from tonewire.reader.classifier import ReaderClassifier
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokens import spell
from tonewire.verdicts import Verdict


@dataclass(frozen=True)
class Feature:
    """A word or phrase for which a linear model has weights."""

    name: str
    """Such as `not comfortable`, `NOT_comfortable`, the stem `comf-`, or the edges `^ the` and `. $`."""
    value: float
    """In the text's vector, scaled and normalised."""
    pulls: dict[str, float]
    """What it adds to each label's log odds."""


@dataclass(frozen=True)
class ReadWord:
    """A token as a reader's network saw it, in its context."""

    token: str
    attention: float
    """Its share of the network's attention. What is left over from 1 goes to the bias."""
    pulls: dict[str, float]


@dataclass(frozen=True)
class Clause:
    """A clause, and its own log odds of positive against negative."""

    text: str
    opinion: float


@dataclass
class Explanation:
    """What each stage made of a text. A stage that the model does not have, or did not use, is empty.

    Except in a transformer, the scores are the softmax of `bias` plus the pulls in `features` and in `read`.
    """

    description: str
    pipeline: PipelineSettings
    tokens: list[str]
    kept: list[str]
    """Without the stop words, if the model drops them."""
    marked: list[str]
    """`kept`, with `NOT_` before each negated word."""
    weights: list[float]
    """For each of `kept`, from its clause and its place."""
    clauses: list[Clause]
    verdict: Verdict
    bias: dict[str, float]
    linear_weight: float = 0.0
    """How much the linear model counts. The features' pulls have been multiplied by it."""
    features: list[Feature] = field(default_factory=list)
    unknown_words: list[str] = field(default_factory=list)
    """Those that the linear model has no weights for."""
    read: list[ReadWord] = field(default_factory=list)


def explain(model: Model, text: str, aspects: Aspects | None = None) -> Explanation:
    """Reads the text once, and keeps what each stage made of it.

    >>> import tonewire
    >>> " ".join(explain(tonewire.load(), "Seats were not comfortable but staff was polite").marked)
    'seats were not NOT_comfortable but staff was polite'
    """
    classifier, batch = model.classifier, pack([text])
    pipeline, temperature = classifier.pipeline, classifier.rules.temperature
    _, spellings = spell(text, pipeline.model_copy(update={"drop_stop_words": False}))
    tokens, kept = spell(text, pipeline)
    details = classifier.read_in_detail(batch) if isinstance(classifier, ReaderClassifier) else None
    reading = details.reading if details else classifier.read(batch)
    explanation = Explanation(
        "transformer",
        pipeline,
        spellings,
        kept,
        ["NOT_" * negated + word for word, negated in zip(kept, tokens["negated"].tolist(), strict=True)],
        tokens["weight"].tolist(),
        _clauses(batch.data, reading.tokens.records[: len(kept)], temperature),
        model.judge(batch, lambda _: reading, aspects)[0],
        dict.fromkeys(model.labels, 0.0),
    )
    if isinstance(classifier, LinearClassifier):
        explanation.description = (
            f"{classifier.header.algorithm}, {len(classifier.parameters.keys):,} features"
        )
        _add_features(explanation, classifier, text, 1.0)
    elif details and isinstance(classifier, ReaderClassifier):
        explanation.description = f"reader and linear, {len(model.languages)} languages"
        _, weights, outputs = details
        if weights[0, 0]:
            _add_features(explanation, classifier.linear, text, float(weights[0, 0]))
        if weights[0, 1]:
            _add_read_words(explanation, classifier, outputs[: len(kept)], float(weights[0, 1]) / temperature)
    return explanation


def _clauses(text: bytes, tokens: Array, temperature: float) -> list[Clause]:
    edges = [0, *(np.flatnonzero(np.diff(tokens["clause"])) + 1).tolist(), len(tokens)] if len(tokens) else []
    return [
        Clause(
            text[tokens["start"][first] : tokens["end"][end - 1]].decode(),
            float(tokens["opinion"][end - 1]) / temperature,
        )
        for first, end in pairwise(edges)
    ]


def _add_features(explanation: Explanation, linear: LinearClassifier, text: str, weight: float) -> None:
    header, parameters, marked = linear.header, linear.parameters, explanation.marked
    # A feature's last occurrence holds its total.
    found = {int(feature["hash"]): feature for feature in next(extract([text], header.pipeline)).features}
    rows = dict(zip(found, positions(parameters.keys, np.array([*found], np.int64)).tolist(), strict=True))
    known = {key: row for key, row in rows.items() if row >= 0}
    values = parameters.scales[[*known.values()]].astype(np.float64) * [found[key]["total"] for key in known]
    if header.pipeline.normalise:
        values /= np.sqrt(values @ values + header.norm_floor)
    pulls = values[:, None] * parameters.weights[[*known.values()]] * weight / header.temperature
    explanation.linear_weight = weight
    explanation.features = [
        Feature(
            _name(found[key], explanation.kept, marked), value, dict(zip(linear.labels, row, strict=True))
        )
        for key, value, row in zip(known, values.tolist(), pulls.tolist(), strict=True)
    ]
    explanation.unknown_words = [
        marked[item["first"]] for key, item in found.items() if rows[key] < 0 and item["form"] == SINGLE
    ]
    for label, bias in zip(linear.labels, header.bias, strict=True):
        explanation.bias[label] += weight * bias / header.temperature


def _add_read_words(
    explanation: Explanation, reader: ReaderClassifier, outputs: Array, weight: float
) -> None:
    attention = outputs[:, 0] / (1 + outputs[:, 0].sum(dtype=np.float64))
    pulls = weight * attention[:, None] * outputs[:, 1 : 1 + len(reader.labels)]
    explanation.read = [
        ReadWord(token, share, dict(zip(reader.labels, row, strict=True)))
        for token, share, row in zip(explanation.kept, attention.tolist(), pulls.tolist(), strict=True)
    ]
    for label, bias in zip(reader.labels, reader.network.bias.tolist(), strict=True):
        explanation.bias[label] += weight * bias


def _name(feature: Record, kept: list[str], marked: list[str]) -> str:
    first = int(feature["first"])
    words = " ".join(kept[first : first + int(feature["length"])])
    stem = marked[first].removesuffix(kept[first]) + kept[first][:STEM_LETTERS] + "-"
    names = {SINGLE: marked[first], STEM: stem, FIRST: f"^ {words}", LAST: f"{words} $"}
    return names.get(int(feature["form"]), words)
