"""The export, the desk and the digest agree on which version of a review stands."""

import json
import time
from contextlib import closing

import pytest

from tests.worker.desk.rig import Rig
from tonewire_worker.config.events import EventSettings
from tonewire_worker.desk.digest import Digest
from tonewire_worker.desk.digest.periods import Collector
from tonewire_worker.desk.digest.sources import EventReader
from tonewire_worker.events.dead_letter import source_headers
from tonewire_worker.kafka.records import Partition, PlainRecord, Records
from tonewire_worker.tools.export import Export

TOPIC = Partition("reviews.labelled", 0)
START = int(time.time() - 600) * 1000
NO_TIME, NO_SOURCE = "no time", "no source"

# Each change has its input offset, when it was written and labelled, its text, and maybe its input partition.
HISTORIES = {
    "redriven after its delete": ([(6, 20, 21, None), (5, 10, 90, "old")], []),
    "redriven after an edit in the same millisecond": ([(6, 10, 21, "new"), (5, 10, 90, "old")], ["new"]),
    "redriven, from a clock that is ahead": ([(6, 10, 21, "new"), (5, 15, 90, "old")], ["new"]),
    "edited after a clock that is far ahead": ([(5, 500, 11, "old"), (6, 20, 21, "new")], ["new"]),
    "a delete redriven after the review came back": ([(6, 20, 21, "new"), (5, 10, 90, None)], ["new"]),
    "two deletes, one redriven": ([(7, 30, 31, None), (5, 10, 90, None), (6, 20, 91, "old")], []),
    "deleted, and written again": ([(5, 10, 11, "old"), (6, 10, 11, None), (7, 10, 11, "new")], ["new"]),
    "labelled twice": ([(5, 10, 11, "first"), (5, 10, 90, "second")], ["second"]),
    "in a topic that was made again": ([(5, 10, 11, "old"), (6, 20, 21, None), (0, 50, 51, "new")], ["new"]),
    "redriven from another partition": ([(1, 20, 21, None, 1), (5, 10, 90, "old")], []),
    "edited with no time": ([(5, 10, 11, "old"), (6, NO_TIME, 21, "new")], ["new"]),
    "deleted by another program": ([(5, 500, 11, "old"), (NO_SOURCE, 20, 21, None)], []),
    "written after another program's delete": ([(NO_SOURCE, 20, 21, None), (5, 10, 90, "new")], ["new"]),
    "redriven after its delete and another program's": (
        [(6, 20, 21, None), (NO_SOURCE, 30, 31, None), (5, 10, 90, "old")],
        [],
    ),
}


def record(place, offset, written, labelled, text, partition=0, key=b"1"):
    """What the worker writes for a record of one review. No text stands for a delete."""
    written = -1 if written == NO_TIME else START + written
    if text is None:
        original = PlainRecord("in", partition, offset, written, key, None)
        headers = None if offset == NO_SOURCE else source_headers(original)
        return PlainRecord(*TOPIC, place, START + labelled, key, None, headers)
    source = {"topic": "in", "partition": partition, "offset": offset, "timestamp": written}
    event = {"id": 1, "label": "negative", "model": "m", "source": source, "review": {"text": text}}
    return PlainRecord(*TOPIC, place, START + labelled, key, json.dumps(event).encode())


@pytest.fixture(params=["export", "desk", "digest"])
def texts_in(request, tmp_path, monkeypatch):
    """Gives the texts of the reviews that one of the three shows, after some runs of records."""

    def export(runs):
        with closing(Export(EventSettings())) as export:
            export.add_labelled(runs)
            return next(export.tables()).get("text", [])

    def desk(runs):
        for run in runs:
            # A new desk for each run, since it must remember a tombstone when it restarts.
            with closing((rig := Rig(tmp_path)).store):
                rig.follower.take([(TOPIC, run)], {})
                texts = [text for [text] in rig.store.file.connection.execute("SELECT text FROM reviews")]
        return texts

    def digest(runs):
        monkeypatch.setattr(Digest, "of", lambda periods: periods)
        periods = EventReader(EventSettings(), Collector(3_600, 3_600, START + 1_000)).read_topic(runs)
        return [text for row, (_, text) in periods.quotes.items() if periods.recent[row]]

    return {"export": export, "desk": desk, "digest": digest}[request.param]


@pytest.mark.parametrize(("run_size", "key"), [(1, b"1"), (2, b'{"pk":1}'), (9, b"1")])
@pytest.mark.parametrize(("changes", "texts"), HISTORIES.values(), ids=HISTORIES)
def test_the_inputs_order_says_which_version_stands(texts_in, changes, texts, run_size, key):
    records = Records.of([record(place, *change, key=key) for place, change in enumerate(changes)])
    assert texts_in([records[at : at + run_size] for at in range(0, len(records), run_size)]) == texts
