"""Where the marks of the report's charts go, in the units of an SVG view box."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tonewire.evaluation.answers import ConfidenceBin
from tonewire.evaluation.confusion import percent, wilson_interval
from tonewire.evaluation.trials import Curve

LEFT, TOP, RIGHT_MARGIN, BOTTOM_MARGIN = 56, 14, 24, 48

Scale = Callable[[float], float]
Tick = tuple[float, str]


@dataclass(frozen=True)
class Dot:
    """A point, with the text that hovering over it shows."""

    x: float
    y: float
    hint: str
    radius: float = 3
    whisker: tuple[float, float] | None = None


@dataclass(frozen=True)
class Line:
    """Dots that are joined, and the CSS classes that they are drawn with."""

    style: str
    dots: list[Dot]


@dataclass(frozen=True)
class Chart:
    """All that the template needs to draw one chart."""

    width: int
    height: int
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: list[Line]

    @property
    def box(self) -> tuple[int, int, int, int]:
        """The plot's left, top, right and bottom."""
        return LEFT, TOP, self.width - RIGHT_MARGIN, self.height - BOTTOM_MARGIN


def _scale(low: float, high: float, start: float, end: float) -> Scale:
    return lambda value: round(
        start + (end - start) * ((value - low) / (high - low) if high > low else 0.5), 1
    )


def reliability_chart(bins: Sequence[ConfidenceBin]) -> Chart:
    width, height = 440, 340
    x, y = _scale(0, 1, LEFT, width - RIGHT_MARGIN), _scale(0, 1, height - BOTTOM_MARGIN, TOP)
    fullest = max((each.reviews for each in bins), default=1)
    dots = []
    for each in bins:
        low, high = wilson_interval(each.correct, each.reviews) or (0, 1)
        hint = f"{each.reviews:,} reviews: {percent(each.confidence)} sure, {percent(each.accuracy)} right"
        radius = round(3 + 7 * math.sqrt(each.reviews / fullest), 1)
        dots.append(Dot(x(each.confidence), y(each.accuracy), hint, radius, (y(low), y(high))))
    marks = [step / 5 for step in range(6)]
    x_ticks, y_ticks = ([(axis(mark), f"{mark:.0%}") for mark in marks] for axis in (x, y))
    ideal = Line("ideal", [Dot(x(end), y(end), "", radius=0) for end in (0, 1)])
    return Chart(width, height, x_ticks, y_ticks, [ideal, Line("observed", dots)])


def learning_chart(curves: Sequence[Curve]) -> Chart:
    width, height = 600, 400
    sizes = sorted({size for curve in curves for size, _ in curve.points})
    # The word counter can lie so far below the others that it would press them into one line.
    learners = [curve for curve in curves if curve.algorithm != "lexicon"] or curves
    scores = [100 * accuracy for curve in learners for _, accuracy in curve.points]
    scores += [
        100 * accuracy
        for curve in curves
        for _, accuracy in curve.points
        if 100 * accuracy > min(scores) - 10
    ]
    step = next(step for step in (1, 2, 5, 10, 20) if max(scores) - min(scores) <= 7 * step)
    low, high = step * math.floor(min(scores) / step), step * math.ceil(max(scores) / step)
    x = _scale(math.log(sizes[0]), math.log(sizes[-1]), LEFT + 16, width - RIGHT_MARGIN - 16)
    y = _scale(low, high, height - BOTTOM_MARGIN, TOP)
    lines = []
    for curve in curves:
        name = f"{curve.algorithm}, {curve.ngrams}-grams"
        dots = [
            Dot(x(math.log(size)), y(100 * accuracy), f"{name}, {size:,} reviews: {percent(accuracy)}")
            for size, accuracy in curve.points
            if 100 * accuracy >= low
        ]
        lines.append(Line(f"{curve.algorithm} order-{curve.ngrams}", dots))
    x_ticks = [(x(math.log(size)), f"{size:,}") for size in sizes]
    return Chart(
        width, height, x_ticks, [(y(mark), f"{mark}%") for mark in range(low, high + 1, step)], lines
    )
