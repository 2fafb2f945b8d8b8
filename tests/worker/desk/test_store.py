import random
import sqlite3
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.worker.desk.rig import LABELS, Rig, event, words
from tonewire.errors import TonewireError
from tonewire_worker.desk import database, lists
from tonewire_worker.desk.database import Database, Outcome, read_state, write_state
from tonewire_worker.desk.store import StoredReview, Tombstone
from tonewire_worker.errors import Outage
from tonewire_worker.events.versions import Change


def test_the_newest_review_is_first_whatever_the_order_of_arrival(desk):
    desk.read(event("middle", age=50), event("old", age=90))
    desk.read(event("new", age=10), event("ahead", age=-9_999), partition=1, age=20)
    assert desk.listed() == ["ahead", "new", "middle", "old"]
    assert desk.listed(last="1h", to="2200-01-01") == desk.listed()


def test_an_edit_replaces_the_review_and_its_words(desk):
    desk.read(event(7, "The seat was broken", segments={"route": "north"}))
    desk.read(event("7", "They mended it", "positive", age=30))
    assert desk.listed() == desk.listed(q="mended", label="positive") == ["7"]
    assert desk.listed(q="broken") == desk.listed(label="negative") == []
    assert "north" not in desk.page("/reviews")


def test_an_older_version_from_another_partition_replaces_nothing(desk):
    desk.read(event("a", "second", age=10))
    desk.read(event("a", "first", age=90), partition=1)
    assert desk.listed(q="second") == ["a"]


def test_a_tombstone_removes_the_reviews_that_came_before_it_with_its_key(desk):
    desk.read((b"a", event("a")), (b'{"pk":2}', event("b")), (b"other", event("c")))
    desk.read((b"a", None), (b'{"pk":2}', None), (b"c", None), (None, None))
    assert desk.listed() == ["c"]
    desk.read((b"d", event("d")), (b"d", None), (b"e", None), (b"e", event("e", age=5)))
    assert desk.listed() == desk.listed(q="words") == ["e", "c"]


def test_records_that_are_no_labelled_events_cost_only_themselves(desk):
    junk = [b"\xff", b"[]", {"id": "x"}, event("y", evidence=[7]), event("z", segments={"a": []})]
    desk.read(*junk, event(2**70))
    desk.feedback(b"{", {"id": "x", "label": "splendid"})
    assert desk.listed() == [str(2**70)]


def test_the_oldest_reviews_go_past_either_limit(make_desk):
    desk = make_desk(desk_retention="1h", desk_max_reviews=3)
    desk.read(event("expired", age=4_000), event("a", age=50))
    assert desk.listed() == ["a"]
    desk.read(*[event(name, age=40 - place) for place, name in enumerate("bcde")])
    assert desk.listed() == desk.listed(q="words") == ["e", "d", "c"]


@pytest.mark.parametrize(("limit", "kept"), [(9, [b"newer", b"newest"]), (1, [b"newest"])])
def test_the_oldest_tombstones_go_past_either_limit(make_desk, limit, kept):
    store, now = make_desk(desk_retention="1h", desk_max_reviews=limit).store, int(time.time() * 1000)
    ages = {b"expired": 4_000_000, b"newer": 2, b"newest": 1}
    with store.writing() as db:
        store.add_reviews([], [Tombstone(key, 0, Change(None, 0, 0, now - age)) for key, age in ages.items()])
        store.forget_oldest_feedback_and_tombstones()
        assert sorted(key for [key] in db.execute("SELECT key FROM deletions")) == kept


def test_feedback_relabels_its_review_whichever_comes_first(desk):
    desk.read(event("a"))
    desk.feedback({"id": "a", "label": "positive"}, {"id": "b", "label": "pos", "kind": "correction"})
    desk.read(event("b", age=30))
    assert desk.listed(label="positive") == desk.listed(only="corrected") == ["b", "a"]


def test_feedback_on_earlier_words_does_not_label_an_edited_review(desk):
    desk.read(event("a", "first", age=90))
    correction = {"id": "a", "label": "neutral", "kind": "correction"}
    desk.feedback(correction, age=60)
    desk.read(event("a", "first", age=45))
    assert desk.listed(label="neutral") == ["a"]
    desk.read(event("a", "second", "positive", age=30))
    assert desk.listed(label="positive") == ["a"]
    desk.feedback(correction)
    assert desk.listed(label="neutral") == ["a"]


