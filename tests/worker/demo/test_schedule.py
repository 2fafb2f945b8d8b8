from hypothesis import given, settings
from hypothesis import strategies as st

from tonewire.files import Columns
from tonewire_worker.desk.digest import DigestReview, summarise
from tonewire_worker.dev.demo.feeder import MAX_STEP, Timetable
from tonewire_worker.dev.demo.samples import DemoReview, ReviewSupply, load_source

SAMPLES = [
    DemoReview({"text": "good"}, "positive"),
    DemoReview({"text": "hm"}, None),
    DemoReview({"text": "bad"}, "negative"),
]
LABELS = {sample.fields["text"]: sample.label for sample in SAMPLES}


def source(repeats=True):
    return ReviewSupply(SAMPLES, repeats, note="")


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.floats(0.1, 40), st.lists(st.floats(0, 19.9), max_size=30), st.integers())
def test_the_rate_is_kept_and_each_label_follows_its_review_once_and_late(rate, moments, seed):
    schedule = Timetable(source(), rate, duration=20, seed=seed)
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
    schedule = Timetable(source(repeats=False), rate=100, duration=None)
    assert [review["text"] for review in schedule.due(1).reviews] == ["good", "hm", "bad"]
    assert not schedule.finished
    assert len(schedule.due(10).feedback) == 2
    assert schedule.finished


def test_a_rate_beyond_the_machine_still_gives_short_steps():
    assert len(Timetable(source(), rate=1e6, duration=None).due(60).reviews) == MAX_STEP


def test_two_runs_share_no_id():
    first, second = (Timetable(source(), 1, None).due(0).reviews[0]["id"] for _ in range(2))
    assert first != second


def test_the_digest_catches_the_staged_incident_and_nothing_else():
    bundled = load_source(None, Columns())
    labels = {each.fields["text"]: each.label for each in bundled.samples + bundled.incident}
    schedule = Timetable(bundled, rate=20, duration=None, seed=1)
    events = [(-age, event) for age, event in schedule.history()]
    assert all(schedule.is_history(event["id"]) for _, event in events)

    def rising(first, last):
        events.extend((now, event) for now in range(first, last) for event in schedule.due(now).reviews)
        return summarise(
            DigestReview(None, int((1e9 + now) * 1000), e["text"], labels[e["text"]], False, segments_of(e))
            for now, e in events
        ).rising

    def segments_of(event):
        return {name: event[name] for name in ("category", "app_version")}

    assert rising(0, 10) == []
    for span in ((10, 30), (30, 420)):
        [entry] = rising(*span)
        assert "QR code" in entry.phrase and entry.expected < entry.count / 10
        assert {each[:2] for each in entry.segments} == {("category", "airline"), ("app_version", "4.2")}
