"""Finds the clauses among a text's tokens, marks what is negated, and weighs or drops tokens.

The word lists are English, spelt as the tokeniser spells them.
"""

import itertools

import numpy as np

from tonewire.compiled.compiling import inline, stage
from tonewire.compiled.hashing import hash_of, times
from tonewire.compiled.records import FULL_STOP, PAUSE, WORD, Record
from tonewire.text.workspace import move_token, padded

# A word's role.
PLAIN, STOP_WORD, NEGATOR, CONTRAST, CONCESSION = range(5)

WORDS = {
    NEGATOR: """not no never nt cannot nor neither none nothing nobody nowhere without hardly barely scarcely
        aint arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt mustnt neednt shouldnt wasnt werent
        wont wouldnt""",
    CONTRAST: "but however nevertheless nonetheless",
    CONCESSION: "although though despite whereas",
    STOP_WORD: """a an the this that these those i me my we us our you your he him his she her it its they
        them their im ive am is are was were be been being has have had do does did of to in on at by for
        from with as into about and or if then than there here which who whom what when where also""",
}

JOINING_WORDS = hash_of("and"), hash_of("because")
"""They have no role, but a reader may end a clause before one, and no cited clause starts with one."""

# Each word is listed in three cases, for the models that keep case.
_BY_HASH = {
    hash_of(word): role
    for role, words in WORDS.items()
    for word in f"{words} {words.title()} {words.upper()}".split()
}
_SLOTS = 1 << 14
# How much of the extra weight of the opening each of the first tokens gets.
_OPENING = 0.88 ** np.arange(40)


@inline
def _slot(word: int, factor: int) -> int:
    return times(word, factor) >> 49 & (_SLOTS - 1)


# The first factor that gives each word a slot of its own.
_FACTOR = next(
    n for n in itertools.count(1, 2) if len({_slot(word, n) for word in _BY_HASH}) == len(_BY_HASH)
)
_TABLE = np.zeros(_SLOTS, np.int64)
_TABLE[[_slot(word, _FACTOR) for word in _BY_HASH]] = [word + role for word, role in _BY_HASH.items()]


@inline
def role_of(word: int) -> int:
    """The role of the word with this hash. A slot holds hash plus role, so that one load gives both."""
    role: int = _TABLE[np.uint64(_slot(word, _FACTOR))] - word
    return role if np.uint64(role) <= np.uint64(CONCESSION) else PLAIN


@stage
def mark_negation(work: Record, count: int, config: Record) -> None:
    """A clause ends with its punctuation or before a contrast word, and so does a negation."""
    for token in range(padded(count)):
        work["role"][token] = role_of(work["hash"][token])
    clause, cued, cue = 0, -1, NEGATOR if config["negation"] else -1
    for token in range(count):
        kind, role = work["kind"][token], work["role"][token]
        clause += role >= CONTRAST
        work["clause"][token], work["negated"][token] = clause, cued == clause
        cued = clause if role == cue else cued
        clause += kind >= PAUSE
    for token in range(padded(count)):
        work["negated"][token] &= (work["kind"][token] == WORD) & (work["role"][token] != NEGATOR)


@stage
def weigh_clauses(work: Record, count: int, config: Record) -> None:
    """Gives each token a weight of 1, except in a sentence with a contrast word."""
    greatest = np.uint8(0)
    for token in range(padded(count)):
        work["weight"][token] = 1.0
        greatest = max(greatest, work["role"][token] if token < count else np.uint8(0))
    at = 0 if greatest >= CONTRAST else count
    while at < count:
        at = _weigh_sentence(work, at, count, config) if work["role"][np.uint64(at)] >= CONTRAST else at + 1


@inline
def _weigh_sentence(work: Record, contrast: int, count: int, config: Record) -> int:
    """In `A but B`, `although A, B` and `B although A`, A is conceded and B is stressed.

    Returns the end of the sentence.
    """
    conceded, stressed = config["conceded_weight"], config["stressed_weight"]
    unsettled = contrast  # the first token that a contrast word later in the sentence would weigh anew
    while unsettled and work["kind"][unsettled - 1] != FULL_STOP:
        unsettled -= 1
    weight, in_concession = stressed, False
    for token in range(contrast, count):
        if work["role"][token] >= CONTRAST:
            in_concession = work["role"][token] == CONCESSION
            for earlier in range(unsettled, token):
                work["weight"][earlier] = stressed if in_concession else conceded
            weight, unsettled = conceded if in_concession else stressed, token
        work["weight"][token] = weight
        if work["kind"][token] == FULL_STOP:
            return token + 1
        if in_concession and work["kind"][token] == PAUSE:
            weight, unsettled, in_concession = stressed, token + 1, False
    return count


@stage
def weigh_opening(work: Record, count: int, config: Record) -> None:
    """A review tends to open with its verdict, and a title comes first."""
    extra = config["opening_weight"] - 1.0
    for token in range(min(padded(count), len(_OPENING))):
        work["weight"][token] *= 1.0 + extra * _OPENING[token]


@stage
def drop_unwanted(work: Record, count: int, config: Record) -> int:
    """Drops the punctuation and stop words that the model does without. Returns how many tokens are left.

    Call it after `mark_negation`, which needs the punctuation.
    """
    if config["punctuation"] and not config["drop_stop_words"]:
        return count
    kept = 0
    for token in range(count):
        if work["kind"][token] >= PAUSE and not config["punctuation"]:
            continue
        if work["role"][token] == STOP_WORD and config["drop_stop_words"]:
            continue
        move_token(work, token, kept)
        kept += 1
    return kept
