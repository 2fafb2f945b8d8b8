"""Where are customers unhappier than usual, and about what?"""

from grafana_foundation_sdk.builders.dashboard import CustomVariable, Dashboard, Row
from grafana_foundation_sdk.models.dashboard import VariableOption

from deploy.grafana.parts import (
    COLOURS,
    COUNT,
    DEPLOYMENT,
    PER_SECOND,
    RATIO,
    REPLICAS,
    bars,
    board,
    in_sentiment_colours,
    lines,
    rate,
    stack,
    variable,
    with_rows,
)

WINDOWS = ("5m", "1h", "1d")

_COUNTER = "tonewire_segment_reviews_total"
_RULE = "job:tonewire_segment_negative"
_SEGMENTS, _ASPECTS = 'segment!="(aspect)"', 'segment="(aspect)"'
_CHOSEN = 'segment="$segment", value=~"$value"'
_CHOSEN_ASPECTS = f'{_ASPECTS}, value=~"$aspect"'
_WHOLE = " Covers the whole deployment, whichever instances are chosen."
_RED = COLOURS["negative"]


def _rule(name: str, where: str) -> str:
    return f'{_RULE}:{name}{{{DEPLOYMENT}, window="$window", {where}}}'


def _worse(where: str) -> str:
    """The ten surest rises, by their size. Ranked by size alone, values with few reviews would lead."""
    return f"sort_desc({_rule('rise', where)} and topk(10, {_rule('z', where)} > 3))"


def _ranking() -> list:
    how = "in the window, less that of the 7 days before. Only rises of over three standard errors show."
    return [
        bars(
            "Segments getting worse",
            f"Each value's share of negative reviews {how}{_WHOLE}",
            RATIO,
            {"{{segment}} = {{value}}": _worse(_SEGMENTS)},
            _RED,
        )
        .span(12)
        .no_value("None, or no history older than the window."),
        bars(
            "Aspects getting worse",
            f"The share of all reviews that complain of each aspect {how}{_WHOLE}",
            RATIO,
            {"{{value}}": _worse(_ASPECTS)},
            _RED,
        )
        .span(12)
        .no_value("None, or --aspects is not set."),
    ]


def _segment() -> list:
    chosen = f"{REPLICAS}, {_CHOSEN}"
    negative = f'increase({_COUNTER}{{{chosen}, label=~"(?i)negative"}}[$__range])'
    mix = stack(
        "Reviews of the chosen values",
        "Reviews a second, by label. `none` is an abstention.",
        PER_SECOND,
        {"{{label}}": rate(_COUNTER, "label", chosen)},
    )
    return [
        lines(
            "Negative share by value",
            f"Of the reviews that got a label in the window.{_WHOLE}",
            RATIO,
            {"{{value}}": _rule("ratio", _CHOSEN)},
        ).max(1),
        bars(
            "Negative reviews by value",
            "The fifteen values with the most, in the dashboard's time range. `other` holds the rare ones.",
            COUNT,
            {"{{value}}": f"sort_desc(topk(15, round(sum by (value) ({negative}))))"},
            _RED,
        ),
        in_sentiment_colours(mix),
    ]


def _aspects() -> list:
    return [
        lines(
            "Complaints by aspect",
            f"The share of all reviews in the window that are negative about each aspect.{_WHOLE}",
            RATIO,
            {"{{value}}": _rule("ratio", _CHOSEN_ASPECTS)},
        )
        .span(24)
        .no_value("Set --aspects to see this.")
    ]


def customers() -> Dashboard:
    window = CustomVariable("window").label("Window").values(",".join(WINDOWS))
    page = (
        board("Customers", __doc__)
        .with_variable(window.current(VariableOption(text=WINDOWS[0], value=WINDOWS[0])))
        .with_variable(variable("segment", f"{_COUNTER}{{{DEPLOYMENT}}}"))
        .with_variable(variable("value", f'{_COUNTER}{{{DEPLOYMENT}, segment="$segment"}}', several=True))
        .with_variable(variable("aspect", f"tonewire_aspects_total{{{DEPLOYMENT}}}", several=True))
    )
    return with_rows(
        page,
        (Row("Getting worse"), _ranking()),
        (Row("By $segment"), _segment()),
        (Row("By aspect"), _aspects()),
    )
