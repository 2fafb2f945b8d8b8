"""The rule for what counts in the window.

- Of a review's versions, only the latest counts, and its own rating is scored against its label.
- Audits, corrections and unmarked feedback never replace one another. Of each kind, the latest stands,
  unless it is withdrawn. Saying the same again changes nothing, so it counts at its first time.
- Feedback is scored against the answer that it names, or else against the version that was current then.
- A review with no text is left out, with its rating and its feedback.

The rule reads only the entries that an id has, so the order in which they arrived does not matter.
"""

import numpy as np

from tonewire.compiled.compiling import entry_point, inline, stage
from tonewire.compiled.records import Array
from tonewire_worker.accuracy.ring import (
    AUDIT,
    BEYOND_SCALE,
    FEEDBACK,
    NO_LABEL,
    NOT_ALONE,
    REVIEW,
    Ring,
    Slot,
    add_finding,
    find_history,
    kind_of,
    needs_no_review,
    time_of,
)
from tonewire_worker.accuracy.sampling import halvings_survived

# What `score_window` finds of an entry.
SCORED, IS_REVIEW, HAS_FEEDBACK, HAS_AUDIT, WITHOUT_TEXT, UNDER_SHARED_ID, RATED_BEYOND_SCALE = range(7)
MOST_FINDINGS_AN_ENTRY = 5

# People seldom edit a review this often. An id whose text keeps changing is a product's, or a placeholder.
_CHANGES_OF_A_SHARED_ID = 4


@entry_point
def score_window(
    ring: Ring, first: int, end: int, since: int, halvings: tuple[int, int], findings: Array
) -> None:
    """Scores the entries numbered from `first` up to `end`, where their time is `since` or later.

    `halvings` gives the sample of reviews and their feedback, and then that of feedback that needs no review.
    """
    for number in range(first, end):
        place = number % len(ring.slots)
        entry = ring.slots[place]
        if time_of(entry) < since:
            continue
        survived = halvings_survived(entry["id"])
        if survived < halvings[1 if needs_no_review(entry) else 0]:
            continue
        versions, feedback = _history_of(ring, place)
        if kind_of(entry) == REVIEW:
            _score_review(ring, place, versions, feedback, findings)
        else:
            _score_feedback(ring, place, versions if survived >= halvings[0] else 0, feedback, findings)


@inline
def _history_of(ring: Ring, place: int) -> tuple[int, int]:
    entry = ring.slots[place]
    if entry["flags"] & NOT_ALONE:
        versions, feedback, _ = find_history(ring, entry["id"])
        return versions, feedback
    ring.versions[0] = ring.feedback[0] = place
    return (1, 0) if kind_of(entry) == REVIEW else (0, 1)


@inline
def _score_review(ring: Ring, place: int, versions: int, feedback: int, findings: Array) -> None:
    review = ring.slots[place]
    answer, shadow = review["answer"], review["shadow"]
    if versions > _CHANGES_OF_A_SHARED_ID and _changes(ring, versions) >= _CHANGES_OF_A_SHARED_ID:
        add_finding(findings, UNDER_SHARED_ID, review, answer, 0)
    if place != ring.versions[versions - 1]:
        return
    if not review["text"]:
        add_finding(findings, WITHOUT_TEXT, review, answer, 0)
        return
    add_finding(findings, IS_REVIEW, review, answer, 0)
    if review["actual"] != NO_LABEL:
        add_finding(
            findings,
            RATED_BEYOND_SCALE if review["actual"] == BEYOND_SCALE else SCORED,
            review,
            answer,
            shadow,
        )
    if feedback and _standing(ring, FEEDBACK, versions, feedback) >= 0:
        add_finding(findings, HAS_FEEDBACK, review, answer, 0)
    if feedback and _standing(ring, AUDIT, versions, feedback) >= 0:
        add_finding(findings, HAS_AUDIT, review, answer, 0)


@stage
def _score_feedback(ring: Ring, place: int, versions: int, feedback: int, findings: Array) -> None:
    said = ring.slots[place]
    if said["actual"] == BEYOND_SCALE:
        add_finding(findings, RATED_BEYOND_SCALE, said, 0, 0)
    elif place == _standing(ring, kind_of(said), versions, feedback):
        answer, shadow = answers_for(ring, said, version_for(ring, said, versions))
        if answer:
            add_finding(findings, SCORED, said, answer, shadow)


@stage
def _standing(ring: Ring, kind: int, versions: int, feedback: int) -> int:
    """The place of the feedback of this kind that stands, or -1."""
    standing = -1
    for at in range(feedback):
        said = ring.slots[ring.feedback[at]]
        if kind_of(said) != kind:
            continue
        if said["actual"] == NO_LABEL:
            standing = -1
        elif standing >= 0 and says_the_same(said, ring.slots[standing]):
            continue
        elif needs_no_review(said) or version_for(ring, said, versions) >= 0:
            standing = ring.feedback[at]
    return standing


@inline
def says_the_same(one: Slot, other: Slot) -> bool:
    return bool(one["actual"] == other["actual"] and one["answer"] == other["answer"])


@stage
def version_for(ring: Ring, said: Slot, versions: int) -> int:
    """The place of the version that was current at the feedback's time, or else of the first. -1 for none.

    Only versions that reached the ledger within the horizon of the feedback are considered.
    """
    found = -1
    for at in range(versions - 1, -1, -1):
        version = ring.slots[ring.versions[at]]
        if abs(np.int64(version["appended"]) - np.int64(said["appended"])) <= ring.state[0]["horizon"]:
            found = ring.versions[at]
            if time_of(version) <= time_of(said):
                break
    return found


@stage
def answers_for(ring: Ring, said: Slot, version: int) -> tuple[int, int]:
    """The live and the shadow answer that the feedback is scored against. 0 where there is none."""
    named = said["answer"]
    if version >= 0:
        review = ring.slots[version]
        if review["text"] and (not named or named == review["answer"]):
            return review["answer"], review["shadow"]
    return named, 0


@stage
def _changes(ring: Ring, versions: int) -> int:
    """How often the text or the rating changes from one version to the next."""
    changes = 0
    for at in range(1, versions):
        before, after = ring.slots[ring.versions[at - 1]], ring.slots[ring.versions[at]]
        changes += before["text"] != after["text"] or before["actual"] != after["actual"]
    return changes
