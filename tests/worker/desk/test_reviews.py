import io
import re
import zipfile
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from tests.worker.desk.rig import Rig, event, words
from tonewire_worker.desk.follower import Status
from tonewire_worker.desk.reading import Phrase
from tonewire_worker.desk.web.display import pieces

TEXTS = {
    "english": "I wasn't refunded. The QR code is blank 😢",
    "code": "The code for my QR reader, AND more",
    "french": "Très déçue du remboursement, l’hôtel est sale",
    "german": "Die STRASSE war laut",
    "turkish": "KIRIK geldi",
    "chinese": "iPhone很好，但是房间太小了",
    "japanese": "ｻｰﾋﾞｽが悪かったです",
    "korean": "배송이 너무 느려요",
    "thai": "บริการแย่มากเลย",
    "hindi": "सेवा बहुत खराब है",
    "arabic": "الخِدْمَة سيئة",
    "russian": "Всё УЖАСНО",
}


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    desk = Rig(tmp_path_factory.mktemp("desk"))
    desk.read(*[event(name, text) for name, text in TEXTS.items()])
    yield desk
    desk.store.close()


@pytest.mark.parametrize(
    ("search", "found"),
    {
        "refunds": "english",
        "wasn’t": "english",
        "qr code": "code english",
        "“qr code”": "english",
        "code -blank": "code",
        "AND": "code",
        "😢": "english",
        "decue hotel": "french",
        "rembours*": "french",
        "straße": "german",
        "kırık": "turkish",
        "房间": "chinese",
        "小": "chinese",
        "iphone": "chinese",
        "间房": "",
        "サービス 悪かった": "japanese",
        "배송": "korean",
        "แย่": "thai",
        "खराब": "hindi",
        "खर": "",
        "الخدمة": "arabic",
        "ужасно все": "russian",
        "id:thai": "thai",
        "?!": "",
    }.items(),
)
def test_search(searched, search, found):
    assert sorted(searched.listed(q=search)) == found.split()


def test_a_search_may_only_exclude(searched):
    assert set(searched.listed(q="-code")) == TEXTS.keys() - {"english", "code"}


@given(
    st.text(st.sampled_from('"*-():^ aNOT{}+,\0\u0301很\ue000＂') | st.characters(codec="utf-8"), max_size=11)
)
def test_nothing_typed_is_an_error(searched, search):
    response = searched.browser.get("/reviews", query_string={"q": search})
    assert response.status_code == 200 or "letters before a *" in response.text


@pytest.mark.parametrize(
    "query", ["from=soon", "last=2y", "only=x", "q=a*", "q=" + "a+" * 13, "to=2027-02-30"]
)
def test_a_bad_filter_is_named(searched, query):
    assert re.search("must be|up to 12 words", searched.page(f"/reviews?{query}", 400))


