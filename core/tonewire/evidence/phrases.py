"""Chooses the phrases that a verdict cites, from each token's share of it.

A phrase starts at the token with the greatest share. It takes in the clause around that token, or, for a
model that only counts words, the neighbours that pull the same way.
"""

from typing import Any

import numpy as np

from tonewire.compiled.compiling import inline, stage
from tonewire.compiled.records import MAX_PHRASES, PAUSE, Array, Record
from tonewire.text.characters import clip
from tonewire.text.clauses import CONTRAST, JOINING_WORDS, NEGATOR, STOP_WORD
from tonewire.text.workspace import padded

MAX_PHRASE_BYTES, _MAX_PHRASE_TOKENS = 120, 5
MAX_CLAUSE_BYTES, _MAX_CLAUSE_LETTERS = 400, 80
_MAX_PHRASES_FOR = 3
# A neighbour joins a phrase, and a phrase the evidence, with at least this part of the greatest share.
_JOINS = 0.3
_WORTH_CITING = 0.15
# A clause is cited if its opinion, read alone, is at least this part of a clear one.
_HAS_OPINION = 0.8
# Less will do for the first phrase behind a verdict that takes a side, which would otherwise give no reason.
_HAS_SOME_OPINION = 0.3
# Bounds the work on a long text in which few clauses have an opinion.
_MAX_TRIES = 8
_PLACE = 0xFFFFFFFF
_CITED = -1


@stage
def cite(
    text: Array, tokens: Array, ranks: Array, side: float, takes_side: bool, rules: Record, phrases: Array
) -> int:
    """Fills in the strongest phrases that pull to `side`, then those against. Returns their number."""
    cited, least = 0, _WORTH_CITING * _rank(tokens, ranks)
    clear = rules["clear_opinion"] * rules["temperature"]
    for sign in (side, -side):
        opened, room = cited, _MAX_PHRASES_FOR if sign == side else MAX_PHRASES - _MAX_PHRASES_FOR
        for _ in range(_MAX_TRIES if rules["cites_clauses"] else room):
            peak, strength = _strongest(ranks, len(tokens), sign)
            if not strength > least or cited == opened + room:
                break
            if rules["cites_clauses"]:
                first, last = _clause_around(tokens, peak)
                for token in range(first, last + 1):
                    ranks[token] = 0
                needed = _HAS_SOME_OPINION if takes_side and sign == side and not cited else _HAS_OPINION
                if tokens[last]["opinion"] * sign < needed * clear:
                    continue
                first, last = _shorten(tokens, first, last, peak, sign)
            else:
                first, last = _grow(tokens, ranks, peak, sign)
            weight = 0.0
            for token in range(first, last + 1):
                weight += tokens[token]["share"]
                ranks[token] = _CITED
            if weight * sign > 0:
                start = tokens[first]["start"]
                most = MAX_CLAUSE_BYTES if rules["cites_clauses"] else MAX_PHRASE_BYTES
                end = clip(text, start, tokens[last]["end"], most)
                _insert(phrases, opened, cited, start, end, weight / rules["temperature"])
                cited += 1
    return cited


@inline
def _rank(tokens: Array, ranks: Array) -> np.float32:
    """Gives each token a whole number with the sign and the order of its share, and its place at the end.

    Then finding the strongest token is finding the greatest number, which takes no branch. Returns the
    greatest share either way.
    """
    greatest = 0
    for at in range(padded(len(tokens))):
        ranks[at] = 0
    for at in range(len(tokens)):
        share = tokens[at]["share"]
        rank: Any = np.int64(np.float32(abs(share)).view(np.uint32)) << 32 | (_PLACE - at)
        rank = rank if _can_stand_alone(tokens[at]) else 0
        ranks[at], greatest = rank if share > 0 else -rank, max(greatest, rank)
    return _share_of(greatest)


@inline
def _share_of(rank: int) -> np.float32:
    return np.uint32(rank >> 32).view(np.float32)


@inline
def _strongest(ranks: Array, count: int, sign: float) -> tuple[int, np.float32]:
    """The token that pulls hardest this way, and how hard."""
    best, way = 0, int(sign)
    for at in range(padded(count)):
        best = max(best, ranks[at] if way > 0 else -ranks[at])
    return _PLACE - (best & _PLACE), _share_of(best)


