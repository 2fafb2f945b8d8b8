"""Finds the other wordings of a problem: the complaints most like those already found.

Which complaint comes next is decided by its words and segments, never by its time. So if nothing has
changed, each is recent only by chance, and a run of recent ones is evidence in its own right. That is how
25 customers who say one thing in 25 ways are noticed, when no one phrase of theirs would be.
"""

import math
from collections import Counter

import numpy as np

from tonewire.compiled.compiling import entry_point
from tonewire_worker.desk.digest.chance import surprise
from tonewire_worker.desk.digest.periods import Periods
from tonewire_worker.desk.digest.words import CLAUSE_END, Array, Words, split

_BUCKETS, _BUCKET_SHIFT = 1 << 20, 12
_COMMON = 0.25
"""A stem that more of the complaints have says nothing of their subject."""
# Each round takes this share more. The search ends once it has fallen about two reviews behind its best.
_ROUNDS, _GROWTH, _PATIENCE = 30, 0.15, 2.0
_MIN_CLOSENESS = 0.25
_QUERY_TEXTS, _QUERY_STEMS, _QUERY_ROWS = 100, 60, 100_000
# A text of _LENGTH words counts as short.
_SMOOTHING, _LENGTH, _SAME_SEGMENT = 0.1, 10, 2.0


class Neighbours:
    """An index from each stem to the complaints that have it.

    It holds the gap from each row to the next as a varint, which takes a third of the memory of the rows.
    """

    def __init__(self, periods: Periods, chances: Array, steady: dict[str, Array]) -> None:
        """`chances` is each row's of being recent. `steady` marks the values whose volume has not jumped."""
        self._periods, self._chances, self._steady = periods, chances, steady
        self._size = int(periods.complaints.sum())
        sizes = np.zeros(_BUCKETS, np.int64)
        self._counts = self._index(sizes, np.ones(_BUCKETS, bool), np.empty(0, np.uint8))
        indexed = self._counts <= max(_COMMON * self._size, 50)
        self._counts[~indexed] = sizes[~indexed] = 0
        self._starts, self._gaps = np.cumsum(sizes) - sizes, np.empty(sizes.sum(), np.uint8)
        del sizes
        self._index(self._starts.copy(), indexed, self._gaps)
        self._stems: dict[int, list[int]] = {}
        self._scores = np.zeros(len(periods.times))

    def _index(self, places: Array, indexed: Array, gaps: Array) -> Array:
        """Returns each stem's number of complaints."""
        last_rows, counts = np.full(_BUCKETS, -1, np.int32), np.zeros(_BUCKETS, np.int32)
        for words, wanted, first_row in self._periods.chunks(self._periods.complaints):
            _place_rows(words, wanted, first_row, indexed, last_rows, counts, places, gaps)
        return counts

    def gather(self, seed: Array, taken: Array) -> tuple[Array, float]:
        """The run of the seed's nearest complaints that is the most surprisingly recent, and its surprise."""
        periods, taken = self._periods, taken.copy()
        taken[seed] = True
        found, best, best_surprise, best_gain, closest = seed[:0], seed[:0], 0.0, 0.0, 0.0
        for _ in range(_ROUNDS):
            members = np.append(seed, found)
            members = members[periods.recent[members] & periods.independent[members]]
            nearest, scores = self._nearest(members, taken, max(2, int(_GROWTH * len(members))))
            # Once the problem's own reviews are used up, a stray word must not lead on to another problem.
            closest = max(closest, scores.max(initial=0))
            nearest = nearest[scores >= _MIN_CLOSENESS * closest]
            taken[nearest], found = True, np.append(found, nearest)
            counted = found[periods.independent[found]]
            if not len(nearest) or not len(counted):
                break
            recent, chance = periods.recent[counted].sum(), self._chances[counted].mean()
            # A complaint is worth taking while more than about a third of such are recent.
            gain = recent - len(counted) * (chance + (1 - chance) / 4)
            if gain > best_gain:
                best, best_surprise, best_gain = found, float(surprise(recent, len(counted), chance)), gain
            elif gain < best_gain - _PATIENCE * (1 + len(members) / 50):
                break
        return best, best_surprise

    def _nearest(self, members: Array, taken: Array, wanted: int) -> tuple[Array, Array]:
        """The free rows that best share the members' rarer stems and their segment, with their scores."""
        members = members[:: math.ceil(len(members) / _QUERY_TEXTS)]
        uses: Counter[int] = Counter()
        for row in members.tolist():
            stems = self._stems_of(row)
            # A long review is about many things, and each of its words says less.
            uses.update(dict.fromkeys(stems, min(1.0, math.sqrt(_LENGTH / max(len(stems), 1)))))
        buckets, shares = np.array(list(uses), np.int64), np.array(list(uses.values())) / len(members)
        weights = np.log1p(_SMOOTHING * shares * self._size / (self._counts[buckets] + 3)) * shares**0.5
        chosen = np.argsort(-weights, kind="stable")[:_QUERY_STEMS]
        sizes = self._counts[buckets[chosen]]
        chosen = chosen[np.cumsum(sizes) - sizes < _QUERY_ROWS]
        buckets = buckets[chosen]
        rows, scores = _score_rows(
            self._gaps, self._starts[buckets], self._counts[buckets], weights[chosen], taken, self._scores
        )
        scores /= (self._periods.lengths[rows] + _LENGTH) ** 0.4
        for name, steady in self._steady.items():
            codes = self._periods.segments[name].codes
            values, counts = np.unique(codes[members], return_counts=True)
            if steady[value := values[counts.argmax()]] and counts.max() >= max(3, 0.6 * len(members)):
                scores[codes[rows] == value] *= _SAME_SEGMENT
        best = np.argpartition(-scores, wanted)[:wanted] if len(rows) > wanted else slice(None)
        return rows[best], scores[best]

    def _stems_of(self, row: int) -> list[int]:
        if row not in self._stems:
            hashes = split([self._periods.quotes[row][1]]).words.hashes
            buckets = np.unique(hashes[hashes != CLAUSE_END] >> _BUCKET_SHIFT)
            self._stems[row] = buckets[self._counts[buckets] > 1].tolist()
        return self._stems[row]


