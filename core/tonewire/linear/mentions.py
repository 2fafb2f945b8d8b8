"""Finds the clause around each mention of an aspect, and scores it as a text of its own."""

from typing import NamedTuple

import numpy as np

from tonewire.compiled.compiling import entry_point, stage
from tonewire.compiled.hashing import hash_of, join
from tonewire.compiled.records import FULL_STOP, PAUSE, Array, Record
from tonewire.compiled.table import MISSING, Table, find
from tonewire.linear.classify import add_up, to_probabilities
from tonewire.linear.evidence import choose_axis
from tonewire.linear.kernel import Tables, read, vectorise
from tonewire.text.characters import clip
from tonewire.text.clauses import CONTRAST

MAX_TERM_TOKENS = 3
MAX_CLAUSE_BYTES = 400
# Tokens on each side of a term. It bounds the work on a text with no punctuation.
_REACH = 12
# Past so many in one review, only the first mention of a new aspect is judged.
_MAX_MENTIONS = 200
_AND = hash_of("and")


class Terms(NamedTuple):
    table: Table
    """From a term's hash to a mask with a bit for each of its aspects."""
    longest: int


@stage
def _term_at(work: Record, count: int, first: int, terms: Terms) -> tuple[int, int]:
    """The aspects of the longest term that starts here, and the term's end."""
    mask, end, key = 0, first + 1, work["hash"][first]
    for last in range(first, min(first + terms.longest, count)):
        if last > first:
            key = join(key, work["hash"][last])
        row = find(terms.table, key)
        if row != MISSING:
            mask, end = terms.table.keys[row, 1], last + 1
    return mask, end


@stage
def _edge(work: Record, count: int, at: int, step: int, limit: int, mask: int, terms: Terms) -> int:
    """The clause's last token in one direction. An `and` ends it too, where another aspect lies beyond."""
    before_and = -1
    while at != limit and work["clause"][at + step] == work["clause"][at]:
        if work["hash"][at + step] == _AND and (step > 0 or before_and < 0):
            before_and = at
        at += step
        found = _term_at(work, count, at, terms)[0]
        if found & mask:
            before_and = -1
        elif found and before_and >= 0:
            return before_and
    return at


@stage
def _score(work: Record, first: int, last: int, tables: Tables, scores: Array) -> tuple[int, float]:
    """Returns the likeliest label, and the strength of the opinion."""
    config = tables.config[0]
    vectorise(work, first, last + 1 - first, tables.features, config)
    norm = add_up(work, last + 1 - first, tables.features, config, scores)
    best = to_probabilities(scores, norm, config)
    up, down = choose_axis(scores, best, config)
    prior = (config["bias"][up] - config["bias"][down]) / config["temperature"]
    return best, abs(np.log((scores[up] + 1e-9) / (scores[down] + 1e-9)) - prior)


@stage
def _runs_on(work: Record, left: int) -> bool:
    """Whether the thought goes on after this token, with no full stop or contrast."""
    return bool(work["kind"][left] != FULL_STOP and work["role"][left + 1] < CONTRAST)


@stage
def _opinion(
    work: Record,
    count: int,
    start: int,
    end: int,
    mask: int,
    terms: Terms,
    tables: Tables,
    scores: Array,
) -> tuple[int, int, int, float]:
    """The first and last token of the clause around a term, its label and its strength.

    A clause with no opinion, as in `the food, sadly, was cold`, takes in what follows, then what precedes.
    """
    lowest, highest = max(start - _REACH, 0), min(end + _REACH, count) - 1
    first = _edge(work, count, start, -1, lowest, mask, terms)
    last = _edge(work, count, end - 1, 1, highest, mask, terms)
    while True:
        # Its punctuation and its contrast word belong to the sentence, and would sway a text so short.
        opens, closes = first, last
        while opens < start and (work["kind"][opens] >= PAUSE or work["role"][opens] >= CONTRAST):
            opens += 1
        while closes >= end and work["kind"][closes] >= PAUSE:
            closes -= 1
        label, strength = _score(work, opens, closes, tables, scores)
        if strength >= tables.config[0]["clear_pull"]:
            break
        if last < highest and _runs_on(work, last):
            last = _edge(work, count, last + 1, 1, highest, -1, terms)
        elif first > lowest and _runs_on(work, first - 1):
            first = _edge(work, count, first - 1, -1, lowest, -1, terms)
        else:
            break
    return opens, closes, label, strength


@entry_point
def judge_aspects(
    data: bytes,
    offsets: Array,
    workspace: Array,
    tables: Tables,
    terms: Terms,
    verdicts: Array,
    mentions: Array,
    mention_scores: Array,
) -> None:
    """Where a review mentions an aspect several times, the strongest opinion stands."""
    texts = np.frombuffer(data, np.uint8)
    work = workspace[0]
    scores = np.empty(mention_scores.shape[2])
    for row in range(len(verdicts)):
        for aspect in range(mentions.shape[1]):
            mentions[row, aspect]["label"] = -1
        if verdicts[row]["reason"]:
            continue
        text = texts[offsets[row] : offsets[row + 1]]
        count = read(text, tables.config[0], work)
        end = judged = mentioned = 0
        while end < count:
            start = end
            mask, end = _term_at(work, count, start, terms)
            if not mask or (judged >= _MAX_MENTIONS and not mask & ~mentioned):
                continue
            judged, mentioned = judged + 1, mentioned | mask
            first, last, label, strength = _opinion(work, count, start, end, mask, terms, tables, scores)
            for aspect in range(mentions.shape[1]):
                mention = mentions[row, aspect]
                if mask >> aspect & 1 and (mention["label"] < 0 or strength > mention["strength"]):
                    mention["label"], mention["confidence"] = label, scores[label]
                    mention["strength"], mention["start"] = strength, work["start"][first]
                    mention["end"] = clip(text, mention["start"], work["end"][last], MAX_CLAUSE_BYTES)
                    for index in range(len(scores)):
                        mention_scores[row, aspect, index] = scores[index]
