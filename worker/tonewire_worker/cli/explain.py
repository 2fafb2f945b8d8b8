"""`tonewire explain`: one review going through every stage."""

import json
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

from tonewire.labels import NEGATIVE, POSITIVE, match_label
from tonewire_worker.config.options import AspectSettings, Flag, ModelSettings, Positional
from tonewire_worker.observe.terminal import printable

if TYPE_CHECKING:
    from tonewire.explanation import Explanation

SHOWN_FEATURES, SHOWN_WORDS = 12, 20
REASONS = {
    "no_text": "there is no word to judge",
    "no_known_words": "the model knows none of these words",
    "unsupported_language": "the text is not in a language that the model learned",
}


class Settings(AspectSettings, ModelSettings):
    """The settings of `tonewire explain`."""

    text: Annotated[str, Positional("TEXT")]
    """The review, in quotes."""
    as_json: Annotated[bool, Flag(name="json")] = False
    """Print JSON, with every feature."""


def main(settings: Settings) -> int:
    from tonewire.explanation import explain

    model, aspects = settings.load_model(), settings.read_aspects()
    explanation = explain(model, settings.text, aspects)
    if settings.as_json:
        stages = asdict(explanation) | {"pipeline": explanation.pipeline.model_dump()}
        print(json.dumps({"model": model.id, **stages}, indent=2))
        return 0
    verdict = explanation.verdict
    sections = {
        "Model": [f"{model.id} ({explanation.description})"],
        "Language": [verdict.language or "not known"] if model.languages else [],
        "1 Tokenise": [_words(explanation.tokens)],
        **(_linear_stages(explanation) if explanation.linear_weight else {}),
        "Reader": _reader(explanation) if model.languages else [],
        **_conclusions(explanation),
    }
    if aspects:
        sections["Aspects"] = [
            f'{name}: {_answer(mention.label, mention.confidence)}, "{mention.clause}"'
            for name, mention in verdict.aspects.items()
        ] or ["none is mentioned"]
    for title, lines in sections.items():
        for number, line in enumerate(lines):
            print(f"{'' if number else title:<14}{printable(line)}".rstrip())
    return 0


def _words(tokens: list[str]) -> str:
    return " ".join(tokens).replace("\n", "¶")


def _answer(label: str | None, confidence: float | None) -> str:
    return f"{label} ({confidence:.0%})" if label else "no label"


def _axis(scores: dict[str, float]) -> tuple[str, str]:
    """Positive and negative, or else the verdict and the runner-up."""
    ranked = sorted(scores, key=lambda label: -scores[label])
    up, down = match_label(POSITIVE, scores), match_label(NEGATIVE, scores)
    return (up, down) if up and down else (ranked[0], ranked[1])


def _linear_stages(explanation: "Explanation") -> dict[str, list[str]]:
    pipeline = explanation.pipeline
    negation = [_words(explanation.marked) if pipeline.negation else "off"]
    if set(explanation.weights) - {1.0}:
        runs = groupby(zip(explanation.weights, explanation.kept, strict=True), lambda pair: f"{pair[0]:.1f}")
        weighted = (f"[{_words([word for _, word in run])}]×{weight}" for weight, run in runs)
        negation.append("weights: " + " ".join(weighted))
    return {
        "2 Stop words": [_words(explanation.kept) if pipeline.drop_stop_words else "kept"],
        "3 Negation": negation,
        "4 Vectorise": _vector(explanation),
    }


def _vector(explanation: "Explanation") -> list[str]:
    pipeline, scores = explanation.pipeline, explanation.verdict.scores
    kinds = ["single words" if pipeline.ngrams == 1 else f"1- to {pipeline.ngrams}-grams"]
    kinds += ["stems"] * pipeline.stems + ["edges"] * pipeline.edges
    lines = [f"{pipeline.weighting} of {', '.join(kinds)}: {len(explanation.features)} known features"]
    if explanation.unknown_words:
        lines.append(f"unknown: {_words(explanation.unknown_words)}")
    if not scores:
        return lines
    up, down = _axis(scores)
    rows = [(item.pulls[up] - item.pulls[down], item.value, item.name) for item in explanation.features]
    rows.sort(key=lambda row: -abs(row[0]))
    lines.append(f"{'pull':>7} {'value':>6}  feature (pull: log odds of {up} against {down})")
    lines += [f"{pull:+7.2f} {value:6.3f}  {_words([name])}" for pull, value, name in rows[:SHOWN_FEATURES]]
    if rest := rows[SHOWN_FEATURES:]:
        lines.append(f"{sum(pull for pull, _, _ in rest):+7.2f} {'':6}  ({len(rest)} more)")
    return [*lines, f"{explanation.bias[up] - explanation.bias[down]:+7.2f} {'':6}  (bias)"]


def _reader(explanation: "Explanation") -> list[str]:
    """The words with the most attention, in the order of the text."""
    if not explanation.verdict.scores:
        return []
    if not explanation.read:
        return ["not asked: the linear model decides alone"]
    up, down = _axis(explanation.verdict.scores)
    ranked = sorted(range(len(explanation.read)), key=lambda place: -explanation.read[place].attention)
    lines = [f"{'pull':>7} {'attention':>9}  word in its context (pull: log odds of {up} against {down})"]
    for word in (explanation.read[place] for place in sorted(ranked[:SHOWN_WORDS])):
        lines.append(
            f"{word.pulls[up] - word.pulls[down]:+7.2f} {word.attention:9.0%}  {_words([word.token])}"
        )
    if rest := [explanation.read[place] for place in ranked[SHOWN_WORDS:]]:
        pull, attention = (
            sum(word.pulls[up] - word.pulls[down] for word in rest),
            sum(word.attention for word in rest),
        )
        lines.append(f"{pull:+7.2f} {attention:9.0%}  ({len(rest)} more)")
    return lines


def _conclusions(explanation: "Explanation") -> dict[str, list[str]]:
    verdict = explanation.verdict
    if verdict.reason:
        return {
            "5 Classify": ["abstains"],
            "Verdict": [f"none: {REASONS[verdict.reason]} ({verdict.reason})"],
        }
    clauses = explanation.clauses if len(explanation.clauses) > 1 else []
    return {
        "Clauses": [f"{clause.opinion:+7.2f}  {_words([clause.text])}" for clause in clauses[:SHOWN_WORDS]],
        "5 Classify": [", ".join(f"{label} {score:.2f}" for label, score in verdict.scores.items())],
        "Verdict": [_answer(verdict.label, verdict.confidence) + ", mixed" * verdict.mixed],
        "Evidence": [f"{item.weight:+7.2f}  {item.text}" for item in verdict.evidence],
    }
