import json

import pytest

import tonewire
from tonewire_worker.cli.main import main

REVIEWS = """Review,Stars
booking fast smooth,5
app fast reliable,4
booking failed slow,1
app crashed slow,2
no stars,
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.csv").write_text(REVIEWS)
    return tmp_path


def test_train_then_explain(capsys):
    assert main(["train", "r.csv", "--algorithm", "naive-bayes", "--output", "m", "--name", "shop"]) == 0
    out, err = capsys.readouterr()
    assert "4 reviews: 2 negative, 2 positive" in out
    assert "no label: 1" in out
    assert "Wrote shop-" in out
    assert "100% Done" in err
    assert main(["explain", "booking app fast today", "--model", "m"]) == 0
    out = capsys.readouterr().out
    assert "positive (75%)" in out
    assert "unknown: today" in out


def test_flags_set_the_stages_and_explain_shows_them(capsys):
    flags = ["--ngrams", "2", "--drop-stop-words", "--no-stems", "--weighting", "tfidf"]
    assert main(["train", "r.csv", "--output", "m", *flags]) == 0
    assert main(["explain", "The app is not fast", "--model", "m"]) == 0
    out = capsys.readouterr().out
    assert "2 Stop words  app not fast" in out
    assert "3 Negation    app not NOT_fast" in out
    assert "tfidf of 1- to 2-grams, edges" in out


def test_a_model_is_continued_in_place():
    assert main(["train", "r.csv", "--algorithm", "naive-bayes", "--output", "m"]) == 0
    assert main(["train", "r.csv", "--from", "m", "--output", "m"]) == 0
    assert tonewire.load("m").classifier.parameters.header.examples == (4, 4)


def test_a_word_list_is_read(folder):
    (folder / "words.txt").write_text("lekker 1\nvies -1\n")
    assert main(["train", "r.csv", "--lexicon", "words.txt", "--output", "m"]) == 0
    assert tonewire.load("m").predict(["vies"])[0].label == "negative"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--output", "r.csv"], "is not a model"),
        (["--output", "absent/m"], "--output"),
        (["--output", "m", "--ngrams", "4"], "--ngrams"),
        (["--output", "m", "--from", "r.csv"], "r.csv is not a tonewire model"),
        (["--output", "m", "--from", "linear", "--algorithm", "nbsvm"], "cannot change"),
    ],
)
def test_a_slip_costs_nothing(folder, capsys, arguments, message):
    assert main(["train", "r.csv", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("r.csv", REVIEWS)]


def test_explain_shows_aspects_and_keeps_text_from_the_terminal(capsys):
    assert main(["explain", "Awful \x1b[2J app, but great staff", "--aspects", "example"]) == 0
    out = capsys.readouterr().out
    assert "service: positive" in out
    assert "app: negative" in out
    assert "\x1b" not in out


def test_explain_says_why_it_abstains(capsys):
    assert main(["explain", "?!"]) == 0
    assert "(no_text)" in capsys.readouterr().out


def test_explain_as_json(capsys):
    assert main(["explain", "not good", "--json"]) == 0
    explanation = json.loads(capsys.readouterr().out)
    assert (explanation["marked"], explanation["verdict"]["label"]) == (["not", "NOT_good"], "negative")


def test_a_bad_name_is_told_what_a_name_may_hold(capsys):
    assert main(["train", "r.csv", "--output", "m", "--name", "my shop"]) == 2
    assert "letters and digits" in capsys.readouterr().err


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_explain_warns_of_nothing_whatever_the_features_hashes():
    assert main(["explain", " ".join(map(str, range(3_000)))]) == 0
