"""Runs the text stages in order, and hands their tokens on as one array for a whole batch."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tonewire.compiled.batch import TextBatch, pack
from tonewire.compiled.compiling import entry_point, stage
from tonewire.compiled.records import PAUSE, SPAN, TOKEN, Array, Record, record_of
from tonewire.text.clauses import (
    CONTRAST,
    STOP_WORD,
    drop_unwanted,
    mark_negation,
    weigh_clauses,
    weigh_opening,
)
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokenise import tokenise
from tonewire.text.workspace import workspaces

_FLAGS = ("lowercase", "punctuation", "drop_stop_words", "negation", "stems", "edges", "normalise")
_WEIGHTS = ("conceded_weight", "stressed_weight", "opening_weight")
_CONFIG = record_of(
    **dict.fromkeys(_FLAGS, np.bool_),
    presence=np.bool_,
    ngrams=np.int64,
    **dict.fromkeys(_WEIGHTS, np.float32),
)


class Tokens(NamedTuple):
    """The tokens of a batch's texts, end to end."""

    records: Array
    """`TOKEN` records. Those past the last offset mean nothing."""
    offsets: Array
    """Where each text's tokens start, and where the last one's end."""
    letters: Array
    """The code points of their cleaned spellings. Each text has as many places as it has bytes."""

    @classmethod
    def room_for(cls, batch: TextBatch) -> "Tokens":
        """There is at most one token for each byte."""
        size = int(batch.offsets[-1] - batch.offsets[0])
        return cls(np.empty(size, TOKEN), np.zeros(len(batch.offsets), np.int64), np.empty(size, np.int32))


@lru_cache(maxsize=64)
def configure(settings: PipelineSettings) -> Array:
    """The settings as compiled code reads them: an array of one record."""
    config = np.zeros(1, _CONFIG)
    for name in (*_FLAGS, *_WEIGHTS, "ngrams"):
        config[name] = getattr(settings, name)
    config["presence"] = settings.weighting == "presence"
    return config


@stage
def read(text: Array, config: Record, work: Record) -> int:
    """Fills the workspace with the text's tokens, and returns their number."""
    count = tokenise(text, config["lowercase"], work)
    mark_negation(work, count, config)
    weigh_clauses(work, count, config)
    weigh_opening(work, count, config)
    return drop_unwanted(work, count, config)


@stage
def copy_tokens(work: Record, count: int, tokens: Array) -> None:
    """From the workspace, which the next text overwrites. Their shares and opinions start at 0."""
    for at in range(count):
        token = tokens[at]
        token["hash"], token["stem"], token["kind"] = work["hash"][at], work["stem"][at], work["kind"][at]
        token["start"], token["end"], token["role"] = work["start"][at], work["end"][at], work["role"][at]
        token["clause"], token["negated"] = work["clause"][at], work["negated"][at]
        token["weight"], token["share"], token["opinion"] = work["weight"][at], 0, 0
        token["spelt_to"] = work["spelt_to"][at]


@stage
def copy_letters(work: Record, offsets: Array, row: int, letters: Array) -> None:
    """Of the text in this row of a batch, into the letters of the whole batch."""
    first = offsets[row] - offsets[0]
    for at in range(offsets[row + 1] - offsets[row]):
        letters[np.uint64(first + at)] = work["spelling"][at]


def tokens_in(batch: TextBatch, settings: PipelineSettings) -> Tokens:
    """The tokens of every text, for a classifier that has no tokeniser pass of its own."""
    tokens = Tokens.room_for(batch)
    workspace = workspaces.borrow(batch.longest)
    _read_all(batch.data, batch.offsets, workspace, configure(settings), *tokens)
    workspaces.give_back(workspace, batch.longest)
    return tokens._replace(records=tokens.records[: tokens.offsets[-1]])


def spans_of(tokens: Tokens, numbers: Array) -> tuple[Array, Array]:
    """A `SPAN` for each run of a text's tokens that have the same number, such as their clause's.

    Its bytes leave out a `but` before it and a comma after it. A run of only stop words has no span. Also
    returns the place of a token in the middle of each that is no stop word.
    """
    records, offsets, _ = tokens
    texts = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    runs = np.cumsum((np.diff(texts, prepend=-1) != 0) | (np.diff(numbers, prepend=-1) != 0))
    is_word = (records["kind"] < PAUSE) & (records["role"] < CONTRAST)
    telling = np.flatnonzero(is_word & (records["role"] != STOP_WORD))
    kept, firsts, counts = np.unique(runs[telling], return_index=True, return_counts=True)
    words, endings = np.flatnonzero(is_word), np.flatnonzero(records["kind"] != PAUSE)
    spans = np.empty(len(kept), SPAN)
    spans["first"], spans["last"] = runs.searchsorted(kept), runs.searchsorted(kept, "right") - 1
    spans["text"] = texts[spans["first"]]
    spans["start"] = records["start"][words[words.searchsorted(spans["first"])]]
    spans["end"] = records["end"][endings[endings.searchsorted(spans["last"], "right") - 1]]
    return spans, telling[firsts + counts // 2]


def spell(text: str, settings: PipelineSettings) -> tuple[Array, list[str]]:
    """One text's tokens, and their cleaned spellings.

    >>> spell("Don’t go, IRCTC's app is sooo slooow :-(", PipelineSettings())[1]
    ['dont', 'go', 'irctc', 'app', 'is', 'so', 'sloow', ':(']
    """
    records, _, letters = tokens_in(pack([text]), settings)
    places = records[["start", "spelt_to"]].tolist()
    return records, ["".join(map(chr, letters[start:end].tolist())) for start, end in places]


@entry_point
def _read_all(
    data: bytes,
    offsets: Array,
    workspace: Array,
    config: Array,
    tokens: Array,
    token_offsets: Array,
    letters: Array,
) -> None:
    texts, work = np.frombuffer(data, np.uint8), workspace[0]
    for row in range(len(offsets) - 1):
        count = read(texts[offsets[row] : offsets[row + 1]], config[0], work)
        copy_tokens(work, count, tokens[token_offsets[row] :])
        copy_letters(work, offsets, row, letters)
        token_offsets[row + 1] = token_offsets[row] + count
