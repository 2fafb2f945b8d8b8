"""Files in the shapes that shops, app stores and scrapers export."""

import json
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from tonewire.errors import TonewireError
from tonewire.files import Columns, read_batches, read_labelled, read_reviews, stream

GOOD, BAD = "Boils fast and looks smart", "The lid broke in a week"
FLAT = [{"id": "r1", "text": GOOD, "rating": 5}, {"id": "r2", "text": BAD, "rating": 1}]
EXPECTED = [("r1", GOOD, 5), ("r2", BAD, 1)]


def each(make):
    return [make(*review) for review in EXPECTED]


def store_entry(id_, text, stars):
    return {
        "author": {"name": {"label": "A"}, "label": ""},
        "id": {"label": id_},
        "im:rating": {"label": str(stars)},
        "im:voteSum": {"label": "0"},
        "content": {"label": text, "attributes": {"type": "text"}},
    }


def commented(id_, text, stars):
    comments = [
        {"userComment": {"text": text, "starRating": stars}},
        {"developerComment": {"text": "Thanks"}},
    ]
    return {"reviewId": id_, "comments": comments}


DOCUMENTS = {
    "deep": {"status": "ok", "message": "Done", "response": {"data": {"page": 1, "items": FLAT}}},
    "beside other lists": {"errors": [], "links": [{"rel": "self"}], "results": FLAT, "tags": ["a"]},
    "beside questions": {"title": "Kettle", "rating": 3, "questions": [{"text": "Is it?"}], "reviews": FLAT},
    "keyed": {id_: {"text": text, "stars": stars} for id_, text, stars in EXPECTED},
    "keyed and wrapped": {"count": 2, "data": {i: {"body": t, "score": s} for i, t, s in EXPECTED}},
    "keyed by product": {"kettle": FLAT[:1], "toaster": FLAT[1:]},
    "by product": [
        {"id": n, "title": "Kettle", "reviews": part} for n, part in enumerate([[], FLAT[:1], FLAT[1:]])
    ],
    "pages": [{"page": 1, "content": FLAT[:1]}, {"page": 2, "content": FLAT[1:]}],
    "attributes": {"data": each(lambda i, t, s: {"id": i, "attributes": {"body": t, "rating": s}})},
    "edges": {
        "data": {"edges": each(lambda i, t, s: {"cursor": i, "node": {"id": i, "body": t, "score": s}})}
    },
    "wrapped values": {"feed": {"title": {"label": "Reviews"}, "entry": each(store_entry)}},
    "text in a list": {"reviews": each(commented)},
    "with replies": each(lambda i, t, s: {"id": i, "review": t, "stars": s, "replies": [{"text": "Thanks"}]}),
    "with a product": each(
        lambda i, t, s: {"id": "p", "title": "Kettle", "review": {"id": i, "text": t, "rating": {"value": s}}}
    ),
    "translated": each(lambda i, t, s: {"id": i, "stars": s, "text": {"text": t, "language": "en"}}),
    "mongo": each(lambda i, t, s: {"_id": {"$oid": i}, "text": t, "stars": {"$numberInt": str(s)}}),
    "unknown name": {"data": each(lambda i, t, s: {"id": i, "what_they_said": t, "stars": s, "name": GOOD})},
    "paragraphs": each(lambda i, t, s: {"id": i, "text": [t], "stars": s}),
    "by column": {name: {"0": FLAT[0][name], "1": FLAT[1][name]} for name in FLAT[0]},
    "lists by column": {name: [row[name] for row in FLAT] for name in FLAT[0]},
    "with captions": each(
        lambda i, t, s: {"data": {"id": i, "body": t, "stars": s}, "tags": [{"text": "x"}]}
    ),
    "with other reviews": each(lambda i, t, s: {"id": i, "text": t, "stars": s, "reviews": [7]}),
    "names and lines": {"columns": list(FLAT[0]), "index": [0, 1], "data": EXPECTED},
    "by rated product": [
        {"sku": "K0", "title": "Jug", "rating": 0, "feedback": []},
        {"sku": "K1", "title": "Jug"},
        {"sku": "K2", "title": "Kettle", "rating": 3, "feedback": FLAT},
    ],
    "one rated product": {"title": "Kettle", "rating": 3, "review": FLAT},
    "keyed twice": {"kettle": {"r1": {"text": GOOD, "stars": 5}}, "jug": {"r2": {"text": BAD, "stars": 1}}},
    "beside errors": {"errors": [{"message": "One shop did not answer"}], "results": FLAT},
    "beside includes": {"Includes": {"Comments": {"c1": {"CommentText": "So true"}}}, "Results": FLAT},
    "up to an empty page": [{"data": FLAT, "message": "Done"}, {"data": [], "message": "No more results"}],
    "with rated products": each(
        lambda i, t, s: {
            "service": {"id": i, "review": t, "rating": s},
            "products": [{"review": "Ok", "rating": 3}],
        }
    ),
    "bare pages": [FLAT[:1], [], FLAT[1:]],
    "a sheet's values": {"range": "A1:C3", "values": [list(FLAT[0]), *EXPECTED]},
    "typed values": each(
        lambda i, t, s: {"id": {"S": i}, "text": {"string": t}, "stars": {"integerValue": str(s)}}
    ),
    "some typed values": [FLAT[0], FLAT[1] | {"id": {"$oid": "r2"}, "rating": {"$numberLong": "1"}}],
    "search hits": {"hits": [{"_score": 1.0, "_source": row} for row in FLAT]},
    "encoded twice": list(map(json.dumps, FLAT)),
    "all encoded twice": json.dumps({"reviews": FLAT}),
    "a topic's dump": [{"topic": "reviews", "payload": json.dumps(row)} for row in FLAT],
    "renamed": [FLAT[0], {"review_id": "r2", "body": BAD, "stars": 1}],
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="a.csv"):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


