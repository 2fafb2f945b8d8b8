"""What the doctor makes of a sample of events."""

import json
import shlex
import tomllib
from functools import cache

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings

import tonewire
from tests.support.events import change, connect, encoded, framing, record
from tests.worker.events.test_output import RECORDS
from tonewire.labels import SENTIMENTS
from tonewire_worker.cli.settings import read_settings
from tonewire_worker.config.events import EventSettings
from tonewire_worker.tools.doctor import feedback, reviews
from tonewire_worker.tools.doctor.report import Report, as_flags, as_toml

TEXT = "The kettle is lovely, and it boils fast."
model = cache(lambda: tonewire.load("linear"))


def sample(make, key=lambda _: None, size=40):
    return [record(make(n), key(n), offset=n) for n in range(size)]


def assert_can_be_pasted(proposal):
    from_flags = read_settings("doctor", shlex.split(as_flags(proposal)))
    from_file = EventSettings(**tomllib.loads("\n".join(as_toml(proposal))))
    for name, value in proposal.items():
        assert getattr(from_flags, name) == getattr(from_file, name) == value


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda n: {"id": n, "text": TEXT, "rating": n % 5 + 1}, {}),
        (
            lambda n: (
                {"id": n, "rating": 5, "product": "A kettle of brushed steel"}
                | ({"text": TEXT} if n % 2 else {})
            ),
            {},
        ),
        (lambda n: {"id": n, "text": TEXT, "product": {"title": "Kettle"}, "rating": 4 if n else 99}, {}),
        (lambda n: framing(1) + b"\x02\x08Fine", {}),
        (lambda n: b'{"text": "cut sho', {}),
        (lambda n: TEXT.encode(), {"plain_text": True}),
        (lambda n: b"Struct{id=1,text=Fine}", {}),
        (lambda n: b"Review(id=1, text=Fine)", {}),
        (lambda n: b'b\'{"text": "Fine"}\'', {}),
        (lambda n: b"eyJ0ZXh0IjogIkZpbmUifQ==", {}),
        (lambda n: json.dumps(json.dumps(json.dumps({"text": TEXT}))).encode(), {}),
        (
            lambda n: {"id": n, "sku": n % 3, "title": f"Kettle {n % 3}", "text": f"{TEXT} {n}"},
            {"title_field": "none"},
        ),
        (lambda n: {"id": n, "text" if n < 20 else "words": TEXT}, {"text_field": ("text", "words")}),
        (lambda n: {"id": n, "text": TEXT, "rating": f"{n % 10}/10"}, {"rating_scale": 10}),
        (
            lambda n: {"id": n, "text": TEXT, "rating": {"max": 5, "value": 4}},
            {"rating_field": "rating.value"},
        ),
        (
            lambda n: {"id": n, "text": {"en": TEXT}, "title": {"n": 1}},
            {"text_field": ("text.en",), "title_field": "none"},
        ),
        (
            lambda n: {
                "reviewId": f"r{n}",
                "userId": n,
                "reviewText": "Good",
                "headline": TEXT,
                "overall": 5.0,
            },
            {
                "id_field": "reviewId",
                "text_field": ("reviewText",),
                "title_field": "headline",
                "rating_field": "overall",
            },
        ),
        (
            lambda n: {"user": {"id": n % 3}, "data": {"id": n, "notes": [{"their say": TEXT}], "score": 90}},
            {
                "id_field": "data.id",
                "text_field": ("data.notes.0.their say",),
                "rating_field": "data.score",
                "rating_scale": 100,
            },
        ),
        (
            lambda n: connect(change("c", {"review_id": n, "body": TEXT, "stars": 8})) if n % 9 else None,
            {
                "debezium": True,
                "id_field": "review_id",
                "text_field": ("body",),
                "rating_field": "stars",
                "rating_scale": 10,
            },
        ),
    ],
    ids=range(19),
)
def test_proposals_for_reviews(make, expected):
    records = sample(make)
    assert reviews.propose(EventSettings(), records) == expected
    assert reviews.propose(EventSettings(**expected), records) == {}
    assert_can_be_pasted(expected)


def test_a_key_is_proposed_as_the_id_only_if_it_is_distinct():
    own, shared = (sample(lambda n: {"text": TEXT}, lambda n, k=k: b"k%d" % (n % k)) for k in (99, 3))
    assert reviews.propose(EventSettings(), own) == {"id_field": "@key"}
    assert reviews.propose(EventSettings(), shared) == {}


def test_settings_that_claim_too_much_are_taken_back():
    records = sample(lambda n: {"id": n, "text": TEXT, "rating": n % 5 + 1})
    proposal = reviews.propose(EventSettings(plain_text=True, rating_scale=10), records)
    assert proposal == {"plain_text": False, "rating_scale": 5}
    assert_can_be_pasted(proposal)


