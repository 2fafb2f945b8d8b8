"""Shares the score out among the tokens, and reads the evidence and the mixed flag from those shares."""

from typing import Any

import numpy as np

from tonewire.compiled.compiling import inline, stage
from tonewire.compiled.records import MAX_PHRASES, PAUSE, Array, Record
from tonewire.compiled.table import Table
from tonewire.linear.classify import fetch, norm_of, square_gain
from tonewire.text.characters import clip
from tonewire.text.clauses import CONTRAST, NEGATOR, STOP_WORD
from tonewire.text.workspace import ENDING, OPENING, PAIRS, SINGLES, STEMS, TRIPLES, padded

MAX_PHRASE_BYTES = 120
_MAX_PHRASE_TOKENS = 5
_MAX_PHRASES_FOR = 3
# A neighbour joins a phrase, and a phrase the evidence, with at least this share of the strongest pull.
_JOINS = 0.3
_WORTH_CITING = 0.15
# In a mixed review, the weaker side has at least this share of the stronger side's pull.
_BALANCE = 0.2
_PLACE = 0xFFFFFFFF
_HALF, _THIRD = np.float32(1 / 2), np.float32(1 / 3)


@stage
def choose_axis(scores: Array, best: int, config: Record) -> tuple[int, int]:
    """Positive against negative, or for other labels the verdict against the runner-up."""
    if config["positive"] >= 0:
        return config["positive"], config["negative"]
    rival = 1 if best == 0 else 0
    for label in range(len(scores)):
        if label != best and scores[label] > scores[rival]:
            rival = label
    return best, rival


@stage
def share_out(work: Record, count: int, table: Table, labels: int, up: int, down: int) -> None:
    """An n-gram's pull goes to its tokens in equal parts, so the tokens' pulls add up to the whole."""
    if labels > 3:
        # `add_up` has left only the last three labels' weights.
        fetch(work, count, table, up, down, down)
        up, down = 0, 1
    axis = _side(0, up, down), _side(1, up, down), _side(2, up, down)
    opening, opening_square = _pull(work, OPENING, axis), square_gain(work, OPENING)
    ending, ending_square = _pull(work, ENDING, axis), square_gain(work, ENDING)
    work["amount"][OPENING] = work["amount"][ENDING] = 0
    for token in range(padded(count)):
        single, stem, pair, triple = SINGLES + token, STEMS + token, PAIRS + token, TRIPLES + token
        work["pull"][token] = (
            _pull(work, single, axis)
            + _pull(work, stem, axis)
            + _HALF * (_pull(work, pair, axis) + _pull(work, pair + 1, axis))
            + _THIRD
            * (_pull(work, triple, axis) + _pull(work, triple + 1, axis) + _pull(work, triple + 2, axis))
        )
        own = square_gain(work, single) + square_gain(work, stem)
        work["square"][token] = own + square_gain(work, pair + 1) + square_gain(work, triple + 2)
    work["pull"][0] += opening
    work["square"][0] += opening_square
    work["pull"][count - 1] += ending
    work["square"][count - 1] += ending_square


@inline
def _side(label: int, up: int, down: int) -> np.float32:
    return np.float32(int(label == up) - int(label == down))


@inline
def _pull(work: Record, place: int, axis: tuple[np.float32, ...]) -> np.float32:
    weights = work["weights"]
    lean = axis[0] * weights[0, place] + axis[1] * weights[1, place] + axis[2] * weights[2, place]
    pull: np.float32 = work["amount"][place] * work["scale"][place] * lean
    return pull


@stage
def is_mixed(work: Record, count: int, config: Record) -> bool:
    """Whether one clause is clear praise and another a clear complaint, and neither is drowned out."""
    if config["positive"] < 0:
        return False
    praise = complaint = pull = square = 0.0
    for token in range(count):
        # `but` itself leans negative, and says nothing about the clause that it opens.
        pull += work["pull"][token] if work["role"][token] < CONTRAST else 0.0
        square += work["square"][token]
        if token + 1 == count or work["clause"][token + 1] != work["clause"][token]:
            alone = pull / (norm_of(square, config) * config["temperature"])
            alone *= abs(alone) >= config["clear_pull"]
            praise, complaint = praise + max(alone, 0.0), complaint + max(-alone, 0.0)
            pull = square = 0.0
    return min(praise, complaint) > _BALANCE * max(praise, complaint)


