"""Joins the rising phrases into problems, and says where and since when each is happening."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tonewire_worker.desk.digest.periods import MAX_COPIES, Periods
from tonewire_worker.desk.digest.trends import FALSE_ALARMS, MIN_COUNT, Trend, Trends, surprise
from tonewire_worker.desk.digest.wording import Wording, distinct_voices
from tonewire_worker.desk.digest.words import Array

MAX_ENTRIES = 20

_SAMPLE = 200
_WORDINGS, _EXAMPLES = 4, 3
# How alike two problems' words must be for them to be one: anywhere, and in the same segments and hours.
_ALIKE, _ALIKE_TOGETHER = 0.3, 0.05
_MIN_WORSENING = 0.05


class Concentration(NamedTuple):
    """A segment's value that has more than its share of a problem's reviews."""

    segment: str
    value: str
    count: int  # type: ignore[assignment]
    share: float
    usual_share: float
    """Its share of the other recent reviews."""


@dataclass(frozen=True)
class Complaint:
    """One problem that more customers are writing about than the baseline explains."""

    phrase: str
    wordings: list[str]
    count: int
    expected: float
    began: int
    segments: list[Concentration]
    examples: list[str]
    ids: list[Any]
    """Those of all its recent reviews, the newest first."""


@dataclass(frozen=True)
class Worsening:
    """A segment's value whose share of negative reviews has risen by more than chance."""

    segment: str
    value: str
    reviews: int
    negative: int
    share: float
    usual_share: float


class _Problem:
    """Some complaints of both periods, with what the recent ones have in common."""

    def __init__(self, rows: Array, periods: Periods, trends: Trends) -> None:
        self.rows, self.recent = rows, rows[periods.recent[rows]]
        self.wording = Wording(
            _texts(periods, _sample(self.recent[periods.independent[self.recent]])), trends.usual_shares
        )
        self.segments = _concentrations(periods, self.recent)
        self.middle = np.quantile(periods.times[self.recent], [0.25, 0.75])

    def is_like(self, other: "_Problem") -> bool:
        places, other_places = ({each[:2] for each in problem.segments} for problem in (self, other))
        at_once = self.middle[0] <= other.middle[1] and other.middle[0] <= self.middle[1]
        together = at_once and places and other_places and (places <= other_places or other_places <= places)
        return self.wording.likeness(other.wording) >= (_ALIKE_TOGETHER if together else _ALIKE)


def rising_complaints(periods: Periods) -> list[Complaint]:
    """The strongest first."""
    if min((periods.independent & period).sum() for period in (periods.recent, periods.baseline)) < MIN_COUNT:
        return []
    trends = Trends(periods)
    rising = trends.rising()
    groups = _group(periods, trends, rising)
    problems: list[_Problem] = []
    for problem in (_Problem(rows, periods, trends) for rows in groups):
        while like := next(
            (each for each in problems if each is not problem and each.is_like(problem)), None
        ):
            joined = _Problem(np.union1d(like.rows, problem.rows), periods, trends)
            place = min(problems.index(each) for each in (like, problem) if each in problems)
            problems[place] = joined
            problems, problem = [each for each in problems if each not in (like, problem)], joined
        if problem not in problems:
            problems.append(problem)
    return [_describe(periods, problem) for problem in problems[:MAX_ENTRIES]]


def _group(periods: Periods, trends: Trends, rising: list[Trend]) -> list[Array]:
    """The rows of each group of phrases that the same reviews use.

    A phrase starts a group only if it clears its bar with reviews that no stronger phrase has explained.
    """
    groups: list[Array] = []
    owners = np.full(len(periods.times), -1)
    for trend in rising:
        recent = trend.rows[periods.recent[trend.rows]]
        free = trend.rows[owners[trend.rows] < 0]
        shared = np.bincount(owners[recent] + 1, minlength=2)[1:]
        if shared.max() >= max(2, 0.25 * len(recent)):
            added = periods.recent[free].sum()
            if added < 3 * (len(free) - added) * trend.chance / (1 - trend.chance + 1e-9):
                continue
            group = int(shared.argmax())
            if not _stands_alone(periods, trends, trend, free):
                groups[group] = np.union1d(groups[group], free)
                owners[free] = group
                continue
        if len(groups) < 3 * MAX_ENTRIES and _stands_alone(periods, trends, trend, free):
            owners[free] = len(groups)
            groups.append(free)
    return groups


