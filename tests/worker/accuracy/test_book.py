"""The manual's rules for scoring, one at a time."""

import pytest

from tests.worker.accuracy.entries import (
    HORIZON,
    START,
    WINDOW,
    as_records,
    book_of,
    counts_of,
    feedback,
    review,
    settings,
)
from tonewire_worker.accuracy.book import Book

NEG, NEU, POS = "negative", "neutral", "positive"


def cells(book, now, source="feedback"):
    found = book.figures(START + now).cells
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
        ([review(1, None, 0), feedback(1, NEG, 1)], {}, {"abstention": 1}),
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
    ],
)
def test_scoring(log, matrix, outcomes):
    book = book_of(log, 5)
    assert (cells(book, 5), book.news.outcomes, book.waiting) == (matrix, outcomes, 0)


def test_the_model_that_emitted_the_label_is_the_one_scored():
    book = book_of([review(1, POS, 0, model="old"), review(2, NEG, 1, model="new"), feedback(1, POS, 2)], 2)
    assert counts_of(book, 2)["cells"] == {(POS, POS, "old", "feedback"): 1}


def test_feedback_waits_for_the_horizon_and_no_longer():
    log = [review(1, POS, 0), review(2, POS, 0), feedback(1, POS, HORIZON), feedback(2, POS, HORIZON + 1)]
    book = book_of(log, HORIZON + 1)
    assert (cells(book, HORIZON + 1), book.waiting) == ({(POS, POS): 1}, 1)
    book.pass_time(START + 2 * HORIZON + 2)
    assert (book.news.outcomes, book.waiting) == ({"scored": 1, "never_matched": 1}, 0)


def test_a_new_owner_does_not_count_again_what_ran_out_before():
    book = Book(settings(), START + 2 * HORIZON)
    book.add(as_records([feedback(1, POS, 0)]), START + 2 * HORIZON, counted=True)
    book.pass_time(START + 2 * HORIZON)
    assert (book.news.outcomes, book.waiting) == ({}, 0)


def test_the_window_rolls_on_with_nothing_arriving():
    book = book_of([review(1, POS, 0, rating=NEG), feedback(1, POS, 10)], 10)
    assert (cells(book, WINDOW, "rating"), cells(book, WINDOW)) == ({(POS, NEG): 1}, {(POS, POS): 1})
    assert (cells(book, WINDOW + 1, "rating"), cells(book, WINDOW + 1)) == ({}, {(POS, POS): 1})
    assert counts_of(book, WINDOW + 11) == {}
    book.pass_time(START + HORIZON + WINDOW + 11)
    assert book.size == 0


def test_a_backfill_of_old_ratings_is_not_todays_accuracy():
    book = book_of([review(1, POS, -10_000, rating=POS, appended=0)], 0)
    assert counts_of(book, 0) == {}
    assert book.news.scored.cells == {(POS, POS, "m", "rating"): 1}


def test_a_review_sent_twice_is_rated_once_and_an_edit_replaces_it():
    book = book_of([review(1, POS, 0, POS), review(1, POS, 1, POS), review(1, POS, 2, NEG)], 2)
    assert cells(book, 2, "rating") == {(POS, NEG): 1}
    assert book.news.scored.cells.total() == 2


def test_a_full_book_counts_evictions_and_says_how_far_back_it_reaches():
    log = [review(number, POS, number) for number in range(20)]
    roomy, full = book_of(log, 20), book_of(log, 20, capacity=5)
    assert (roomy.news.evictions, roomy.held(START + 20)) == (0, HORIZON)
    assert (full.news.evictions, full.held(START + 20), full.size) == (15, 5, 5)


def test_an_entry_takes_at_most_40_bytes():
    assert sum(array.nbytes for array in Book(settings(100_000), START)._ring) <= 40 * 100_000


def test_models_that_spell_their_labels_differently_share_feedback():
    book = Book(settings(), START)
    book.add(as_records([review(1, "Pos", 0)], labels=("Pos", "Neg")), START)
    book.add(as_records([feedback(1, POS, 0)]), START)
    assert cells(book, 0) == {("Pos", "Pos"): 1}


def test_many_labels():
    labels = tuple(f"topic {number}" for number in range(100))
    log = [review((a, b), a, 0, rating=b) for a in labels for b in labels]
    book = Book(settings(10_000), START)
    book.add(as_records(log, labels), START)
    assert cells(book, 0, "rating") == {(a, b): 1 for a in labels for b in labels}


def test_records_that_are_not_ours_are_skipped_and_counted():
    first, second = as_records([review(1, POS, 0), feedback(1, POS, 0)])
    newer = first.key.replace(b'"version":1', b'"version":2')
    strange = [{"key": None}, {"key": b"\xff"}, {"key": newer}, {"value": None}, {"value": b"short"}]
    book = Book(settings(), START)
    book.add([first, *(first._replace(**change) for change in strange), second], START)
    assert (cells(book, 0), book.news.unreadable, book.size) == ({(POS, POS): 1}, 5, 2)
