import csv
import gzip
import json
import math
import random
from datetime import UTC, datetime

import numpy as np
import pytest
from markdown_it import MarkdownIt

from tests.support.events import record
from tonewire_worker.cli.main import main
from tonewire_worker.config.events import FieldSettings
from tonewire_worker.desk.digest import DigestReview, display, summarise
from tonewire_worker.desk.digest.chance import surprise
from tonewire_worker.desk.digest.neighbours import Neighbours
from tonewire_worker.desk.digest.periods import Collector
from tonewire_worker.desk.digest.sources import EventReader
from tonewire_worker.kafka.records import Records

HOUR, DAY, END = 3_600_000, 86_400_000, 1_780_000_000_000
BLANK = [
    "The QR code is blank so I could not board",
    "Blank QR code again, useless",
    "My QR code will not load",
    "The gate could not scan my blank ticket",
    "Nothing to scan, the QR code is blank",
    "Awful. The QR code is blank.",
    "Where is the QR code on my ticket?",
    "Ticket shows a blank square",
    "QR code missing and I was fined",
    "I had to pay again because the code is blank",
    "No QR code, terrible",
    "The ticket is blank, nothing to scan",
]
TWICE = [
    "I was charged twice",
    "Charged twice for one trip, refund me",
    "You billed my card twice",
    "Payment taken twice today",
    "Two payments left my card",
    "My card was charged two times",
    "Why charged twice?",
    "Refund the second payment, charged twice",
    "Be careful, they charged me twice",
    "Billed twice and overdrawn now",
    "Card charged twice, no refund",
]
CHINESE = [
    "二维码是空白的，进不了站",
    "二维码不显示",
    "车票的二维码一片空白",
    "太差了，二维码是空白的",
    "扫不了二维码，只好重新买票",
    "打开以后二维码是空白",
    "闸机前二维码加载不出来",
    "没有二维码怎么上车",
    "今天二维码又是空白的",
    "二维码空白，被罚款了",
]


def ordinary(seed=0, a_day=400, letters="abcdefghiklmnoprstu", space=" ", **segments):
    """Eight days of reviews in made-up words, which are as uneven in their use as real ones."""
    rng = random.Random(seed)
    words = ["".join(rng.choices(letters, k=6 if space else 2)) for _ in range(2_000)]
    return [
        DigestReview(
            f"{seed}-{number}",
            END - rng.randrange(8 * DAY),
            space.join(words[int(2_000 ** rng.random()) - 1] for _ in range(rng.randint(3, 25))),
            rng.choice(["negative", "positive"]),
            segments={"route": rng.choice("ABCDEFGH"), **segments},
        )
        for number in range(8 * a_day)
    ]


def incident(texts, route="C", author=None, ago=0, **more):
    step = 5 * HOUR // len(texts)
    return [
        DigestReview(
            f"{route}{n}", END - ago - n * step, text, "negative", False, {"route": route, **more}, author
        )
        for n, text in enumerate(texts)
    ]


@pytest.fixture(scope="module")
def week():
    return ordinary()


def test_it_says_what_where_and_since_when(week):
    planted = incident(BLANK)
    digest = summarise(week + planted)
    [entry] = digest.rising
    assert "QR code" in entry.phrase and any(entry.phrase in text for text in BLANK)
    assert entry.ids == [review.id for review in planted] and (entry.count, entry.expected) == (12, 0)
    assert entry.began == planted[-1].time
    assert [each[:4] for each in entry.segments] == [("route", "C", 12, 1)]
    assert len(set(entry.examples) & set(BLANK)) == 3
    assert digest.reviews + digest.baseline_reviews == len(week) + 12


def test_the_order_of_the_reviews_does_not_matter(week):
    reviews = sorted(week + incident(BLANK), key=lambda review: review.time)
    forward, backward = (summarise(each).rising[0] for each in (reviews, reviews[::-1]))
    assert (forward.ids, forward.began) == (backward.ids, backward.began)


def test_two_problems_are_two_entries(week):
    rising = summarise(week + incident(BLANK) + incident(TWICE, "F")).rising
    assert sorted({id_[0] for id_ in entry.ids}.pop() for entry in rising) == ["C", "F"]
    assert sorted(entry.segments[0].value for entry in rising) == ["C", "F"]


def test_a_script_with_no_spaces():
    week = ordinary(letters=[chr(0x5000 + number) for number in range(300)], space="")
    [entry] = summarise(week + incident(CHINESE)).rising
    assert "二维码" in entry.phrase and entry.count == len(CHINESE)


def test_a_problem_on_a_version_that_is_new_today(week):
    versions = [
        each._replace(segments={"version": "2" if each.time > END - DAY and n % 3 == 0 else "1"})
        for n, each in enumerate(week)
    ]
    planted = [each._replace(segments={"version": "2"}) for each in incident(BLANK)]
    assert summarise(versions).rising == []
    assert [each.segments[0][:2] for each in summarise(versions + planted).rising] == [("version", "2")]


