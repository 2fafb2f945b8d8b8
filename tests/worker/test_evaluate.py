import csv
import json
import random
import subprocess
from html import unescape

import pytest
from pytest import approx

from tests.support.programs import require_program
from tonewire.training import ALGORITHMS, TrainingOptions, train
from tonewire_worker.cli.main import main

MARKUP = "<img src=x onerror=alert(1)></style><b>"
WORDS = {"positive": ["good", "great", "excellent"], "negative": ["bad", "awful", "terrible"]}


def save(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return str(path)


@pytest.fixture(scope="module")
def textbook(tmp_path_factory):
    """P(positive) is 0.8 for `smooth reliable`, and 0.2 for `crashed failed`."""
    texts = ["booking fast smooth", "app fast reliable", "booking failed slow", "app crashed slow"]
    labels = ["Positive", "Positive", "Negative", "Negative"]
    path = tmp_path_factory.mktemp("model") / "textbook.model"
    train(texts, labels, TrainingOptions(algorithm="naive-bayes")).save(path)
    return ["--model", str(path)]


@pytest.fixture
def ten(tmp_path):
    praise, complaint = "smooth reliable", "crashed failed"
    rows = [(praise, "POSITIVE")] * 4 + [(complaint, "pos")] + [(praise, "neg")] * 2
    return save(tmp_path / "ten.csv", rows + [(complaint, "negative")] * 3)


@pytest.fixture
def easy(tmp_path):
    choose = random.Random(1).choice
    labels = [*WORDS] * 40
    rows = [(f"the room {n} was {choose(WORDS[label])}", label) for n, label in enumerate(labels)]
    return save(tmp_path / "easy.csv", rows)


@pytest.fixture
def evaluate(capsys):
    def evaluate(*arguments):
        assert main(["evaluate", *map(str, arguments), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return evaluate


def test_a_transformer_is_not_fine_tuned_here(easy, capsys):
    assert main(["evaluate", easy, "--folds", "2", "--algorithm", "transformer"]) == 2
    assert "`tonewire train`" in capsys.readouterr().err


def test_a_model_that_is_not_scored_is_pointed_out(evaluate, easy, textbook):
    notes = evaluate(easy, *textbook, "--folds", 2, "--algorithm", "naive-bayes")["notes"]
    assert any("--model had no effect" in note for note in notes)


def test_the_textbook_figures(evaluate, ten, textbook):
    result = evaluate(ten, *textbook)
    assert result["confusion"] == {
        "negative": {"negative": 3, "positive": 2},
        "positive": {"negative": 1, "positive": 4},
    }
    assert (result["accuracy"], result["polarity_accuracy"], result["majority_baseline"]) == (0.7, 0.7, 0.5)
    assert result["macro_f1"] == approx((8 / 11 + 2 / 3) / 2)
    assert result["expected_calibration_error"] == approx(0.1, abs=1e-3)
    assert result["notes"] == []


def test_the_terminal_shows_the_matrix_and_the_baseline(ten, textbook, capsys):
    assert main(["evaluate", ten, *textbook]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert "Accuracy 70.0% 95% interval 39.7% to 89.2%" in lines
    assert "Majority baseline 50.0% always negative" in lines
    assert "positive 1 4 66.7% 80.0% 72.7% 5" in lines


def test_files_are_scored_apart_and_together(evaluate, ten, textbook, tmp_path):
    other = save(tmp_path / "other.csv", [("smooth", "positive"), ("zzz", "positive"), ("fast", "")])
    result = evaluate(ten, other, *textbook)
    assert [(each["accuracy"], each["abstentions"]) for each in result["files"]] == [(0.7, 0), (0.5, 1)]
    assert result["accuracy"] == result["polarity_accuracy"] == approx(8 / 12)
    assert (result["mean_of_files"]["accuracy"], result["unlabelled"]) == (approx(0.6), 1)


def test_two_labels_against_a_model_of_three(evaluate, tmp_path):
    texts, labels = ["good", "good fine", "fine fine", "bad"], ["positive", "positive", "neutral", "negative"]
    train(texts, labels, TrainingOptions(algorithm="naive-bayes")).save(tmp_path / "three.model")
    rows = [("good", "positive"), ("fine fine fine", "positive"), ("bad", "negative")]
    result = evaluate(save(tmp_path / "two.csv", rows), "--model", tmp_path / "three.model")
    assert (result["accuracy"], result["polarity_accuracy"]) == (approx(2 / 3), 1)
    assert result["macro_f1"] == approx((2 / 3 + 1) / 2)
    assert "No review is labelled 'neutral'" in result["notes"][0]


def test_labels_that_the_model_lacks(evaluate, textbook, tmp_path, capsys):
    some = save(tmp_path / "some.csv", [("fast", "positive"), ("fast", "mixed")])
    assert "no label 'mixed'" in evaluate(some, *textbook)["notes"][0]
    numbers = save(tmp_path / "numbers.csv", [("fast", 1), ("slow", 0)])
    assert main(["evaluate", numbers, *textbook]) == 2
    assert "--label-map" in capsys.readouterr().err
    assert evaluate(numbers, *textbook, "--label-map", "0=negative,1=positive")["accuracy"] == 1


def test_comparing_cross_validates_every_algorithm(evaluate, easy):
    result = evaluate(easy, "--compare", "--folds", 2)
    assert (result["folds"], result["reviews"], list(result["algorithms"])) == (2, 80, list(ALGORITHMS))
    assert all(each["accuracy"] > 0.9 for each in result["algorithms"].values())


def test_cross_validation_cannot_learn_its_test_from_copies(evaluate, tmp_path):
    rows = [(f"the {word}", [*WORDS][n % 2]) for n, word in enumerate("abcdefghijklmnopqrst")] * 5
    result = evaluate(save(tmp_path / "copies.csv", rows), "--folds", 5, "--algorithm", "naive-bayes")
    assert result["accuracy"] <= 0.5


def test_training_on_the_test_file_is_pointed_out(evaluate, easy):
    result = evaluate(easy, "--train", easy, "--algorithm", "naive-bayes")
    assert result["model"].startswith("naive-bayes-")
    assert result["notes"] == ["Reviews that are also in the training data, and so flatter the model: 80."]


def test_the_report_overwrites_no_data(ten, easy, capsys):
    assert main(["evaluate", "--report", ten, easy]) == 2
    assert "not overwritten" in capsys.readouterr().err


def test_a_report_with_only_abstentions(evaluate, textbook, tmp_path):
    path = save(tmp_path / "a.csv", [("zzz", "positive")])
    result = evaluate(path, *textbook, "--report", tmp_path / "a.html")
    assert (result["accuracy"], result["polarity_accuracy"], result["expected_calibration_error"]) == (
        0,
        0,
        None,
    )
    assert "No answer was wrong" in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_the_report_in_a_browser(evaluate, easy, tmp_path):
    browser = require_program("chromium", "chromium-browser")
    rows = [(f"great {MARKUP}", "negative"), ("awful", "negative"), ("good", "positive"), ("bad", MARKUP)]
    page = tmp_path / "report.html"
    flags = ["--train", easy, "--algorithm", "naive-bayes", "--curve-reviews", 60, "--report", page]
    curves = evaluate(save(tmp_path / "test.csv", rows), *flags)["learning_curves"]
    assert [[size for size, _ in curve["points"]] for curve in curves] == [[20, 60]] * 10
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = [browser, "--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}", *offline]
    dom = subprocess.run(
        [*command, "--dump-dom", page.as_uri()], capture_output=True, check=True
    ).stdout.decode()
    for section in ("matrix", "reliability", "learning", "phrases", "mistakes"):
        assert f'<section id="{section}">' in dom
    assert ">great</mark>" in dom
    assert MARKUP in unescape(dom)
    assert not any(tag in dom for tag in ("<img", "<script", "<link", "http://", "https://"))


def test_rows_with_stars_and_no_text_are_left_out_and_counted(evaluate, textbook, tmp_path, capsys):
    path = tmp_path / "stars.csv"
    path.write_text("review,stars\nsmooth reliable,5\n,5\n ,1\nzzz,1\n")
    result = evaluate(path, *textbook)
    assert (result["reviews"], result["without_text"]) == (2, 2)
    assert (result["accuracy"], result["share_answered"]) == (0.5, 0.5)
    assert main(["evaluate", str(path), *textbook]) == 0
    shown = capsys.readouterr().out
    assert "no text: 2" in shown and "text 'review'" in shown and "rating 'stars'" in shown