def fields(path, **columns):
    return [(review.id, review.text, review.rating) for review in read_reviews(path, Columns(**columns))]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_reviews_are_found_wherever_json_keeps_them(save, name, indent):
    assert fields(save(json.dumps(DOCUMENTS[name], indent=indent), "a.json")) == EXPECTED


@pytest.mark.parametrize("name", [name for name, document in DOCUMENTS.items() if isinstance(document, list)])
def test_and_wherever_json_lines_do(save, name):
    assert fields(save("\n".join(map(json.dumps, DOCUMENTS[name])), "a.jsonl")) == EXPECTED


@pytest.mark.parametrize(
    "no_text", [{}, {"comment": None, "title": None}, {"reply": {"comment": "Thank you so much"}}]
)
@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_field_may_first_appear_far_down(save, monkeypatch, name, no_text):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 500)
    late = [{"stars": "ONE", "comment": {"text": BAD}}] * 150 + [{"title": "Oh", "comment": {"text": BAD}}]
    rows = [{"stars": "FIVE"} | no_text] * 150 + late
    content = json.dumps({"reviews": rows}) if name == "a.json" else "\n".join(map(json.dumps, rows))
    assert fields(save(content, name)) == [(None, "", 5)] * 150 + [(None, BAD, 1)] * 150 + [
        (None, f"Oh\n{BAD}", None)
    ]


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("id,title,reviews.id,reviews.title,reviews.text", "p,Kettle,r,Oh,Late", ("r", "Oh\nLate")),
        ("id,review_id,product_title,review_headline,review_body", "p,r,Kettle,Oh,Late", ("r", "Oh\nLate")),
        ("Id,ProductId,Summary,Text", "r,p,Oh,Late", ("r", "Oh\nLate")),
        ("Review Title,Review Text,Developer Reply Text", "Oh,Late,Sorry", (None, "Oh\nLate")),
        ("customer_review_title,customer_review", "Oh,Late", (None, "Oh\nLate")),
        ("id,title_text,review", ",Oh,Late", (None, "Oh\nLate")),
        ("Titel,Kommentar,Sterne", "Oh,Spät,1", (None, "Oh\nSpät")),
        ("id,comments,Tell us about your stay", f"r,3,{BAD}", ("r", BAD)),
        ("id,stars,评论", "r,1,盖子一个星期就坏了", ("r", "盖子一个星期就坏了")),
    ],
)
def test_columns_are_the_reviews_own(save, header, row, expected):
    assert fields(save(f"{header}\n{row}\n"))[0][:2] == expected


