"""From the topics to a spreadsheet, and back into `evaluate`."""

from tests.support.kafka import unique
from tests.support.replica import run_tonewire
from tonewire.files import read_reviews


def test_what_the_worker_labelled_is_exported_with_its_feedback(deployment, topics, tmp_path):
    settings = deployment | {"feedback_topic": topics.create(unique("feedback"))}
    reviews = [{"id": n, "text": "Terrible, a waste of money", "email": "a@example.com"} for n in range(30)]
    topics.write(
        settings["input_topic"],
        [(b"%d" % r["id"], r, None) for r in [*reviews, {"id": 3, "text": "=Superb"}]],
    )
    run_tonewire("run", **deployment, model="linear", until_caught_up=True, metrics_port=0)
    topics.write(settings["feedback_topic"], [{"id": 3, "label": "neutral"}])

    done = run_tonewire("export", **settings, since="1h", output=tmp_path / "a.xlsx", drop_fields="email")
    assert "a.xlsx: 30." in done.stderr and "versions of an id: 1." in done.stderr
    rows = {review.id: review for review in read_reviews(tmp_path / "a.xlsx")}
    assert set(rows) == set(map(str, range(30))) and "email" not in rows["0"].record
    assert (rows["3"].text, rows["3"].label) == ("=Superb", "neutral")
    assert (rows["4"].label, rows["4"].record["tonewire_label"]) == (None, "negative")

    assert "b.csv: 0." in run_tonewire("export", **settings, until="1h", output=tmp_path / "b.csv").stderr
