"""The stages in order. Labelling, training and `explain` all enter here."""

from typing import Any, NamedTuple

import numpy as np

from tonewire.compiled.compiling import entry_point, inline, stage
from tonewire.compiled.records import (
    CONFIG,
    NO_KNOWN_WORDS,
    NO_TEXT,
    PAUSE,
    UNSUPPORTED_LANGUAGE,
    WORD,
    Array,
    Record,
)
from tonewire.compiled.table import MISSING, Table
from tonewire.linear.classify import add_up, look_up, to_probabilities
from tonewire.linear.evidence import choose_axis, cite, is_mixed, share_out
from tonewire.linear.language import is_foreign
from tonewire.linear.vectorise import list_features, tally
from tonewire.text.clauses import drop_unwanted, mark_negation, weigh_clauses, weigh_opening
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokenise import tokenise
from tonewire.text.workspace import ENDING, OPENING, SINGLES, STEMS, padded


class Tables(NamedTuple):
    """A model as the kernel reads it."""

    config: Array
    features: Table
    words: Table


def configure(settings: PipelineSettings, **numbers: Any) -> Array:
    """An array of one CONFIG record."""
    config = np.zeros(1, CONFIG)
    for name, value in {**settings.model_dump(), **numbers}.items():
        if name != "weighting":
            config[name] = value
    config["presence"] = settings.weighting == "presence"
    return config


@stage
def read(text: Array, config: Record, work: Record) -> int:
    """Stages 1 to 3. Returns the number of tokens."""
    count = tokenise(text, config["lowercase"], work)
    mark_negation(work, count, config)
    weigh_clauses(work, count, config)
    weigh_opening(work, count, config)
    return drop_unwanted(work, count, config)


@inline
def vectorise(work: Record, first: int, count: int, table: Table, config: Record) -> None:
    """Stage 4, for `count` tokens from `first` on. The model's rows are on their way meanwhile."""
    list_features(work, first, count, config)
    look_up(work, count, table)
    tally(work, count, config["presence"])


@inline
def _find_ground(work: Record, count: int, foreign: bool, verdict: Record) -> int:
    """Counts the words, and returns the reason to abstain, if there is one."""
    kinds, rows = work["kind"], work["row"]
    words = unknown = content = known = 0
    for token in range(padded(count)):
        is_word, is_content = (
            (token < count) & (kinds[token] == WORD),
            (token < count) & (kinds[token] < PAUSE),
        )
        words += is_word
        unknown += is_word & (rows[SINGLES + token] == MISSING)
        content += is_content
        known += is_content & ((rows[SINGLES + token] != MISSING) | (rows[STEMS + token] != MISSING))
    verdict["words"], verdict["unknown"] = words, unknown
    if not content:
        return NO_TEXT
    if foreign:
        return UNSUPPORTED_LANGUAGE
    known += (rows[OPENING] != MISSING) & (kinds[0] < PAUSE)
    known += (rows[ENDING] != MISSING) & (kinds[count - 1] < PAUSE)
    return 0 if known else NO_KNOWN_WORDS


@inline
def _judge(text: Array, tables: Tables, work: Record, verdict: Record, scores: Array, phrases: Array) -> None:
    config = tables.config[0]
    count = read(text, config, work)
    vectorise(work, 0, count, tables.features, config)
    foreign = is_foreign(work, count, tables.words, config)
    norm = add_up(work, count, tables.features, config, scores)
    verdict["reason"] = _find_ground(work, count, foreign, verdict)
    if verdict["reason"]:
        verdict["label"] = -1
        for label in range(len(scores)):
            scores[label] = 0.0
        return
    best = to_probabilities(scores, norm, config)
    verdict["label"], verdict["confidence"] = best, scores[best]
    up, down = choose_axis(scores, best, config)
    share_out(work, count, tables.features, len(scores), up, down)
    verdict["mixed"] = is_mixed(work, count, config)
    side = 1.0 if scores[up] >= scores[down] else -1.0
    verdict["phrases"] = cite(text, work, count, side, norm * config["temperature"], phrases)


@entry_point
def predict(
    data: bytes,
    offsets: Array,
    workspace: Array,
    tables: Tables,
    verdicts: Array,
    scores: Array,
    phrases: Array,
) -> None:
    """Fills a row of each output, which starts as zeros, for each text."""
    texts = np.frombuffer(data, np.uint8)
    for row in range(len(verdicts)):
        text = texts[offsets[row] : offsets[row + 1]]
        _judge(text, tables, workspace[0], verdicts[row], scores[row], phrases[row])