def test_several_text_columns_are_a_doubt_until_they_are_named(save):
    path = save(f"Liked,Disliked,Reviewer_Score\n{GOOD},{BAD},7\n{GOOD}, ,9.5\n" + f"{GOOD},Nothing,9\n" * 3)
    with pytest.raises(TonewireError, match=r"could be in .*repeat it to join several"):
        fields(path)
    for names in (["Liked", "disliked"], "Liked, Disliked"):
        assert fields(path, text=names, rating_scale=10)[:2] == [
            (None, f"{GOOD}\n{BAD}", 7),
            (None, GOOD, 9.5),
        ]
    with pytest.raises(TonewireError, match="there is no column 'Hated'"):
        fields(path, text=["Liked", "Hated"])


def test_rows_with_no_text_or_an_odd_rating_are_left_out_and_counted(save):
    data = read_labelled(
        save("Review,Stars\n" + "Fine,FIVE\n" * 40 + ",5\n\u200b,1\nOk,Like\nOk,55\nOk,0\n,215\n")
    )
    assert (len(data), data.without_text, data.odd_ratings, data.unlabelled) == (40, 3, 2, 1)
    columns, *_, odd = data.notes()
    assert columns == "Columns: text 'Review', no title, no label, rating 'Stars'."
    assert odd.endswith("line 44: the rating is not a number. It reads 'Like'.")


def test_ratings_out_of_ten_do_not_pass_for_stars(save):
    with pytest.raises(TonewireError, match=r"line 11: the rating 8 is beyond .*`rating_scale`"):
        read_labelled(save("text,score\n" + "Poor,3\n" * 9 + "Fine,8\n"))


def test_a_models_own_labels_are_not_the_truth(save):
    event = {
        "label": "negative",
        "confidence": 0.9,
        "model": "m",
        "evidence": [{"text": "lid"}],
        "review": FLAT[0],
    }
    data = read_labelled(save(json.dumps(event), "a.jsonl"))
    assert (data.texts, data.labels) == ([GOOD], ["positive"])


def test_times_are_read_where_they_have_one_meaning(save):
    times = ["1970-01-02T01:00+01:00", "1970-01-02 00:00:00 UTC", "2 January 1970", "01/02/1970", ""]
    [batch] = read_batches(save("text,Review Date\n" + "".join(f"Fine,{time}\n" for time in times)))
    assert batch.timestamps() == [86_400_000] * 3 + [None, None]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Tue, 02 Jan 2024 03:04:05 GMT", "2024-01-02 03:04:05"),
        ("Tue Jan 02 03:04:05 -0130 2024", "2024-01-02 04:34:05"),
        ("2024/01/02 3:04:05 PM GMT+1", "2024-01-02 14:04:05"),
        ("Jan 2, 2024 at 12:04 AM", "2024-01-02 00:04:00"),
        ("Reviewed in Canada on January 2nd, 2024", "2024-01-02 00:00:00"),
        ("02-Jan-24", "2024-01-02 00:00:00"),
        ("02.01.2024 03:04", "2024-01-02 03:04:00"),
        ("2024年1月2日", "2024-01-02 00:00:00"),
        ("1/13/24", "2024-01-13 00:00:00"),
        ("1704164645.0", "2024-01-02 03:04:05"),
        ("1704164645000000", "2024-01-02 03:04:05"),
        ("02.01.24 03:04", "2024-01-02 03:04:00"),
        ("45293", "2024-01-02 00:00:00"),
        ("45293.127835648", "2024-01-02 03:04:05"),
        ("45293,5", "2024-01-02 12:00:00"),
        ("20240102030405", "2024-01-02 03:04:05"),
        ("12345", None),
        ("Jan 2, 2024 3:04 CST", None),
        ("31/02/2024", None),
        ("a week ago", None),
    ],
)
def test_a_time_may_be_written_in_many_ways(save, written, expected):
    [batch] = read_batches(save(f'text,date\nFine,"{written}"\n'))
    assert batch.timestamps() == [expected and datetime.fromisoformat(expected + "Z").timestamp() * 1000]


