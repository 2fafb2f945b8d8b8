import pytest

from tests.support.events import change, connect, encoded, framing, record
from tonewire.errors import TonewireError
from tonewire.labels import SENTIMENTS
from tonewire_worker.config.events import EventSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events.feedback import Feedback, FeedbackReader, write_feedback

MAP = "thumbs_up=positive,1=POS,false=negative,-=negative"


def read(value, key=None, labels=SENTIMENTS, **settings):
    return FeedbackReader(EventSettings(**settings), labels).read(record(value, key))


@pytest.mark.parametrize(
    ("fields", "label"),
    [
        ({"label": " Positive "}, "positive"),
        ({"label": "NEG"}, "negative"),
        ({"label": "Thumbs_Up"}, "positive"),
        ({"label": 1}, "positive"),
        ({"label": 1.0}, "positive"),
        ({"label": "1"}, "positive"),
        ({"label": False}, "negative"),
        ({"label": "-"}, "negative"),
        ({"rating": "3"}, "neutral"),
        ({"label": "", "rating": 5}, "positive"),
        ({"label": "negative", "rating": 5}, "negative"),
    ],
)
def test_labels(fields, label):
    assert read({"id": 17} | fields, feedback_label_map=MAP) == Feedback(17, label)


def test_a_label_is_spelt_as_the_model_spells_it():
    assert read({"id": 1, "label": "billing"}, labels=["Billing", "Delivery"]) == Feedback(1, "Billing")
    assert read({"id": 1, "rating": 5}, labels=["neg", "pos"]) == Feedback(1, "pos")


def test_paths_the_key_and_a_scale_of_its_own():
    settings = {"feedback_id_field": "@key", "feedback_rating_field": "survey.score", "rating_scale": 100}
    assert read({"survey": {"score": 8}}, b"r-1", **settings) == Feedback("r-1", "negative")
    assert read({"survey": {"score": 8}}, b"r-1", feedback_rating_scale=10, **settings) == Feedback(
        "r-1", "positive"
    )


@pytest.mark.parametrize("wrap", [connect, lambda e: change("u", e), lambda e: framing(1) + encoded(e)])
def test_envelopes_are_taken_off(wrap):
    assert read(wrap({"id": "a", "label": "neutral"})) == Feedback("a", "neutral")


@pytest.mark.parametrize(
    "value", [None, change("d", before={"id": 1}), change("c", {"id": 1, "label": None})]
)
def test_what_says_nothing_is_skipped(value):
    assert read(value) is None


@pytest.mark.parametrize(
    ("value", "reason", "hint"),
    [
        (b'{"id": "private', "malformed", "not JSON"),
        (["private"], "invalid_feedback", "a list"),
        ({"id": 1, "label": "private"}, "invalid_feedback", "--feedback-label-map"),
        ({"id": 1, "label": 1}, "invalid_feedback", "--feedback-label-map"),
        ({"id": 1, "label": ["private"]}, "invalid_feedback", "--feedback-label-field"),
        ({"id": 1, "verdict": "private"}, "invalid_feedback", "--feedback-label-field"),
        (change("c", {"id": 1, "verdict": "private"}), "invalid_feedback", "--feedback-label-field"),
        ({"id": 1, "rating": 9}, "invalid_feedback", "--feedback-rating-scale"),
        ({"label": "positive"}, "invalid_feedback", "--feedback-id-field"),
    ],
)
def test_refusals_name_the_setting_and_quote_nothing(value, reason, hint):
    with pytest.raises(BadData, match=hint) as caught:
        read(value)
    assert caught.value.reason == reason
    assert "private" not in caught.value.detail


def test_a_map_to_a_label_that_the_model_lacks_is_refused_at_the_start():
    with pytest.raises(TonewireError, match="no label happy"):
        read(None, feedback_label_map="1=happy")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"kind": "Audit", "predicted": "POS", "model": "m-1"}, ("audit", "positive", "m-1")),
        ({"kind": "correction", "predicted": None, "model": "m-1"}, ("correction", None, "m-1")),
        ({"predicted": "none", "model": "m-1"}, (None, None, "m-1")),
        ({"kind": ["survey"], "model": "Pixel9"}, (None, None, None)),
        ({"predicted": 0.93, "model": "m-1"}, (None, None, None)),
        ({"predicted": "positive", "model": "someone's own words"}, (None, None, None)),
    ],
)
def test_the_kind_and_the_answer_are_taken_only_where_they_make_sense(fields, expected):
    assert read({"id": 1, "label": "neutral"} | fields) == Feedback(1, "neutral", *expected)


@pytest.mark.parametrize("id_field", ["id", "about.review", "@key", "@key.review.id"])
@pytest.mark.parametrize(
    "feedback",
    [
        Feedback("r-1", "neutral"),
        Feedback(str(2**70), "negative", "audit", None, "m-1"),
        Feedback("8 bytes.", "negative", "correction", "positive", "m-1"),
        Feedback('{"odd"', None, "audit"),
    ],
)
def test_what_is_written_is_read_back(feedback, id_field):
    settings = {"feedback_id_field": id_field, "feedback_label_field": "about.truth"}
    key, value = write_feedback(EventSettings(**settings), feedback)
    assert read(value, key, **settings) == feedback
