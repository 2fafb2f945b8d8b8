import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.events import record
from tonewire_worker.config.events import EventSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.kafka.records import Records

POSITION = "reviews:2:7"


def reader(**settings):
    return ReviewReader(EventSettings(**settings))


def read_one(reviews, one):
    """The id, the text, the rating's label and the copy, or a tombstone. Bad data is raised."""
    found, aside = reviews.read_all(Records.of([one]))
    if isinstance(aside.get(0), BadData):
        raise aside[0]
    return aside.get(0) or (found.ids[0], found.texts[0], found.ratings[0], found.copies[0])


def read(value, key=None, headers=None, **settings):
    """The id, the text, the rating's label and the parsed copy, or a tombstone."""
    review = read_one(reader(**settings), record(value, key, headers))
    return (*review[:3], strictly(review[3])) if isinstance(review, tuple) else review


def refusal(value, key=None, headers=None, **settings):
    with pytest.raises(BadData) as caught:
        read(value, key, headers, **settings)
    return f"{caught.value.reason}: {caught.value.detail}"


def strictly(data):
    """Parses with Python's own parser, less its leniencies."""

    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    parsed = json.loads(data.decode(), parse_constant=refuse)
    json.dumps(parsed, ensure_ascii=False, allow_nan=False).encode()
    return parsed


def check_damaged_copies(reviews, prefix, good):
    """However the bytes of a review that says "Fine" are damaged, they give valid JSON or a clean refusal."""

    @given(st.integers(0, len(good)), st.integers(0, 3), st.binary(max_size=10))
    def check(at, cut, noise):
        try:
            review = read_one(reviews, record(prefix + good[:at] + noise + good[at + cut :]))
        except BadData as error:
            assert "Fine" not in error.detail
        else:
            assert strictly(review[3])["text"] == review[1]

    check()