@pytest.mark.parametrize(("last", "month"), [("13/04/2026", 4), ("04/13/2026", 3), ("04/04/2026", None)])
def test_a_later_date_shows_whether_the_day_comes_first(save, monkeypatch, last, month):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 200)
    path = save("text,date\n" + "Fine,03/04/2026\n" * 50 + f"Fine,{last}\n")
    *times, _ = [time for batch in read_batches(path) for time in batch.timestamps()]
    assert [time and datetime.fromtimestamp(time / 1000, UTC).month for time in times] == [month] * 50


def test_a_time_that_can_be_read_beats_one_that_cannot(save):
    [batch] = read_batches(save('text,reviewTime,unixReviewTime\nFine,"09 13, 2009",1252800000\n'))
    assert batch.timestamps() == [1_252_800_000_000]


def test_a_products_id_and_title_are_not_the_reviews(save):
    rows = "".join(f"K{n // 15},Superb kettle {n // 15},Review {n}\n" for n in range(30))
    assert fields(save("id,title,review\n" + rows))[0] == (None, "Review 0", None)
    rows = "".join(f"K1,{'Oh' if n % 2 else 'Five Stars'},Review {n}\n" for n in range(30))
    assert fields(save("asin,title,review\n" + rows))[1] == (None, "Oh\nReview 1", None)


def test_a_products_rating_is_not_the_reviews(save):
    assert fields(save("rating,review_rating,text\n4.2,1,Late\n")) == [(None, "Late", 1)]
    with pytest.raises(TonewireError, match="could be in 'rating', 'user_rating'"):
        fields(save("rating,user_rating,text\n4.2,1,Late\n"))


def test_a_caption_is_not_the_true_label(save):
    def truth(**more):
        return read_labelled(save(json.dumps(FLAT[0] | more), "a.jsonl")).labels

    assert truth(category={"label": "Kettles"}) == ["positive"]
    assert truth(checked={"label": "neutral"}) == ["neutral"]


def test_a_databases_null_is_no_text(save):
    data = read_labelled(save("title,text,stars\nNULL,NULL,5\n,\\N,5\n,nan,5\n,No,1\n"))
    assert (data.texts, data.without_text) == (["No"], 3)


def test_rows_may_be_arrays_under_a_header(save, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_BYTES", 100)
    assert fields(save(json.dumps([list(FLAT[0]), *EXPECTED * 9]), "a")) == EXPECTED * 9


def test_reviews_keyed_by_name_may_lack_a_text_or_be_a_products_only_one(save):
    keyed = {"kettle": {"ann": {"text": GOOD}}, "jug": {"bob": {"stars": 4}, "cy": {"text": BAD, "stars": 1}}}
    assert fields(save(json.dumps(keyed), "a.json")) == [("ann", GOOD, None), ("bob", "", 4), ("cy", BAD, 1)]


def test_a_second_text_in_a_list_is_not_lost_in_silence(save):
    path = save(json.dumps({"stars": 3, "parts": [{"body": GOOD}, {"body": BAD}]}), "a.jsonl")
    with pytest.raises(TonewireError, match=r"several texts, such as 'parts.0.body', 'parts.1.body'"):
        fields(path)
    assert fields(path, text=["parts.0.body", "parts.1.body"]) == [(None, f"{GOOD}\n{BAD}", 3)]


def test_json_in_a_cell_is_opened_only_where_it_is_the_review(save):
    cell = '"{""text"": ""Boils very fast"", ""stars"": 5}"'
    for text in (None, "body.text"):
        assert fields(save(f"key,body\n1,{cell}\n"), text=text)[0][1:] == ("Boils very fast", 5)
    [review] = read_reviews(save(f"text,meta\nLate,{cell}\n"))
    assert (review.text, type(review.record["meta"])) == ("Late", str)
    assert fields(save('{"text": "Late"}\n'), format="lines") == [(None, '{"text": "Late"}', None)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<?xml version="1.0"?>\n<feed>\n', "it is XML, HTML or RTF"),
        ("<html><table>\n", "it is XML, HTML or RTF"),
        ('{"error": {"code": 403, "message": "The caller has no permission"}}', "no column looks like"),
        ('{"errors": [{"message": "The caller has no permission"}]}', "no column looks like"),
        (f"Who\tSaid\tGave\nA\t{GOOD}\t5\nB\t{BAD}\t1\n", "The columns are: 'Who', 'Said', 'Gave'"),
    ],
)
def test_what_is_no_list_of_reviews_does_not_pass_for_one(save, content, message):
    with pytest.raises(TonewireError, match=message):
        fields(save(content, "download"))


