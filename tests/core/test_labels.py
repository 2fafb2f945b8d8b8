import math

import pytest

from tests.support.data import needs_data, read_rows
from tonewire.labels import RatingError, ScaleError, label_for_rating, match_label, read_rating


@pytest.mark.parametrize(
    ("scale", "ratings", "expected"),
    [
        (5, [1, 2, 3, 4, 5], "--0++"),
        (5, [0.5, 2.49, 2.5, 3.49, 3.5], "--00+"),
        (10, range(11), "-----00++++"),
        (3, [1, 2, 3], "-0+"),
        (100, [49, 50, 69, 70], "-00+"),
        (
            5,
            ["2", " 3.0 ", "3,5", "1/5", "1 Star", "4.0 out of 5 stars", "★★☆☆☆", "⭐️⭐️⭐️", "５"],
            "-0+--+-0+",
        ),
    ],
)
def test_a_rating_gives_its_label(scale, ratings, expected):
    signs = {"negative": "-", "neutral": "0", "positive": "+"}
    assert "".join(signs[label_for_rating(rating, scale)] for rating in ratings) == expected


@pytest.mark.parametrize(
    ("written", "number"),
    [
        ("FIVE", 5), ("Two stars", 2), ("FOUR_STARS", 4), ("one-star", 1), ("four and a half stars", 4.5),
        ("3½", 3.5), ("★★★½", 3.5), ("****", 4), ("Rated 4 out of 5 stars", 4), ("Rating: 2/5", 2),
        ("Rated 2.0 out of 5", 2), ("I gave it three stars out of five.", 3), ("5 star rating", 5),
        ("4,0 von 5 Sternen", 4), ("Noté 2 sur 5 étoiles", 2), ("5つ星のうち3.0", 3), ("5 - Excellent", 5),
        ("Very poor (1)", 1), ("4.0 of 5 bubbles", 4), ("STAR_RATING_FOUR", 4), ("4.5e0", 4.5),
        ("\u200e4", 4),
    ],
)  # fmt: skip
def test_a_rating_may_be_a_word_or_a_sentence(written, number):
    assert read_rating(written) == number


@pytest.mark.parametrize(
    "rating",
    [None, "", " ", "N/A", math.nan, "nan", 0, 0.0, "0", "0.0", "0/5", "☆☆☆☆☆", "STAR_RATING_UNSPECIFIED"],
)
def test_no_rating_and_no_stars_mean_unrated(rating):
    assert label_for_rating(rating) is None


@pytest.mark.parametrize("rating", [5.01, 6, "7", "4/10", "Rated 2 out of ten", math.inf, 10**400])
def test_a_rating_beyond_the_scale_names_the_setting(rating):
    with pytest.raises(ScaleError, match="rating_scale"):
        label_for_rating(rating)


@pytest.mark.parametrize(
    "rating",
    [
        True,
        False,
        [4],
        "my secret",
        "2 weeks ago",
        "3 of 5 people agreed",
        "2024-01-05",
        "1-2 stars",
        "no one",
    ],
)
def test_what_is_no_number_is_refused_and_not_repeated(rating):
    with pytest.raises(RatingError, match=r"^the rating is not a number.$"):
        label_for_rating(rating)


@pytest.mark.parametrize("rating", [-1, "-1", -(10**400)])
def test_a_negative_number_is_no_rating(rating):
    with pytest.raises(RatingError, match="below zero"):
        label_for_rating(rating)


def test_the_closest_spelling_wins():
    assert match_label(" POS.", ["Positive", "Pos"]) == "Pos"
    assert match_label("\ufeffpositive", ["neg", "pos"]) == "pos"
    assert match_label("NA", ["EU", "NA"]) == "NA"


@needs_data
def test_fractional_ratings_agree_with_a_public_set():
    rows = read_rows("unseen/edmunds_cars")
    assert [label_for_rating(row["rating"]) for row in rows] == [row["label"] for row in rows]
