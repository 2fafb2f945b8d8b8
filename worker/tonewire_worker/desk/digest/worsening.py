"""Finds the segments' values whose share of negative reviews has risen by more than chance."""

import math
from dataclasses import dataclass

import numpy as np

from tonewire_worker.desk.digest.chance import surprise
from tonewire_worker.desk.digest.periods import Periods, Segment
from tonewire_worker.desk.digest.trends import FALSE_ALARMS, MAX_ENTRIES, MIN_COUNT, MIN_HISTORY
from tonewire_worker.desk.digest.words import Array

_MIN_WORSENING = 0.05
# A rare value, such as a rare language, may always have been worse than the rest of the stream.
_FEWEST_WITH_NO_HISTORY = 20


@dataclass(frozen=True)
class Worsening:
    """A segment's value whose share of negative reviews has risen by more than chance."""

    segment: str
    value: str
    reviews: int
    negative: int
    share: float
    usual_share: float


def worsening_segments(periods: Periods) -> list[Worsening]:
    """The strongest first. A value with too little history of its own is held to that of the whole stream."""
    # One person's copies are no sign of a worse segment, so the test leaves them out. The figures do not.
    distinct = periods.labelled & (periods.complaints | (periods.lengths == 0))
    found = []
    for name, segment in periods.segments.items():
        now, before = _negatives(periods, segment, periods.labelled)
        tested_now, tested_before = _negatives(periods, segment, distinct)
        is_new = tested_before[:, 1] < MIN_HISTORY
        for counts in (before, tested_before):
            counts[is_new] = counts.sum(axis=0)
        fewest = np.where(is_new, _FEWEST_WITH_NO_HISTORY, MIN_COUNT)
        tested = np.flatnonzero((tested_now[:, 0] >= fewest) & (tested_before[:, 1] > 0)).tolist()
        for code in tested:
            (negative, reviews), value = now[code].tolist(), segment.values[code]
            share, usual = negative / reviews, float(before[code, 0] / before[code, 1])
            if value is not None and share >= usual + _MIN_WORSENING:
                strength = _surprise_of_rise(*tested_now[code], *tested_before[code])
                if strength > math.log(2 * len(tested) * len(periods.segments) / FALSE_ALARMS):
                    found.append((strength, Worsening(name, value, reviews, negative, share, usual)))
    return [each for _, each in sorted(found, key=lambda each: -each[0])[:MAX_ENTRIES]]


def _negatives(periods: Periods, segment: Segment, wanted: Array) -> tuple[Array, Array]:
    """For the recent period and the baseline: each value's number of negative reviews, and of all."""

    def count(rows: Array) -> Array:
        masks = rows & periods.negative, rows
        return np.stack(
            [np.bincount(segment.codes[each], minlength=len(segment.values)) for each in masks], 1
        )

    return count(periods.recent & wanted), count(periods.baseline & wanted)


def _surprise_of_rise(negative: int, reviews: int, negative_before: int, reviews_before: int) -> float:
    """Each period's distance from the joint share: the recent one's exactly, the baseline's as if normal."""
    joint = (negative + negative_before) / (reviews + reviews_before)
    if negative <= reviews * joint:
        return 0.0
    distance = reviews_before * (negative_before / reviews_before - joint) ** 2 / (2 * joint * (1 - joint))
    return float(surprise(negative, reviews, joint) + distance)
