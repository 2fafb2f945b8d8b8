"""Runs the reader's network over a batch, and blends what it says with the linear model's reading."""

import math

import numpy as np

from tonewire.classifier import choose_axis, to_probabilities
from tonewire.compiled.compiling import entry_point, stage
from tonewire.compiled.records import PAUSE, Array
from tonewire.reader.network import TILE, embed, forward, make_room, pool
from tonewire.reader.vocabulary import LONGEST_PASSAGE, NO_WORDS, UNKNOWN_LANGUAGE
from tonewire.text.clauses import CONTRAST, JOINING_WORDS

HALFWAY_TOKENS = 20
"""A text of so many tokens is weighed halfway between a short one and a long one."""

_LONG_TEXT = 40
# The rows that the network works on at a time. They and the weights stay in the processor's cache.
_ROWS = 96
# A joining word ends a clause that is longer than this, or whose sides each have an opinion and disagree.
_LONG_CLAUSE = 12
_SHORTEST_SIDE = 2
# This part of the probability that a clause is neutral is added to each side of its odds.
_UNDECIDED = 0.1


@entry_point
def choose_weights(
    by_language: Array,
    spans: Array,
    languages: Array,
    reasons: Array,
    unknown_counts: Array,
    logits: Array,
    temperature: float,
    sure_of_short: float,
    sure_of_long: float,
) -> Array:
    """For each span, the weights of the linear model's logits, which are given, and of the network's."""
    weights, scores = np.zeros((len(spans), 2)), np.empty(logits.shape[1])
    for row in range(len(spans)):
        text, size = spans[row]["text"], spans[row]["last"] + 1 - spans[row]["first"]
        short, long = by_language[max(languages[text], 0), 0], by_language[max(languages[text], 0), 1]
        length = size / (size + HALFWAY_TOKENS)
        # The linear model takes Hindi in Latin letters for foreign, although it knows many of its words.
        knows_the_words = not reasons[text] or unknown_counts[text] <= size // 4
        is_linear_of_use = long[0] > 0 and knows_the_words and languages[text] != NO_WORDS
        sure = sure_of_long if size >= _LONG_TEXT else sure_of_short
        confidence = scores[to_probabilities(logits[row], temperature, scores)]
        is_sure = is_linear_of_use and not reasons[text] and confidence >= sure
        if is_sure or languages[text] == UNKNOWN_LANGUAGE:
            weights[row, 0] = 1
            continue
        for half in range(2):
            weights[row, half] = short[half] + length * (long[half] - short[half])
        if not is_linear_of_use:
            weights[row, 0], weights[row, 1] = 0, weights[row, 0] * temperature + weights[row, 1]
    return weights


@entry_point
def run_network(
    entries: Array,
    factors: Array,
    ends: Array,
    opens: Array,
    vectors: Array,
    scale: float,
    gates: Array,
    mixers: Array,
    head: Array,
    unit: float,
) -> Array:
    """A row for each token: its attention, then its score for each label."""
    count = len(opens)
    room = make_room(min(count, LONGEST_PASSAGE))
    outputs = np.empty((count + TILE, head.shape[1]), np.float32)
    start = 0
    while start < count:
        end = _end_of_window(opens, start)
        embed(vectors, scale, entries, factors, ends[start : end + 1], room)
        forward(gates, mixers, head, unit, opens[start:end], room, outputs[start:])
        start = end
    return outputs


@stage
def _end_of_window(opens: Array, start: int) -> int:
    """The end of as many whole passages as fit in `_ROWS`, and of one at least."""
    end = start
    for at in range(start + 1, len(opens) + 1):
        if at == len(opens) or opens[at]:
            end = at if at - start <= _ROWS or end == start else end
        if at - start >= _ROWS and end > start:
            break
    return end


@entry_point
def pool_spans(outputs: Array, offsets: Array, bias: Array) -> Array:
    logits = np.empty((len(offsets) - 1, len(bias)))
    for row in range(len(logits)):
        pool(outputs[offsets[row] : offsets[row + 1]], bias, logits[row])
    return logits


