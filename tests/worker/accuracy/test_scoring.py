"""The manual's rules for scoring, one at a time."""

from random import Random

import pytest

from tests.worker.accuracy.entries import (
    HORIZON,
    START,
    WINDOW,
    as_records,
    counts_of,
    feedback,
    replayed,
    review,
    settings,
)
from tonewire_worker.accuracy.partition import LedgerPartition

NEG, NEU, POS = "negative", "neutral", "positive"


def cells(partition, now, source="feedback"):
    found = partition.figures(START + now).cells
    return {(predicted, actual): n for (predicted, actual, _, of), n in found.items() if of == source}


@pytest.mark.parametrize(
    ("log", "matrix", "outcomes"),
    [
        ([review(17, POS, 0), feedback("17", NEG, 1)], {(POS, NEG): 1}, {"scored": 1}),
        ([feedback(1, NEG, 0), review(1, POS, 1)], {(POS, NEG): 1}, {"scored": 1}),
        (
            [review(1, POS, 0), feedback(1, POS, 1), feedback(1, POS, 2)],
            {(POS, POS): 1},
            {"scored": 1, "duplicate": 1},
        ),
        (
            [review(1, POS, 0), feedback(1, POS, 1), feedback(1, NEU, 2)],
            {(POS, NEU): 1},
            {"scored": 1, "corrected": 1},
        ),
        (
            [review(1, POS, 0), feedback(1, NEU, 2), feedback(1, POS, 1, appended=3)],
            {(POS, NEU): 1},
            {"scored": 1, "corrected": 1},
        ),
        ([review(1, POS, 0), feedback(1, NEU, 1), review(1, NEG, 2)], {(POS, NEU): 1}, {"scored": 1}),
        ([review(1, POS, 0), review(1, NEG, 1), feedback(1, NEU, 2)], {(NEG, NEU): 1}, {"scored": 1}),
        (
            [review(1, POS, 0), feedback(1, NEU, 1), review(1, NEG, 2), feedback(1, NEU, 3)],
            {(POS, NEU): 1},
            {"scored": 1, "duplicate": 1},
        ),
        ([review(1, None, 0), feedback(1, NEG, 1)], {(None, NEG): 1}, {"abstention": 1}),
        (
            [review(1, POS, 0), feedback(1, NEG, 10**6, appended=1), feedback(1, NEU, 2)],
            {(POS, NEU): 1},
            {"scored": 1, "corrected": 1},
        ),
        (
            [review(1, POS, 0), *[feedback(1, NEG, 1)] * 500],
            {(POS, NEG): 1},
            {"scored": 1, "duplicate": 499},
        ),
        ([review(1, None, 0, text=0), feedback(1, NEG, 1)], {}, {"no_text": 1}),
        ([feedback(1, NEG, 1, model="old", label=POS)], {(POS, NEG): 1}, {"scored": 1}),
        ([review(1, POS, 0), feedback(1, NEG, 1, kind="correction")], {}, {"correction": 1}),
        ([review(1, POS, 0), feedback(1, NEG, 1), feedback(1, None, 2)], {}, {"scored": 1, "withdrawn": 1}),
        (
            [review(1, POS, 0), feedback(1, NEG, 1), feedback(1, None, 2), feedback(1, NEU, 3)],
            {(POS, NEU): 1},
            {"scored": 2, "withdrawn": 1},
        ),
    ],
    ids=[
        "late",
        "early",
        "repeated",
        "corrected",
        "the correction overtakes",
        "edited afterwards",
        "edited before",
        "repeated after an edit",
        "abstention",
        "a timestamp from the future",
        "a flood of repeats",
        "no text",
        "it names its answer",
        "a correction",
        "withdrawn",
        "withdrawn and given again",
    ],
)
def test_scoring(log, matrix, outcomes):
    partition = replayed(log, 5)
    assert (cells(partition, 5), partition.increments.outcomes, partition.waiting) == (matrix, outcomes, 0)


def test_the_model_that_emitted_the_label_is_the_one_scored():
    partition = replayed(
        [review(1, POS, 0, model="old"), review(2, NEG, 1, model="new"), feedback(1, POS, 2)], 2
    )
    assert counts_of(partition, 2)["cells"] == {(POS, POS, "old", "feedback"): 1}


def test_feedback_waits_for_the_horizon_and_no_longer():
    log = [review(1, POS, 0), review(2, POS, 0), feedback(1, POS, HORIZON), feedback(2, POS, HORIZON + 1)]
    partition = replayed(log, HORIZON + 1)
    assert (cells(partition, HORIZON + 1), partition.waiting) == ({(POS, POS): 1}, 1)
    partition.pass_time(START + 2 * HORIZON + 2)
    assert (partition.increments.outcomes, partition.waiting) == ({"scored": 1, "never_matched": 1}, 0)


def test_a_new_owner_does_not_count_again_what_ran_out_before():
    partition = LedgerPartition(settings(), START + 2 * HORIZON)
    partition.add(as_records([feedback(1, POS, 0)]), START + 2 * HORIZON, counted=True)
    partition.pass_time(START + 2 * HORIZON)
    assert (partition.increments.outcomes, partition.waiting) == ({}, 0)


