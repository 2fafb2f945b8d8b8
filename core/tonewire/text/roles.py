"""The English words that are negation cues, contrast words or stop words, as the tokeniser spells them."""

from itertools import count

import numpy as np

from tonewire.compiled.compiling import inline
from tonewire.compiled.hashing import hash_of, times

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

# A model may keep case.
_BY_HASH = {
    hash_of(word): role
    for role, words in WORDS.items()
    for word in f"{words} {words.title()} {words.upper()}".split()
}
_SLOTS = 1 << 14


@inline
def _slot(word: int, factor: int) -> int:
    return times(word, factor) >> 49 & (_SLOTS - 1)


# The first factor that gives each word a slot of its own.
_FACTOR = next(n for n in count(1, 2) if len({_slot(word, n) for word in _BY_HASH}) == len(_BY_HASH))
_TABLE = np.zeros(_SLOTS, np.int64)
_TABLE[[_slot(word, _FACTOR) for word in _BY_HASH]] = [word + role for word, role in _BY_HASH.items()]


@inline
def role_of(word: int) -> int:
    """A slot holds its word's hash plus its role, so one load gives both."""
    role: int = _TABLE[np.uint64(_slot(word, _FACTOR))] - word
    return role if np.uint64(role) <= np.uint64(CONCESSION) else PLAIN
