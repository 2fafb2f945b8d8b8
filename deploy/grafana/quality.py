"""What do the reviews say, and is the model right about them?"""

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from deploy.grafana.parts import (
    COLOURS,
    COUNT,
    DEPLOYMENT,
    RATIO,
    REPLICAS,
    bars,
    board,
    colour,
    in_sentiment_colours,
    lines,
    matrix,
    number,
    rate,
    setting,
    stack,
    variable,
    with_rows,
)

_LIVE = f'{REPLICAS}, model=~"$model"'
_SHADOWED = f'{REPLICAS}, live_model=~"$model"'
_WHOLE = " Covers the whole deployment, whichever instances are chosen."
_NO_ASPECTS, _NO_SHADOW = "Set --aspects to see this.", "Set --shadow-model to see this."


def _rolling(rule: str, model: str = "model") -> str:
    return f'{rule}{{{DEPLOYMENT}, {model}=~"$model", source="$source"}}'


_ACCURACY, _LOW, _HIGH = (
    _rolling(f"job:tonewire_rolling_accuracy:{part}") for part in ("ratio", "wilson_low", "wilson_high")
)
_ANSWERED, _BASELINE, _COVERAGE, _MACRO_F1 = (
    _rolling(f"job:tonewire_rolling_{name}:ratio")
    for name in ("answered", "baseline", "coverage", "macro_f1")
)
_SAMPLES = _rolling("job:tonewire_rolling_samples:sum")


def _share(part: str, whole: str) -> str:
    return f"{part} / ({whole} > 0)"


def _reviews(by: str, also: str = "") -> str:
    return rate("tonewire_reviews_total", by, _LIVE + also)


def _sentiment() -> list:
    negative = f'{_LIVE}, label=~"(?i)negative"'
    mix = stack(
        "Sentiment mix",
        "Each label's share of the reviews. `none` is an abstention.",
        RATIO,
        {"{{label}} ({{model}})": f"{_reviews('label, model')} / on () group_left () ({_reviews('')} > 0)"},
    )
    complaints = f"sum by (aspect) (increase(tonewire_aspects_total{{{negative}}}[$__range]))"
    return [
        in_sentiment_colours(mix).max(1),
        bars(
            "What is drawing complaints",
            "Negative verdicts on each aspect, in the dashboard's time range.",
            COUNT,
            {"{{aspect}}": f"sort_desc(round({complaints}))"},
            COLOURS["negative"],
        ).no_value(_NO_ASPECTS),
        lines(
            "Negative share by aspect",
            "Of the verdicts on an aspect, the share that is negative.",
            RATIO,
            {
                "{{aspect}}": _share(
                    rate("tonewire_aspects_total", "aspect", negative),
                    rate("tonewire_aspects_total", "aspect", f'{_LIVE}, label!="none"'),
                )
            },
        ).no_value(_NO_ASPECTS),
    ]


def _warnings() -> list:
    confidence = "tonewire_confidence_ratio"
    unsure = rate(f"{confidence}_bucket", "model", f'{_LIVE}, le="0.6"')
    verdicts = rate(f"{confidence}_count", "model", _LIVE)
    return [
        lines(
            "Unknown words",
            "The share of words that the model does not know. It warns of a new domain before feedback does.",
            RATIO,
            {
                "{{model}}": _share(
                    rate("tonewire_unknown_words_total", "model", _LIVE),
                    rate("tonewire_words_total", "model", _LIVE),
                )
            },
        ),
        lines(
            "Confidence",
            "The verdicts' mean confidence, and the share of them with 60% or less.",
            RATIO,
            {
                "mean ({{model}})": _share(rate(f"{confidence}_sum", "model", _LIVE), verdicts),
                "unsure ({{model}})": _share(unsure, verdicts),
            },
        ).max(1),
        lines(
            "Abstentions",
            "The share of reviews with no label: no text, no known words, or another language.",
            RATIO,
            {"{{model}}": _share(_reviews("model", ', label="none"'), _reviews("model"))},
        ),
    ]


def _by_source() -> list:
    def of_all(rule: str) -> str:
        return f'job:tonewire_rolling_{rule}{{{DEPLOYMENT}, model=~"$model"}}'

    legend = "{{source}} ({{model}})"
    return [
        bars(
            "Accuracy by source",
            "Audits are a random sample, and so the figure to quote. An abstention counts as wrong." + _WHOLE,
            RATIO,
            {legend: of_all("accuracy:ratio")},
        )
        .max(1)
        .no_value("No audit, feedback or rating to score."),
        bars(
            "Answered by source",
            "The share of the same reviews on which the model did not abstain." + _WHOLE,
            RATIO,
            {legend: of_all("answered:ratio")},
        ).max(1),
        bars(
            "Accuracy withheld",
            "Reviews whose accuracy would mislead. `only_corrections`: the feedback reports "
            "only mistakes. `shared_ids`: set --id-field. `rating_scale`: set --rating-scale." + _WHOLE,
            COUNT,
            {"{{source}}: {{reason}} ({{model}})": of_all("withheld:sum")},
            "orange",
        ).no_value("Nothing is withheld."),
    ]