def test_the_window_rolls_on_with_nothing_arriving():
    partition = replayed([review(1, POS, 0, rating=NEG), feedback(1, POS, 10)], 10)
    assert (cells(partition, WINDOW, "rating"), cells(partition, WINDOW)) == (
        {(POS, NEG): 1},
        {(POS, POS): 1},
    )
    assert (cells(partition, WINDOW + 1, "rating"), cells(partition, WINDOW + 1)) == ({}, {(POS, POS): 1})
    assert counts_of(partition, WINDOW + 11) == {}
    partition.pass_time(START + HORIZON + WINDOW + 11)
    assert partition.size == 0


def test_a_backfill_of_old_ratings_is_not_todays_accuracy():
    partition = replayed([review(1, POS, -10_000, rating=POS, appended=0)], 0)
    assert counts_of(partition, 0) == {}
    assert partition.increments.cells == {(POS, POS, "m", "rating"): 1}


def test_a_review_sent_twice_is_rated_once_and_an_edit_replaces_it():
    partition = replayed([review(1, POS, 0, POS), review(1, POS, 1, POS), review(1, POS, 2, NEG)], 2)
    assert cells(partition, 2, "rating") == {(POS, NEG): 1}
    assert partition.increments.cells.total() == 2


def test_a_correction_leaves_an_audit_in_the_sample():
    said = [feedback(1, NEU, 1, kind="audit"), feedback(1, NEG, 2, kind="correction")]
    counts = counts_of(replayed([review(1, POS, 0), *said], 5), 5)
    assert (counts["cells"], counts["corrections"]) == ({(POS, NEU, "m", "audit"): 1}, {("m",): 1})


def busy_stream(reviews):
    """Mistakes are reported at once, and the ten right labels in eleven only near the end of the horizon."""
    log, random = [], Random(0)
    for number in range(reviews):
        at, is_right = number * 3 * HORIZON // reviews, random.random() < 10 / 11
        said = feedback(number, POS, at + HORIZON - 5) if is_right else feedback(number, NEG, at)
        log += [review(number, POS, at), said]
    return sorted((e for e in log if e.appended < 3 * HORIZON), key=lambda e: (e.appended, e.kind))


def test_a_full_ledger_scores_late_and_prompt_feedback_alike():
    partition = replayed(busy_stream(90_000), now := 3 * HORIZON, capacity=5_000)
    figures = partition.figures(START + now)
    matrix = figures.matrices()["m", "feedback"]
    low, high = matrix.accuracy_interval
    assert low < 10 / 11 < high and matrix.total > 400
    assert partition.share_sampled(START + now) == 1 / 16 and partition.size <= 5_000
    assert figures.reviews["m",] == pytest.approx(90_000 * WINDOW / now, rel=0.15)
    assert sum(array.nbytes for array in partition._ring) < 45 * 5_000


def test_feedback_that_names_its_answer_is_all_scored_however_full_the_ledger_is():
    audits = [feedback(n, POS if n % 4 else NEG, 1, kind="audit", model="m", label=POS) for n in range(400)]
    partition = replayed([*(review(n, POS, 0) for n in range(5_000)), *audits], 1, capacity=10)
    assert cells(partition, 1, "audit") == {(POS, POS): 300, (POS, NEG): 100}


def test_sampled_feedback_is_not_outweighed_by_feedback_that_names_its_answer():
    log = [each for n in range(18_000) for each in (review(n, POS, 0), feedback(n, POS, 0))]
    log += [feedback(-n, NEG, 1, model="m", label=POS) for n in range(1, 2_001)]
    partition = replayed(sorted(log, key=lambda entry: (entry.appended, entry.kind)), 1, capacity=3_000)
    assert partition.figures(START + 1).matrices()["m", "feedback"].accuracy == pytest.approx(0.9, abs=0.01)


def test_the_whole_stream_is_held_again_once_a_burst_has_passed():
    later = 2 * (HORIZON + WINDOW) + 10
    trickle = [review(-at, POS, at, rating=POS) for at in range(1, later)]
    partition = replayed([*(review(n, POS, 0) for n in range(5_000)), *trickle], later, capacity=200)
    assert partition.share_sampled(START + later) == 1
    assert cells(partition, later, "rating") == {(POS, POS): WINDOW}


def test_models_that_spell_their_labels_differently_share_feedback():
    partition = LedgerPartition(settings(), START)
    partition.add(as_records([review(1, "Pos", 0)], labels=("Pos", "Neg")), START)
    partition.add(as_records([feedback(1, POS, 0)]), START)
    assert cells(partition, 0) == {("Pos", "Pos"): 1}


def test_many_labels():
    labels = tuple(f"topic {number}" for number in range(100))
    log = [review((a, b), a, 0, rating=b) for a in labels for b in labels]
    partition = LedgerPartition(settings(10_000), START)
    partition.add(as_records(log, labels), START)
    assert cells(partition, 0, "rating") == {(a, b): 1 for a in labels for b in labels}


def test_records_that_are_not_ours_are_skipped_and_counted():
    first, second = as_records([review(1, POS, 0), feedback(1, POS, 0)])
    newer = first.key.replace(b'"version":2', b'"version":3')
    strange = [{"key": None}, {"key": b"\xff"}, {"key": newer}, {"value": None}, {"value": b"short"}]
    partition = LedgerPartition(settings(), START)
    partition.add([first, *(first._replace(**change) for change in strange), second], START)
    assert (cells(partition, 0), partition.increments.unreadable, partition.size) == ({(POS, POS): 1}, 5, 2)
