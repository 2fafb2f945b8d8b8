"""A partition's latest entries, oldest first, with a hash chain to find those of one id."""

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
        ("stamp", "i8"),
        # How many entries back the next one in this hash chain lies, or 0.
        ("link", "u4"),
        ("appended", "u4"),
        # Numbers from `Names`. Feedback borrows the answers of the review that it is scored against.
        ("answer", "u2"),
        ("shadow", "u2"),
        ("actual", "u2"),
        ("flags", "u2"),
    ],
    align=True,
)

FEEDBACK = 1
COUNTS = 2
"""The latest version of a review, or the feedback that stands."""
ANSWERED = 4
"""A review that has feedback."""
WAITING = 8
MATCHED = 16
HAS_KIN = 32

MAX_KIN = 32
"""An id keeps this many versions and as many feedback events, so that a much-used one costs no more."""

# Entries are numbered from 1 as they come. Times are whole seconds since 1970.
STATE = np.dtype(
    [
        (name, "i8")
        for name in (
            "oldest",
            "unexpired",  # The first entry that is still within the horizon.
            "next",
            "first_new",  # No earlier owner of the partition has counted the entries from this one on.
            "gained_at",
            "horizon",
            "kept",
            "waiting",
            "evictions",
            "events",
        )
    ]
)


class Ring(NamedTuple):
    state: Array
    slots: Array
    chains: Array
    """The low 32 bits of the number of each chain's newest entry."""
    kin: Array
    """Scratch: the slots of one id's versions in row 0, and of its feedback in row 1."""


def make_ring(capacity: int, horizon: int, kept: int, gained_at: int) -> Ring:
    state = np.array([(1, 1, 1, 1 << 62, gained_at, horizon, kept, 0, 0, 0)], STATE)
    kin = np.zeros((2, MAX_KIN), np.int64)
    return Ring(state, np.zeros(capacity, SLOT), np.zeros(capacity, np.uint32), kin)


@inline
def slot_of(ring: Ring, number: int) -> Slot:
    return ring.slots[number % len(ring.slots)]


@inline
def word_of(slot: Slot, tag: int) -> Any:
    """A slot's labels and a tag as one number, which `Names.read` takes apart."""
    answers = np.int64(slot["answer"]) | np.int64(slot["shadow"]) << 16
    return answers | np.int64(slot["actual"]) << 32 | np.int64(tag) << 48


@inline
def _chain_of(ring: Ring, identity: int) -> int:
    return ((identity >> 15) & 0xFFFFFFFF) * len(ring.chains) >> 32


@inline
def _newest(ring: Ring, chain: int) -> Any:
    last = ring.state[0]["next"] - 1
    return last - ((last - np.int64(ring.chains[chain])) & 0xFFFFFFFF)


@inline
def expect(ring: Ring, later: int, sooner: int) -> None:
    """Starts to fetch what two ids will read: the later one's chain, and the sooner one's first link."""
    prefetch(ring.chains.ctypes.data + _chain_of(ring, later) * ring.chains.itemsize)
    place = _newest(ring, _chain_of(ring, sooner)) % len(ring.slots)
    prefetch(ring.slots.ctypes.data + place * ring.slots.itemsize)


@inline
def append(ring: Ring, identity: int) -> Slot:
    """The slot of a new entry. There must be room."""
    state, chain = ring.state[0], _chain_of(ring, identity)
    number, before = state["next"], _newest(ring, chain)
    slot = slot_of(ring, number)
    slot["id"] = identity
    slot["link"] = number - before if before >= state["oldest"] else 0
    ring.chains[chain] = number & 0xFFFFFFFF
    state["next"] += 1
    return slot


@stage
def gather(ring: Ring, identity: int) -> tuple[int, int, int]:
    """Fills `kin`, earliest first. Gives how many versions and feedback events, and a dropped slot or -1."""
    versions = feedback = 0
    dropped, later, number = -1, 0, _newest(ring, _chain_of(ring, identity))
    while number >= ring.state[0]["oldest"]:
        place = number % len(ring.slots)
        slot = ring.slots[place]
        link = np.int64(slot["link"])
        if slot["id"] != identity:
            later = number
        elif (feedback if slot["flags"] & FEEDBACK else versions) == MAX_KIN:
            dropped = place
            slot_of(ring, later)["link"] = later - number + link if link else 0
        elif slot["flags"] & FEEDBACK:
            feedback, later = _insert(ring, 1, feedback, place), number
        else:
            versions, later = _insert(ring, 0, versions, place), number
        if not link:
            break
        number -= link
    _reverse(ring.kin[0], versions)
    _reverse(ring.kin[1], feedback)
    return versions, feedback, dropped


@inline
def _insert(ring: Ring, row: int, count: int, place: int) -> int:
    """Keeps the row latest first, which is nearly the order in which a chain gives its entries."""
    at, stamp = count, ring.slots[place]["stamp"]
    while at and ring.slots[ring.kin[row, at - 1]]["stamp"] < stamp:
        ring.kin[row, at] = ring.kin[row, at - 1]
        at -= 1
    ring.kin[row, at] = place
    return count + 1


@inline
def _reverse(row: Array, count: int) -> None:
    for at in range(count // 2):
        row[at], row[count - 1 - at] = row[count - 1 - at], row[at]
