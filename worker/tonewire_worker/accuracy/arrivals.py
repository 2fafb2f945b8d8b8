"""Adds entries to the ring as they arrive, lets them go in time, and reports what becomes of the feedback.

The findings feed the counters. The window's figures do not depend on them: scoring.py works those out afresh.
"""

import numpy as np

from tonewire.compiled.compiling import entry_point, inline, stage
from tonewire.compiled.records import Array
from tonewire_worker.accuracy.ring import (
    BEYOND_SCALE,
    CORRECTION,
    MATCHED,
    NO_LABEL,
    NOT_ALONE,
    REPLAYED,
    REVIEW,
    SLOT,
    WAITING,
    Ring,
    Slot,
    add_finding,
    append,
    find_history,
    kind_of,
    needs_no_review,
    prefetch_chains,
    slot_of,
)
from tonewire_worker.accuracy.sampling import halvings_survived
from tonewire_worker.accuracy.scoring import answers_for, says_the_same, version_for

# An entry is noted at most once in its life: feedback with its outcome, and a rated review as RATED.
OUTCOMES = (
    *("scored", "corrected", "duplicate", "correction", "withdrawn"),
    *("no_text", "never_matched", "not_sampled"),
)
SCORED, CORRECTED, DUPLICATE, IS_CORRECTION, WITHDRAWN, NO_TEXT, NEVER_MATCHED, NOT_SAMPLED, RATED = range(9)

# The rows of the `records` that `decode` takes.
_SIZE, _TIME, _HEADER, _KIND = range(4)
_PREFETCH_AHEAD = 8


@entry_point
def decode(entries: Array, records: Array, codes: Array, flags: int) -> tuple[Array, Array]:
    """The entries as slots, and for each whether it needs no review.

    A column of `records` gives a record's number of entries, its time, its row of `codes` and its kind.
    """
    slots, needs_none, row = np.zeros(len(entries), SLOT), np.zeros(len(entries), np.bool_), 0
    for record in range(records.shape[1]):
        appended, code, kind = records[_TIME, record], codes[records[_HEADER, record]], records[_KIND, record]
        for _ in range(records[_SIZE, record]):
            entry, slot = entries[row], slots[row]
            # A timestamp that is missing, or in the future, counts as the moment of arrival.
            time = entry["time"] if 0 <= entry["time"] < appended else appended
            slot["id"], slot["text"], slot["appended"] = entry["id"], entry["text"], appended // 1000
            slot["order"] = time << 16 | np.int64(entry["partition"])
            slot["answer"], slot["shadow"] = code[0, entry["label"]], code[1, entry["shadow"]]
            slot["actual"] = code[2, entry["actual"]]
            waits = kind != REVIEW and slot["actual"] != BEYOND_SCALE
            slot["flags"] = flags | kind | (WAITING if waits else 0)
            needs_none[row] = needs_no_review(slot)
            row += 1
    return slots, needs_none


@entry_point
def add(ring: Ring, entries: Array, now: int, gained_at: int, halvings: int, findings: Array) -> None:
    """Appends the entries, for which the ring must have room. With none, lets time pass until `now`."""
    for row in range(len(entries)):
        if row + 2 * _PREFETCH_AHEAD < len(entries):
            later, sooner = entries[row + 2 * _PREFETCH_AHEAD], entries[row + _PREFETCH_AHEAD]
            prefetch_chains(ring, later["id"], sooner["id"])
        if not row or entries[row]["appended"] != entries[row - 1]["appended"]:
            _expire(ring, min(int(entries[row]["appended"]), now), gained_at, halvings, findings)
        _add_one(ring, append(ring, entries[row]), findings)
    if not len(entries):
        _expire(ring, now, gained_at, halvings, findings)


@entry_point
def copy_sample(ring: Ring, into: Ring, halvings: tuple[int, int], findings: Array) -> None:
    """Copies the entries that survive the halvings, which are as `score_window` takes them."""
    for number in range(ring.state[0]["oldest"], ring.state[0]["next"]):
        entry = slot_of(ring, number)
        if halvings_survived(entry["id"]) >= halvings[1 if needs_no_review(entry) else 0]:
            append(into, entry)
        elif entry["flags"] & WAITING:
            add_finding(findings, NOT_SAMPLED, entry, 0, 0)


