from hypothesis import given, settings
from hypothesis import strategies as st

from tonewire_worker.dev.demo.samples import Sample, Source
from tonewire_worker.dev.demo.schedule import MAX_STEP, Schedule

SAMPLES = [
    Sample({"text": "good"}, "positive"),
    Sample({"text": "hm"}, None),
    Sample({"text": "bad"}, "negative"),
]
LABELS = {sample.fields["text"]: sample.label for sample in SAMPLES}


def source(repeats=True):
    return Source(SAMPLES, repeats, note="")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(0.1, 40), st.lists(st.floats(0, 19.9), max_size=30), st.integers())
def test_the_rate_is_kept_and_each_label_follows_its_review_once_and_late(rate, moments, seed):
    schedule = Schedule(source(), rate, duration=20, seed=seed)
    sent, told = {}, {}
    for now in [*sorted(moments), 25]:
        due = schedule.due(now)
        for review in due.reviews:
            assert sent.setdefault(review["id"], (now, review)) == (now, review)
        for event in due.feedback:
            assert event["id"] not in told
            assert now == 25 or now >= sent[event["id"]][0] + 1
            told[event["id"]] = event["label"]
        assert len(sent) == max(1, int(min(now, 20) * rate))
        assert schedule.finished == (now == 25)
    assert told == {id_: label for id_, (_, review) in sent.items() if (label := LABELS[review["text"]])}
    assert set(filter(schedule.gets_feedback, sent)) == set(told)


def test_a_file_is_sent_once_in_order_and_ends_after_its_feedback():
    schedule = Schedule(source(repeats=False), rate=100, duration=None)
    assert [review["text"] for review in schedule.due(1).reviews] == ["good", "hm", "bad"]
    assert not schedule.finished
    assert len(schedule.due(10).feedback) == 2
    assert schedule.finished


def test_a_rate_beyond_the_machine_still_gives_short_steps():
    assert len(Schedule(source(), rate=1e6, duration=None).due(60).reviews) == MAX_STEP


def test_two_runs_share_no_id():
    first, second = (Schedule(source(), 1, None).due(0).reviews[0]["id"] for _ in range(2))
    assert first != second
