"""How unlikely it is that so many of a phrase's complaints are recent, or lie in one segment."""

import math
from typing import Any

import numpy as np

from tonewire_worker.desk.digest.periods import LANGUAGE, Periods
from tonewire_worker.desk.digest.words import Array

_FEWEST_IN_A_CROWD = 3
_log_gamma = np.frompyfunc(math.lgamma, 1, 1)


def surprise(count: Any, total: Any, chance: Any) -> Any:
    """Minus the log of the chance of `count` or more in `total` trials. It errs low, by under 1% in the tail.

    >>> round(math.exp(-surprise(8, 10, 0.25)), 6)  # exactly: 0.000416
    0.000417
    """
    chance, rest = np.clip(chance, 1e-12, 1 - 1e-12), total - count
    ways = np.asarray(_log_gamma(total + 1) - _log_gamma(count + 1) - _log_gamma(rest + 1), float)
    # Each later term of the tail is at most `ratio` times the one before.
    ratio = np.minimum(rest / (count + 1) * chance / (1 - chance), 1 - 1e-12)
    log_tail = ways + count * np.log(chance) + rest * np.log1p(-chance) - np.log1p(-ratio)
    return np.where(count > total * chance, np.maximum(-log_tail, 0), 0.0)[()]


class Crowding:
    """Lowers the bar for a phrase whose complaints crowd into one value of a segment, such as one route.

    Some words always do, such as a town's name. So a crowd is compared with those that ordinary phrases had
    on the baseline's days, and counts only as far as such crowds were rare.
    """

    def __init__(self, periods: Periods, steady: dict[str, Array], rows: Array, phrases: Array) -> None:
        """`rows` and `phrases` are the baseline's matches of some ordinary phrases."""
        self._segments = []
        for name in periods.segments.keys() - {LANGUAGE}:
            values, codes = periods.segments[name]
            counts = np.bincount(codes[periods.independent], minlength=len(values))
            shares = counts / counts.sum()
            # A value that is missing, new or growing brings words of its own, which are no complaints.
            shares[0] = shares[~steady[name]] = 1
            self._segments.append((codes, shares))
        days = (periods.end - periods.times[rows]) // (periods.end - periods.start)
        groups = np.unique(days << 32 | phrases, return_inverse=True)[1]
        self._usual = np.sort(self._crowds(rows, groups)[np.bincount(groups) >= _FEWEST_IN_A_CROWD])

    def allowance(self, rows: Array) -> float:
        """How far to lower the bar for a phrase with these recent rows.

        It is the log of a weight that averages 2 at most, so it can no more than double the false alarms.
        """
        usual, crowd = self._usual, self._crowds(rows, np.zeros(len(rows), np.int64)).max(initial=0)
        rarity = (len(usual) + 1) / (len(usual) + 1 - usual.searchsorted(crowd))
        return math.log1p(rarity / (1 + math.log1p(len(usual)))) if crowd else 0.0

    def _crowds(self, rows: Array, groups: Array) -> Array:
        """For each group of rows, the surprise of the value that it has most surprisingly often."""
        sizes = np.bincount(groups)
        crowds = np.zeros(len(sizes))
        for codes, shares in self._segments:
            pairs, counts = np.unique(groups << 32 | codes[rows], return_counts=True)
            pairs, counts = pairs[counts >= _FEWEST_IN_A_CROWD], counts[counts >= _FEWEST_IN_A_CROWD]
            own, values = pairs >> 32, pairs & 0xFFFFFFFF
            np.maximum.at(crowds, own, surprise(counts, sizes[own], shares[values]))
        return crowds
