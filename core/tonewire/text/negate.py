"""Stage 3: finds the clauses, marks what is negated, and weighs the two sides of a contrast."""

import numpy as np

from tonewire.compiled.compiling import inline, stage
from tonewire.compiled.records import FULL_STOP, PAUSE, WORD, Record
from tonewire.text.roles import CONCESSION, CONTRAST, NEGATOR, role_of
from tonewire.text.workspace import padded

_OPENING = 0.88 ** np.arange(40)


@stage
def mark_negation(work: Record, count: int, config: Record) -> None:
    """A clause ends with its punctuation or before a contrast word, and so does the scope of a cue."""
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
    greatest = np.uint8(0)
    for token in range(padded(count)):
        work["weight"][token] = 1.0
        greatest = max(greatest, work["role"][token] if token < count else np.uint8(0))
    at = 0 if greatest >= CONTRAST else count
    while at < count:
        at = _weigh_sentence(work, at, count, config) if work["role"][np.uint64(at)] >= CONTRAST else at + 1


@inline
def _weigh_sentence(work: Record, contrast: int, count: int, config: Record) -> int:
    """In `A but B`, `although A, B` and `B although A`, A is conceded and B is stressed. Returns its end."""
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
