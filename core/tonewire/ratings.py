"""Moved to `tonewire.labels`."""

from tonewire import labels
from tonewire.labels import DEFAULT_SCALE, MIN_SCALE, NEGATIVE, NEUTRAL, POSITIVE, SENTIMENTS, RatingError

__all__ = ["DEFAULT_SCALE", "MIN_SCALE", "NEGATIVE", "NEUTRAL", "POSITIVE", "SENTIMENTS", "RatingError"]


def label_for_rating(rating: object, scale: float = DEFAULT_SCALE) -> str:
    if (label := labels.label_for_rating(rating, scale)) is None:
        raise RatingError("the review is unrated.")
    return label