def _headline() -> list:
    def of_model(rule: str) -> str:
        return f'job:tonewire_rolling_{rule}:sum{{{DEPLOYMENT}, model=~"$model"}}'

    figures = [
        ("Accuracy", "Right answers over all scored reviews.", RATIO, {"right": _ACCURACY}),
        ("Answered", "An abstention counts as wrong in the accuracy.", RATIO, {"answered": _ANSWERED}),
        ("95% interval", "Wilson's interval for the accuracy.", RATIO, {"from": _LOW, "to": _HIGH}),
        ("Sample size", "Reviews scored in the window.", COUNT, {"scored": _SAMPLES}),
        ("Baseline", "The accuracy of always giving the commonest answer.", RATIO, {"base": _BASELINE}),
        ("Macro F1", "The mean of the classes' F1.", RATIO, {"F1": _MACRO_F1}),
    ]
    context = [
        (
            "Coverage",
            "The share of the window's reviews that this source covers.",
            RATIO,
            {"of all": _COVERAGE},
        ),
        (
            "Corrections",
            "They are no sample, so in no accuracy.",
            COUNT,
            {"corrected": of_model("corrections")},
        ),
        (
            "Without text",
            "Left out of every accuracy.",
            COUNT,
            {"left out": of_model("reviews_without_text")},
        ),
        (
            "Share sampled",
            "Below 100%, the ledger is full and holds a uniform sample of the reviews.",
            RATIO,
            {"sampled": f"job:tonewire_ledger_sample:ratio{{{DEPLOYMENT}}}"},
        ),
    ]
    return [
        number(title, meaning + _WHOLE, unit, queries).span(24 // len(row))
        for row in (figures, context)
        for title, meaning, unit, queries in row
    ]


def _accuracy() -> list:
    edge = [colour("blue"), setting("custom.lineWidth", 0)]
    over_time = (
        lines(
            "Rolling accuracy",
            "With its 95% interval, the baseline and the share answered. A gap is a replay of the ledger."
            + _WHOLE,
            RATIO,
            {"accuracy": _ACCURACY, "low": _LOW, "high": _HIGH, "baseline": _BASELINE, "answered": _ANSWERED},
        )
        .max(1)
        .override_by_name("accuracy", [colour("blue"), setting("custom.lineWidth", 2)])
        .override_by_name("low", edge)
        .override_by_name(
            "high", [*edge, setting("custom.fillBelowTo", "low"), setting("custom.fillOpacity", 20)]
        )
        .override_by_name("baseline", [colour("purple")])
        .override_by_name("answered", [colour(COLOURS["none"])])
    )
    by_class = [
        bars(
            title,
            meaning + _WHOLE,
            RATIO,
            {"{{class}}": _rolling(f"job_class:tonewire_rolling_{rule}:ratio")},
        )
        for title, rule, meaning in [
            ("Precision", "precision", "Of the reviews given this label, the share that deserved it."),
            ("Recall", "recall", "Of the reviews that deserved this label, the share given it."),
        ]
    ]
    return [
        *_headline(),
        over_time.span(12),
        lines(
            "Sample size over time", "Reviews scored in the window." + _WHOLE, COUNT, {"scored": _SAMPLES}
        ).span(6),
        lines(
            "Feedback coverage",
            "The share of the window's reviews with feedback. If it is small, they may be untypical."
            + _WHOLE,
            RATIO,
            {"covered": _COVERAGE},
        ).span(6),
        matrix(
            "Confusion matrix",
            "A row is the true label, and a column is the model's. `none` is an abstention." + _WHOLE,
            f"sum by (actual, predicted) ({_rolling('job:tonewire_rolling_feedback:sum')})",
            rows="actual",
            columns="predicted",
        ),
        *(in_sentiment_colours(panel).max(1) for panel in by_class),
    ]


def _shadow() -> list:
    panels = [
        lines(
            "Shadow and live accuracy",
            "Both models, on the very same feedback." + _WHOLE,
            RATIO,
            {
                "shadow ({{model}})": _rolling("job:tonewire_shadow_accuracy:ratio", "live_model"),
                "live ({{live_model}})": _rolling("job:tonewire_shadow_live_accuracy:ratio", "live_model"),
            },
        ).max(1),
        lines(
            "Shadow and live answered",
            "The share of the scored reviews on which each model did not abstain." + _WHOLE,
            RATIO,
            {
                "shadow ({{model}})": f'job:tonewire_shadow_answered:ratio{{{DEPLOYMENT}, source="$source"}}',
                "live ({{model}})": _ANSWERED,
            },
        ).max(1),
        lines(
            "Disagreement",
            "The share of reviews on which the two models' answers differ. It needs no feedback.",
            RATIO,
            {
                "{{model}} against {{live_model}}": _share(
                    rate("tonewire_shadow_disagreements_total", "model, live_model", _SHADOWED),
                    rate("tonewire_shadow_reviews_total", "model, live_model", _SHADOWED),
                )
            },
        ),
        bars(
            "Which model was right",
            "The window's feedback. Only `shadow` against `live` tells the two apart." + _WHOLE,
            COUNT,
            {"{{right}} ({{model}})": _rolling("job:tonewire_rolling_shadow_pairs:sum", "live_model")},
        ),
    ]
    return [panel.no_value(_NO_SHADOW).span(6) for panel in panels]


def quality() -> Dashboard:
    models = f'{{__name__=~"tonewire_reviews_total|job:tonewire_rolling_samples:sum", {DEPLOYMENT}}}'
    # Only sources that have something to score are offered, so the first is never an empty one.
    sources = f'{{__name__=~"job:tonewire_rolling_(accuracy:ratio|withheld:sum)", {DEPLOYMENT}}}'
    page = (
        board("Quality", "Sentiment, rolling accuracy, and early signs of a stream that has changed.")
        .with_variable(variable("model", models, several=True))
        .with_variable(variable("source", sources).label("Scored against"))
    )
    return with_rows(
        page,
        (Row("Accuracy"), _by_source()),
        (Row("$model against $source").repeat("model"), _accuracy()),
        (Row("Sentiment"), _sentiment()),
        (Row("Early warnings"), _warnings()),
        (Row("Shadow model"), _shadow()),
    )