@inline
def _add_one(ring: Ring, entry: Slot, findings: Array) -> None:
    versions, feedback, unlinked = find_history(ring, entry["id"])
    if unlinked >= 0 and ring.slots[unlinked]["flags"] & WAITING:
        oldest = ring.slots[unlinked]
        _settle(ring, oldest, DUPLICATE if says_the_same(oldest, entry) else CORRECTED, 0, findings)
    if feedback or versions > 1:
        _match_feedback(ring, versions, feedback, findings)
    is_rated = kind_of(entry) == REVIEW and entry["actual"] > BEYOND_SCALE and entry["text"] != 0
    if is_rated and _is_a_new_rating(ring, entry, versions):
        add_finding(findings, RATED, entry, entry["answer"], 0)


@stage
def _is_a_new_rating(ring: Ring, review: Slot, versions: int) -> bool:
    """False for a version that is sent again, or that a later one has already replaced."""
    if review["order"] != ring.slots[ring.versions[versions - 1]]["order"]:
        return False
    return versions == 1 or not says_the_same(review, ring.slots[ring.versions[versions - 2]])


@stage
def _match_feedback(ring: Ring, versions: int, feedback: int, findings: Array) -> None:
    """Gives an outcome to each of one id's waiting feedback events that can now have one."""
    not_alone = NOT_ALONE if versions + feedback > 1 else 0
    for at in range(versions):
        ring.slots[ring.versions[at]]["flags"] |= not_alone
    for at in range(feedback):
        said = ring.slots[ring.feedback[at]]
        said["flags"] |= not_alone
        if said["flags"] & WAITING:
            version = version_for(ring, said, versions)
            if version >= 0 or needs_no_review(said):
                answer, _ = answers_for(ring, said, version)
                _settle(ring, said, _outcome(ring, at, feedback, answer), answer, findings)
                said["flags"] |= MATCHED


@stage
def _outcome(ring: Ring, at: int, feedback: int, answer: int) -> int:
    """Compares newly matched feedback with the matched feedback of its kind just before and after it."""
    said = ring.slots[ring.feedback[at]]
    if said["actual"] == NO_LABEL:
        return WITHDRAWN
    if not answer:
        return NO_TEXT
    outcome = SCORED
    for step in (-1, 1):
        for other in range(at + step, feedback if step > 0 else -1, step):
            neighbour = ring.slots[ring.feedback[other]]
            if neighbour["flags"] & MATCHED and kind_of(neighbour) == kind_of(said):
                if says_the_same(neighbour, said):
                    return DUPLICATE
                if neighbour["actual"] != NO_LABEL:
                    outcome = CORRECTED
                break
    return IS_CORRECTION if kind_of(said) == CORRECTION else outcome


@stage
def _settle(ring: Ring, said: Slot, outcome: int, answer: int, findings: Array) -> None:
    said["flags"] &= ~WAITING
    ring.state[0]["waiting"] -= 1
    add_finding(findings, outcome, said, answer, 0)


@stage
def _expire(ring: Ring, now: int, gained_at: int, halvings: int, findings: Array) -> None:
    """Gives up on feedback whose horizon has passed, and forgets what no longer bears on the window."""
    state = ring.state[0]
    while state["unexpired"] < state["next"]:
        entry = slot_of(ring, state["unexpired"])
        deadline = np.int64(entry["appended"]) + state["horizon"]
        if deadline >= now:
            break
        if entry["flags"] & WAITING:
            outcome = NEVER_MATCHED if halvings_survived(entry["id"]) >= halvings else NOT_SAMPLED
            _settle(ring, entry, outcome, 0, findings)
            if entry["flags"] & REPLAYED and deadline < gained_at:
                # Its time ran out under an earlier owner of the partition, who counted it.
                findings[0] -= 1
        state["unexpired"] += 1
    while state["oldest"] < state["unexpired"]:
        if np.int64(slot_of(ring, state["oldest"])["appended"]) + state["kept"] >= now:
            break
        state["oldest"] += 1
