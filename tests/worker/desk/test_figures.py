import random
import re
from collections import Counter
from datetime import datetime
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from tests.worker.desk.rig import LABELS, event, field, links, words
from tonewire_worker.desk import database, figures, lists
from tonewire_worker.desk.follower import Status
from tonewire_worker.desk.rising import digest_of
from tonewire_worker.desk.web.display import BARS, bar_edges

ORDINARY = "seat meal crew gate bag queue lounge wifi tea film leg room noise price".split()  # noqa: SIM905


@pytest.fixture
def busy(desk):
    """A week of reviews with every source of truth, and then an incident on one route."""
    chance, events = random.Random(0), []
    for number in range(700):
        label, text = chance.choice([*LABELS, *LABELS, None]), " ".join(chance.sample(ORDINARY, 5))
        more = {"shadow": {"model": "next", "label": chance.choice(LABELS)}}
        more["segments"] = {"route": chance.choice(["north", "south"])}
        events.append(event(number, text, label, 100 + 900 * number, chance.randint(1, 5), **more))
    for number in range(40):
        text = f"{' '.join(chance.sample(ORDINARY, 2))}. My ticket is blank. {chance.choice(ORDINARY)}"
        events.append(event(f"new-{number}", text, age=100 + number, segments={"route": "north"}))
    desk.read(*events)
    kinds = ["audit", "correction", None]
    desk.feedback(*[{"id": n, "label": chance.choice(LABELS), "kind": kinds[n % 3]} for n in range(60, 150)])
    desk.rising.digest = digest_of(desk.path)
    return desk


def test_every_count_opens_that_many_reviews(busy):
    checked = Counter()
    for path in ("/", "/models", "/models?source=rating&last=7d", "/audit"):
        for url, said in links(busy.page(path))[::2]:
            count = re.match(r"(?:Reviews |“.*” |Route.*negative |From .*: )?(\d+)(?![\d.%])", said)
            if count:
                assert re.search(rf"(?<![\d,]){count[1]} review", words(busy.page(url))), (url, said)
                checked[path] += 1
    assert len(checked) == 4 and checked.total() > 50


def test_a_large_cell_gives_the_same_list_as_a_small_one(busy, monkeypatch):
    queries = [
        f"source={name}&verdict=wrong{more}" for name in ("audit", "rating") for more in ("", "&q=tea")
    ]
    listed = [busy.listed(f"/reviews?{query}") for query in queries]
    monkeypatch.setattr(lists, "_FEW_CHECKED", 1)
    assert all(listed) and listed == [busy.listed(f"/reviews?{query}") for query in queries]


def test_today_names_the_incident_and_its_segment(busy):
    said = words(busy.page("/"))
    assert re.search("“[^”]*ticket is blank[^”]*” 40 reviews", said), said
    assert "40 with route north" in said and "Route north" in said
    assert len(re.findall("(?:rising complaints|Getting worse) as of ", said)) == 2
    busy.read(*[(f"new-{number}".encode(), None) for number in range(40)])
    assert "<blockquote" not in busy.page("/")


def test_today_shows_words_that_come_again_and_again(busy):
    busy.read(*[event(f"same-{number}", "Nobody answers the phone", age=50 + number) for number in range(30)])
    busy.rising.digest = digest_of(busy.path)
    assert "sent them all. “Nobody answers the phone” 30 reviews" in words(busy.page("/"))
    assert len(busy.listed(complaint="Nobody answers the phone")) == 30


def test_a_link_to_a_complaint_that_has_passed_searches_for_its_words(busy):
    busy.rising.digest = None
    assert len(busy.listed(complaint="ticket is blank")) == 40


@pytest.mark.parametrize(
    ("state", "said"), [("live", "No reviews yet"), ("loading", "Reading the"), ("down", "cannot be reached")]
)
def test_an_empty_desk_says_why(desk, state, said):
    desk.follower.status = Status(state)
    for path in ("/", "/reviews", "/audit", "/models"):
        assert said in desk.page(path)


def test_a_models_own_label_none_is_no_abstention(desk):
    scores = {"bug": 0.5, "none": 0.5}
    desk.read(
        *[event(id_, label="none", scores=scores, segments={"plan": "none"}) for id_ in "abc"],
        event("d", label=None, age=70),
    )
    desk.feedback(*[{"id": id_, "label": "bug", "kind": "audit"} for id_ in "ad"])
    desk.read(event("e", label=None, age=80))
    opened = {said: desk.listed(url) for url, said in links(desk.page("/"))}
    assert opened["None 40.0% 2 reviews"] == ["c", "b"] and opened["No label 20.0% 1 review"] == ["e"]
    cells = [desk.listed(url) for url, _ in links(desk.page("/models")) if "predicted=" in url]
    assert cells == [["a"], ["d"]]
    assert desk.listed(predicted="none") == ["d", "e"] and desk.listed(predicted="none_") == ["c", "b", "a"]
    page = desk.page("/reviews?label=none_&segment.plan=none&q=none")
    assert '<option value="none_" selected>None<' in page and '<option value="none">No label<' in page
    assert re.findall(r"<b><bdi>(.*?)</bdi>", page) == ["none"] * 3
    assert "Label no label" in words(desk.page("/reviews?label=none"))


def test_after_a_change_of_model_the_pages_still_count_the_earlier_ones_reviews(desk):
    desk.read(event("a", rating=1), event("b", label="bug", scores={"bug": 1}, model="live-2", age=10))
    said = words(desk.page("/"))
    assert "Bug 50.0% 1 review Negative 50.0% 1 review" in said and "FromBugNegative" in said
    assert "This model labelled no review with a rating" in source(desk, "rating")
    assert "No audits of live-2 in" in words(desk.page("/audit"))


