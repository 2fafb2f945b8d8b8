"""Where a review's parts are found, and what is refused."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.support.events import change, connect, framing, record
from tests.worker.events.reading import POSITION, read, read_one, reader, refusal
from tonewire.limits import MAX_TEXT_BYTES
from tonewire_worker.config.events import EventSettings, FieldSettings
from tonewire_worker.events.decoder import MAX_VALUE_BYTES, Tombstone
from tonewire_worker.events.fields import ReviewFields
from tonewire_worker.events.strict_json import MAX_DEPTH
from tonewire_worker.kafka.records import Records


def test_the_default_shape_is_read_and_its_bytes_are_kept():
    value = b'{ "id":"r-1", "title":"Meh", "text":"Cold\\u0020food", "rating":2, "n":1.10, "big":%d}' % 2**70
    assert read_one(reader(), record(value)) == ("r-1", "Meh\nCold food", "negative", value)


def test_paths_reach_into_objects_lists_and_flattened_names():
    event = {"meta": {"ref": 9}, "parts": [{"pros": "Light"}], "cons": ["Loud", "Dear"], "a.stars": "9"}
    settings = {"text_field": "parts.0.pros,absent,cons", "id_field": "meta.ref", "rating_field": "a.stars"}
    assert read(event, rating_scale=10, **settings) == (9, "Light\nLoud\nDear", "positive", event)


def test_a_title_and_a_rating_can_be_left_unread():
    event = {"title": {"en": "Kettle"}, "text": "Fine", "rating": 1, "none": 1}
    assert read(event, title_field="none", rating_field="none")[:3] == (POSITION, "Fine", None)


@pytest.mark.parametrize(("written", "expected"), [(0, 0), (17.0, 17), ("", POSITION), (None, POSITION)])
def test_ids(written, expected):
    identity = read({"id": written, "text": "Fine"})[0]
    assert (identity, type(identity)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("key", "path", "expected"),
    [
        ("r-é".encode(), "@key", "r-é"),
        (b"007", "@key", "007"),
        (b'"quoted"', "@key", "quoted"),
        (b"{not json", "@key", "{not json"),
        ({"review_id": 5}, "@key", 5),
        (connect({"review_id": 5}), "@key", 5),
        (framing(3) + b'{"review_id": 5}', "@key", 5),
        ({"shop": "a", "n": 5}, "@key", '{"shop":"a","n":5}'),
        ({"shop": "a", "n": 5}, "@key.n", 5),
        ((17).to_bytes(8), "@key", 17),
        (b"\0\0\0\0\x01123", "@key", 0x01313233),
        (b"\xff\xfe", "@key", "fffe"),
        (None, "@key", POSITION),
        (b"plain", "@key.n", POSITION),
    ],
)
def test_the_id_can_be_the_key(key, path, expected):
    assert read({"id": "ignored", "text": "Fine"}, key, id_field=path)[0] == expected


def test_plain_text():
    assert read("\ufeff{Très} bien".encode(), b"k", plain_text=True, id_field="@key") == (
        *("k", "{Très} bien", None),
        {"text": "{Très} bien"},
    )
    assert read(b"", plain_text=True)[:2] == (POSITION, "")
    assert refusal(b"caf\xe9", plain_text=True) == "malformed: not UTF-8, at byte 3"
    assert read(None, plain_text=True) is Tombstone.SKIPPED


def test_only_the_chosen_fields_are_copied():
    event = {"text": "Fine", "by": {"mail": "a@example.com", "land": "NZ"}, "items": [{"sku": 1, "card": 2}]}
    kept = {"by": {"land": "NZ"}, "items": [{"sku": 1}]}
    assert read(event, output_fields="by.land,items.sku,absent")[1:] == ("Fine", None, kept)
    assert read(event | {"none": 1}, output_fields="none")[3] == {}


@pytest.mark.parametrize(
    "event",
    [
        {"rating": 5},
        {"rating": 5, "text": None},
        {"rating": 5, "text": ""},
        {"rating": 5, "product": "A kettle with a long name", "reply": {"body": "Thank you"}, "comment": ""},
    ],
)
def test_a_rating_with_no_text_is_a_review(event):
    assert read(event)[1:3] == ("", "positive")


@pytest.mark.parametrize(
    ("event", "settings"),
    [
        ({"id": 1, "words": "Fine"}, {}),
        ({"id": 1, "title": "Fine", "rating": None}, {}),
        ({"rating": 5, "title": "Fine", "body": "Fine"}, {}),
        ({"rating": 5, "review": {"text": "Fine"}}, {}),
        ({"rating": 5, "data": {"reviewText": "Fine"}}, {"text_field": "data.text"}),
        ({"rating": 5, "words": "Fine"}, {"missing_text": "dead-letter"}),
    ],
)
def test_a_renamed_text_field_is_a_dead_letter(event, settings):
    assert "invalid_review: it has no `" in refusal(event, **settings)


def test_the_guess_at_a_renamed_text_can_be_turned_off():
    assert read({"rating": 5, "comment": "From the seller"}, missing_text="abstain")[1:3] == ("", "positive")


def test_an_unusable_rating_is_labelled_and_doubted():
    unusable, unrated = [9, "great", True, [5], {"of": 5}, -1, "5" * 10**5], [0, "0", "", "N/A", None]
    batch = [record({"id": 1, "text": "Fine", "rating": rating}) for rating in [1, *unusable, *unrated]]
    reviews, _ = reader().read_all(Records.of([record(b"junk"), *batch]))
    assert reviews.ratings == ["negative"] + [None] * len(unusable + unrated)
    assert (reviews.doubts, reviews.beyond_scale) == ({"unusable_rating": len(unusable)}, [1])


def nested(depth):
    return b'{"text":"Fine","deep":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (b"", "malformed: the value is empty"),
        (b" \n", "malformed: the value is empty"),
        (b'{"text":"private', "malformed: not JSON, at character 16"),
        (b'{"text":"private \xe9"}', "malformed: not UTF-8, at byte 17"),
        (b'{"text":"private \xed\xa0\xbd"}', "malformed: not UTF-8"),
        (b'{"text":"private \\ud83d"}', "surrogate"),
        (b'{"text":"private \x00"}', "control character"),
        (b'{"text":"private"}\x00', "malformed: not JSON"),
        (b'{"text":"private","rating":NaN}', "JSON has no NaN or Infinity"),
        (b'{"text":"private","x":-Infinity}', "JSON has no NaN or Infinity"),
        (b'{"text":"private","x":1e999}', "malformed: not JSON"),
        ('{"text":"private"}'.encode("utf-16"), "malformed: not UTF-8"),
        (nested(MAX_DEPTH + 1), "nested more than 60 levels"),
        (nested(100_000), "malformed"),
        (b'["private"]', "invalid_review: it is a list"),
        (b'"private"', "invalid_review: it is text"),
        (b"null", "invalid_review: it is null"),
        ({"text": {"private": 1}}, "invalid_review: `text` is an object"),
        ({"text": 5}, "invalid_review: `text` is a number"),
        ({"text": "private", "id": True}, "invalid_review: `id` is true or false"),
        ({"text": "private", "id": 1.5}, "invalid_review: `id` is a number"),
        ({"text": "private", "id": 2.0**70}, "invalid_review: `id` is a number"),
        ({"text": "é" * (MAX_TEXT_BYTES // 2 + 1)}, "too_large: the text"),
        (b"{" * (MAX_VALUE_BYTES + 1), "too_large: it is longer"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_input_is_refused_by_its_cause_and_never_quoted(value, expected):
    said = refusal(value)
    assert expected in said
    assert "private" not in said


def test_what_is_odd_but_valid_is_read():
    assert read(b'\xef\xbb\xbf{"text":"Fine"}')[3] == {"text": "Fine"}
    assert read(b' {"text":"a\\u0000b \\ud83d\\ude00"}\r\n')[1] == "a\0b 😀"
    assert read(nested(MAX_DEPTH))[1] == "Fine"
    assert read({"text": "[{" * 500, "wide": [[]] * 500})[1] == "[{" * 500
    assert len(read({"text": "a" * MAX_TEXT_BYTES})[1]) == MAX_TEXT_BYTES
    assert read({"rating": 5, "k" * 10**6: dict.fromkeys(map(str, range(10**5)), "x")})[2] == "positive"
    assert read(None) is Tombstone.SKIPPED


@pytest.mark.parametrize(
    "settings",
    [
        {"text_field": "$.body"},
        {"text_field": "parts[0]"},
        {"text_field": "a..b"},
        {"text_field": "none"},
        {"text_field": "@key"},
        {"plain_text": True, "debezium": True},
        {"schema_registry_url": "registry:8081"},
        {"schema_registry_url": "https://user:private@registry"},
    ],
)
def test_settings_that_cannot_work_are_refused(settings):
    with pytest.raises(ValidationError) as caught:
        EventSettings(**settings)
    assert "private" not in str(caught.value)


@pytest.mark.parametrize("blank", ["", " ", "\n", "\u200b", "\u00a0\ufeff", [" ", ""], None])
def test_a_blank_title_or_part_changes_nothing(blank):
    events = [
        {"title": blank, "text": "Fine", "more": blank},
        {"title": "Good", "text": blank, "more": "Fine"},
    ]
    events += [{"text": [" ", "Fine", "\u200b"]}]
    reviews, _ = reader(text_field="text,more").read_all(Records.of(list(map(record, events))))
    assert reviews.texts == ["Fine", "Good\nFine", "Fine"]
    assert read(events[0])[1] == "Fine"


@pytest.mark.parametrize("identity", [2**64, -(2**63) - 1, 10**40 + 1])
def test_an_id_beyond_64_bits_is_exact_wherever_it_is(identity):
    event = {"id": identity, "text": "Fine"}
    expected = (identity, "Fine", None, event)
    assert read(event) == read(connect(event)) == read(event, output_fields="id,text") == expected
    assert read(change("c", event), debezium=True) == expected
    assert read(event, {"id": identity}, id_field="@key")[0] == identity


PERSON = {
    "text": "Fine",
    "By": {"EMail": "a@b", "land": "NZ"},
    "by.email": "a@b",
    "items": [{"sku": 1, "card": 2}, 3],
}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"drop_fields": "by.email,items.card"},
            {"text": "Fine", "By": {"land": "NZ"}, "items": [{"sku": 1}, 3]},
        ),
        ({"drop_fields": "by,text,items.0"}, {"items": [None, 3]}),
        ({"drop_fields": "absent,text.deeper,none"}, PERSON),
        ({"drop_fields": "by.email", "output_fields": "by"}, {"By": {"land": "NZ"}}),
        ({"output_fields": "items.0.sku,text.deeper"}, {"items": [{"sku": 1}, None]}),
    ],
)
def test_dropped_fields_are_left_out_and_the_text_is_read_all_the_same(settings, expected):
    assert read(PERSON, **settings)[1::2] == ("Fine", expected)


NAMES = st.sampled_from(["a", "A", "b", "a.b", "0"])
TREES = st.recursive(st.just(1), lambda v: st.lists(v, max_size=2) | st.dictionaries(NAMES, v), max_leaves=6)


@given(
    st.dictionaries(NAMES, TREES), st.lists(st.sampled_from(["a", "b", "a.b", "b.a.a", "a.0"]), min_size=1)
)
def test_each_value_is_either_kept_or_dropped_by_the_same_paths(event, paths):
    def values(**settings):
        return ReviewFields(FieldSettings(**settings)).copies([event])[0].count(b"1")

    assert values(output_fields=paths) + values(drop_fields=paths) == values()


@pytest.mark.parametrize(
    "written",
    [
        "route=trip.route,app.version",
        ["route=trip.route", "app.version"],
        {"route": "trip.route", "version": "app.version"},
    ],
)
def test_ways_to_give_segments(written):
    assert EventSettings(segment=written).segment == {"route": "trip.route", "version": "app.version"}


@pytest.mark.parametrize(
    "path", ["user.country", "customer_tier", "device.model", "product.name", "product_id", "zip"]
)
def test_a_field_that_many_people_share_can_be_a_segment(path):
    assert EventSettings(segment={"by": path}).segment == {"by": path}


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        *(
            (f"by={path}", "identifies people")
            for path in ["user.id", "customer.name", "contactEmail", "userId"]
        ),
        *(
            (f"by={path}", "identifies people")
            for path in ["author", "client_ip", "order_id", "phone_number"]
        ),
        ("by=text", "own id, title or text"),
        ("language=lang", "Try locale=lang"),
        ("a b=route", "letters, digits"),
        ("by=@key", "only an id"),
        ("by=", "names with dots"),
        ("a.name,b.name", "two segments have one name"),
        (",".join("abcdefghijk"), "at most 10"),
    ],
)
def test_segments_that_are_refused(written, problem):
    with pytest.raises(ValidationError, match=problem):
        EventSettings(segment=written)


def test_a_long_batch_is_read_as_its_records_are_one_by_one():
    kinds = [
        {"text": "Fine" * 80, "by": "a"},
        b"junk",
        {"id": 1, "text": "Poor", "rating": 9},
        None,
        connect({"rating": 1}),
    ]
    batch, reviews = [record(kinds[n % 5], offset=n) for n in range(1_003)], reader(segment="by")
    found, aside = reviews.read_all(Records.of(batch))
    good = [each for each in batch if each.offset % 5 in (0, 2, 4)]
    assert list(found.records) == good
    assert list(aside) == [each.offset for each in batch if each not in good]
    columns = found.ids, found.texts, found.ratings, found.copies
    assert list(zip(*columns, strict=True)) == [read_one(reviews, each) for each in good]
    assert found.segments == {"by": (["a", None, None] * 201)[:-1]}
    assert found.beyond_scale == list(range(1, len(good), 3))
    assert found.doubts == {"no_id": 401, "unusable_rating": 201, "no_text_field": 200}


def test_json_in_strings_in_json_is_not_followed_without_end():
    inner = "1"
    for _ in range(40):
        escaped = inner.replace("\\", "\\u005c").replace('"', "\\u0022")
        inner = '{"0":' + "[" * 50 + f'"{escaped}"' + "]" * 50 + "}"
    assert read({"text": "Fine", "by": inner}, drop_fields="by.email")[1] == "Fine"
