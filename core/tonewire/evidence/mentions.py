"""Finds the clause around each mention of an aspect, and has the classifier score it as a text of its own."""

from typing import NamedTuple

import numpy as np

from tonewire.classifier import Classifier, Reading, choose_axis, to_probabilities
from tonewire.compiled.batch import TextBatch
from tonewire.compiled.compiling import entry_point, stage
from tonewire.compiled.hashing import hash_of, join
from tonewire.compiled.records import FULL_STOP, PAUSE, SPAN, Array, Record, record_of
from tonewire.compiled.table import MISSING, Table, find
from tonewire.evidence.phrases import MAX_CLAUSE_BYTES
from tonewire.text.characters import clip
from tonewire.text.clauses import CONTRAST

MAX_TERM_TOKENS = 3
# Tokens on each side of a term. It bounds the work on a text with no punctuation.
_REACH = 12
# Past so many in one review, only the first mention of a new aspect is judged.
_MAX_MENTIONS = 200
_AND = hash_of("and")

# One mention while its clause is being settled. Places count its own text's tokens.
_FOUND = record_of(
    text=np.int64,
    aspects=np.int64,  # a bit for each
    term_first=np.int64,
    term_last=np.int64,
    first=np.int64,  # of the clause, with its punctuation
    last=np.int64,
)


class Terms(NamedTuple):
    """The words that show each aspect, as compiled code looks them up."""

    table: Table
    """From a term's hash to a mask with a bit for each of its aspects."""
    longest: int


def judge_aspects(
    classifier: Classifier,
    rules: Array,
    terms: Terms,
    batch: TextBatch,
    reading: Reading,
    verdicts: Array,
    mentions: Array,
    scores: Array,
) -> None:
    """Fills in a row of `mentions` and of `scores` for each text.

    A clause with no opinion, as in `the food, sadly, was cold`, takes in its neighbours and is scored again.
    """
    found, spans = _find_mentions(*reading.tokens[:2], terms)
    logits = np.zeros((len(found), len(classifier.labels)))
    unsettled = np.flatnonzero(verdicts["reason"][found["text"]] == 0)
    while len(unsettled):
        logits[unsettled] = classifier.score_spans(batch, reading, spans[unsettled])
        unsettled = _widen(*reading.tokens[:2], terms, rules, logits, unsettled, found, spans)
    _keep_strongest(batch.data, batch.offsets, rules, verdicts, logits, found, spans, mentions, scores)


@stage
def _term_at(tokens: Array, first: int, terms: Terms) -> tuple[int, int]:
    """The aspects of the longest term that starts here, and the term's end."""
    mask, end, key = 0, first + 1, tokens[first]["hash"]
    for last in range(first, min(first + terms.longest, len(tokens))):
        if last > first:
            key = join(key, tokens[last]["hash"])
        row = find(terms.table, key)
        if row != MISSING:
            mask, end = terms.table.keys[row, 1], last + 1
    return mask, end


@stage
def _edge(tokens: Array, at: int, step: int, limit: int, mask: int, terms: Terms) -> int:
    """The clause's last token in one direction. An `and` ends it too, where another aspect lies beyond."""
    before_and = -1
    while at != limit and tokens[at + step]["clause"] == tokens[at]["clause"]:
        if tokens[at + step]["hash"] == _AND and (step > 0 or before_and < 0):
            before_and = at
        at += step
        if before_and >= 0:
            aspects = _term_at(tokens, at, terms)[0]
            if aspects & mask:
                before_and = -1
            elif aspects:
                return before_and
    return at


@stage
def _reach(tokens: Array, found: Record) -> tuple[int, int]:
    return max(found["term_first"] - _REACH, 0), min(found["term_last"] + _REACH, len(tokens) - 1)


@stage
def _set_span(tokens: Array, offset: int, found: Record, span: Record) -> None:
    """Leaves out the clause's punctuation and its contrast word, which would sway a text so short."""
    first, last = found["first"], found["last"]
    while first < found["term_first"] and (
        tokens[first]["kind"] >= PAUSE or tokens[first]["role"] >= CONTRAST
    ):
        first += 1
    while last > found["term_last"] and tokens[last]["kind"] >= PAUSE:
        last -= 1
    span["text"], span["first"], span["last"] = found["text"], offset + first, offset + last
    span["start"], span["end"] = tokens[first]["start"], tokens[last]["end"]