@entry_point
def blend(
    outputs: Array,
    offsets: Array,
    bias: Array,
    strange_counts: Array,
    spans: Array,
    weights: Array,
    positive: int,
    negative: int,
    opinion_weight: float,
    contrast_words: Array,
    tokens: Array,
    logits: Array,
    reasons: Array,
    unknown_counts: Array,
) -> None:
    """Turns the linear model's reading of the texts in `spans`, the last four arguments, into that of both.

    The clauses' opinions become the network's alone.
    """
    scratch = np.empty((2, len(bias)))
    own = scratch[0]
    for row in range(len(spans)):
        read, text = outputs[offsets[row] : offsets[row + 1]], spans[row]["text"]
        words, both = tokens[spans[row]["first"] : spans[row]["last"] + 1], logits[text]
        linear_axis = choose_axis(both, positive, negative)
        total = pool(read, bias, own)
        for label in range(len(own)):
            both[label] = weights[text, 0] * both[label] + weights[text, 1] * own[label]
        up, down = choose_axis(both, positive, negative)
        # Without polar labels, the linear shares can be about another pair of labels than the verdict is.
        kept = weights[text, 0] if linear_axis == (up, down) else 0.0
        for at in range(len(words)):
            lean = read[at, 0] * (read[at, 1 + up] - read[at, 1 + down])
            words[at]["share"] = kept * words[at]["share"] + weights[text, 1] * lean / total
        _judge_clauses(read, bias, words, up, down, opinion_weight, contrast_words, scratch)
        reasons[text] = 0
        unknown_counts[text] = unknown_counts[text] if weights[text, 0] else strange_counts[row]


@stage
def _lean(read: Array, first: int, end: int, up: int, down: int) -> float:
    """How far these tokens pull towards `up`, and away from `down`."""
    lean, total = 0.0, 1.0
    for at in range(first, end):
        lean += read[at, 0] * (read[at, 1 + up] - read[at, 1 + down])
        total += read[at, 0]
    return lean / total


@stage
def _opinion(read: Array, bias: Array, up: int, down: int, scratch: Array) -> float:
    """The log odds of `up` against `down`, where part of the other labels' probability counts for both.

    So a plain statement has no opinion, even if it is likelier to be praise than to be a complaint.
    """
    logits, scores = scratch[0], scratch[1]
    pool(read, bias, logits)
    to_probabilities(logits, 1.0, scores)
    undecided = _UNDECIDED * max(1 - scores[up] - scores[down], 1e-9)
    return math.log((scores[up] + undecided) / (scores[down] + undecided))


@stage
def _judge_clauses(
    read: Array,
    bias: Array,
    tokens: Array,
    up: int,
    down: int,
    weight: float,
    contrast_words: Array,
    scratch: Array,
) -> None:
    """Numbers the clauses anew, with the contrast words of every language, and fills in their opinions."""
    for at in range(len(tokens)):
        is_contrast = False
        for word in range(len(contrast_words)):
            is_contrast |= contrast_words[word] == tokens[at]["hash"]
        tokens[at]["role"] = CONTRAST if is_contrast else tokens[at]["role"]
        tokens[at]["opinion"] = 0
    first = clause = 0
    while first < len(tokens):
        end = _end_of_clause(read, tokens, first, up, down)
        for at in range(first, end):
            tokens[at]["clause"] = clause
        if first and tokens[first]["hash"] in JOINING_WORDS:
            tokens[first]["role"] = CONTRAST
        opens = first + (tokens[first]["role"] >= CONTRAST)
        closes = end - (tokens[end - 1]["kind"] >= PAUSE)
        tokens[end - 1]["opinion"] = weight * _opinion(read[opens:closes], bias, up, down, scratch)
        first, clause = end, clause + 1


@stage
def _end_of_clause(read: Array, tokens: Array, first: int, up: int, down: int) -> int:
    end, last = first + 1, min(len(tokens), first + LONGEST_PASSAGE)
    while end < last and tokens[end - 1]["kind"] < PAUSE and tokens[end]["role"] < CONTRAST:
        end += 1
    closes = end - (tokens[end - 1]["kind"] >= PAUSE)
    for at in range(first + _SHORTEST_SIDE, closes - _SHORTEST_SIDE):
        if tokens[at]["hash"] in JOINING_WORDS:
            if closes - first > _LONG_CLAUSE and min(at - first, closes - at - 1) > _SHORTEST_SIDE + 1:
                return at
            if _lean(read, first, at, up, down) * _lean(read, at + 1, closes, up, down) < -2:
                return at
    return end
