"""Finds the phrases that more complaints have than the baseline explains, overall or in one segment.

If nothing has changed, each complaint with a phrase falls into the recent period with the same chance as
any other complaint. So the phrase's recent count is binomial, and a rise is a count far in that tail. The
bar is raised with the number of phrases and segments that had a chance to pass it (Bonferroni's rule).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tonewire.compiled.table import build_table
from tonewire_worker.desk.digest.chance import Crowding, surprise
from tonewire_worker.desk.digest.periods import LANGUAGE, Periods
from tonewire_worker.desk.digest.words import Array, find_phrases, list_phrases

FALSE_ALARMS = 0.1
"""How many phrases may pass by chance in one digest, on average."""
MAX_ENTRIES = 20
"""How many entries each of a digest's lists may have."""
MIN_COUNT = 5
MIN_RISE = 2.0
"""How many times its expected count a phrase must have. In a large stream, far less is beyond chance."""
MIN_HISTORY = 30
"""How many reviews of the baseline a segment's value needs to have a rate of its own."""

_MIN_LISTED = 3
_MAX_CANDIDATES, _MAX_MATCHES = 600, 10_000_000
_ORDINARY_PHRASES, _MOST_A_DAY = 4_000, 40
_KEYS_AT_A_TIME, _MAX_PARTS = 8_000_000, 16
_WEEK = 7 * 86_400_000


def rows_by_code(rows: Array, codes: Array) -> list[Array]:
    """The rows that have each code, from 0 up to the highest.

    >>> [each.tolist() for each in rows_by_code(np.array([5, 6, 7]), np.array([2, 0, 2]))]
    [[6], [], [5, 7]]
    """
    return np.split(rows[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes)))[:-1]


@dataclass
class Trend:
    """The complaints of both periods that have one phrase, or those of them in one segment."""

    rows: Array
    chance: float
    """That one of them is recent, if nothing has changed."""
    surprise: float
    bar: float
    """The surprise that it needs to be reported on its own."""

    def shortfall(self) -> float:
        return self.bar - self.surprise