@stage
def cite(text: Array, work: Record, count: int, side: float, divisor: float, phrases: Array) -> int:
    """Fills in the strongest phrases that pull to `side`, then those against. Returns their number.

    A cited token's `square` is set to -1, so that no two phrases overlap.
    """
    cited, least = 0, _WORTH_CITING * _rank(work, count)
    for sign in (side, -side):
        opened = cited
        for _ in range(_MAX_PHRASES_FOR if sign == side else MAX_PHRASES - _MAX_PHRASES_FOR):
            peak, strength = _strongest(work, count, sign)
            if strength <= least:
                break
            first, last = _grow(work, count, peak, sign)
            pull = 0.0
            for token in range(first, last + 1):
                pull += work["pull"][token]
                work["square"][token], work["rank"][token] = -1.0, 0
            if pull * sign > 0:
                start = work["start"][first]
                end = clip(text, start, work["end"][last], MAX_PHRASE_BYTES)
                _insert(phrases, opened, cited, start, end, pull / divisor)
                cited += 1
    return cited


@inline
def _rank(work: Record, count: int) -> np.float32:
    """Gives each token a whole number with the sign and the order of its pull, and its place at the end.

    Then finding the strongest token is finding the greatest number, which takes no branch. Returns the
    greatest pull either way.
    """
    greatest = 0
    for token in range(padded(count)):
        pull = work["pull"][token]
        rank: Any = np.int64(np.float32(abs(pull)).view(np.uint32)) << 32 | (_PLACE - token)
        rank = rank if (token < count) & _can_stand_alone(work, token) else 0
        work["rank"][token], greatest = rank if pull > 0 else -rank, max(greatest, rank)
    return _pull_of(greatest)


@inline
def _pull_of(rank: int) -> np.float32:
    return np.uint32(rank >> 32).view(np.float32)


@inline
def _strongest(work: Record, count: int, sign: float) -> tuple[int, np.float32]:
    """The token that pulls hardest this way, and how hard."""
    best, way = 0, int(sign)
    for token in range(padded(count)):
        best = max(best, work["rank"][token] if way > 0 else -work["rank"][token])
    return _PLACE - (best & _PLACE), _pull_of(best)


@inline
def _can_stand_alone(work: Record, token: int) -> bool:
    role = work["role"][token]
    return bool((work["kind"][token] < PAUSE) & (role != STOP_WORD) & (role < CONTRAST))


@stage
def _grow(work: Record, count: int, peak: int, sign: float) -> tuple[int, int]:
    """Takes in the neighbours that pull the same way, and keeps a negated word and its cue together."""
    first = last = peak
    roles, enough = work["role"], _JOINS * work["pull"][peak] * sign
    for step in (-1, 1):
        token = peak + step
        while 0 <= token < count and max(last, token) - min(first, token) < _MAX_PHRASE_TOKENS:
            if work["square"][token] < 0 or work["clause"][token] != work["clause"][peak]:
                break
            seeks_cue = step < 0 and work["negated"][first] != 0
            completes = roles[token] == NEGATOR if seeks_cue else roles[last] == NEGATOR and step > 0
            if _can_stand_alone(work, token) and (completes or work["pull"][token] * sign >= enough):
                first, last = min(first, token), max(last, token)
            elif roles[token] != STOP_WORD and not seeks_cue:
                break
            token += step
    return first, last


@inline
def _insert(phrases: Array, opened: int, at: int, start: int, end: int, weight: float) -> None:
    while at > opened and abs(phrases[at - 1]["weight"]) < abs(weight):
        phrases[at] = phrases[at - 1]
        at -= 1
    phrases[at]["start"], phrases[at]["end"], phrases[at]["weight"] = start, end, weight
