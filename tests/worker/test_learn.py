import json
from collections import Counter

from tonewire.labels import SENTIMENTS
from tonewire.learning import Lesson
from tonewire_worker.cli.main import main
from tonewire_worker.config.events import EventSettings
from tonewire_worker.kafka.records import PlainRecord, Records
from tonewire_worker.tools.learn import Example, FoundExamples, describe, gather


def records(*events):
    values = (json.dumps(event).encode() if isinstance(event, dict) else event for event in events)
    return [Records.of([PlainRecord("t", 0, at, at, None, value) for at, value in enumerate(values)])]


def event(identity, text, **more):
    return {"id": identity, "label": None, "review": {"body": {"words": text}, **more}}


SETTINGS = EventSettings(text_field="body.words", debezium=True)


def gathered(events, feedback=(), limit=1000, use_ratings=True):
    return gather(records(*events), records(*feedback), SETTINGS, SENTIMENTS, limit, use_ratings)


def test_feedback_outranks_ratings_and_later_feedback_the_earlier():
    events = [
        event(17, "judged", rating=5),
        event("b", "rated", rating=1),
        event("c", "neither"),
        event("d", "before an edit"),
        event("d", "after it"),
        {"id": "e", "label": None, "review": None, "review_omitted": True},
        None,
        b"not ours",
    ]
    feedback = [{"id": "17", "label": "NEUTRAL"}, {"id": 17, "label": "negative"}]
    feedback += [{"id": "d", "label": "positive"}, b"{"]
    examples = gathered(events, feedback)
    assert [each[:3] for each in examples.chosen] == [
        ("judged", "negative", "feedback"),
        ("rated", "negative", "rating"),
    ]
    assert (examples.unjudged, examples.without_text) == (["neither"], 2)
    assert [each.text for each in gathered(events, feedback, use_ratings=False).chosen] == ["judged"]


def test_audits_and_corrections_teach_until_they_are_withdrawn():
    def said(identity, kind, label=None):
        return {"id": identity, "kind": kind, "label": label, "withdrawn": label is None}

    feedback = [
        *(said(1, "audit", "neutral"), said(1, "correction", "negative")),
        *(said(2, "audit", "neutral"), said(2, "correction", "negative"), said(2, "correction")),
        *(said(3, "correction", "negative"), said(3, "correction")),
        *(said(4, "audit", "positive"), said(4, "audit"), said(4, "correction", "negative")),
    ]
    examples = gathered([event(n, f"review {n}", rating=5) for n in (1, 2, 3, 4)], feedback)
    assert sorted(each[:3] for each in examples.chosen) == [
        ("review 1", "negative", "audit"),
        ("review 2", "neutral", "audit"),
        ("review 3", "positive", "rating"),
        ("review 4", "negative", "correction"),
    ]


def test_ratings_teach_under_shared_ids_but_not_on_another_scale():
    assert len(gathered([event(n % 3, f"review {n}", rating=4) for n in range(90)]).chosen) == 90
    events = [event(n, f"review {n}", rating=n % 10 + 1) for n in range(90)]
    examples = gathered(events, [{"id": n, "rating": n % 10 + 1} for n in range(90)])
    assert not examples.chosen and all("scale" in note for note in examples.notes)


def test_only_the_newest_are_kept():
    examples = gathered([event(number, f"review {number}", rating=4) for number in range(100)], limit=3)
    assert [each.text for each in examples.chosen] == ["review 99", "review 98", "review 97"]


def test_the_report_counts_only_checked_reviews_and_gives_each_test_its_own_p():
    sources = ["audit"] * 100 + ["correction"] * 8
    examples = FoundExamples([Example("", "positive", source) for source in sources])
    before = ["negative"] * 14 + ["positive"] * 76 + [None] * 10 + ["negative"] * 8
    after = ["positive"] * 14 + ["negative"] * 16 + ["positive"] * 60 + [None] * 10 + ["positive"] * 8
    lesson = Lesson(["positive"] * 108, before, after, Counter(de=10), False, 40, 3, (0.3, 0.2), 6.5e-7, None)
    report = describe(examples, lesson, "live-1")
    assert "100  76.0% (90.0% answered)  74.0% (90.0% answered)" in report and "(10 de)" in report
    assert "fixes 22 and breaks 16 (p = 0.21)" in report and "0.300 to 0.200 (p = 6.5e-07)" in report


def test_reported_mistakes_give_no_accuracy_and_stay_among_the_rated_reviews():
    events = [event(n, f"review {n}", rating=5) for n in range(50)]
    examples = gathered(events, [{"id": n, "label": "negative"} for n in range(10, 20)])
    labels, answers = [each.label for each in examples.chosen], ["positive"] * 50
    lesson = Lesson(labels, answers, answers, Counter(), False, 0, 0, (0.2, 0.2), 0.5, None)
    report = describe(examples, lesson, "live-1")
    assert "50  80.0% (100.0% answered)" in report and " 0.0%" not in report and "no fair sample" in report


def test_a_limit_too_low_to_learn_from_is_named(tmp_path, capsys):
    assert main(["learn", "--output", str(tmp_path / "m"), "--max-examples", "10"]) == 2
    assert "--max-examples" in capsys.readouterr().err