class Trends:
    """Counts the recent period's phrases in both periods, and tests those that look to be rising."""

    def __init__(self, periods: Periods) -> None:
        self._periods = periods
        self._now, self._before = periods.independent & periods.recent, periods.independent & periods.baseline
        self._chance = float(self._chances(np.zeros(len(periods.times), np.int32), 1)[0])
        self._by_value = {
            name: (
                np.bincount(codes[self._now], minlength=len(values)),
                np.bincount(codes[self._before], minlength=len(values)),
                self._chances(codes, len(values)),
            )
            for name, (values, codes) in periods.segments.items()
        }
        # When a language grows, all its words do. So a complaint is measured against its own language.
        self.chances = np.full(len(periods.times), self._chance)
        """Each complaint's chance of being recent, if nothing has changed."""
        if LANGUAGE in periods.segments:
            self.chances = self._by_value[LANGUAGE][2][periods.segments[LANGUAGE].codes]
        self.steady = {name: each[2] <= 1.5 * self._chance for name, each in self._by_value.items()}
        """For each segment, the values whose number of complaints has not jumped."""
        self._keys, tested = self._recent_phrases()
        self._recent_counts, self._baseline_counts = self._count(self._now), self._count(self._before)
        # Half of the false alarms are allowed to the whole stream, and the segments share the other half.
        varied = sum(np.count_nonzero(now) > 1 for now, _, _ in self._by_value.values())
        self._bar = math.log(2 * max(tested, 2_000) / FALSE_ALARMS)
        self._segment_bar = self._bar + math.log(2 * max(varied, 1))
        self._baseline_size = int(self._before.sum())
        week_ago = (periods.times > periods.start - _WEEK) & (periods.times <= periods.end - _WEEK)
        self._week_ago = self._before & week_ago
        self._week_ago_scale = self._now.sum() / max(self._week_ago.sum(), self._now.sum() / 2, 1)

    def usual_shares(self, keys: Array) -> Array:
        """The share of the baseline's complaints that have each phrase. 1 for one that is rare today."""
        places = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        shares = (self._baseline_counts[places] + 1) / (self._baseline_size + 1)
        return np.where(self._keys[places] == keys, shares, 1.0)

    def retest(self, trend: Trend, rows: Array) -> float:
        """The surprise of some of a trend's rows."""
        return float(surprise(self._now[rows].sum(), self._periods.independent[rows].sum(), trend.chance))

    def surprise_of(self, rows: Array) -> float:
        """That so many of any complaints are recent."""
        rows = rows[self._periods.independent[rows]]
        return (
            float(surprise(self._now[rows].sum(), len(rows), self.chances[rows].mean())) if len(rows) else 0.0
        )

    def rising(self) -> list[Trend]:
        """The phrases that are well above what was expected. Most are still short of their bar."""
        candidates, ordinary = self._candidates(), self._ordinary_phrases()
        if not len(candidates):
            return []
        chosen = np.union1d(candidates, ordinary)
        matches = self._matches(self._keys[chosen], self._periods.complaints)
        rows, places = map(np.concatenate, zip(*((r.copy(), p.copy()) for r, p in matches), strict=True))
        by_phrase = rows_by_code(rows, places)
        is_ordinary = np.isin(chosen, ordinary)[places] & self._before[rows]
        crowding = Crowding(self._periods, self.steady, rows[is_ordinary], places[is_ordinary])
        tested = (self._test(by_phrase[place], crowding) for place in chosen.searchsorted(candidates))
        return list(filter(None, tested))

    def _chances(self, codes: Array, values: int) -> Array:
        """The recent period's share of each value's complaints, or of their words if that is more."""
        shares = []
        for weights in (np.ones(len(codes)), self._periods.lengths):
            now = np.bincount(codes[self._now], weights[self._now], values)
            before = np.bincount(codes[self._before], weights[self._before], values)
            shares.append(now / np.maximum(now + before, 1))
        return np.asarray(np.maximum(*shares))

    def _recent_phrases(self) -> tuple[Array, int]:
        """The sorted keys of those worth counting, and the number that occur twice or more."""
        size, parts = 4 * int(self._periods.lengths[self._now].sum()), 1
        while parts < _MAX_PARTS and size > parts * _KEYS_AT_A_TIME:
            parts *= 2
        listed, repeated = [], 0
        for part in range(parts):
            chunks = self._periods.chunks(self._now)
            keys = np.concatenate([list_phrases(words, wanted, part, parts) for words, wanted, _ in chunks])
            keys.sort()
            again = np.flatnonzero(keys[1:] == keys[:-1])
            keys, repeats = np.unique(keys[again], return_counts=True)
            listed.append(keys[repeats + 1 >= _MIN_LISTED])
            repeated += len(keys)
        return np.sort(np.concatenate(listed)), repeated

    def _matches(self, keys: Array, wanted: Array) -> Iterator[tuple[Array, Array]]:
        table = build_table(keys, np.arange(len(keys)))
        last_rows = np.full(len(table.keys), -1, np.int32)
        for words, part, first_row in self._periods.chunks(wanted):
            yield find_phrases(words, part, first_row, table[:], last_rows)

    def _count(self, wanted: Array) -> Array:
        counts = np.zeros(len(self._keys), np.int64)
        for _, phrases in self._matches(self._keys, wanted):
            np.add.at(counts, phrases, 1)
        return counts

    def _candidates(self) -> Array:
        """The phrases that have risen a little overall. They may have risen a lot in a segment."""
        counts, totals = self._recent_counts, self._recent_counts + self._baseline_counts
        chosen = np.flatnonzero((counts >= _MIN_LISTED) & (counts > 1.1 * self._chance * totals))
        surprises = surprise(counts[chosen], totals[chosen], self._chance)
        chosen = chosen[np.argsort(-surprises, kind="stable")[: np.count_nonzero(surprises > 2)]]
        return np.asarray(chosen[np.cumsum(totals[chosen]) <= _MAX_MATCHES][:_MAX_CANDIDATES])

    def _ordinary_phrases(self) -> Array:
        """A sample of those that the baseline has a few times a day, like the words of an incident."""
        a_day = self._baseline_counts * self._chance / (1 - self._chance + 1e-9)
        usual = np.flatnonzero((a_day >= 1) & (a_day <= _MOST_A_DAY))
        return usual[:: len(usual) // _ORDINARY_PHRASES + 1]

    def _test(self, rows: Array, crowding: Crowding) -> Trend | None:
        """The phrase's trend in the whole stream or in one segment, whichever is the stronger."""
        chance, segments = float(self.chances[rows].mean()), self._periods.segments
        # A crowd is no further evidence for the test of its own segment, which counts the same complaints.
        trends = [Trend(rows, chance, 0.0, self._bar - crowding.allowance(rows[self._now[rows]]))]
        for name, (now, _, chances) in self._by_value.items():
            codes = segments[name].codes[rows]
            values, counts = np.unique(codes[self._now[rows]], return_counts=True)
            common = np.argsort(-counts, kind="stable")[:3]
            for value in values[common[counts[common] >= _MIN_LISTED]]:
                inside = codes == value
                if value == 0 or name == LANGUAGE:
                    continue
                if self.steady[name][value] or chance > 1.5 * self._chance:
                    trends.append(
                        Trend(rows[inside], max(float(chances[value]), chance), 0.0, self._segment_bar)
                    )
                else:
                    # A new or growing value, such as today's app version, is held to the whole baseline.
                    share = float(now[value] / (now[value] + self._baseline_size))
                    trends.append(
                        Trend(rows[inside | ~self._periods.recent[rows]], share, 0.0, self._segment_bar)
                    )
        for trend in trends:
            trend.surprise = self.retest(trend, trend.rows)
        for trend in sorted(trends, key=Trend.shortfall):
            if trend.surprise > 3 and self.is_large(trend.rows, trend.chance):
                rest = np.setdiff1d(rows, trend.rows, assume_unique=True)
                usual = self._before[rest].sum() * chance / (1 - chance + 1e-9)
                # It may be rising outside the segment too. But a new value's chance is only for its rows.
                if trend.chance >= chance and self._now[rest].sum() >= 3 * usual + 1:
                    trend.rows = rows
                return trend
        return None

    def is_large(self, rows: Array, chance: float) -> bool:
        """Whether they are well above the baseline, the same time last week, and the mix of segments."""
        now, before = rows[self._now[rows]], rows[self._before[rows]]
        expected = [
            len(before) * chance / (1 - chance + 1e-9),
            self._week_ago[before].sum() * self._week_ago_scale if len(before) else 0,
        ]
        for name, (now_by_value, before_by_value, _) in self._by_value.items():
            codes = self._periods.segments[name].codes[before]
            codes = codes[before_by_value[codes] >= MIN_HISTORY]
            expected.append((now_by_value[codes] / before_by_value[codes]).sum())
        return bool(len(now) >= MIN_RISE * max(expected))