def test_parquet_may_hold_reviews_by_product(tmp_path):
    parquet.write_table(pa.table({"sku": ["K0", "K1", "K2"], "reviews": [[], FLAT, None]}), tmp_path / "a")
    assert fields(tmp_path / "a") == EXPECTED


def test_parquets_own_types_keep_their_values(tmp_path):
    columns = {
        "text": [GOOD],
        "id": pa.array([b"\0\xff"], pa.binary(2)),
        "price": [Decimal("4.50")],
        "exact": [Decimal("0.12345678901234567890")],
        "weight": pa.array([4.1], pa.float32()),
        "until": pa.array([2**60], pa.timestamp("ms")),
        "valid": pa.array([{"until": [2**60]}], pa.struct({"until": pa.list_(pa.timestamp("ms"))})),
    }
    parquet.write_table(pa.table(columns), tmp_path / "a")
    [review] = read_reviews(tmp_path / "a")
    assert list(review.record.values()) == [
        GOOD,
        "00ff",
        4.5,
        "0.12345678901234567890",
        4.1,
        2**60,
        {"until": [2**60]},
    ]


def test_bare_texts_may_be_keyed_by_id(save):
    assert fields(save(json.dumps({"r1": GOOD, "r2": BAD}), "a.json")) == [
        ("r1", GOOD, None),
        ("r2", BAD, None),
    ]


def test_a_large_map_keeps_its_keys_as_ids(save):
    keyed = {f"r{number}": {"text": GOOD} for number in range(300)} | {"title": {"stars": 1}}
    assert [id_ for id_, _, _ in fields(save(json.dumps(keyed), "a.json"))] == list(keyed)


NAMES = st.sampled_from(
    [
        "text",
        "reviews",
        "review",
        "id",
        "title",
        "rating",
        "label",
        "value",
        "data",
        "0",
        "a.b",
        "comments",
        "date",
    ]
)
SCALARS = st.sampled_from([None, "", GOOD, "5", "\ud83d", 3, 1e300, True, 10**30, "0001-01-01T00:00+23:00"])
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4)
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(VALUES, min_size=1, max_size=3),
    st.sampled_from(["a.json", "a.jsonl"]),
    st.sampled_from([None, "a.b"]),
)
def test_any_json_is_read_or_refused_with_a_message(tmp_path_factory, values, name, text):
    path = tmp_path_factory.getbasetemp() / name
    path.write_text("\n".join(map(json.dumps, values)))
    with suppress(TonewireError):
        for batch in read_batches(path, Columns(text=text)):
            assert len(batch.timestamps() or batch.ids) == len(batch.texts) == len(batch.records.numbers)
            assert "\ud83d" not in json.dumps([batch.rows, batch.texts], ensure_ascii=False)
        assert all(read_labelled(path, Columns(text=text)).texts)