@pytest.mark.parametrize("seed", range(5))
def test_any_history_leaves_the_index_and_the_counts_in_step_with_the_reviews(desk, seed):
    chance, expected, given = random.Random(seed), {}, {}
    desk.read(event("first"), (b"first", None))
    for step in range(25):
        batch = []
        for _ in range(chance.randint(1, 6)):
            id_, word, label = (
                chance.choice("abcdefgh"),
                chance.choice(["café", "晚点"]),
                chance.choice(LABELS),
            )
            is_deleted = chance.random() < 0.3
            batch.append((id_.encode(), None if is_deleted else event(id_, word, label, age=900 - step)))
            expected[id_] = None if is_deleted else (word, label)
        desk.read(*batch)
        id_, label = chance.choice("abcdefgh"), chance.choice([*LABELS, None])
        desk.feedback(
            {"id": id_, "kind": "correction"} | ({"label": label} if label else {"withdrawn": True})
        )
        given[id_] = label
    held = {id_: (each[0], given.get(id_) or each[1]) for id_, each in expected.items() if each}
    for word in ("café", "晚点"):
        for label in LABELS:
            assert set(desk.listed(q=word, label=label)) == {i for i in held if held[i] == (word, label)}
    assert f"{len(held)} review" in words(desk.page("/reviews"))
    with database.reading(desk.path) as db:
        assert lists.choices(db, "label") == sorted({label for _, label in held.values()})


def test_a_batch_that_fails_leaves_nothing_behind(desk):
    with pytest.raises(Outage), desk.store.writing():
        outcome = Outcome("live-1", "negative", "negative", None)
        desk.store.add_reviews(
            [StoredReview("a", None, 0, Change(None, 0, 0, 0), 2**41, outcome, [], "", b"")], []
        )
        raise Outage("the schema registry is down")
    desk.read(event("b"))
    assert desk.listed(label="negative") == ["b"]


def test_the_file_can_be_read_while_it_is_being_replaced(desk):
    with ThreadPoolExecutor() as pool:
        replacing = pool.submit(lambda: [desk.store.start_afresh() for _ in range(40)])
        while not replacing.done():
            with database.reading(desk.path) as db:
                assert lists.choices(db, "label") == []
        replacing.result()


def test_only_the_owner_can_read_the_files(desk):
    desk.read(event("a"))
    modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in desk.path.parent.iterdir()}
    assert modes == dict.fromkeys(["desk.db", "desk.db-wal", "desk.db-shm", "desk.db.lock"], 0o600)


def marked(path, built_with):
    """Whether the file still has the mark that the last call left."""
    with closing(Database(path, built_with)) as file, file.connection as db:
        was_marked = read_state(db, "mark", False)
        write_state(db, "mark", True)
    return was_marked


def test_the_file_is_kept_unless_its_version_or_settings_differ_or_it_is_damaged(tmp_path, monkeypatch):
    path = tmp_path / "new folder" / "desk.db"
    assert [marked(path, settings) for settings in "aabb"] == [False, True, False, True]
    monkeypatch.setattr(database, "FORMAT_VERSION", database.FORMAT_VERSION + 1)
    assert [marked(path, "b"), marked(path, "b")] == [False, True]
    path.write_bytes(path.read_bytes()[:100] + b"\xff" * 9_000)
    assert [marked(path, "b"), marked(path, "b")] == [False, True]


def test_a_file_of_format_1_keeps_its_reviews_and_takes_edits_and_tombstones(tmp_path):
    first = Rig(tmp_path)
    first.read(
        *(event(name, f"{name} seat", age=90 - at) for at, name in enumerate(["kept", "edited", "gone"]))
    )
    with first.store._db as db:
        columns = "position, id, key, 0 AS partition, offset, edited, edits, outcome, tags, text, details"
        rows = db.execute(f"SELECT {columns} FROM reviews").fetchall()
        db.executescript("""
            DROP TABLE deletions; DROP TABLE reviews;
            CREATE TABLE reviews (
                position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, key BLOB, partition, offset, edited,
                edits, outcome INTEGER NOT NULL, tags TEXT, text TEXT, details BLOB
            );
            CREATE INDEX reviews_by_outcome ON reviews (outcome);
        """)
        db.executemany(f"INSERT INTO reviews VALUES ({database.placeholders(11)})", rows)
        write_state(db, "built_with", [1, *read_state(db, "built_with")[1:]])
    first.store.close()

    desk = Rig(tmp_path)
    assert desk.listed(q="seat") == ["gone", "edited", "kept"]
    desk.read(event("edited", "mended", age=5), event("kept", "an older version", age=500), (b"gone", None))
    assert (desk.listed(q="seat"), desk.listed(q="mended")) == (["kept"], ["edited"])
    desk.store.close()


def test_a_file_that_is_not_the_desks_own_is_left_alone(tmp_path):
    path = tmp_path / "customers.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("CREATE TABLE customers (name)")
    before = path.read_bytes()
    with pytest.raises(TonewireError, match="is not a desk's database"):
        Database(path, "")
    assert path.read_bytes() == before


def test_two_desks_cannot_share_a_file(desk):
    with pytest.raises(TonewireError, match="another desk is using"):
        Database(desk.path, "other settings")