def test_a_few_reviews_on_a_new_version_do_not_make_a_usual_phrase_rise(week):
    def zebras(reviews, route):
        return [each._replace(text=f"zebra {each.text}", segments={"route": route}) for each in reviews]

    complaints = [each for each in week if each.label == "negative"]
    today = [each for each in complaints if each.time > END - DAY]
    before = [each for each in complaints if END - 6 * DAY < each.time < END - DAY]
    new = zebras(today[:3], "new") + [each._replace(segments={"route": "new"}) for each in today[3:40]]
    changed = {each.id: each for each in new + zebras(today[40:45], "A") + zebras(before[:14], "B")}
    assert summarise(changed.get(each.id, each) for each in week).rising == []


def test_a_crowd_on_one_route_shows_with_less_history(week):
    def entries(routes):
        pairs = zip(incident(BLANK), routes * len(BLANK), strict=False)
        planted = [review._replace(segments={"route": route}) for review, route in pairs]
        return len(summarise([each for each in week if each.time > END - 3 * DAY] + planted).rising)

    assert (entries("C"), entries("ABCDEFGH")) == (1, 0)


def test_words_that_always_keep_to_one_route_make_no_crowd():
    def with_local_words(review):
        words = (review.segments["route"] * 4 + word if word < "g" else word for word in review.text.split())
        return review._replace(text=" ".join(words))

    assert sum(len(summarise(map(with_local_words, ordinary(seed))).rising) for seed in range(10)) <= 1


def test_quiet_days_are_quiet():
    digests = [summarise(ordinary(seed, 200)) for seed in range(15)]
    assert sum(len(each.rising) for each in digests) <= 2 >= sum(len(each.worsening) for each in digests)


LONG = "Never use this crooked firm, they stole my luggage and their manager laughed in my face about it"


@pytest.mark.parametrize(
    "copies",
    [
        incident(["The QR code is blank"] * 50),
        incident([f"{LONG} {number}!" for number in range(50)]),
        incident([f"{LONG} {'ab'[number % 2] * number}x" for number in range(50)]),
        incident(BLANK * 4, author="u-1"),
    ],
    ids=["the same", "numbered", "padded", "reworded"],
)
def test_one_persons_copies_are_no_trend(week, copies):
    assert summarise(week + copies).rising == []


def test_the_same_words_with_no_author_are_shown_apart(week):
    usual = [each._replace(text="Bad app") if number % 20 == 0 else each for number, each in enumerate(week)]
    assert summarise(usual).repeated == []
    digest = summarise(usual + incident(["The QR code is blank", "the qr code is blank!"] * 40))
    [entry] = digest.repeated
    assert (entry.phrase, entry.count, entry.expected) == ("The QR code is blank", 80, 0)
    assert [each[:3] for each in entry.segments] == [("route", "C", 80)]
    for show in (display.as_text, display.as_markdown):
        assert "“The QR code is blank”: 80 reviews, against 0 expected." in show(digest)
    assert summarise(week + incident(["The QR code is blank"] * 50, author="u-1")).repeated == []
    assert summarise(week + incident(BLANK + BLANK[:1] * 20)).repeated == []


def test_the_same_words_from_different_people_are_one(week):
    planted = [each._replace(author=each.id) for each in incident(["The QR code is blank"] * 80)]
    digest = summarise(week + planted)
    assert [(each.phrase, each.count) for each in digest.rising] == [("The QR code is blank", 80)]
    assert [(each.segment, each.value) for each in digest.worsening] == [("route", "C")]


def test_anonymous_is_not_one_person(week):
    reviews = [each._replace(author="Anonymous") for each in week + incident(BLANK)]
    assert len(summarise(reviews).rising) == 1


def test_what_comes_every_week_is_not_rising(week):
    assert summarise(week + incident(BLANK * 3) + incident(BLANK * 3, ago=7 * DAY)).rising == []


def test_a_language_that_arrives_is_no_complaint():
    german = [each for each in ordinary(1, 200, language="de") if each.time > END - DAY]
    assert summarise(ordinary(language="en") + german).rising == []


@pytest.mark.parametrize(("copies", "worse"), [(1, []), (2, ["rare"])])
def test_a_value_with_no_history_needs_twenty_complaints_to_be_worsening(week, copies, worse):
    planted = incident((BLANK + TWICE)[: 12 * copies], route="rare")
    assert [each.value for each in summarise(week + planted).worsening] == worse


def test_praise_is_no_complaint(week):
    assert summarise(week + [each._replace(label="positive") for each in incident(BLANK)]).rising == []


def test_a_review_dated_far_ahead_does_not_move_the_period(week):
    assert summarise(week + incident(BLANK) + [DigestReview(0, 9 * END, "late", "negative")]).end == END


@pytest.mark.parametrize("texts", [[], [""], ["😡"], ["a \ud83d"], ["x" * 100_000], ["the same"]])
def test_odd_streams(texts):
    reviews = [DigestReview(n, END - n * HOUR, text, "negative") for n, text in enumerate(texts * 190)]
    assert summarise(reviews).rising == []


@pytest.mark.parametrize(("count", "total", "chance"), [(5, 5, 0.125), (30, 100, 0.125), (9, 400, 0.005)])
def test_surprise_is_the_binomial_tail(count, total, chance):
    terms = (math.comb(total, k) * chance**k * (1 - chance) ** (total - k) for k in range(count, total + 1))
    assert surprise(count, total, chance) == pytest.approx(-math.log(sum(terms)), rel=0.01)


