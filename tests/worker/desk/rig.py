"""A desk whose Kafka is two lists, and the events to give it."""

import html
import json
import re
import time
from collections import Counter
from types import SimpleNamespace

from tonewire_worker.config.desk import DeskSettings
from tonewire_worker.desk.database import Database
from tonewire_worker.desk.decisions import Sender
from tonewire_worker.desk.follower import Follower, Status
from tonewire_worker.desk.rising import Rising
from tonewire_worker.desk.store import Store
from tonewire_worker.desk.web import make_app
from tonewire_worker.desk.web.visit import Desk
from tonewire_worker.errors import Outage
from tonewire_worker.kafka.records import Partition, PlainRecord

LABELS = ("negative", "neutral", "positive")


def event(id_, text="Some words", label="negative", age=60, rating=None, **more):
    """A labelled event whose review is `age` seconds old."""
    return {
        "id": id_,
        "label": label,
        "confidence": label and 0.9,
        "scores": dict.fromkeys(LABELS, 1 / 3) if label else {},
        "model": "live-1",
        "source": {"timestamp": int((time.time() - age) * 1000)},
        "review": {"text": text, "rating": rating},
    } | more


class Rig:
    def __init__(self, folder, **settings):
        self.settings = DeskSettings(**{"feedback_topic": "feedback"} | settings)
        self.path = folder / "desk.db"
        limits = self.settings.desk_retention.total_seconds(), self.settings.desk_max_reviews
        self.store = Store(Database(self.path, "tests"), *limits)
        self.follower = Follower(self.settings, self.store, None, self)
        self.follower.status = Status("live")
        self.rising = Rising(self.path, self.follower)
        sender = Sender(self.settings, self.store, self.follower, self)
        self.browser = make_app(
            Desk(self.settings, self.path, self.follower, sender, self.rising)
        ).test_client()
        self.sent, self.is_down, self._offsets = [], False, Counter()

    def producer(self, *_):
        return SimpleNamespace(send=self._send, close=lambda: None)

    def _send(self, outgoing):
        if self.is_down:
            raise Outage("no broker answers.")
        self.sent += [json.loads(value) for _, value, _, _ in outgoing["feedback"]]

    def read(self, *events, topic="reviews.labelled", partition=0, age=0):
        """One poll. An event is a dict, bytes, or a (key, event) pair whose event may be None."""
        source, records = Partition(topic, partition), []
        for each in events:
            key, value = each if isinstance(each, tuple) else (None, each)
            value = json.dumps(value).encode() if isinstance(value, dict) else value
            at = int((time.time() - age) * 1000)
            records.append(PlainRecord(*source, self._offsets[source], at, key, value))
            self._offsets[source] += 1
        self.follower.take([(source, records)], {source: self._offsets[source]})

    def feedback(self, *events, age=0):
        self.read(*events, topic="feedback", age=age)

    def page(self, path, status=200):
        response = self.browser.get(path)
        assert response.status_code == status, response.text
        return response.text

    def post(self, path, **form):
        return self.browser.post(
            path, data=form, headers={"Origin": "http://localhost"}, follow_redirects=True
        )

    def listed(self, path="/reviews", **query):
        """The ids on the page, in order."""
        response = self.browser.get(path, query_string=query or None)
        assert response.status_code == 200, response.text
        return list(map(html.unescape, re.findall(r'<a class="id"[^>]*><bdi>(.*?)</bdi>', response.text)))

    def handle(self, id_):
        return field(self.page(f"/reviews?q=id:{id_}"), "review")


def field(page, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', page)[1])


def words(page):
    """What a person reads."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


def links(page):
    """Each link to a list of reviews, with its words."""
    found = re.findall(r'<a [^>]*href="(/reviews\?[^"]*)"[^>]*>(.*?)</a>', page, re.DOTALL)
    return [(html.unescape(url), words(inner)) for url, inner in found]
