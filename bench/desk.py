"""How quickly the desk's pages answer on a million reviews, and how many reviews a second it takes in.

    python -m bench.desk pages     # builds its database the first time, and keeps it
    python -m bench.desk intake    # needs a broker: TEST_BOOTSTRAP_SERVERS, such as `tonewire broker`

The reviews are those of the training sets, in all their languages, repeated under new ids.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import orjson
import psutil

import tonewire
from bench.review_sets import paths
from bench.stream.workload import fresh_topic
from tests.support.desk import DeskProcess
from tests.support.kafka import Topics
from tonewire.files import read_reviews
from tonewire.labels import SENTIMENTS
from tonewire_worker.config.desk import DeskSettings
from tonewire_worker.desk import figures, reading
from tonewire_worker.desk.database import Database, write_state
from tonewire_worker.desk.decisions import Sender
from tonewire_worker.desk.follower import Follower
from tonewire_worker.desk.rising import Rising, digest_of
from tonewire_worker.desk.store import BATCH, FeedbackRow, Store
from tonewire_worker.desk.web import make_app
from tonewire_worker.desk.web.visit import Desk
from tonewire_worker.events.labelled import LabelledReader
from tonewire_worker.kafka import make_client
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.records import PlainRecord, Records

FROM_EACH_SET = 2_000
PAGES = [
    "/",
    "/?last=30d",
    "/audit",
    "/models",
    "/reviews",
    "/reviews?q=refund",
    "/reviews?q=the",
    "/reviews?q=the+and+to+a+not+refund+hotel",
    '/reviews?q="the+and"',
    "/reviews?q=cancel*",
    "/reviews?q=the*",
    "/reviews?q=-the",
    "/reviews?q=服务",
    "/reviews?q=nosuchword",
    "/reviews?label=negative&segment.route=route-7&aspect=price&last=24h",
    "/reviews?label=negative&predicted=positive&segment.version=5.1",
    "/reviews?only=against-stars&q=late",
    "/reviews?only=shadow-differs",
    "/reviews?source=rating&verdict=wrong",
    "/reviews?source=feedback&verdict=right",
    "/reviews?source=feedback&actual=positive&predicted=positive&q=the",
]


def labelled_events(count: int, seconds: float, only_english: bool = False) -> Iterator[tuple[bytes, bytes]]:
    """Keys and values, as the worker writes them, spread evenly over the last `seconds`."""
    sets = paths("train/*") + ([] if only_english else paths("train-languages/*"))
    each = FROM_EACH_SET * (3 if only_english else 1)
    reviews = [review for path in sets for review in islice(read_reviews(path), each)]
    chance = random.Random(0)
    chance.shuffle(reviews)
    model = tonewire.load()
    verdicts = model.predict([review.text for review in reviews], tonewire.read_aspects("example")).to_json()
    start = time.time() - seconds
    for number in range(count):
        review, verdict = reviews[number % len(reviews)], verdicts[number % len(reviews)]
        rest = {
            "id": f"{chance.getrandbits(64):016x}",
            "shadow": {"model": "candidate", "label": chance.choice(SENTIMENTS)},
            "segments": {"route": f"route-{chance.randrange(200)}", "version": f"5.{chance.randrange(4)}"},
            "source": {"timestamp": int(1000 * (start + seconds * number / count))},
            "review": {"text": review.text, "rating": review.rating},
        }
        yield rest["id"].encode(), b"{" + verdict + b"," + orjson.dumps(rest)[1:]


def build(store: Store, settings: DeskSettings, count: int) -> None:
    """All within one day, so that every figure covers all of them. One in ten has feedback.

    A build that was interrupted goes on from where it was.
    """
    events = islice(labelled_events(count, 80_000), figures.held(store.file.connection).reviews, None)
    reader, chance = LabelledReader(settings), random.Random(1)
    while batch := list(islice(events, BATCH)):
        now_ms = int(time.time() * 1000)
        records = Records.of([PlainRecord("bench", 0, 0, now_ms, key, value) for key, value in batch])
        run = reading.read_reviews(reader, records, SENTIMENTS, now_ms)
        feedback = []
        for review in run.reviews[::10]:
            label = review.outcome.actual or chance.choice(SENTIMENTS)
            kind = "audit" if chance.random() < 0.01 else "feedback"
            feedback.append(FeedbackRow(review.id, kind, review.time, label, None, None))
        with store.writing() as db:
            store.add_reviews(run.reviews, {})
            store.add_feedback(feedback)
            write_state(db, "labels", run.labels)


def pages(count: int, path: Path) -> None:
    # The window is long, so that a database from an earlier day is still counted whole.
    settings = DeskSettings(feedback_topic="feedback", accuracy_window="3650d")
    with ExitStack() as stack:
        store = Store(Database(path, f"{count} reviews"), 10**9, count)
        stack.callback(store.close)
        if figures.held(store.file.connection).reviews < count:
            began = time.process_time()
            build(store, settings, count)
            print(f"Built in {time.process_time() - began:.0f} s of CPU.")
        print(f"{count:,} reviews in {path.stat().st_size / 1e6:,.0f} MB at {path}")
        client = make_client(settings)
        follower = Follower(settings, store, Admin(settings), client)
        rising = Rising(path, follower)
        rising.digest = digest_of(path)
        app = make_app(Desk(settings, path, follower, Sender(settings, store, follower, client), rising))
        browser = app.test_client()
        print(f"{'CPU ms':>7} {'wall ms':>8}  median of 5")
        for page in PAGES:
            times = []
            for _ in range(5):
                cpu, wall = time.process_time(), time.perf_counter()
                assert browser.get(page).status_code == 200, page
                times.append((time.process_time() - cpu, time.perf_counter() - wall))
            cpu, wall = (1000 * statistics.median(column) for column in zip(*times, strict=True))
            print(f"{cpu:7.0f} {wall:8.0f}  {page}")


def intake(count: int, max_reviews: int, only_english: bool) -> None:
    """A real desk reads a backlog from Kafka. Its start is timed apart, on the empty topic."""
    servers = os.environ["TEST_BOOTSTRAP_SERVERS"]
    topics = Topics(servers)
    events = [(key, value, None) for key, value in labelled_events(count, 80_000, only_english)]
    print(f"{count:,} events of {sum(len(event[1]) for event in events) // count} bytes")
    for client in ("kafka-python", "librdkafka"):
        with fresh_topic(topics, 3) as topic, tempfile.TemporaryDirectory() as folder:
            settings = {"bootstrap_servers": servers, "input_topic": topic, "client": client}
            with DeskProcess(database=f"{folder}/desk.db", max_reviews=max_reviews, **settings) as desk:
                desk.wait_for('data-state="live"', "/status")
                process = psutil.Process(desk.process.pid)
                process.suspend()
                topics.write(f"{topic}.labelled", events)
                # Each partition is read in order, so the desk has them all once it has each one's last.
                last = {r.partition: r.key.decode() for r in topics.stream(f"{topic}.labelled")}
                cpu, wall = sum(process.cpu_times()[:2]), time.perf_counter()
                process.resume()
                for id_ in last.values():
                    while "<article" not in desk.get(f"/reviews?q=id:{id_}"):
                        time.sleep(0.5)
                cpu, wall = sum(process.cpu_times()[:2]) - cpu, time.perf_counter() - wall
                print(
                    f"{client}: {count / cpu:,.0f} a CPU second, {count / wall:,.0f} a second, "
                    f"{process.memory_info().rss / 1e6:.0f} MB"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["pages", "intake"])
    parser.add_argument("--reviews", type=int, default=1_000_000)
    parser.add_argument("--max-reviews", type=int, default=1_000_000, help="intake: a lower one evicts too")
    parser.add_argument("--only-english", action="store_true", help="intake: leave out other languages")
    parser.add_argument("--database", type=Path, default=Path.home() / ".cache/tonewire/bench-desk.db")
    options = parser.parse_args()
    if options.what == "pages":
        pages(options.reviews, options.database)
    else:
        intake(options.reviews, options.max_reviews, options.only_english)


if __name__ == "__main__":
    main()