def test_customers_words_stay_text(week):
    hostile = "<img src=x> ![a](http://example.org) **b** `c` \x1b[2J"
    planted = [each._replace(author=each.id) for each in incident([f"# QR blank {hostile}"] * 30, "<b>C")]
    digest = summarise(week + planted)
    assert "\x1b" not in display.as_text(digest) + display.as_markdown(digest) + display.as_json(digest)
    page = MarkdownIt().render(display.as_markdown(digest))
    assert "&lt;img src=x&gt; ![a](http://example.org) **b** `c`" in page
    assert (
        not any(tag in page for tag in ("<img", "<a ", "<b>", "<strong", "<code")) and page.count("<h1") == 1
    )


def test_the_index_of_stems_finds_complaints_however_far_apart_they_are():
    rows = np.cumsum([0, 1, 127, 128, 129, 16_383, 16_384]).tolist()
    texts = dict.fromkeys(rows, "blank ticket")
    collector = Collector(86_400, 86_400, END)
    collector.add([DigestReview(row, END, texts.get(row, ""), "negative") for row in range(rows[-1] + 1)])
    periods = collector.periods()
    nearest, _ = Neighbours(periods, periods.times, {})._nearest(np.array([0]), ~periods.recent, 99)
    assert nearest.tolist() == rows


def test_on_a_topic_edits_replace_and_tombstones_remove(week):
    def labelled(review):
        event = {"id": review.id, "label": review.label, "source": {"timestamp": review.time}}
        return record(event | {"review": {"text": review.text}}, key=review.id.encode())

    planted = incident(BLANK)
    edit = planted[0]._replace(text="All fixed now", label="positive", time=END)
    records = [*map(labelled, [*week, *planted, edit]), record(None, key=b"C1"), record(b"junk")]
    reader = EventReader(FieldSettings(), Collector(86_400, 7 * 86_400, END))
    [entry] = reader.read_topic([Records.of(records[:1000]), Records.of(records[1000:])]).rising
    assert entry.ids == [review.id for review in planted[2:]] and reader.counts["other"] == 1


@pytest.fixture(scope="module")
def files(week, tmp_path_factory):
    folder = tmp_path_factory.mktemp("digest")
    with (folder / "reviews.csv").open("w", newline="") as file:
        rows = [
            [datetime.fromtimestamp(r.time // 1000, UTC).isoformat(), r.segments["route"], r.text, 1]
            for r in week + incident(BLANK)
        ]
        csv.writer(file).writerows([["Date", "Route", "Comment", "Stars"], *rows])
    for name, flags in (("labelled", ["--segment", "route=Route"]), ("timeless", ["--time-column", "none"])):
        output = str(folder / f"{name}.jsonl")
        assert (
            main(["label", str(folder / "reviews.csv"), "--model", "linear", "--output", output, *flags]) == 0
        )
    (folder / "labelled.gz").write_bytes(gzip.compress((folder / "labelled.jsonl").read_bytes()))
    text = (folder / "labelled.jsonl").read_text()
    events = list(map(json.loads, text.splitlines()))
    (folder / "powershell.jsonl").write_text(text, encoding="utf-16")
    (folder / "array.json").write_text(json.dumps(events))
    for event in events:
        event["source"]["timestamp"] //= 1000
    (folder / "seconds.json").write_text("\n".join(json.dumps(event, indent=2) for event in events))
    return folder


@pytest.mark.parametrize(
    "name", ["labelled.jsonl", "labelled.gz", "powershell.jsonl", "array.json", "seconds.json"]
)
def test_the_command_reads_what_label_wrote(files, name, capsys):
    assert main(["digest", str(files / name), "--json", "--segment", "again=Route"]) == 0
    [entry] = json.loads(capsys.readouterr().out)["rising"]
    assert (entry["count"], entry["expected"], len(entry["examples"])) == (12, 0, 3)
    assert "QR code" in entry["phrase"]
    assert {(each["segment"], each["value"]) for each in entry["segments"]} == {
        ("route", "C"),
        ("again", "C"),
    }


@pytest.mark.parametrize(
    ("flags", "headline"),
    [
        ([], "One complaint is new or rising:"),
        (["--markdown"], "# One complaint is new or rising"),
        (["--until", "2026-05-26"], "No complaint is new or rising."),
        (["--since", "30d"], "too few earlier reviews"),
        (["--until", "2020-01-01"], "no review in this period"),
    ],
)
def test_it_tells_a_quiet_day_from_no_data(files, flags, headline, capsys):
    assert main(["digest", str(files / "labelled.jsonl"), *flags]) == 0
    assert headline in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "cause"),
    [("timeless.jsonl", "--time-column"), ("reviews.csv", "tonewire label"), ("absent", "cannot be read")],
)
def test_a_file_that_is_of_no_use_is_refused(files, name, cause, capsys):
    assert main(["digest", str(files / name)]) == 2
    assert cause in capsys.readouterr().err
