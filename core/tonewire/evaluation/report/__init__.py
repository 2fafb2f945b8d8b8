"""Writes a study as one HTML page that needs no script, network or other file."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from tonewire.evaluation.answers import Answer, is_polar
from tonewire.evaluation.confusion import decimal, percent
from tonewire.evaluation.report.charts import learning_chart, reliability_chart
from tonewire.evaluation.study import Study
from tonewire.evaluation.trials import same_text
from tonewire.labels import NEGATIVE, POSITIVE

if TYPE_CHECKING:
    from tonewire.verdicts import Evidence

PHRASES_PER_LABEL = 12
MOST_REVIEWS_SEARCHED = 20_000
MISTAKES = 15
CONTEXT = 160
"""How many characters of a long review are shown on each side of a phrase."""


@dataclass(frozen=True)
class PhraseCount:
    """A phrase that was evidence, and in how many reviews."""

    text: str
    weight: float
    """The mean pull towards its label."""
    reviews: int


@dataclass(frozen=True)
class Mistake:
    """A wrong answer, with where its review is in the files."""

    actual: str
    predicted: str
    confidence: float
    file: str
    place: str
    pieces: list[tuple[str, float | None]]
    """The review in order: plain stretches with no weight, and evidence with its weight."""


def render_report(study: Study) -> str:
    environment = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "number": "{:,}".format,
        "decimal": decimal,
        "basename": lambda path: PurePath(path).name,
    }
    return environment.get_template("page.html").render(
        study=study,
        matrix=study.pooled.matrix,
        reliability=reliability_chart(study.pooled.bins),
        learning=learning_chart(study.curves) if study.curves else None,
        phrases=strongest_phrases(study),
        mistakes=worst_mistakes(study),
        polar=is_polar(study.known_labels),
    )


def strongest_phrases(study: Study) -> dict[str, list[PhraseCount]]:
    """Taken from the evidence on these reviews, because a model keeps only the hashes of its phrases."""
    polar = is_polar(study.known_labels)
    pulls: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for answer in study.answers[:: math.ceil(len(study.answers) / MOST_REVIEWS_SEARCHED)]:
        for phrase in answer.verdict.evidence:
            if polar or phrase.weight > 0:
                label = (POSITIVE if phrase.weight > 0 else NEGATIVE) if polar else str(answer.predicted)
                pulls[label][same_text(phrase.text)].append(abs(phrase.weight))
    return {label: _strongest(pulls[label]) for label in sorted(pulls)}


def _strongest(pulls: dict[str, list[float]]) -> list[PhraseCount]:
    phrases = [
        PhraseCount(text, sum(weights) / len(weights), len(weights)) for text, weights in pulls.items()
    ]
    # The mean is shrunk as if by three more reviews with no pull, or one-off phrases would fill the list.
    top = heapq.nlargest(
        PHRASES_PER_LABEL, phrases, lambda each: each.weight * each.reviews / (each.reviews + 3)
    )
    return sorted(top, key=lambda phrase: -phrase.weight)


def worst_mistakes(study: Study) -> list[Mistake]:
    """The wrong answers that were given with the most confidence, each text once."""
    wrong = (answer for answer in study.answers if answer.predicted not in (None, answer.actual))
    chosen: dict[str, Answer] = {}
    for answer in sorted(wrong, key=lambda answer: -answer.confidence):
        if len(chosen) == MISTAKES:
            break
        chosen.setdefault(same_text(study.data.texts[answer.index]), answer)
    data = study.data
    return [
        Mistake(
            answer.actual,
            str(answer.predicted),
            answer.confidence,
            data.files[data.groups[answer.index]],
            data.places[answer.index],
            highlighted(data.texts[answer.index], answer.verdict.evidence),
        )
        for answer in chosen.values()
    ]


def highlighted(text: str, evidence: Sequence["Evidence"]) -> list[tuple[str, float | None]]:
    pieces: list[tuple[str, float | None]] = []
    position = 0
    for phrase in sorted(evidence, key=lambda phrase: phrase.start):
        pieces += [(_shortened(text[position : phrase.start]), None), (phrase.text, phrase.weight)]
        position = phrase.end
    return [*pieces, (_shortened(text[position:]), None)]


def _shortened(text: str) -> str:
    if len(text) <= 3 * CONTEXT:
        return text
    return f"{text[:CONTEXT].rsplit(' ', 1)[0]} […] {text[-CONTEXT:].split(' ', 1)[-1]}"