def test_a_named_field_may_first_appear_far_down_inside_an_object(save):
    rows = [{"text": BAD, "meta": {"by": "A"}}] * 150 + [{"text": BAD, "meta": {"lead": "Oh"}}]
    path = save("".join(json.dumps(row) + "\n" for row in rows), "a.jsonl")
    assert fields(path, title="meta.lead", optional=("title",))[-1][1] == f"Oh\n{BAD}"


def test_a_time_may_be_a_number_of_days_or_a_dates_digits(save):
    rows = [{"text": "Fine", "date": written} for written in (45293, 45293.5, 20240102, 2024)]
    [batch] = read_batches(save(json.dumps(rows), "a.json"))
    assert batch.timestamps() == [1_704_153_600_000, 1_704_196_800_000, 1_704_153_600_000, None]


IMPORT_IDS = ",".join(['"{""ImportId"":""x""}"'] * 4)
SURVEYS = {
    "Qualtrics": f"RecordedDate,ResponseId,Q1,Q2\nRecorded Date,Response ID,Stars?,Why so?\n{IMPORT_IDS}",
    "Qualtrics, with names": f"Date,Id,Rating,Comment\nWhen,Who,How was it?,Tell us why.\n{IMPORT_IDS}",
    "Qualtrics, from Excel": "RecordedDate,ResponseId,Q1,Q2\nRecorded Date,Response ID,How was it?,Why so?",
    "SurveyMonkey": "End Date,Respondent ID,How was it?,Tell us why.\n,,Response,Open-Ended Response",
    "a form": "Submit Date (UTC),Response ID,How was it?,What do you think of our product?",
}


@pytest.mark.parametrize("header", SURVEYS.values(), ids=SURVEYS)
def test_a_surveys_headers_are_no_reviews(save, header):
    [batch] = read_batches(save(f"{header}\n1970-01-02,r1,5,{GOOD}\n1970-01-03,r2,1,{BAD}"))
    assert (batch.ids, batch.texts) == (["r1", "r2"], [GOOD, BAD])
    assert batch.timestamps() == [86_400_000, 172_800_000]
    assert batch.where(0) == f"line {len(header.splitlines()) + 1}"


@pytest.mark.parametrize(
    "header",
    [
        "ID;Datum;Bewertungstext;Bewertung",
        "id;Date de publication;Commentaire;Note",
        "id;Fecha;Comentario;Puntuación",
        "reviewId;publishedAtDate;reviewDescription;ratingScore",
        "id;Timestamp;Why?;How would you rate us?",
    ],
)
def test_columns_may_have_other_names(save, header):
    path = save(f"{header}\nr1;02.01.1970;{GOOD};5,0\nr2;02.01.1970;{BAD};1,0\n")
    assert fields(path) == EXPECTED
    assert next(read_batches(path)).timestamps() == [86_400_000] * 2


def test_a_note_in_words_is_no_rating(save):
    assert fields(save("text,note\nLate,call back\n")) == [(None, "Late", None)]


def test_a_scrapes_place_gives_no_title_or_id(save):
    rows = "".join(f"P,Wonderful Cafe,7,r{n},Review {n}\n" for n in range(30))
    assert fields(save("placeId,title,reviews_id,review_id,text\n" + rows))[0] == ("r0", "Review 0", None)


def test_a_sentiment_score_is_not_the_true_label(save):
    data = read_labelled(save(f"content,score,sentiment\n{GOOD},5,0.93\n{BAD},1,-0.61\n"))
    assert data.labels == ["positive", "negative"]


@pytest.mark.parametrize("end", ["", "\n"])
def test_the_last_row_counts_in_choosing_the_columns(save, end):
    with pytest.raises(TonewireError, match="the text could be in"):
        fields(save(f"Liked,Disliked,Score\n{GOOD},Nothing,5\n{GOOD},{BAD},1{end}"))


def test_a_row_of_data_does_not_pass_for_a_surveys_header(save):
    with pytest.raises(TonewireError, match="add a first row that names the columns"):
        fields(save(f"{GOOD},published\n{BAD},published\n"))
