"""Chooses the customers' own words for a problem: the clause that is most like what the others wrote."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tonewire_worker.desk.digest.words import CLAUSE_END, Array, keys_at, split

_MIN_LIFT = 2.5
_IDEAL_WORDS, _MAX_WORDS = 6, 12
_EXAMPLE_CHARACTERS = 240


class Candidate(NamedTuple):
    """A stretch of one text, with how well it would name the problem."""

    score: float
    start: int
    end: int
    keys: frozenset[int]


class Wording:
    """What one problem's texts have in common. `usual_shares` gives a phrase's share of the baseline."""

    def __init__(self, texts: Sequence[str], usual_shares: Callable[[Array], Array]) -> None:
        self._texts = texts
        (self._hashes, offsets), self._spans, _ = split(texts)
        self._bounds = list(pairwise(offsets.tolist()))
        self._stems, self._pairs = keys_at(self._hashes, 1).tolist(), keys_at(self._hashes, 2).tolist()
        self.weights = self._weigh(self._stems, usual_shares)
        """How much each stem tells these texts from the baseline."""
        self._pair_weights = self._weigh(self._pairs, usual_shares)

    def _weigh(self, keys: list[int], usual_shares: Callable[[Array], Array]) -> dict[int, float]:
        counts = Counter(key for start, end in self._bounds for key in set(keys[start:end]) if key)
        usual = usual_shares(np.array(list(counts), np.int64)).tolist()
        shares = ((key, count / len(self._texts)) for key, count in counts.items())
        return {
            key: share * math.log(share / before)
            for (key, share), before in zip(shares, usual, strict=True)
            if counts[key] > 1 and share > _MIN_LIFT * before
        }

    def likeness(self, other: "Wording") -> float:
        """The cosine between the two problems' telling words: from 0 to 1."""
        shared = sum(weight * other.weights.get(key, 0) for key, weight in self.weights.items())
        return shared and shared / math.hypot(*self.weights.values()) / math.hypot(*other.weights.values())

    def describe(self, wordings: int, examples: int) -> tuple[list[str], list[str]]:
        """Some ways of saying it, the most typical first and each unlike the others, and some whole texts."""
        clauses = [
            self._best_clause(text, *bounds) for text, bounds in zip(self._texts, self._bounds, strict=True)
        ]
        ranked = sorted(zip(clauses, self._texts, strict=True), key=lambda each: -each[0].score)
        chosen: list[tuple[Candidate, str]] = []
        for limit in (0.4, 0.99):
            for clause, text in ranked:
                unlike = all(_overlap(clause.keys, other.keys) < limit for other, _ in chosen)
                if (
                    unlike
                    and len(chosen) < max(wordings, examples)
                    and clause.score >= ranked[0][0].score / 3
                ):
                    chosen.append((clause, text))
        chosen = chosen or ranked[:1]
        phrases = [" ".join(text[clause.start : clause.end].split()) for clause, text in chosen[:wordings]]
        quoted = (_excerpt(text, clause) for clause, text in [*chosen, *ranked])
        return phrases, list(dict.fromkeys(quoted))[:examples]

    def _best_clause(self, text: str, first: int, last: int) -> Candidate:
        ends = (first + np.flatnonzero(self._hashes[first:last] == CLAUSE_END)).tolist()
        return max(self._clause(text, start + 1, end) for start, end in pairwise([first - 1, *ends]))

    def _clause(self, text: str, start: int, end: int) -> Candidate:
        """A whole clause reads best. Of a long one, this takes the stretch with the most telling words."""
        spans = self._spans[start:end].tolist()
        # In a script with no spaces, about two characters make a word.
        sizes = np.cumsum([0, *(0.5 if text[at] >= "\u0e00" and to - at < 4 else 1 for at, to in spans)])
        first, last, score = 0, end - start, 1.0
        if sizes[-1] > _MAX_WORDS:
            weights = np.array([self.weights.get(key, 0.0) for key in self._stems[start:end]])
            sums, reach = np.cumsum([0, *weights]), np.searchsorted(sizes, sizes[:-1] + 8, "right") - 1
            first = int(np.argmax(sums[reach] - sums[:-1]))
            telling = np.flatnonzero(weights[first : reach[first]] >= weights[first : reach[first]].max() / 5)
            first, last, score = first + int(telling[0]), first + int(telling[-1]) + 1, 0.6
        stems, pairs = (
            self._stems[start + first : start + last],
            self._pairs[start + first : start + last - 1],
        )
        weight = sum(self.weights.get(key, 0.0) for key in set(stems))
        weight += sum(self._pair_weights.get(key, 0.0) for key in set(pairs)) / 4
        size = sizes[last] - sizes[first]
        score *= weight * min(1, size / 4) * min(1, _IDEAL_WORDS / size) ** 0.6
        # The rest of a sentence, or a question, says less when it stands alone.
        before, after = text[: spans[first][0]].rstrip(" ")[-1:], text[spans[last - 1][1] :][:1]
        score *= (0.7 if before in (",", ";") else 1) * (0.7 if after in ("?", "？") else 1)
        return Candidate(score, spans[first][0], spans[last - 1][1], frozenset(stems))


def distinct_voices(texts: Sequence[str], max_copies: int) -> Array:
    """A mask that leaves out all but the first few of any texts that are nearly the same."""
    (hashes, offsets), _, _ = split(texts)
    originals: Counter[frozenset[int]] = Counter()
    kept = np.ones(len(texts), bool)
    for row, (start, end) in enumerate(pairwise(offsets.tolist())):
        words = frozenset(hashes[start:end].tolist()) - {CLAUSE_END}
        original = next((each for each in originals if _is_copy(words, each)), words)
        originals[original] += 1
        kept[row] = originals[original] <= max_copies
    return kept


def _is_copy(words: frozenset[int], original: frozenset[int]) -> bool:
    # Nine words in common are no accident, whatever else has been added.
    shared = len(words & original)
    return _overlap(words, original) >= 0.7 or shared >= max(9, 0.7 * min(len(words), len(original)))


def _overlap(one: frozenset[int], other: frozenset[int]) -> float:
    return len(one & other) / len(one | other)


def _excerpt(text: str, clause: Candidate) -> str:
    """The text on one line, or of a long one the part around the clause."""
    start = max(0, min(clause.start - _EXAMPLE_CHARACTERS // 4, len(text) - _EXAMPLE_CHARACTERS))
    end = start + _EXAMPLE_CHARACTERS
    part = " ".join(text[start:end].split())
    if start:
        part = "…" + re.sub(r"^\S{0,20} ", "", part)
    if end < len(text):
        part = re.sub(r" \S{0,20}$", "", part) + "…"
    return part
