"""Scores a partition's entries as they come.

What counts for an id depends only on its entries that the ring holds, and is worked out afresh whenever one
comes or goes. So the order of arrival does not matter, nor where a replay began.
"""

import numpy as np

from tonewire.compiled.compiling import entry_point, inline, stage
from tonewire.compiled.records import Array
from tonewire_worker.accuracy.ring import (
    ANSWERED,
    COUNTS,
    FEEDBACK,
    HAS_KIN,
    MATCHED,
    WAITING,
    Ring,
    Slot,
    append,
    expect,
    gather,
    slot_of,
    word_of,
)

# The tags of events. An entry gives at most one in its life.
SCORED, DUPLICATE, CORRECTED, NEVER_MATCHED, RATED = range(5)

# A record: how many entries it has, its append time in milliseconds, and its row in the legends.
SIZE, TIME, LEGEND = range(3)

_AHEAD = 8


@entry_point
def fold(ring: Ring, entries: Array, records: Array, legends: Array, now: int, events: Array) -> None:
    """Adds the records' entries. With none, only lets time pass until `now`."""
    row = 0
    for record in range(records.shape[1]):
        appended = records[TIME, record]
        _expire(ring, min(appended // 1000, now), events)
        for _ in range(records[SIZE, record]):
            if row + 2 * _AHEAD < len(entries):
                expect(ring, entries[row + 2 * _AHEAD]["id"], entries[row + _AHEAD]["id"])
            _add(ring, entries[row], appended, legends[records[LEGEND, record]], events)
            row += 1
    if not row:
        _expire(ring, now, events)


@inline
def _add(ring: Ring, entry: Slot, appended: int, legend: Array, events: Array) -> None:
    state = ring.state[0]
    if state["next"] - state["oldest"] == len(ring.slots):
        state["evictions"] += 1
        _forget_oldest(ring, events)
    slot = append(ring, entry["id"])
    time = entry["time"] if 0 <= entry["time"] < appended else appended
    slot["stamp"] = time << 16 | np.int64(entry["partition"])
    slot["appended"] = appended // 1000
    slot["answer"], slot["shadow"] = legend[0, entry["label"]], legend[1, entry["shadow"]]
    slot["actual"] = legend[2, entry["actual"]]
    slot["flags"] = COUNTS if slot["answer"] else FEEDBACK | WAITING
    state["waiting"] += slot["flags"] & FEEDBACK
    versions, feedback, dropped = gather(ring, entry["id"])
    if dropped >= 0:
        _drop(ring, ring.slots[dropped], slot, events)
    if versions + feedback > 1:
        _settle(ring, versions, feedback, events)
    if slot["flags"] & (FEEDBACK | COUNTS) == COUNTS and slot["actual"] and _is_news(ring, slot, versions):
        _emit(ring, slot, RATED, events)


@inline
def _emit(ring: Ring, slot: Slot, tag: int, events: Array) -> None:
    state = ring.state[0]
    events[state["events"]] = word_of(slot, tag)
    state["events"] += 1


@inline
def _resolve(ring: Ring, slot: Slot, outcome: int, events: Array) -> None:
    slot["flags"] &= ~WAITING
    ring.state[0]["waiting"] -= 1
    _emit(ring, slot, outcome, events)


@stage
def _is_news(ring: Ring, latest: Slot, versions: int) -> bool:
    if versions == 1:
        return True
    before = ring.slots[ring.kin[0, versions - 2]]
    return bool(before["answer"] != latest["answer"] or before["actual"] != latest["actual"])


@stage
def _drop(ring: Ring, slot: Slot, newest: Slot, events: Array) -> None:
    if slot["flags"] & WAITING:
        _resolve(ring, slot, DUPLICATE if slot["actual"] == newest["actual"] else CORRECTED, events)
    slot["flags"] = 0


@stage
def _settle(ring: Ring, versions: int, feedback: int, events: Array) -> None:
    """Marks the latest version, and the feedback that stands: the first of the latest run of one label."""
    standing = -1
    for at in range(feedback):
        slot = ring.slots[ring.kin[1, at]]
        slot["flags"] = slot["flags"] & ~COUNTS | HAS_KIN
        place = _version_for(ring, slot, versions)
        if place < 0:
            continue
        slot["answer"], slot["shadow"] = ring.slots[place]["answer"], ring.slots[place]["shadow"]
        if slot["flags"] & WAITING:
            _resolve(ring, slot, _outcome(ring, at, feedback), events)
            slot["flags"] |= MATCHED
        if standing < 0 or ring.slots[standing]["actual"] != slot["actual"]:
            standing = ring.kin[1, at]
    for at in range(versions):
        ring.slots[ring.kin[0, at]]["flags"] = HAS_KIN
    if versions:
        ring.slots[ring.kin[0, versions - 1]]["flags"] |= COUNTS | (ANSWERED if standing >= 0 else 0)
    if standing >= 0:
        ring.slots[standing]["flags"] |= COUNTS


@inline
def _version_for(ring: Ring, feedback: Slot, versions: int) -> int:
    """The slot of the version that was current when the feedback came, or else of the first. -1 for none."""
    found = -1
    for at in range(versions - 1, -1, -1):
        version = ring.slots[ring.kin[0, at]]
        if abs(np.int64(version["appended"]) - np.int64(feedback["appended"])) <= ring.state[0]["horizon"]:
            found = ring.kin[0, at]
            if version["stamp"] >> 16 <= feedback["stamp"] >> 16:
                break
    return found


@stage
def _outcome(ring: Ring, at: int, feedback: int) -> int:
    """Compares newly matched feedback with its matched neighbours in time."""
    outcome, actual = SCORED, ring.slots[ring.kin[1, at]]["actual"]
    for step in (-1, 1):
        other = at + step
        while 0 <= other < feedback and not ring.slots[ring.kin[1, other]]["flags"] & MATCHED:
            other += step
        if 0 <= other < feedback:
            if ring.slots[ring.kin[1, other]]["actual"] == actual:
                return DUPLICATE
            outcome = CORRECTED
    return outcome


@stage
def _expire(ring: Ring, now: int, events: Array) -> None:
    state = ring.state[0]
    while state["unexpired"] < state["next"]:
        slot = slot_of(ring, state["unexpired"])
        deadline = np.int64(slot["appended"]) + state["horizon"]
        if deadline >= now:
            break
        if slot["flags"] & WAITING:
            _resolve(ring, slot, NEVER_MATCHED, events)
            if state["unexpired"] < state["first_new"] and deadline < state["gained_at"]:
                # It ran out under an earlier owner, who counted it.
                state["events"] -= 1
        state["unexpired"] += 1
    while state["oldest"] < state["unexpired"]:
        if np.int64(slot_of(ring, state["oldest"])["appended"]) + state["kept"] >= now:
            break
        _forget_oldest(ring, events)


@stage
def _forget_oldest(ring: Ring, events: Array) -> None:
    state = ring.state[0]
    slot = slot_of(ring, state["oldest"])
    state["oldest"] += 1
    state["unexpired"] = max(state["unexpired"], state["oldest"])
    if slot["flags"] & WAITING:
        _resolve(ring, slot, NEVER_MATCHED, events)
    if slot["flags"] & HAS_KIN:
        versions, feedback, _ = gather(ring, slot["id"])
        _settle(ring, versions, feedback, events)


@entry_point
def tally(ring: Ring, since: int, table: Array) -> bool:
    """Counts the entries that count, from the source time `since` on, as rows of a word and its count.

    The table's length is a power of two. False if it is too short.
    """
    state, mask, used = ring.state[0], len(table) - 1, 0
    for number in range(state["next"] - 1, state["oldest"] - 1, -1):
        slot = slot_of(ring, number)
        if slot["flags"] & COUNTS and slot["stamp"] >> 16 >= since:
            word = word_of(slot, slot["flags"] & (FEEDBACK | ANSWERED))
            row = (word % 1_000_003 * 40_503 >> 4) & mask
            while table[row, 1] and table[row, 0] != word:
                row = (row + 1) & mask
            if not table[row, 1]:
                table[row, 0] = word
                used += 1
                if 2 * used > mask:
                    return False
            table[row, 1] += 1
    return True