def _stands_alone(periods: Periods, trends: Trends, trend: Trend, rows: Array) -> bool:
    """Whether these rows clear the trend's bar, once texts that are nearly copies are left out."""
    recent = rows[periods.recent[rows] & periods.independent[rows]]
    if trend.surprise < trend.bar or len(recent) < MIN_COUNT or trends.retest(trend, rows) < trend.bar:
        return False
    sample = _sample(recent)
    distinct = distinct_voices(_texts(periods, sample), MAX_COPIES)
    kept = recent[: len(recent) * distinct.sum() // len(sample)]
    return (
        len(kept) >= MIN_COUNT
        and trends.retest(trend, np.append(kept, rows[periods.baseline[rows]])) >= trend.bar
    )


def _sample(rows: Array) -> Array:
    return rows[:: math.ceil(len(rows) / _SAMPLE)]


def _texts(periods: Periods, rows: Array) -> list[str]:
    return [periods.quotes[row][1] for row in rows.tolist()]


def _concentrations(periods: Periods, rows: Array) -> list[Concentration]:
    found, others = [], periods.recent.copy()
    others[rows] = False
    counted = rows[periods.independent[rows]]
    for name, (values, codes) in periods.segments.items():
        counts, evidence = (np.bincount(codes[each], minlength=len(values)) for each in (rows, counted))
        usual = np.bincount(codes[others], minlength=len(values)) / max(others.sum(), 1)
        for code in np.flatnonzero(counts >= 0.25 * len(rows)).tolist():
            share, value = counts[code] / len(rows), values[code]
            beyond_chance = surprise(evidence[code], len(counted), usual[code]) > math.log(200 * len(values))
            if value is not None and beyond_chance and share >= usual[code] + 0.15:
                found.append(Concentration(name, value, int(counts[code]), float(share), float(usual[code])))
    return sorted(found, key=lambda each: each.usual_share - each.share)


def _describe(periods: Periods, problem: _Problem) -> Complaint:
    recent = problem.recent[np.argsort(-periods.times[problem.recent], kind="stable")]
    (phrase, *wordings), examples = problem.wording.describe(_WORDINGS, _EXAMPLES)
    # Neither a wave of praise nor the problem's own reviews should raise what was expected.
    growth = min(
        (mask & periods.recent).sum() / (mask & periods.baseline).sum()
        for mask in (periods.complaints, periods.recent | periods.baseline)
    )
    return Complaint(
        phrase=phrase,
        wordings=wordings,
        count=len(recent),
        expected=float((len(problem.rows) - len(recent)) * growth),
        began=_began(periods, problem.rows),
        segments=problem.segments,
        examples=examples,
        ids=[periods.quotes[row][0] for row in recent.tolist()],
    )


def _began(periods: Periods, rows: Array) -> int:
    """The time of the review at which a step up in its rate is likeliest, which may be in the baseline."""
    times, everything = np.sort(periods.times[rows]), np.sort(periods.times[periods.complaints])
    earlier, later = np.arange(len(times)), np.arange(len(times), 0, -1)
    all_earlier = np.searchsorted(everything, times)
    rate_before = np.maximum(earlier, 1e-9) / np.maximum(all_earlier, 1)
    rate_after = later / (len(everything) - all_earlier)
    likelihood = earlier * np.log(rate_before) + later * np.log(rate_after)
    return int(times[np.argmax(np.where(rate_after > rate_before, likelihood, -np.inf))])


def worsening_segments(periods: Periods) -> list[Worsening]:
    """The strongest first. A value with too little history of its own is held against all the others."""
    # One person's copies are no sign of a worse segment.
    counted = periods.labelled & (periods.independent | (periods.lengths == 0))
    found = []
    for name, (values, codes) in periods.segments.items():
        reviews, negative, before, negative_before, judged, judged_negative = (
            np.bincount(codes[period & mask & kind], minlength=len(values))
            for period, mask in [
                (periods.recent, periods.labelled),
                (periods.baseline, counted),
                (periods.recent, counted),
            ]
            for kind in (True, periods.negative)
        )
        new = before < 30
        negative_before = np.where(new, negative_before.sum(), negative_before)
        before = np.where(new, before.sum(), before)
        tested = np.flatnonzero((judged_negative >= MIN_COUNT) & (before > 0))
        for code in tested.tolist():
            now, then, value = judged[code], before[code], values[code]
            usual, pooled = (
                negative_before[code] / then,
                (judged_negative[code] + negative_before[code]) / (now + then),
            )
            rise = judged_negative[code] / now - usual
            if value is None or rise < _MIN_WORSENING:
                continue
            # The two periods' difference, as a binomial tail for the recent one and one for the baseline.
            strength = surprise(judged_negative[code], now, pooled)
            strength += then * (usual - pooled) ** 2 / (2 * pooled * (1 - pooled))
            if strength > math.log(2 * len(tested) * len(periods.segments) / FALSE_ALARMS):
                counts = int(reviews[code]), int(negative[code])
                found.append((strength, Worsening(name, value, *counts, counts[1] / counts[0], float(usual))))
    return [each for _, each in sorted(found, key=lambda each: -each[0])[:MAX_ENTRIES]]
