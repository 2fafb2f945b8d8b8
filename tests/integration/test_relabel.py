"""`tonewire relabel` beside a running deployment."""

import json
import time
from datetime import UTC, datetime

import tonewire
from tests.support.replica import Replica, quick_on, run_tonewire
from tests.support.waiting import wait_until
from tonewire_worker.cli.main import main

HOUR = 3_600


@quick_on("librdkafka")
def test_a_span_is_labelled_once_by_another_model_and_the_deployment_is_untouched(deployment, topics, client):
    name, now = deployment["input_topic"], int(time.time())
    model = tonewire.load("linear")
    producer = topics.producer()
    # Each id is its review's age in hours. Timestamps need not rise with offsets.
    for hours in (9, 5, 1, 4, 8, 3, 2):
        value = json.dumps({"id": hours, "text": "I love it"})
        producer.produce(name, value, b"k", timestamp=(now - hours * HOUR) * 1000)
    producer.produce(name, b"junk", b"k", timestamp=(now - 4 * HOUR) * 1000)
    assert producer.flush(30) == 0

    def relabel(since, **more):
        settings = deployment | {"client": client, "model": "linear", "to": f"{name}.new"}
        done = run_tonewire("relabel", **settings, since=since, **more)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def state():
        own = (f"{name}.labelled", f"{name}.dead", f"{name}.{name}.ledger")
        for topic in own:
            topics.wait_for_open_transactions(topic)
        members = [member["member_id"] for member in topics.members(name)]
        return [len(topics.read(topic)) for topic in own], topics.committed(name), members

    with Replica(**deployment) as live:
        wait_until(lambda: live.metric("tonewire_reviews_total") == 7, "the live labels")
        topics.read(f"{name}.dead", 1)
        before = state()
        said = relabel("6h", until=datetime.fromtimestamp(now - 2 * HOUR, UTC).isoformat())
        assert said.startswith(f"3 labelled into {name}.new by the model {model.id}\n1 unreadable")
        assert "4 labelled" in (said := relabel("1d")) and "3 were there already" in said
        assert state() == before

    events = topics.events(f"{name}.new", 7)
    assert [event["id"] for event in events] == [5, 4, 3, 9, 1, 8, 2]
    assert {(event["label"], event["model"]) for event in events} == {("positive", model.id)}


def test_the_live_output_and_an_empty_span_are_refused(capsys):
    assert main(["relabel", "--since", "1d", "--to", "reviews.labelled"]) == 2
    assert main(["relabel", "--since", "1d", "--until", "2d", "--to", "new"]) == 2
    said = capsys.readouterr().err
    assert "one of the deployment's own topics" in said and "--until must be later" in said
