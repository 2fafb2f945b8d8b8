"""Tells when two spellings are one label, across models, ratings and feedback."""

from collections.abc import Sequence
from functools import lru_cache

from tonewire.files.values import as_label
from tonewire.spelling import spelt


@lru_cache(maxsize=1024)
def plain(label: str) -> str:
    """
    >>> plain("POS"), plain("Bug")
    ('positive', 'bug')
    """
    return spelt(as_label(label) or label)


def positions(labels: Sequence[str], among: Sequence[str]) -> dict[str, int]:
    """Where each label stands among others, counted from 1, and 0 if it is not there.

    >>> positions(["negative", "neutral", "positive"], among=["Neg", "Pos"])
    {'negative': 1, 'neutral': 0, 'positive': 2}
    """
    places = {plain(label): place for place, label in enumerate(among, 1)}
    return {label: places.get(plain(label), 0) for label in labels}
