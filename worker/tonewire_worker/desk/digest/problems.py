"""Joins the rising phrases into problems, and says where and since when each is happening."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from tonewire_worker.desk.digest.chance import surprise
from tonewire_worker.desk.digest.neighbours import Neighbours
from tonewire_worker.desk.digest.periods import LANGUAGE, MAX_COPIES, Periods
from tonewire_worker.desk.digest.trends import (
    FALSE_ALARMS,
    MAX_ENTRIES,
    MIN_COUNT,
    MIN_RISE,
    Trend,
    Trends,
    rows_by_code,
)
from tonewire_worker.desk.digest.wording import Wording, distinct_voices
from tonewire_worker.desk.digest.words import Array

_SAMPLE = 200
_SHORT_WORDS = 30
_ATTEMPTS = 60
"""How many of the strongest phrases have their other wordings looked for."""
_STOPPING = 2.0
_WORDINGS, _EXAMPLES = 4, 3
# How alike two problems' words must be for them to be one: anywhere, and in the same segments and hours.
_ALIKE, _ALIKE_TOGETHER = 0.3, 0.05
_MIN_REPEATS = 10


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


class _Problem:
    """Some complaints of both periods, with what the recent ones have in common."""

    def __init__(self, rows: Array, periods: Periods, trends: Trends) -> None:
        self.rows, self.recent = rows, rows[periods.recent[rows]]
        self.wording = Wording(
            _texts(periods, _sample(self.recent[periods.independent[self.recent]])), trends.usual_shares
        )
        self.segments = _concentrations(periods, self.recent)
        self.places = {each[:2] for each in self.segments if each.segment != LANGUAGE}
        self.middle = np.quantile(periods.times[self.recent], [0.1, 0.9])
        self._periods = periods

    def lies_in(self, places: set[tuple[str, str]]) -> bool:
        """Whether there are any, and each of these segments' values has half of its recent reviews."""
        segments = ((self._periods.segments[name], value) for name, value in places)
        shares = [np.mean(codes[self.recent] == values.index(value)) for (values, codes), value in segments]
        return bool(min(shares, default=0) >= 0.5)

    def is_like(self, other: "_Problem") -> bool:
        at_once = self.middle[0] <= other.middle[1] and other.middle[0] <= self.middle[1]
        together = at_once and (self.lies_in(other.places) or other.lies_in(self.places))
        smaller, larger = sorted((len(self.recent), len(other.recent)))
        if together and smaller <= max(10, larger / 3):
            # A few more complaints in the same place and hours are seldom a second problem.
            return True
        return self.wording.likeness(other.wording) >= (_ALIKE_TOGETHER if together else _ALIKE)


def rising_complaints(periods: Periods) -> list[Complaint]:
    """The strongest first."""
    if min((periods.independent & period).sum() for period in (periods.recent, periods.baseline)) < MIN_COUNT:
        return []
    trends = Trends(periods)
    problems = [_Problem(rows, periods, trends) for rows in _group(periods, trends)]
    while pair := next(((one, two) for one, two in combinations(problems, 2) if one.is_like(two)), None):
        stronger, weaker = pair
        problems[problems.index(stronger)] = _Problem(np.union1d(stronger.rows, weaker.rows), periods, trends)
        problems.remove(weaker)
    return [
        _describe(periods, each.rows, each.segments, *each.wording.describe(_WORDINGS, _EXAMPLES))
        for each in problems[:MAX_ENTRIES]
    ]


def repeated_texts(periods: Periods, rising: list[Complaint]) -> list[Complaint]:
    """Short texts that have come many times with no author, the most frequent first.

    Each may be one person's copies, so it is no trend. But it may be many customers, so it is not hidden.
    """
    unsigned = periods.complaints & ~periods.signed
    texts, counts = np.unique(periods.fingerprints[unsigned & periods.recent], return_counts=True)
    chance = (periods.complaints & periods.recent).sum() / max(periods.complaints.sum(), 1)
    frequent = texts[counts >= _MIN_REPEATS]
    rows = np.flatnonzero(unsigned & np.isin(periods.fingerprints, frequent))
    listed = {id_ for complaint in rising for id_ in complaint.ids if id_ is not None}
    every_copy, found = replace(periods, independent=periods.complaints), []
    for group in rows_by_code(rows, frequent.searchsorted(periods.fingerprints[rows])):
        recent = group[periods.recent[group]]
        review_id, text = periods.quotes[int(recent[0])]
        is_surprising = surprise(len(recent), len(group), chance) > math.log(len(texts) / FALSE_ALARMS)
        if is_surprising and review_id not in listed:
            segments = _concentrations(every_copy, recent)
            found.append(_describe(periods, group, segments, [" ".join(text.split())], []))
    found = [each for each in found if each.count >= MIN_RISE * each.expected]
    return sorted(found, key=lambda each: -each.count)[:MAX_ENTRIES]


