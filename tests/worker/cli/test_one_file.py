"""One TOML file serves every command, and each of them reads the same review from the same event."""

import json
import tomllib

import pytest

import tonewire
from tests.support.events import record
from tests.worker.events.reading import read_one
from tonewire_worker.cli import SUMMARIES
from tonewire_worker.cli.main import main
from tonewire_worker.cli.settings import read_settings
from tonewire_worker.events.review import ReviewReader

FILE = """
model = "linear"
group = "shop"
input_topic = ["shop.reviews"]
id_field = "ref"
text_field = "said.body"
title_field = "said.heading"
rating_field = "said.marks"
rating_scale = 10
output_fields = ["ref", "said"]

file = "reviews.jsonl"
files = ["reviews.jsonl"]
text = "Lovely."
output = "mine.model"
learned_model = "learned.model"
relabel_to = "shop.relabelled"
relabel_since = 2027-01-01
export_output = "labels.csv"
"""
# The fields with the usual names say the opposite, so a command that guessed would get every review wrong.
GOOD, BAD = ("Excellent, I love it.", "Wonderful"), ("Terrible, a waste of money.", "Awful")
EVENTS = [
    {"ref": f"r-{n}", "said": {"body": body, "heading": heading, "marks": marks}, "email": "a@example.com"}
    | {"id": n, "text": other[0], "title": other[1], "rating": stars}
    for n, ((body, heading), other, marks, stars) in enumerate([(GOOD, BAD, 9, 1), (BAD, GOOD, 4, 5)] * 10)
]


@pytest.fixture(autouse=True)
def one_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TONEWIRE_CONFIG", "tonewire.toml")
    (tmp_path / "tonewire.toml").write_text(FILE)
    (tmp_path / "reviews.jsonl").write_text("".join(json.dumps(event) + "\n" for event in EVENTS))


def test_every_command_takes_the_file_and_has_the_same_value_for_each_key():
    everyone = [read_settings(command, []) for command in SUMMARIES]
    for key in tomllib.loads(FILE):
        assert len({repr(getattr(each, key)) for each in everyone if key in type(each).model_fields}) == 1


def test_label_gives_what_the_worker_would(capsys):
    reader = ReviewReader(read_settings("run", []))
    assert main(["label"]) == 0
    printed = capsys.readouterr().out
    assert "example.com" not in printed
    for event, line in zip(EVENTS, map(json.loads, printed.splitlines()), strict=True):
        id_, text, rated, copy = read_one(reader, record(event))
        verdict = tonewire.load("linear").predict([text])[0]
        assert (line["id"], line["label"], line["review"]) == (id_, rated, json.loads(copy))
        assert line["confidence"] == pytest.approx(verdict.confidence, abs=1e-3)


def test_evaluate_scores_the_same_text_against_the_same_rating(capsys):
    assert main(["evaluate", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == 1
    assert main(["evaluate", "--json", "--text-column", "text"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] < 1


def test_train_learns_from_the_same_text_and_rating():
    assert main(["train", "--algorithm", "naive-bayes"]) == 0
    verdicts = tonewire.load("mine.model").predict([*GOOD, *BAD])
    assert [verdict.label for verdict in verdicts] == ["positive", "positive", "negative", "negative"]
