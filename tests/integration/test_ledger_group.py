"""Three replicas give the matrix that the output and feedback topics imply, whatever happens to them."""

import json
import os
import time
from collections import Counter
from contextlib import ExitStack
from random import Random

from tests.support.data import DATA, read_rows
from tests.support.replica import Replica, run_tonewire
from tests.support.waiting import settles_at, wait_until

REVIEWS = 50_000
LABELS = ["negative", "neutral", "positive"]
# One run takes most of a minute, so the suite does it on one client. test_ledger.py replays on both.
CLIENT = os.environ.get("TEST_LEDGER_CLIENT", "kafka-python")


def some_reviews(random):
    """Texts with their true labels: real ones where the public sets are at hand."""
    if DATA.is_dir():
        rows = read_rows("train/app_*")
        return [(row["text"], row["label"]) for row in random.sample(rows, REVIEWS)]
    words = ["terrible", "broken", "okay", "average", "excellent", "love it", "the app", "👻", ""]
    return [(" ".join(random.choices(words, k=2)), random.choice(LABELS)) for _ in range(REVIEWS)]


def make_rounds(random, count):
    """For each round, its reviews and its feedback, which is for reviews of any round and in any order."""
    rounds, now = [([], []) for _ in range(count)], int(time.time() * 1000)
    for number, (text, label) in enumerate(some_reviews(random)):
        random.choice(rounds)[0].append({"id": number, "text": text})
        said = random.choice([[], [label], [label], [label, label], [random.choice(LABELS), label]])
        for step, word in enumerate(said):
            event = {"id": random.choice([number, str(number)]), "label": random.choice([word, word.upper()])}
            random.choice(rounds)[1].append((event, now - 60_000 + step))
    rounds[0][1].extend(({"id": f"nobody-{number}", "label": "neutral"}, now) for number in range(100))
    for _, feedback in rounds:
        random.shuffle(feedback)
    return rounds


def expected_matrix(topics, output, feedback, reviews):
    """Knows nothing of the worker: the latest feedback for each id, against the label that came out."""
    with_text = (event for event in topics.events(output, reviews) if event["review"]["text"].strip())
    emitted = {str(event["id"]): event["label"] or "none" for event in with_text}
    records = sorted(
        topics.read(feedback), key=lambda record: (record.timestamp, record.partition, record.offset)
    )
    said = {str(event["id"]): event["label"].lower() for event in (json.loads(r.value) for r in records)}
    return Counter((emitted[each], actual) for each, actual in said.items() if each in emitted)


def exported_matrix(replicas):
    matrix = Counter()
    for replica in replicas:
        for sample in replica.samples("tonewire_rolling_feedback", source="feedback"):
            matrix[sample.labels["predicted"], sample.labels["actual"]] += int(sample.value)
    return matrix


def test_the_matrix_is_exact_through_a_kill_a_new_replica_and_a_restart(deployment, topics):
    name, random = deployment["input_topic"], Random(4)
    settings = deployment | {"feedback_topic": topics.create(f"{name}.feedback", 5), "client": CLIENT}
    rounds, producer, sent = make_rounds(random, 3), topics.producer(), Counter()

    def send():
        reviews, feedback = rounds.pop(0)
        for event, timestamp in feedback:
            value = json.dumps(event)
            producer.produce(
                settings["feedback_topic"], value, partition=random.randrange(5), timestamp=timestamp
            )
        topics.write(name, reviews, key=lambda review: str(review["id"]))
        assert producer.flush(60) == 0
        sent.update(reviews=len(reviews), feedback=len(feedback))

    def total(metric, **labels):
        return sum(replica.metric(metric, **labels) for replica in replicas)

    def check(when):
        expected = expected_matrix(topics, f"{name}.labelled", settings["feedback_topic"], sent["reviews"])
        assert expected.total() > sent["reviews"] / 3
        wait_until(lambda: all(r.metric("tonewire_ledger_ready") == 1 for r in replicas[2:]), "a replay")
        wait_until(lambda: exported_matrix(replicas) == expected, f"the exact matrix {when}")
        return expected

    with ExitStack() as stack:

        def start(count):
            return [stack.enter_context(Replica(**settings)) for _ in range(count)]

        replicas = start(3)
        wait_until(lambda: all(r.metric("tonewire_ledger_ready") == 1 for r in replicas), "a share each")
        send()
        check("on three replicas")
        accounted = ["tonewire_feedback_outcomes_total", "tonewire_feedback_waiting"]
        wait_until(lambda: sum(map(total, accounted)) == sent["feedback"], "all feedback to be accounted for")

        send()
        replicas.pop(0).kill()
        check("after a kill in mid-stream")

        replicas += start(1)
        send()
        expected = check("after a replica is added")

        wait_until(lambda: total("tonewire_lag_records") == 0, "no lag")
        for replica in replicas:
            replica.process.terminate()
        assert [replica.process.wait(30) for replica in replicas] == [0, 0, 0]
        replicas = start(3)
        assert check("after all are restarted") == expected
        settles_at(100, lambda: total("tonewire_feedback_waiting"))

    [result] = json.loads(run_tonewire("accuracy", "--json", **settings).stdout)["results"]
    rows = result["confusion"].items()
    matrix = Counter({(to, actual): n for actual, row in rows for to, n in row.items()})
    matrix.update({("none", actual): each["abstentions"] for actual, each in result["classes"].items()})
    assert matrix == expected