def _group(periods: Periods, trends: Trends) -> list[Array]:
    """The rows of each rising phrase and its other wordings, where together they clear the phrase's bar."""
    groups: list[Array] = []
    taken, tried = np.zeros(len(periods.times), bool), np.zeros(len(periods.times), bool)
    rising = sorted(trends.rising() + _rising_in_short_texts(periods), key=Trend.shortfall)
    # The index is large, so it is built only now that the search for phrases has freed its memory.
    neighbours, attempts = Neighbours(periods, trends.chances, trends.steady), 0
    for trend in rising:
        rows = trend.rows[~taken[trend.rows]]
        recent = rows[periods.recent[rows] & periods.independent[rows]]
        strength = trends.retest(trend, rows)
        if len(recent) < 2 or strength < 3 or (strength < trend.bar and tried[recent].mean() > 0.7):
            continue
        if (attempts := attempts + 1) > _ATTEMPTS:
            break
        tried[recent] = True
        others, support = neighbours.gather(rows, taken)
        both = np.union1d(rows, others)
        if _evidence(strength, support) < trend.bar:
            continue
        # Again, now that it is worth the time, without the texts that are nearly copies.
        copies = _near_copies(periods, both)
        strength = trends.retest(trend, np.setdiff1d(rows, copies))
        support = trends.surprise_of(np.setdiff1d(others, copies))
        voices = (periods.recent[both] & periods.independent[both]).sum() - len(copies)
        large = trends.is_large(both, float(trends.chances[both].mean()))
        if voices >= MIN_COUNT and large and _evidence(strength, support) >= trend.bar:
            taken[both] = True
            groups.append(both)
    return groups


def _rising_in_short_texts(periods: Periods) -> list[Trend]:
    """Long reviews use any phrase in passing, and can drown the short ones that are about nothing else."""
    short = periods.lengths <= _SHORT_WORDS
    independent = periods.independent & short
    is_drowned = periods.lengths[independent].sum() < periods.lengths[periods.independent].sum() / 2
    if (
        not is_drowned
        or min((independent & each).sum() for each in (periods.recent, periods.baseline)) < MIN_COUNT
    ):
        return []
    return Trends(replace(periods, complaints=periods.complaints & short, independent=independent)).rising()


def _evidence(phrase: float, neighbours: float) -> float:
    """The two surprises as one (Fisher's method), less an allowance for having stopped at the best moment."""
    both = phrase + max(neighbours - _STOPPING, 0)
    return max(phrase, both - math.log1p(both))


def _near_copies(periods: Periods, rows: Array) -> Array:
    """The recent rows beyond the first few of each text. Among many, their share is judged from a sample."""
    recent = rows[periods.recent[rows] & periods.independent[rows] & ~periods.signed[rows]]
    sample = _sample(recent)
    distinct = distinct_voices(_texts(periods, sample), MAX_COPIES)
    if len(sample) < len(recent):
        return recent[distinct.sum() if distinct.mean() < 0.1 else int(len(recent) * distinct.mean()) :]
    return np.asarray(sample[~distinct])


def _sample(rows: Array) -> Array:
    return rows[:: math.ceil(len(rows) / _SAMPLE) or 1]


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


def _describe(
    periods: Periods, rows: Array, segments: list[Concentration], wordings: list[str], examples: list[str]
) -> Complaint:
    recent = rows[periods.recent[rows]]
    recent = recent[np.argsort(-periods.times[recent], kind="stable")]
    # Neither a wave of praise nor the problem's own reviews should raise what was expected.
    growth = min(
        (mask & periods.recent).sum() / max((mask & periods.baseline).sum(), 1)
        for mask in (periods.complaints, periods.recent | periods.baseline)
    )
    return Complaint(
        phrase=wordings[0],
        wordings=wordings[1:],
        count=len(recent),
        expected=float((len(rows) - len(recent)) * growth),
        began=_began(periods, rows),
        segments=segments,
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