@entry_point
def _find_mentions(all_tokens: Array, offsets: Array, terms: Terms) -> tuple[Array, Array]:
    mentions, spans, count = np.empty(offsets[-1], _FOUND), np.empty(offsets[-1], SPAN), 0
    for row in range(len(offsets) - 1):
        tokens = all_tokens[offsets[row] : offsets[row + 1]]
        end, opened, mentioned = 0, count, 0
        while end < len(tokens):
            start = end
            mask, end = _term_at(tokens, start, terms)
            if not mask or (count - opened >= _MAX_MENTIONS and not mask & ~mentioned):
                continue
            found = mentions[count]
            found["text"], found["aspects"], found["term_first"], found["term_last"] = (
                row,
                mask,
                start,
                end - 1,
            )
            lowest, highest = _reach(tokens, found)
            found["first"] = _edge(tokens, start, -1, lowest, mask, terms)
            found["last"] = _edge(tokens, end - 1, 1, highest, mask, terms)
            _set_span(tokens, offsets[row], found, spans[count])
            count, mentioned = count + 1, mentioned | mask
    return mentions[:count], spans[:count]


@stage
def _strength(logits: Array, rules: Record) -> float:
    """How far the clause's log odds lie from those of a text that says nothing."""
    up, down = choose_axis(logits, rules["positive"], rules["negative"])
    lean: float = logits[up] - logits[down] - (rules["prior"][up] - rules["prior"][down])
    strength: float = abs(lean) / rules["temperature"]
    return strength


@stage
def _runs_on(tokens: Array, left: int) -> bool:
    """Whether the thought goes on after this token, with no full stop or contrast."""
    return bool(tokens[left]["kind"] != FULL_STOP and tokens[left + 1]["role"] < CONTRAST)


@entry_point
def _widen(
    all_tokens: Array,
    offsets: Array,
    terms: Terms,
    rules: Array,
    logits: Array,
    unsettled: Array,
    mentions: Array,
    spans: Array,
) -> Array:
    """A clause with no clear opinion takes in what follows, or else what precedes. Returns those that did."""
    widened = 0
    for index in unsettled:
        found = mentions[index]
        row = found["text"]
        if _strength(logits[index], rules[0]) >= rules[0]["clear_opinion"]:
            continue
        tokens = all_tokens[offsets[row] : offsets[row + 1]]
        lowest, highest = _reach(tokens, found)
        if found["last"] < highest and _runs_on(tokens, found["last"]):
            found["last"] = _edge(tokens, found["last"] + 1, 1, highest, -1, terms)
        elif found["first"] > lowest and _runs_on(tokens, found["first"] - 1):
            found["first"] = _edge(tokens, found["first"] - 1, -1, lowest, -1, terms)
        else:
            continue
        _set_span(tokens, offsets[row], found, spans[index])
        unsettled[widened] = index
        widened += 1
    return unsettled[:widened]


@entry_point
def _keep_strongest(
    data: bytes,
    offsets: Array,
    rules: Array,
    verdicts: Array,
    logits: Array,
    all_found: Array,
    spans: Array,
    mentions: Array,
    scores: Array,
) -> None:
    """Of several mentions of one aspect, the strongest opinion stands. Without a verdict, the first does."""
    texts = np.frombuffer(data, np.uint8)
    for index in range(len(all_found)):
        row, span = all_found[index]["text"], spans[index]
        strength = np.float32(_strength(logits[index], rules[0]))
        for aspect in range(mentions.shape[1]):
            mention = mentions[row, aspect]
            if not all_found[index]["aspects"] >> aspect & 1:
                continue
            if mention["end"] and strength <= mention["strength"]:
                continue
            text = texts[offsets[row] : offsets[row + 1]]
            mention["strength"], mention["start"] = strength, span["start"]
            mention["end"] = clip(text, span["start"], span["end"], MAX_CLAUSE_BYTES)
            if not verdicts[row]["reason"]:
                mention["label"] = to_probabilities(
                    logits[index], rules[0]["temperature"], scores[row, aspect]
                )
                mention["confidence"] = scores[row, aspect, mention["label"]]