@pytest.mark.parametrize(
    ("make", "expected", "unknown"),
    [
        (lambda n: {"id": n, "label": "POS"}, {}, []),
        (lambda n: {"id": n, "review_id": n + 5, "label": "neutral"}, {"feedback_id_field": "review_id"}, []),
        (lambda n: {"id": n, "label": n % 2}, {}, ["0", "1"]),
        (lambda n: {"id": n, "rating": 5, "kind": "audit", "predicted": "positive", "model": "m-1"}, {}, []),
        (
            lambda n: {"about": f"r{n}", "agent": n, "score": 9},
            {"feedback_id_field": "about", "feedback_rating_field": "score", "feedback_rating_scale": 10},
            [],
        ),
        (
            lambda n: change("c", {"id": n, "pick": ["Thumbs_Up", "thumbs_down"][n % 2]}),
            {
                "feedback_label_field": "pick",
                "feedback_label_map": {"thumbs_up": "positive", "thumbs_down": "negative"},
            },
            [],
        ),
    ],
    ids=range(6),
)
def test_proposals_for_feedback(make, expected, unknown):
    assert feedback.propose(EventSettings(), SENTIMENTS, sample(make), {"r1", "r2"}) == (expected, unknown)
    assert_can_be_pasted(expected)


def test_the_report_shows_labels_and_keeps_text_from_steering_the_terminal():
    lines = []
    report = Report(lines.append)
    records = sample(lambda n: encoded({"id": n, "\x1bcsaid": "Excellent, I love \x1b[31m it"}), size=4)
    reviews.check_reviews(EventSettings(), model(), records, report)
    report.conclude()
    text = "\n".join(lines)
    assert "4 of 4 would be dead letters" in text
    assert sum("positive" in line and "Excellent, I love" in line for line in lines) == 3
    assert "\x1b" not in text
    assert (report.failures, lines[-1]) == (2, "2 problems.")


@hypothesis_settings(max_examples=60)
@given(RECORDS)
def test_whatever_the_sample_a_proposal_is_valid(records):
    report = Report(lambda _: None)
    reviews.check_reviews(EventSettings(), model(), records, report)
    feedback.check_feedback(EventSettings(), SENTIMENTS, records, set(), report)
    assert EventSettings(**report.settings).model_dump().items() >= report.settings.items()


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda n: json.dumps(json.dumps({"id": n, "text": TEXT})).encode(), {}),
        (lambda n: json.dumps(json.dumps({"id": n, "body": TEXT})).encode(), {"text_field": ("body",)}),
        (lambda n: {"id": n, "data": json.dumps({"body": TEXT})}, {"text_field": ("data.body",)}),
        (
            lambda n: {"_id": {"$oid": f"a{n}"}, "text": TEXT, "stars": {"$numberLong": "4"}},
            {"id_field": "_id", "rating_field": "stars"},
        ),
        (lambda n: {"id": n % 3, "review_id": n, "text": f"{TEXT} {n}"}, {"id_field": "review_id"}),
        (lambda n: {"id": n % 3, "text": f"{TEXT} {n}"}, {"id_field": "none"}),
        (lambda n: {"id": n // 2, "text": f"{TEXT} {n}"}, {}),
    ],
    ids=["twice", "twice-renamed", "embedded", "mongodb", "product-id", "only-product-id", "edited"],
)
def test_proposals_for_encoded_json_typed_values_and_shared_ids(make, expected):
    assert reviews.propose(EventSettings(), sample(make)) == expected
    assert_can_be_pasted(expected)


def report_on(records, **settings):
    lines = []
    reviews.check_reviews(EventSettings(**settings), model(), records, Report(lines.append))
    return "\n".join(lines)


def test_personal_data_is_named_until_it_is_dropped_and_its_values_are_not_shown():
    person = {"firstName": "Private", "login": "private@example.com", "land": "NZ", "has_email": True}
    event = {"text": TEXT, "by": person, "calls": [{"to": "+64 21 555 0100"}], "shop": {"name": "Kettles"}}
    records = sample(lambda n: event | {"id": n})
    said = report_on(records)
    assert "to leave them out: --drop-fields by.firstName,by.login,calls.to" in said.splitlines()[-1]
    assert "private" not in said.lower()
    assert "personal" not in report_on(records, drop_fields="by.firstName,by.login,calls.to")
    assert "personal" not in report_on(records, output_fields="shop")


def test_segments_and_shared_ids_are_reported():
    records = sample(lambda n: {"id": n % 4, "text": f"{TEXT} {n}", "route": f"r{n % 3}"})
    said = report_on(records, segment="route,app.version")
    assert "segment route: 3 values in 40 reviews" in said
    assert "segment version: no review has text or a number at `app.version`" in said
    assert "they share 4 ids" in said


def test_another_registrys_framing_is_named_and_is_not_taken_for_plain_text():
    records = [record(b"Fine", headers=[("apicurio.value.globalId", bytes(8))])]
    assert "Apicurio" in report_on(records)
    assert reviews.propose(EventSettings(), records) == {}
