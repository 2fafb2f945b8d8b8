import json

from tonewire.ratings import SENTIMENTS
from tonewire_worker.cli.main import main
from tonewire_worker.config.events import EventSettings
from tonewire_worker.kafka.records import PlainRecord
from tonewire_worker.tools.learn import gather


def records(*events):
    values = (json.dumps(event).encode() if isinstance(event, dict) else event for event in events)
    return [PlainRecord("t", 0, number, number, None, value) for number, value in enumerate(values)]


def event(identity, text, **more):
    return {"id": identity, "review": {"body": {"words": text}, **more}}


SETTINGS = EventSettings(text_field="body.words", debezium=True)


def test_feedback_outranks_ratings_and_a_correction_the_earlier_word():
    events = records(
        event(17, "judged", rating=5),
        event("b", "rated", rating=1),
        event("c", "neither"),
        event("d", "before an edit"),
        event("d", "after it"),
        {"id": "e", "review": None, "review_omitted": True},
        None,
        b"not ours",
    )
    feedback = records(
        {"id": "17", "label": "NEUTRAL"},
        {"id": 17, "label": "negative"},
        {"id": "d", "label": "positive"},
        b"{",
    )
    examples = gather(events, feedback, SETTINGS, SENTIMENTS, 10, use_ratings=True)
    assert (examples.texts, examples.labels) == (["judged", "rated"], ["negative", "negative"])
    assert (examples.from_feedback, examples.unjudged, examples.without_text) == (1, ["neither"], 2)
    assert gather(events, feedback, SETTINGS, SENTIMENTS, 10, use_ratings=False).texts == ["judged"]


def test_only_the_newest_are_kept():
    events = records(*(event(number, f"review {number}", rating=4) for number in range(100)))
    examples = gather(events, [], SETTINGS, SENTIMENTS, 3, use_ratings=True)
    assert examples.texts == ["review 99", "review 98", "review 97"]


def test_a_limit_too_low_to_learn_from_is_named(tmp_path, capsys):
    assert main(["learn", "--output", str(tmp_path / "m"), "--max-examples", "10"]) == 2
    assert "--max-examples" in capsys.readouterr().err
