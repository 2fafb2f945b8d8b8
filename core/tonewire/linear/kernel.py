"""The linear model's stages in order: read a text, list its features, add up their weights, share them."""

import numpy as np

from tonewire.classifier import choose_axis
from tonewire.compiled.compiling import entry_point, inline, stage
from tonewire.compiled.records import NO_KNOWN_WORDS, PAUSE, UNSUPPORTED_LANGUAGE, WORD, Array, Record
from tonewire.compiled.table import FIRST_VALUE, MISSING, Table, TableParts, find
from tonewire.linear.classify import add_up, look_up, share_out
from tonewire.linear.vectorise import list_features, tally
from tonewire.text.tokens import copy_letters, copy_tokens, read
from tonewire.text.workspace import ENDING, OPENING, SINGLES, STEMS, padded

# Log odds that a text is in the model's language. Abstaining loses a verdict, so it takes more than two
# strange words.
FOREIGN = -6.5
_SURELY_FAMILIAR = 18.0


@inline
def _vectorise(work: Record, count: int, table: Table, config: Record) -> None:
    """The look-up comes before the tally, so that the weights reach the processor's cache during it."""
    list_features(work, count, config)
    look_up(work, count, table)
    tally(work, count, config["presence"])


@stage
def _is_foreign(work: Record, count: int, words: Table, unknown_word: float) -> bool:
    """Adds up each word's log odds of coming from the model's language and not from another."""
    odds = 0.0
    for token in range(count):
        row = find(words, work["hash"][token])
        own = words.rows[row, FIRST_VALUE] + unknown_word * (row == MISSING)
        odds += own * (work["kind"][token] == WORD)
        if odds > _SURELY_FAMILIAR:
            break
    return odds < FOREIGN


@inline
def _count_known(work: Record, count: int) -> tuple[int, int]:
    """The tokens for which the model has some weight, and the words for which it has none."""
    kinds, rows = work["kind"], work["row"]
    unknown = known = 0
    for token in range(padded(count)):
        is_missing = rows[SINGLES + token] == MISSING
        unknown += (token < count) & (kinds[token] == WORD) & is_missing
        known += (token < count) & (kinds[token] < PAUSE) & (~is_missing | (rows[STEMS + token] != MISSING))
    if count:
        known += (rows[OPENING] != MISSING) & (kinds[0] < PAUSE)
        known += (rows[ENDING] != MISSING) & (kinds[count - 1] < PAUSE)
    return known, unknown


@entry_point
def read_batch(
    data: bytes,
    offsets: Array,
    workspace: Array,
    config: Array,
    numbers: Array,
    feature_parts: TableParts,
    word_parts: TableParts,
    tokens: Array,
    token_offsets: Array,
    letters: Array,
    logits: Array,
    reasons: Array,
    unknown_counts: Array,
) -> None:
    """Fills in the last six arguments, which are the parts of a `Reading`."""
    texts, work, own = np.frombuffer(data, np.uint8), workspace[0], numbers[0]
    features, words = Table(*feature_parts), Table(*word_parts)
    for row in range(len(logits)):
        count = read(texts[offsets[row] : offsets[row + 1]], config[0], work)
        token_offsets[row + 1] = token_offsets[row] + count
        _vectorise(work, count, features, config[0])
        copy_tokens(work, count, tokens[token_offsets[row] :])
        copy_letters(work, offsets, row, letters)
        is_foreign = _is_foreign(work, count, words, own["unknown_word"])
        norm = add_up(work, count, features, own, logits[row])
        known, unknown_counts[row] = _count_known(work, count)
        reasons[row] = UNSUPPORTED_LANGUAGE if is_foreign else 0 if known else NO_KNOWN_WORDS
        if count:
            axis = choose_axis(logits[row], own["positive"], own["negative"])
            share_out(work, count, features, own, logits.shape[1], axis, norm, tokens[token_offsets[row] :])


@entry_point
def score_spans(
    tokens: Array,
    spans: Array,
    workspace: Array,
    config: Array,
    numbers: Array,
    feature_parts: TableParts,
    logits: Array,
) -> None:
    """Fills in the logits of each span, from the tokens as they were read in the whole text."""
    work, features = workspace[0], Table(*feature_parts)
    for row in range(len(spans)):
        count = spans[row]["last"] + 1 - spans[row]["first"]
        for at in range(count):
            token = tokens[spans[row]["first"] + at]
            work["hash"][at], work["stem"][at] = token["hash"], token["stem"]
            work["weight"][at], work["negated"][at] = token["weight"], token["negated"]
        _vectorise(work, count, features, config[0])
        add_up(work, count, features, numbers[0], logits[row])