@inline
def _can_stand_alone(token: Record) -> bool:
    return bool((token["kind"] < PAUSE) & (token["role"] != STOP_WORD) & (token["role"] < CONTRAST))


@inline
def _clause_around(tokens: Array, peak: int) -> tuple[int, int]:
    first = last = peak
    while first > 0 and tokens[first - 1]["clause"] == tokens[peak]["clause"]:
        first -= 1
    while last + 1 < len(tokens) and tokens[last + 1]["clause"] == tokens[peak]["clause"]:
        last += 1
    return first, last


@stage
def _shorten(tokens: Array, first: int, last: int, peak: int, sign: float) -> tuple[int, int]:
    """The clause without its punctuation and its joining word, and if it is long, its strongest part."""
    joins = tokens[first]["role"] >= CONTRAST or tokens[first]["hash"] in JOINING_WORDS
    # In a script without spaces, a token of one letter may be only the start of the joining word.
    if first < peak and joins and _width(tokens[first]) > 2:
        first += 1
    while last > peak and tokens[last]["kind"] >= PAUSE:
        last -= 1
    lowest, end, width = peak, peak, _width(tokens[peak])
    while lowest > first and width + _width(tokens[lowest - 1]) <= _MAX_CLAUSE_LETTERS:
        lowest, width = lowest - 1, width + _width(tokens[lowest - 1])
    best, best_weight = (peak, peak), -np.inf
    for start in range(lowest, peak + 1):
        while end < last and width + _width(tokens[end + 1]) <= _MAX_CLAUSE_LETTERS:
            end, width = end + 1, width + _width(tokens[end + 1])
        if start == first and end == last:
            return first, last
        close = end
        while peak < close < last and not _can_end(tokens[close]):
            close -= 1
        weight = 0.0
        for token in range(start, close + 1):
            weight += tokens[token]["share"] * sign
        # Starting just after `not` would turn the phrase's meaning around.
        loses_negation = tokens[start]["negated"] and tokens[peak]["negated"] and start + 6 > peak
        weight *= 0.25 if loses_negation else 1.15 if start == first or close == last else 1.0
        if weight > best_weight and (tokens[start]["hash"] not in JOINING_WORDS or start == peak):
            best, best_weight = (start, close), weight
        if end == last:
            break
        width -= _width(tokens[start])
    return best


@inline
def _can_end(token: Record) -> bool:
    return bool(_can_stand_alone(token) and token["role"] != NEGATOR)


@inline
def _width(token: Record) -> int:
    """In cleaned letters, with a space, so that markup and a wrong encoding cannot change what is cited."""
    return int(token["spelt_to"] - token["start"]) + 1


@stage
def _grow(tokens: Array, ranks: Array, peak: int, sign: float) -> tuple[int, int]:
    """Takes in the neighbours that pull the same way, and keeps a negated word and its `not` together."""
    first = last = peak
    enough = _JOINS * tokens[peak]["share"] * sign
    for step in (-1, 1):
        at = peak + step
        while 0 <= at < len(tokens) and max(last, at) - min(first, at) < _MAX_PHRASE_TOKENS:
            token = tokens[at]
            if ranks[at] == _CITED or token["clause"] != tokens[peak]["clause"]:
                break
            seeks_not = step < 0 and tokens[first]["negated"] != 0
            completes = (
                token["role"] == NEGATOR if seeks_not else tokens[last]["role"] == NEGATOR and step > 0
            )
            if _can_stand_alone(token) and (completes or token["share"] * sign >= enough):
                first, last = min(first, at), max(last, at)
            elif token["role"] != STOP_WORD and not seeks_not:
                break
            at += step
    return first, last


@inline
def _insert(phrases: Array, opened: int, at: int, start: int, end: int, weight: float) -> None:
    """Keeps the phrases from `opened` on in the order of their strength."""
    while at > opened and abs(phrases[at - 1]["weight"]) < abs(weight):
        phrases[at] = phrases[at - 1]
        at -= 1
    phrases[at]["start"], phrases[at]["end"], phrases[at]["weight"] = start, end, weight
