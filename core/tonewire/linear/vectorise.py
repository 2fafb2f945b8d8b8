"""Lists a text's features, which are the hashed 1- to 3-grams of its tokens, and how much each counts."""

import numpy as np

from tonewire.compiled.compiling import inline, stage
from tonewire.compiled.hashing import hash_of, join
from tonewire.compiled.records import Record
from tonewire.text.workspace import ENDING, OPENING, PAIRS, PLACES, ROOM, SINGLES, STEMS, TRIPLES, padded

STEM_WEIGHT = 0.5
_NOT, _EDGE = map(hash_of, ("NOT_", "EDGE_"))
# An empty slot of `seen` points here, where no feature is.
_NOWHERE = PLACES - 1


@inline
def list_features(work: Record, count: int, config: Record) -> None:
    """A feature takes the place and the weight of its last token.

    Only single tokens and stems carry the mark of negation: a longer n-gram has its own context.
    """
    hashes, weights = work["hash"], work["weight"]
    stems = count if config["stems"] else 0
    pairs = count - 1 if config["ngrams"] > 1 else 0
    triples = count - 2 if config["ngrams"] > 2 else 0
    for at in range(padded(count)):
        token, second, third = np.uint64(at), np.uint64(at + 1), np.uint64(at + 2)
        negated, stem, pair = work["negated"][token], work["stem"][token], join(hashes[token], hashes[second])
        _put(work, SINGLES + at, at < count, _marked(hashes[token], negated), weights[token])
        weight = np.float32(STEM_WEIGHT) * weights[token]
        _put(work, STEMS + at, (at < stems) & (stem != 0), _marked(stem, negated), weight)
        _put(work, PAIRS + at + 1, at < pairs, pair, weights[second])
        _put(work, TRIPLES + at + 2, at < triples, join(pair, hashes[third]), weights[third])
    has_edges, one = config["edges"] & (count > 0), np.float32(1)
    _put(work, OPENING, has_edges, join(_EDGE, hashes[0]), one)
    _put(work, ENDING, has_edges, join(hashes[count - 1], _EDGE), one)
    _put(work, TRIPLES + 1, False, 0, one)


@inline
def _marked(key: int, negated: bool) -> int:
    return join(_NOT, key) if negated else key


@inline
def _put(work: Record, place: int, exists: bool, key: int, amount: np.float32) -> None:
    work["key"][place] = key if exists else 0
    work["amount"][place] = amount if exists else np.float32(0)


@stage
def tally(work: Record, count: int, presence: bool) -> None:
    """Settles what each occurrence adds. Counts add up; presence is the greatest weight of any occurrence."""
    keys, amounts, totals, seen = work["key"], work["amount"], work["total"], work["seen"]
    size = 64
    while size < 32 * count and size < len(seen):
        size *= 2
    for slot in range(size):
        seen[slot] = _NOWHERE
    for token in range(count):
        for lane in range(4):
            place = lane * ROOM + token
            # So one test ends the search at an earlier occurrence or at an empty slot, whichever comes.
            keys[_NOWHERE] = key = keys[place]
            slot = (key >> 20) & (size - 1)
            while keys[seen[np.uint64(slot)]] != key:
                slot = (slot + 1) & (size - 1)
            before, amount = totals[seen[np.uint64(slot)]], amounts[place]
            totals[place] = total = max(before, amount) if presence else before + amount
            amounts[place] = total - before if presence else amount
            seen[np.uint64(slot)] = place