def test_filters(desk):
    aspects = {"price": {"label": None}}
    desk.read(
        event("a", rating=5, age=90_000, language="de", segments={"route": "A & B"}),
        event("b", rating=3, age=50, aspects=aspects, shadow={"model": "next", "label": None}),
        event("c", label="positive", rating=5, age=40, shadow={"model": "next", "label": "positive"}),
        event("d", label=None, rating=1, age=30, reason="no_known_words"),
    )
    an_hour_ago = (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    for query, found in [
        ({"label": "negative"}, "ba"),
        ({"label": "none"}, "d"),
        ({"label": "negative", "last": "24h"}, "b"),
        ({"from": an_hour_ago}, "dcb"),
        ({"to": an_hour_ago}, "a"),
        ({"language": "de", "segment.route": "A & B"}, "a"),
        ({"aspect": "price"}, "b"),
        ({"only": "against-stars"}, "ba"),
        ({"only": "opposite-stars"}, "a"),
        ({"only": "shadow-differs"}, "b"),
    ]:
        assert desk.listed(**query) == list(found), query


def test_paging_gives_every_review_once(desk):
    desk.read(*[event(number, age=60) for number in range(120)])
    seen, path = [], ["/reviews?q=words"]
    while path:
        seen += desk.listed(path[0])
        path = [
            url.replace("&amp;", "&") for url in re.findall('rel="next" href="(.*?)"', desk.page(path[0]))
        ]
    assert seen == [str(number) for number in reversed(range(120))]


@given(st.text("ab <&\n", max_size=30), st.lists(st.text("ab <", max_size=4), max_size=4))
def test_highlighting_keeps_the_text_and_marks_only_evidence(text, phrases):
    found = pieces(text, [Phrase(phrase, -1) for phrase in phrases], phrases[:1])
    assert "".join(piece.text for piece in found) == text
    assert all(any(piece.text in phrase for phrase in phrases) for piece in found if piece.tone)
    assert any(piece.tone for piece in found) == any(phrase and phrase in text for phrase in phrases)


def test_a_customers_words_stay_text_on_every_page(desk):
    markup = '"><img src=x>'
    more = {"evidence": [{"text": markup, "weight": -1}], "segments": {markup: markup}, "model": markup}
    desk.read(event(markup, f"Bad {markup}", rating=1, aspects={markup: {"label": "negative"}}, **more))
    for path in ("/", "/reviews", f"/reviews?q={markup}&segment.{markup}={markup}", "/audit", "/models"):
        assert "<img src=x" not in desk.page(path)
    assert "Bad <mark" in desk.page("/reviews")


def test_a_correction_names_the_answer_and_can_be_undone(desk):
    desk.read(event(17))
    about = {"id": "17", "kind": "correction", "predicted": "negative", "model": "live-1"}
    page = desk.post("/correct", review=desk.handle(17), label="positive", back="/reviews").text
    assert "Correction saved. The model said negative. Undo" in words(page)
    assert desk.listed(label="positive") == ["17"]
    desk.post("/correct", review=desk.handle(17), undo="1")
    assert desk.sent == [about | {"label": "positive"}, about | {"withdrawn": True}]
    assert desk.listed(label="negative") == ["17"]
    desk.feedback(desk.sent[0], age=3_600)
    assert desk.listed(label="negative") == ["17"], "reading its own first decision back must not redo it"


def test_a_correction_that_kafka_does_not_take_is_not_shown(desk):
    desk.read(event("a"))
    desk.is_down = True
    response = desk.post("/correct", review=desk.handle("a"), label="positive")
    assert (response.status_code, desk.listed(label="positive")) == (503, [])
    assert "Not saved: no broker answers." in response.text
    desk.follower.status = Status("down", "no broker answers.")
    assert "Kafka cannot be reached" in desk.page("/reviews")


def test_a_decision_on_a_review_that_has_changed_is_refused(desk):
    desk.read(event("a", "first"))
    handle = desk.handle("a")
    assert desk.post("/correct", review=handle, label="splendid").status_code == 400
    desk.read(event("a", "second"))
    assert desk.post("/correct", review=handle, label="positive").status_code == 409
    assert desk.sent == []


def test_without_a_feedback_topic_it_says_why_nothing_can_be_saved(make_desk):
    desk = make_desk(feedback_topic=None)
    desk.read(event("a"))
    for path in ("/reviews", "/audit", "/upload"):
        assert "without --feedback-topic" in desk.page(path)
        assert 'name="label" value' not in desk.page(path)


def test_the_download_is_the_list_and_holds_no_formula(desk):
    desk.read(event("007", "=1+1", rating=2, segments={"route": "@north"}), event("b", label="positive"))
    desk.feedback({"id": "007", "label": "neutral"})
    with desk.browser.get("/reviews.xlsx?predicted=negative") as response:
        file = io.BytesIO(response.data)
    assert b"<f>" not in zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml")
    file.seek(0)
    names, row = (
        CalamineWorkbook.from_filelike(file).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    expected = {"id": "007", "text": "=1+1", "human_label": "neutral", "tonewire_label": "negative"}
    assert (expected | {"segment.route": "@north"}).items() <= dict(zip(names, row, strict=True)).items()


def upload(desk, content, name="labels.csv", **form):
    return desk.post("/upload", file=(io.BytesIO(content), name), **form)


def test_an_upload_saves_the_good_rows_and_names_the_bad(desk):
    desk.read(*map(event, ["007", "b", "c", "d"]))
    sheet = b"ID;Label\n007;POS\nb;splendid\nc;neutral\nc;positive\nx;neutral\n;neutral\nd;\n"
    said = words(upload(desk, sheet).text)
    assert [(each["id"], each["label"], each["kind"]) for each in desk.sent] == [
        ("007", "positive", "correction")
    ]
    for line, why in {
        3: "none of negative",
        4: "Another row",
        5: "Another",
        6: "holds no",
        7: "no id",
    }.items():
        assert re.search(rf"(Line|Row) {line}\D{{0,45}}{why}", said), said
    assert "Saved 0 corrections" in upload(desk, sheet).text
    assert "Saved 1 audit" in upload(desk, sheet, is_sample="on").text


def test_a_download_that_nobody_filled_in_teaches_nothing(desk):
    desk.read(event("a"))
    with desk.browser.get("/reviews.xlsx") as response:
        assert "Saved 0 corrections" in upload(desk, response.data, "reviews (1).xlsx").text


@pytest.mark.parametrize("content", [b"", b"name,age\nAda,3\n", b"PK\x03\x04junk"])
def test_an_unreadable_upload_is_explained_under_its_own_name(desk, content):
    response = upload(desk, content, "mine.xlsx" if content.startswith(b"PK") else "mine.csv")
    assert response.status_code == 400
    assert re.search(r"mine\.\w+: \w", response.text) and "/tmp" not in response.text
