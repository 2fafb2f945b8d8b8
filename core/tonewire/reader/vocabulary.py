"""Finds each token in the reader's vocabulary, and from that the language of a text.

An entry is a whole token, a pair of tokens, or a piece of a word. A word that has no entry is cut into the
longest pieces that have one.
"""

import math
from typing import NamedTuple

import numpy as np

from tonewire.compiled.batch import TextBatch
from tonewire.compiled.compiling import entry_point, inline, stage
from tonewire.compiled.hashing import SEED, extend, finish, hash_of, join
from tonewire.compiled.processor import prefetch
from tonewire.compiled.records import PAUSE, SPAN, WORD, Array, Record
from tonewire.compiled.table import (
    FIRST_VALUE,
    MISSING,
    Table,
    TableParts,
    build_table,
    find,
    locate,
    prefetch_row,
)
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokens import Tokens

PIPELINE = PipelineSettings(punctuation=True, negation=True)
"""The tokens that the network reads."""
INNER_SEED = hash_of("INNER_")
"""A piece that does not open its word is hashed from this state in place of `SEED`."""
ODDS_UNIT = 1 / 8
"""`language_odds` are whole numbers of so many nats."""
LONGEST_PASSAGE = 256
"""The network reads a long text in passages of at most so many tokens, cut at punctuation if it can."""

_LONG_PASSAGE = 192
_MOST_PIECES, _LONGEST_PIECE = 8, 16
# A language is settled by this lead over every other, in nats, or after so many words.
_SURE_LEAD, _MOST_WORDS = 14.0, 60
_USUAL_TOKENS = 13
# The first language starts so far ahead, because one or two words seldom show theirs.
_HEAD_START = 2.5
# Below this, the text is in none of the languages.
_UNFAMILIAR = -9.0
_UNKNOWN_WORD = -3.0

NO_WORDS, UNKNOWN_LANGUAGE = -1, -2
"""In the place of a language, for a text of only numbers or emoji, and one that the reader cannot read."""


class Encoded(NamedTuple):
    """Spans of text as the network takes them, end to end."""

    entries: Array
    factors: Array
    """The weight of each entry in its token's vector."""
    ends: Array
    """Where each token's entries start, and where the last one's end."""
    opens: Array
    """Whether each token opens a passage."""
    offsets: Array
    """Where each span's tokens start, and where the last one's end."""


class Vocabulary:
    """The entries' hashes, and for each the log odds of each language against text in any language."""

    def __init__(self, keys: Array, language_odds: Array) -> None:
        if keys.dtype != np.int64 or keys.ndim != 1 or (keys[1:] <= keys[:-1]).any() or (keys <= 0).any():
            raise ValueError("the vocabulary is out of order")
        self.keys, self.language_odds = keys, language_odds
        self._table = build_table(keys, np.arange(len(keys)))[:]

    def encode(self, batch: TextBatch, tokens: Tokens, spans: Array) -> tuple[Encoded, Array]:
        """Also counts the words of each span that are only stray letters to it."""
        encoded = _encode(tokens.letters, batch.offsets, tokens.records, spans, self._table)
        return Encoded(*encoded[:5]), encoded[5]

    def identify(self, batch: TextBatch, tokens: Tokens) -> Array:
        """Each text's language, as a column of `language_odds`, or `NO_WORDS` or `UNKNOWN_LANGUAGE`."""
        return _identify(tokens.letters, batch.offsets, *tokens[:2], self._table, self.language_odds)


def whole_texts(tokens: Tokens) -> Array:
    """A `SPAN` record for each text. Its bytes are not filled in."""
    spans = np.zeros(len(tokens.offsets) - 1, SPAN)
    spans["text"], spans["first"], spans["last"] = (
        np.arange(len(spans)),
        tokens.offsets[:-1],
        tokens.offsets[1:] - 1,
    )
    return spans


@inline
def _entry(table: Table, key: int) -> int:
    """Or -1."""
    row = find(table, key)
    return -1 if row == MISSING else int(table.rows[row, FIRST_VALUE])


@inline
def _find_pieces(text: Array, token: Record, table: Table, entries: Array) -> tuple[int, bool]:
    """Fills in the token's entries. Returns their number, and whether they are more than stray letters.

    `text` is the `letters` of the token's text.
    """
    entries[0] = _entry(table, token["hash"])
    if entries[0] >= 0:
        return 1, True
    if token["kind"] >= PAUSE:
        return 0, False
    return _cut_into_pieces(text[token["start"] : token["spelt_to"]], table, entries)


@stage
def _cut_into_pieces(letters: Array, table: Table, entries: Array) -> tuple[int, bool]:
    count, at, is_known = 0, 0, False
    while at < min(len(letters), _MOST_PIECES * _LONGEST_PIECE) and count < _MOST_PIECES:
        state, size = INNER_SEED if at else SEED, 0
        for end in range(at, min(at + _LONGEST_PIECE, len(letters))):
            state = extend(state, letters[end])
            entry = _entry(table, finish(state))
            if entry >= 0:
                entries[count], size = entry, end + 1 - at
        # One letter of another script says as much as three of ASCII.
        is_known |= size >= 3 or (size > 0 and letters[at] >= 0x80)
        count, at = count + (size > 0), at + max(size, 1)
    return count, is_known


