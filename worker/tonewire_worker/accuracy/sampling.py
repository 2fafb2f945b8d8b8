"""Keeps the ledger within its capacity at any rate, by holding a uniform sample of the ids.

The sample is halved as often as needed. An id's hash alone decides how many halvings it survives, so a review
and its feedback are kept or dropped together, however far apart they come and whatever they say.
"""

import math

import numpy as np

from tonewire.compiled.compiling import entry_point, inline
from tonewire.compiled.hashing import SEED, extend, finish
from tonewire.compiled.records import Array

MAX_HALVINGS = 48
"""No id survives this many, so the capacity holds even if one id has every entry."""
_PERIODS = 64


@inline
def halvings_survived(identity: int) -> int:
    """Half of all ids survive one halving, a quarter survive two, and so on."""
    # Hashed again, because the id's own bits already choose its partition and its chain.
    bits, survived = finish(extend(SEED, identity >> 1)), 0
    while survived < MAX_HALVINGS - 1 and bits >> (62 - survived) == 0:
        survived += 1
    return survived


@entry_point
def all_halvings_survived(ids: Array) -> Array:
    survived = np.empty(len(ids), np.int64)
    for row in range(len(ids)):
        survived[row] = halvings_survived(ids[row])
    return survived


def period_seconds(kept_seconds: int) -> int:
    """The length of the periods in which entries are counted. They start at multiples of it since 1970."""
    return math.ceil(kept_seconds / _PERIODS)


class Sampler:
    """Decides how many halvings make a partition's entries fit the capacity.

    It goes by counts of all the entries in the log, and not by what happens to be in memory. So every replica
    reaches the same answer, wherever its replay began and however the records were batched.

    >>> sample = Sampler(capacity=3, kept_seconds=64)
    >>> arrivals = {0: [0, 0, 1], 10: [0, 2], 70: [0]}
    >>> tuple(sample.admit(time, np.array(each)) for time, each in arrivals.items())
    (0, 1, 0)
    >>> sample.halvings(now=70), sample.halvings(now=75)
    (1, 0)
    """

    def __init__(self, capacity: int, kept_seconds: int) -> None:
        self.capacity, self._kept, self._period = capacity, kept_seconds, period_seconds(kept_seconds)
        # By period: how many entries survive exactly each number of halvings, and how many halvings it took.
        self._counts: dict[int, Array] = {}
        self._halvings: dict[int, int] = {}
        self._total = np.zeros(MAX_HALVINGS + 1, np.int64)

    def admit(self, time: int, survived: Array, at_least: int = 0) -> int:
        """Counts entries of one period, and gives the halvings that they and those in memory must survive."""
        period = time // self._period
        if period not in self._counts:
            first = (period * self._period - self._kept) // self._period
            for old in [each for each in self._counts if each < first]:
                self._total -= self._counts.pop(old)
                del self._halvings[old]
            self._counts[period], self._halvings[period] = np.zeros_like(self._total), 0
        added = np.bincount(survived, minlength=len(self._total))
        self._counts[period] += added
        self._total += added
        left_after = self._total[::-1].cumsum()[::-1]
        needed = int(np.argmax(left_after <= self.capacity))
        self._halvings[period] = max(self._halvings[period], needed, at_least)
        return self._halvings[period]

    def halvings(self, now: int) -> int:
        """The fewest halvings at which no entry that is still needed has been dropped."""
        first = (now - self._kept) // self._period
        return max((count for period, count in self._halvings.items() if period >= first), default=0)
