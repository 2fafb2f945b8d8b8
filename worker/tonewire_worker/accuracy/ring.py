"""A partition's entries in memory: a ring buffer, oldest first, with hash chains to find those of one id."""

from typing import Any, NamedTuple

import numpy as np

from tonewire.compiled.compiling import inline, stage
from tonewire.compiled.processor import prefetch
from tonewire.compiled.records import Array

Slot = Any

SLOT = np.dtype(
    [
        ("id", "i8"),
        # The source time in milliseconds, above 16 bits of source partition. Entries of one source
        # partition reach the ledger in their own order, which breaks the remaining ties.
        ("order", "i8"),
        ("link", "u4"),  # How many entries back the next one in this hash chain lies, or 0.
        ("appended", "u4"),  # When it reached the ledger, in seconds since 1970.
        # Numbers from `Codes`, where 0 is none. Feedback has an answer only if it names one.
        ("answer", "u2"),
        ("shadow", "u2"),
        ("actual", "u2"),
        ("text", "u1"),
        ("flags", "u1"),
    ],
    align=True,
)
NO_LABEL, BEYOND_SCALE = 0, 1
"""The two codes of `actual` that are not labels. Feedback with no label is a withdrawal."""

# The two lowest bits of the flags are the entry's kind, in the order of `format.EntryKind`.
REVIEW, FEEDBACK, AUDIT, CORRECTION = range(4)
WAITING = 4
"""Feedback that has no outcome yet."""
MATCHED = 8
"""Feedback that has met its review, or needs none."""
NOT_ALONE = 16
"""Its id has had other entries. Most have not, which saves looking for them."""
UNLINKED = 32
"""No longer in its id's history, which has reached `MAX_HISTORY`."""
REPLAYED = 64
"""An earlier owner of the partition has counted it."""

MAX_HISTORY = 32
"""An id keeps this many versions and as many feedback events, so that a much-used one costs no more."""

# Entries are numbered from 1 as they come. `unexpired` is the first that is still within the horizon.
_STATE = np.dtype([(name, "i8") for name in ("oldest", "unexpired", "next", "waiting", "horizon", "kept")])


class Ring(NamedTuple):
    """The arrays that the compiled functions work on."""

    state: Array
    slots: Array
    chains: Array
    """The low 32 bits of the number of each chain's newest entry."""
    versions: Array
    """Where `find_history` leaves the places in `slots` of one id's versions, earliest first."""
    feedback: Array
    """The same for its feedback."""


def make_ring(size: int, horizon: int, kept: int) -> Ring:
    state = np.array([(1, 1, 1, 0, horizon, kept)], _STATE)
    return Ring(state, np.zeros(size, SLOT), np.zeros(size, np.uint32), *np.zeros((2, MAX_HISTORY), np.int64))


@inline
def kind_of(slot: Slot) -> Any:
    return slot["flags"] & 3


@inline
def time_of(slot: Slot) -> Any:
    """The timestamp of its review or feedback, in milliseconds."""
    return slot["order"] >> 16


@inline
def needs_no_review(slot: Slot) -> Any:
    """True for feedback that names the answer that it is about, and for a withdrawal."""
    return kind_of(slot) != REVIEW and (slot["answer"] != 0 or slot["actual"] == NO_LABEL)


@inline
def slot_of(ring: Ring, number: int) -> Slot:
    return ring.slots[number % len(ring.slots)]


@inline
def add_finding(findings: Array, what: int, entry: Slot, answer: int, shadow: int) -> None:
    """Adds something to be counted, packed as `Codes.read` expects. `findings[0]` is how many there are."""
    labels = np.int64(answer) | np.int64(shadow) << 16 | np.int64(entry["actual"]) << 32
    findings[0] += 1
    findings[findings[0]] = labels | np.int64(kind_of(entry) + 4 * needs_no_review(entry) + 8 * what) << 48


@inline
def _chain_of(ring: Ring, identity: int) -> int:
    return ((identity >> 16) & 0x7FFFFFFF) * len(ring.chains) >> 31


@inline
def _newest_in(ring: Ring, chain: int) -> Any:
    last = ring.state[0]["next"] - 1
    return last - ((last - np.int64(ring.chains[chain])) & 0xFFFFFFFF)


@inline
def prefetch_chains(ring: Ring, later: int, sooner: int) -> None:
    """Prefetches the head of one id's chain and the first slot of another's, for when they are appended."""
    prefetch(ring.chains.ctypes.data + _chain_of(ring, later) * ring.chains.itemsize)
    place = _newest_in(ring, _chain_of(ring, sooner)) % len(ring.slots)
    prefetch(ring.slots.ctypes.data + place * ring.slots.itemsize)


@inline
def append(ring: Ring, entry: Slot) -> Slot:
    """Copies the entry into the ring, which must have room, and gives the copy."""
    state = ring.state[0]
    number = state["next"]
    ring.slots[number % len(ring.slots)] = entry
    slot = slot_of(ring, number)
    if not slot["flags"] & UNLINKED:
        chain = _chain_of(ring, entry["id"])
        before = _newest_in(ring, chain)
        slot["link"] = number - before if before >= state["oldest"] else 0
        ring.chains[chain] = number & 0xFFFFFFFF
    state["next"] += 1
    state["waiting"] += slot["flags"] & WAITING != 0
    return slot


@stage
def find_history(ring: Ring, identity: int) -> tuple[int, int, int]:
    """Fills `ring.versions` and `ring.feedback`, and gives how many each holds.

    An entry beyond `MAX_HISTORY` is taken out of the chain. The third number is its place, or -1.
    """
    versions = feedback = 0
    unlinked, later, number = -1, 0, _newest_in(ring, _chain_of(ring, identity))
    while number >= ring.state[0]["oldest"]:
        place = number % len(ring.slots)
        slot = ring.slots[place]
        link = np.int64(slot["link"])
        if slot["id"] != identity:
            later = number
        elif (versions if kind_of(slot) == REVIEW else feedback) == MAX_HISTORY:
            unlinked = place
            slot["flags"] |= UNLINKED
            slot_of(ring, later)["link"] = later - number + link if link else 0
        elif kind_of(slot) == REVIEW:
            versions, later = _insert(ring, ring.versions, versions, place), number
        else:
            feedback, later = _insert(ring, ring.feedback, feedback, place), number
        if not link:
            break
        number -= link
    _reverse(ring.versions, versions)
    _reverse(ring.feedback, feedback)
    return versions, feedback, unlinked


@inline
def _insert(ring: Ring, places: Array, count: int, place: int) -> int:
    """Keeps the places latest first, which is nearly the order in which a chain gives its entries."""
    at, order = count, ring.slots[place]["order"]
    while at and ring.slots[places[at - 1]]["order"] < order:
        places[at] = places[at - 1]
        at -= 1
    places[at] = place
    return count + 1


@inline
def _reverse(places: Array, count: int) -> None:
    for at in range(count // 2):
        places[at], places[count - 1 - at] = places[count - 1 - at], places[at]
