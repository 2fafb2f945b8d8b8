"""One text on its way through the stages. All of it is the kernel's own output."""

from dataclasses import dataclass

import numpy as np

from tonewire.aspects import Aspects
from tonewire.compiled.hashing import STEM_LETTERS
from tonewire.compiled.records import Record
from tonewire.linear.extraction import FIRST, LAST, SINGLE, STEM, extract
from tonewire.linear.parameters import positions
from tonewire.model import Model
from tonewire.text.tokens import spell
from tonewire.verdicts import Verdict


@dataclass(frozen=True)
class Feature:
    name: str
    """Such as `not comfortable`, `NOT_comfortable`, the stem `comf-`, or the edges `^ the` and `. $`."""
    value: float
    """In the text's vector, scaled and normalised."""
    pulls: dict[str, float]
    """What it adds to each label's log odds."""


@dataclass(frozen=True)
class Explanation:
    tokens: list[str]
    kept: list[str]
    """Without the stop words, if the model drops them."""
    marked: list[str]
    """`kept`, with `NOT_` before each negated word."""
    weights: list[float]
    """For each of `kept`, from its clause and its place."""
    features: list[Feature]
    """Those that the model knows."""
    unknown_words: list[str]
    bias: dict[str, float]
    """The scores are the softmax of this plus all the features' pulls."""
    verdict: Verdict


def explain(model: Model, text: str, aspects: Aspects | None = None) -> Explanation:
    """
    >>> import tonewire
    >>> " ".join(explain(tonewire.load(), "Seats were not comfortable but staff was polite").marked)
    'seats were not NOT_comfortable but staff was polite'
    """
    verdict = model.predict([text], aspects)[0]
    header = model.classifier.header
    _, spellings = spell(text, header.pipeline.model_copy(update={"drop_stop_words": False}))
    tokens, kept = spell(text, header.pipeline)
    marked = ["NOT_" * negated + word for word, negated in zip(kept, tokens["negated"].tolist(), strict=True)]

    # A feature's last occurrence holds its total.
    found = {int(feature["hash"]): feature for feature in next(extract([text], header.pipeline)).features}
    parameters = model.classifier.parameters
    rows = dict(zip(found, positions(parameters.keys, np.array([*found], np.int64)).tolist(), strict=True))
    known = {key: row for key, row in rows.items() if row >= 0}
    values = parameters.scales[[*known.values()]].astype(np.float64) * [found[key]["total"] for key in known]
    if header.pipeline.normalise:
        values /= np.sqrt(values @ values + header.norm_floor)
    pulls = values[:, None] * parameters.weights[[*known.values()]] / header.temperature
    return Explanation(
        spellings,
        kept,
        marked,
        tokens["weight"].tolist(),
        [
            Feature(_name(found[key], kept, marked), value, dict(zip(model.labels, row, strict=True)))
            for key, value, row in zip(known, values.tolist(), pulls.tolist(), strict=True)
        ],
        [marked[item["first"]] for key, item in found.items() if rows[key] < 0 and item["form"] == SINGLE],
        {label: bias / header.temperature for label, bias in zip(model.labels, header.bias, strict=True)},
        verdict,
    )


def _name(feature: Record, kept: list[str], marked: list[str]) -> str:
    first = int(feature["first"])
    words = " ".join(kept[first : first + int(feature["length"])])
    stem = marked[first].removesuffix(kept[first]) + kept[first][:STEM_LETTERS] + "-"
    names = {SINGLE: marked[first], STEM: stem, FIRST: f"^ {words}", LAST: f"{words} $"}
    return names.get(int(feature["form"]), words)
