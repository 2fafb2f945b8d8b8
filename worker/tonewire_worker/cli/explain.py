"""`tonewire explain`: one review going through every stage."""

import json
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

import tonewire
from tonewire.labels import NEGATIVE, POSITIVE
from tonewire_worker.config.aspect_options import AspectSettings
from tonewire_worker.config.options import Flag, ModelSettings, Positional
from tonewire_worker.observe.terminal import printable

if TYPE_CHECKING:
    from tonewire.explanation import Explanation
    from tonewire.text.settings import PipelineSettings
    from tonewire.verdicts import Verdict

SHOWN_FEATURES = 12
REASONS = {
    "no_text": "there is no word to judge",
    "no_known_words": "the model knows none of these words",
    "unsupported_language": "the text is not in the language that the model learned",
}


class Settings(AspectSettings, ModelSettings):
    text: Annotated[str, Positional("TEXT")]
    """The review, in quotes."""
    as_json: Annotated[bool, Flag(name="json")] = False
    """Print JSON, with every feature."""


def main(settings: Settings) -> int:
    from tonewire.explanation import explain

    model, aspects = tonewire.load(settings.model), settings.read_aspects()
    explanation = explain(model, settings.text, aspects)
    if settings.as_json:
        print(json.dumps({"model": model.id, **asdict(explanation)}, indent=2))
        return 0
    header = model.classifier.header
    sections = {
        "Model": [f"{model.id} ({header.algorithm}, {len(model.classifier.parameters.keys):,} features)"],
        **_stages(explanation, header.pipeline),
        **_conclusions(explanation.verdict),
    }
    if aspects:
        sections["Aspects"] = [
            f'{name}: {mention.label} ({mention.confidence:.0%}), "{mention.clause}"'
            for name, mention in explanation.verdict.aspects.items()
        ] or ["none is mentioned"]
    for title, lines in sections.items():
        for number, line in enumerate(lines):
            print(f"{'' if number else title:<14}{printable(line)}".rstrip())
    return 0


def _words(tokens: list[str]) -> str:
    return " ".join(tokens).replace("\n", "¶")


def _stages(explanation: "Explanation", pipeline: "PipelineSettings") -> dict[str, list[str]]:
    negation = [_words(explanation.marked) if pipeline.negation else "off"]
    if set(explanation.weights) - {1.0}:
        runs = groupby(zip(explanation.weights, explanation.kept, strict=True), lambda pair: f"{pair[0]:.1f}")
        weighted = (f"[{_words([word for _, word in run])}]×{weight}" for weight, run in runs)
        negation.append("weights: " + " ".join(weighted))
    return {
        "1 Tokenise": [_words(explanation.tokens)],
        "2 Stop words": [_words(explanation.kept) if pipeline.drop_stop_words else "kept"],
        "3 Negation": negation,
        "4 Vectorise": _vector(explanation, pipeline),
    }


def _vector(explanation: "Explanation", pipeline: "PipelineSettings") -> list[str]:
    kinds = ["single words" if pipeline.ngrams == 1 else f"1- to {pipeline.ngrams}-grams"]
    kinds += ["stems"] * pipeline.stems + ["edges"] * pipeline.edges
    lines = [f"{pipeline.weighting} of {', '.join(kinds)}: {len(explanation.features)} known features"]
    if explanation.unknown_words:
        lines.append(f"unknown: {_words(explanation.unknown_words)}")
    scores = explanation.verdict.scores
    if not scores:
        return lines
    is_polar = POSITIVE in scores and NEGATIVE in scores
    up, down = (POSITIVE, NEGATIVE) if is_polar else sorted(scores, key=lambda label: -scores[label])[:2]
    rows = [(item.pulls[up] - item.pulls[down], item.value, item.name) for item in explanation.features]
    rows.sort(key=lambda row: -abs(row[0]))
    lines.append(f"{'pull':>7} {'value':>6}  feature (pull: log odds of {up} against {down})")
    lines += [f"{pull:+7.2f} {value:6.3f}  {_words([name])}" for pull, value, name in rows[:SHOWN_FEATURES]]
    if rest := rows[SHOWN_FEATURES:]:
        lines.append(f"{sum(pull for pull, _, _ in rest):+7.2f} {'':6}  ({len(rest)} more)")
    return [*lines, f"{explanation.bias[up] - explanation.bias[down]:+7.2f} {'':6}  (bias)"]


def _conclusions(verdict: "Verdict") -> dict[str, list[str]]:
    if verdict.reason:
        return {
            "5 Classify": ["abstains"],
            "Verdict": [f"none: {REASONS[verdict.reason]} ({verdict.reason})"],
        }
    return {
        "5 Classify": [", ".join(f"{label} {score:.2f}" for label, score in verdict.scores.items())],
        "Verdict": [f"{verdict.label} ({verdict.confidence:.0%})" + ", mixed" * verdict.mixed],
        "Evidence": [f"{item.weight:+7.2f}  {item.text}" for item in verdict.evidence],
    }