@entry_point
def _place_rows(
    words: Words,
    wanted: Array,
    first_row: int,
    indexed: Array,
    last_rows: Array,
    counts: Array,
    places: Array,
    gaps: Array,
) -> None:
    """Writes each wanted row at its stems' next places in `gaps`. With no `gaps`, it only measures."""
    for text in range(len(wanted)):
        if wanted[text]:
            for word in words.hashes[words.offsets[text] : words.offsets[text + 1]]:
                bucket = word >> _BUCKET_SHIFT
                if word != CLAUSE_END and indexed[bucket] and last_rows[bucket] != first_row + text:
                    gap = first_row + text - last_rows[bucket]
                    last_rows[bucket] = first_row + text
                    counts[bucket] += 1
                    while gap:
                        if len(gaps):
                            gaps[places[bucket]] = gap & 127 | (gap > 127) << 7
                        places[bucket] += 1
                        gap >>= 7


@entry_point
def _score_rows(
    gaps: Array, starts: Array, counts: Array, weights: Array, taken: Array, scratch: Array
) -> tuple[Array, Array]:
    """Each free row that has any of some stems, and the sum of their weights. `scratch` is left all zero."""
    found, size = np.empty(counts.sum(), np.int64), 0
    for stem in range(len(starts)):
        at, row = starts[stem], -1
        for _ in range(counts[stem]):
            shift, byte = 0, 128
            while byte > 127:
                byte = gaps[at]
                row += (byte & 127) << shift
                at, shift = at + 1, shift + 7
            if not taken[row]:
                if scratch[row] == 0:
                    found[size] = row
                    size += 1
                scratch[row] += weights[stem]
    scores = scratch[found[:size]]
    scratch[found[:size]] = 0
    return found[:size], scores