@entry_point
def _encode(
    letters: Array,
    offsets: Array,
    tokens: Array,
    spans: Array,
    parts: TableParts,
) -> tuple[Array, Array, Array, Array, Array, Array]:
    table = Table(*parts)
    places, strange_counts = np.zeros(len(spans) + 1, np.int64), np.empty(len(spans), np.int32)
    for row in range(len(spans)):
        places[row + 1] = places[row] + spans[row]["last"] + 1 - spans[row]["first"]
    room = places[-1] * (_MOST_PIECES + 1)
    entries, factors = np.empty(room, np.int32), np.empty(room, np.float32)
    ends, opens = np.zeros(places[-1] + 1, np.int64), np.zeros(places[-1], np.bool_)
    for row in range(len(spans)):
        span, place = spans[row], places[row]
        text, own = (
            letters[offsets[span["text"]] - offsets[0] :],
            tokens[span["first"] : span["last"] + 1],
        )
        strange_counts[row] = _encode_span(text, own, table, entries, factors, ends[place:], opens[place:])
    return entries[: ends[-1]], factors[: ends[-1]], ends, opens, places, strange_counts


@stage
def _encode_span(
    text: Array,
    tokens: Array,
    table: Table,
    entries: Array,
    factors: Array,
    ends: Array,
    opens: Array,
) -> int:
    # The table is larger than the processor's cache, so the rows are asked for before any is needed.
    for at in range(min(len(tokens), LONGEST_PASSAGE)):
        prefetch_row(table, locate(table, tokens[at]["hash"]))
        prefetch_row(table, locate(table, join(tokens[max(at - 1, 0)]["hash"], tokens[at]["hash"])))
    length, strange = LONGEST_PASSAGE, 0
    for at in range(len(tokens)):
        opens[at] = length == LONGEST_PASSAGE or (length >= _LONG_PASSAGE and tokens[at - 1]["kind"] >= PAUSE)
        length = 1 if opens[at] else length + 1
        count, is_known = _find_pieces(text, tokens[at], table, entries[ends[at] :])
        strange += tokens[at]["kind"] == WORD and not is_known
        end = ends[at] + count
        for place in range(ends[at], end):
            factors[place] = 1 / math.sqrt(count)
        pair = _entry(table, join(tokens[at - 1]["hash"], tokens[at]["hash"])) if at else -1
        if pair >= 0:
            entries[end], factors[end] = pair, 1
            end += 1
        ends[at + 1] = end
    return strange


@entry_point
def _identify(
    letters: Array,
    offsets: Array,
    tokens: Array,
    token_offsets: Array,
    parts: TableParts,
    language_odds: Array,
) -> Array:
    table = Table(*parts)
    languages = np.empty(len(offsets) - 1, np.int16)
    entries, totals = np.empty(_MOST_PIECES, np.int32), np.empty(language_odds.shape[1], np.float32)
    for row in range(len(languages)):
        # Both tables are larger than the processor's cache, so the next two texts' rows are asked for now.
        for token in _opening(token_offsets, row + 2):
            prefetch_row(table, locate(table, tokens[token]["hash"]))
        for token in _opening(token_offsets, row + 1):
            prefetch(language_odds.ctypes.data + _entry(table, tokens[token]["hash"]) * len(totals))
        text, own = (
            letters[offsets[row] - offsets[0] :],
            tokens[token_offsets[row] : token_offsets[row + 1]],
        )
        languages[row] = _language_of(text, own, table, language_odds, entries, totals)
    return languages


@inline
def _opening(token_offsets: Array, row: int) -> range:
    """The first tokens of a text, which usually settle its language. None past the last text."""
    last = len(token_offsets) - 1
    first, end = token_offsets[min(row, last)], token_offsets[min(row + 1, last)]
    return range(first, min(first + _USUAL_TOKENS, end))


@stage
def _language_of(text: Array, tokens: Array, table: Table, odds: Array, entries: Array, totals: Array) -> int:
    """Adds up the log odds word by word (Naive Bayes), until one language is far ahead."""
    for language in range(len(totals)):
        totals[language] = 0 if language else _HEAD_START
    words = known = best = 0
    strange = 0.0
    for at in range(len(tokens)):
        if tokens[at]["kind"] != WORD:
            continue
        count, is_known = _find_pieces(text, tokens[at], table, entries)
        words, known, strange = words + 1, known + is_known, strange + _UNKNOWN_WORD * (not is_known)
        for piece in range(count):
            for language in range(len(totals)):
                totals[language] += odds[entries[piece], language] * np.float32(ODDS_UNIT / math.sqrt(count))
        if words % 4 == 0:
            best, lead = _leader(totals)
            if words == _MOST_WORDS or min(lead, totals[best] + strange) > _SURE_LEAD:
                break
    if not words:
        return NO_WORDS
    best = _leader(totals)[0]
    return best if known and totals[best] + strange > _UNFAMILIAR else UNKNOWN_LANGUAGE


@stage
def _leader(totals: Array) -> tuple[int, float]:
    """The likeliest language, and its lead over the next."""
    best, second = 0, -np.inf
    for language in range(1, len(totals)):
        second = max(second, min(totals[language], totals[best]))
        best = language if totals[language] > totals[best] else best
    return best, totals[best] - second