def test_today_says_when_the_limit_has_cut_its_days_short(make_desk):
    desk = make_desk(desk_max_reviews=2)
    desk.read(event("a", age=90_000))
    assert "Nothing before" not in desk.page("/")
    desk.read(event("b"), event("c"))
    assert "is counted. The desk keeps only the newest 2 reviews." in words(desk.page("/"))


def test_the_model_is_never_said_to_be_certain(desk):
    desk.read(event("a", confidence=0.995), event("b", confidence=0.994, age=70))
    assert re.findall(r"(?:Over )?\d+% sure", desk.page("/reviews")) == ["Over 99% sure", "99% sure"]


def source(desk, name):
    return words(re.search(rf'id="source-{name}">(.*?)</section>', desk.page("/models"), re.DOTALL)[1])


def test_each_source_has_its_own_accuracy_and_an_abstention_is_wrong(desk):
    blank = event("blank", "", None, rating=5, reason="no_text")
    desk.read(event("a", rating=1), event("b", rating=5), event("c", label=None, rating=1), blank)
    desk.read(event("old", rating=1, age=90_000))
    audit = {"kind": "audit", "label": "negative"}
    desk.feedback(audit | {"id": "a"}, audit | {"id": "gone", "predicted": "neutral", "model": "live-1"})
    desk.feedback(
        {"id": "a", "kind": "correction", "label": "positive"}, {"id": "blank", "label": "positive"}
    )
    assert re.search("33.3%.*Of 3 reviews it got 2 wrong, and answered 66.7%", source(desk, "rating"))
    assert re.search("50.0% 9.5% to 90.5%.*Of 2 reviews", source(desk, "audit"))
    assert "No other system sent feedback" in source(desk, "feedback")


def test_no_accuracy_is_given_where_it_would_mislead(make_desk):
    desk = make_desk()
    desk.read(*[event(number, rating=1 + number) for number in range(10)])
    desk.feedback(*[{"id": number, "label": "positive"} for number in range(10)])
    assert "No figure Some ratings are beyond the scale" in source(desk, "rating")
    assert "list of mistakes" in source(desk, "feedback")
    desk = make_desk()
    desk.read(*[event(f"product-{number % 3}", f"review {number}", rating=1) for number in range(200)])
    assert "No figure Many different reviews have the same id" in source(desk, "rating")
    assert "Many different reviews have the same id" in desk.page("/")


def test_the_audit_gives_nothing_away_until_it_is_answered(make_desk):
    pages = []
    for label, rating in (("negative", 1), ("positive", 5)):
        desk = make_desk()
        desk.read(event("a", "Fine", label, rating=rating, evidence=[{"text": "Fine", "weight": rating - 3}]))
        pages.append(desk.page("/audit").replace(desk.handle("a"), ""))
    assert pages[0] == pages[1]
    said = words(desk.post("/audit", review=desk.handle("a"), label="neutral").text)
    assert "The model disagreed" in said and "Model Positive" in said and "Nothing left to audit" in said


def test_undo_walks_back_through_answers_and_skips(desk):
    desk.read(*map(event, "abc"))
    page, seen = desk.page("/audit"), []
    for choice in ({"label": "negative"}, {"skip": "1"}, {"label": "positive"}):
        seen.append(field(page, "review"))
        page = desk.post("/audit", review=seen[-1], done=field(page, "done"), **choice).text
    assert len(set(seen)) == 3 and "50.0%" in page and "audited or skipped" in page
    for handle in reversed(seen):
        page = desk.post("/audit", done=field(page, "done"), undo="1").text
        assert field(page, "review") == handle
    assert [each.get("withdrawn", False) for each in desk.sent] == [False, False, True, True]
    assert "No audits" in page


@pytest.mark.parametrize("audited", [1, 200])
def test_the_draw_is_uniform_however_the_reviews_are_spread(desk, audited):
    burst = [event(f"burst-{number}", age=60) for number in range(6)]
    others = [event("lone", label="positive", age=50_000), event("abstained", label=None, age=70)]
    desk.read(
        *burst, *others, event("corrected"), event("skipped"), event("blank", ""), *map(event, range(audited))
    )
    desk.feedback({"id": "corrected", "label": "neutral", "kind": "correction"})
    desk.feedback(*[{"id": number, "label": "neutral", "kind": "audit"} for number in range(audited)])
    with database.reading(desk.path) as db:
        skipped, chance = [lists.read_where(db, "id", ["skipped"])[0].row.position], random.Random(0)
        drawn = Counter(figures.draw(db, 0, skipped, chance) for _ in range(900))
        ids = {review.row.id for review in lists.read(db, list(drawn))}
    assert ids == {each["id"] for each in burst + others} | {"corrected"}
    assert all(65 < count < 135 for count in drawn.values()), drawn


@pytest.mark.parametrize("zone", ["Europe/London", "Asia/Kolkata", "America/New_York"])
@pytest.mark.parametrize("moment", ["2027-03-28T02:30Z", "2027-10-31T01:30Z", "2027-11-07T06:10Z"])
def test_the_trends_bars_follow_the_readers_clock_when_it_changes(zone, moment):
    newest, zone = int(datetime.fromisoformat(moment).timestamp()), ZoneInfo(zone)
    for bars in BARS.values():
        edges = bar_edges(bars, newest, zone)
        assert edges[-2] <= newest < edges[-1] and all(a < b for a, b in pairwise(edges))
    assert {f"{datetime.fromtimestamp(edge, zone):%H:%M}" for edge in edges} == {"00:00"}
