"""Learning from a stream, and promoting the result."""

import tonewire
from tests.support.jargon import reviews
from tests.support.kafka import unique
from tests.support.replica import run_tonewire


def test_a_model_learned_from_feedback_is_promoted_with_nothing_lost(deployment, topics, tmp_path):
    name, learned = deployment["input_topic"], tmp_path / "learned.model"
    settings = deployment | {"model": "linear", "feedback_topic": topics.create(unique("feedback"), 2)}
    pairs = reviews(400, slang_share=0.3)
    topics.write(name, [{"id": number, "text": text} for number, (text, _) in enumerate(pairs)])
    run_tonewire("run", **settings, until_caught_up=True, metrics_port=0)

    early = run_tonewire("learn", **settings, output=learned)
    assert early.returncode == 2 and "give 0 examples" in early.stderr and not learned.exists()

    topics.write(
        settings["feedback_topic"], [{"id": n, "label": label} for n, (_, label) in enumerate(pairs)]
    )
    misread = run_tonewire("learn", **settings, output=learned, feedback_label_field="vote").stderr
    assert "unreadable: 400" in misread and "--feedback-label-field" in misread and "--since" not in misread

    before = topics.committed(name), topics.committed(f"{name}.feedback")
    done = run_tonewire("learn", **settings, output=learned)
    assert "400 from feedback" in done.stdout, done.stderr
    assert (topics.committed(name), topics.committed(f"{name}.feedback")) == before

    topics.write(name, [{"id": 400, "text": "This deck is sick"}])
    run_tonewire("run", **settings | {"model": learned}, until_caught_up=True, metrics_port=0)
    events = sorted(topics.events(f"{name}.labelled", 401), key=lambda event: event["id"])
    assert [event["id"] for event in events] == list(range(401))
    assert (events[-1]["label"], events[-1]["model"]) == ("positive", tonewire.load(learned).id)
