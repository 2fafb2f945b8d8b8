import json
import subprocess
import sys
import tomllib

import pytest

import tonewire
from tests.support.events import change, connect, record
from tonewire.files import read_batches, read_reviews
from tonewire.limits import MAX_TEXT_BYTES
from tonewire_worker.cli.main import main
from tonewire_worker.config.events import EventSettings
from tonewire_worker.events.labelled import write_events
from tonewire_worker.events.review import ReviewReader
from tonewire_worker.kafka.records import Records

COMMAND = [sys.executable, "-m", "tonewire_worker", "label", "--model", "linear"]


@pytest.fixture
def label(tmp_path, capfd):
    def label(name, content, *flags):
        (tmp_path / name).write_text(content, encoding="utf-8")
        code = main(["label", str(tmp_path / name), "--model", "linear", *flags])
        out, error = capfd.readouterr()
        return code, [json.loads(line) for line in out.split("\n")[:-1]], error

    return label


def test_each_review_gets_the_models_verdict_in_order(label):
    texts = ["Excellent, I love it", "Terrible, a waste of money", "", '100% "great"\n😀'] * 1000
    rows = [{"id": index, "text": text, "more": {"a": [1]}} for index, text in enumerate(texts)]
    code, events, _ = label("a.jsonl", "\n".join(map(json.dumps, rows)))
    assert code == 0
    assert [event["label"] for event in events] == [
        each.label for each in tonewire.load("linear").predict(texts)
    ]
    assert [event["review"] for event in events] == rows
    assert [(event["id"], event["source"]["line"]) for event in events] == [(n, n + 1) for n in range(4000)]
    assert [event["label"] for event in events[:3]] == ["positive", "negative", None]
    assert events[2]["reason"] == "no_text"


def test_a_table_keeps_every_cell_and_its_ratings_are_not_judged(label):
    code, [event], _ = label("a.csv", "Said;Score;Stars;\nAwful;97;x;a note\n", "--text-column", "said")
    assert (code, event["id"], event["label"]) == (0, None, "negative")
    assert event["review"] == {"Said": "Awful", "Score": "97", "Stars": "x", "column 4": "a note"}


@pytest.mark.parametrize("rest", ["", ', "price": NaN, "cut": "\\ud83d"'])
def test_a_long_number_as_id_keeps_every_digit(label, rest):
    _, [event], _ = label("a.jsonl", f'{{"id": {10**25 + 1}, "text": "Great"{rest}}}')
    assert event["id"] == event["review"]["id"] == 10**25 + 1


def test_a_bad_row_keeps_its_place_and_stops_nothing(label):
    long = "é" * (MAX_TEXT_BYTES // 2 + 1)
    lines = ['{"text": "Great"}', '{"text": "cut', "7", json.dumps({"text": long}), '{"text": "Awful"}']
    code, events, error = label("a.jsonl", "\n".join(lines))
    assert [event.get("reason") or event["label"] for event in events] == [
        "positive",
        *["unreadable"] * 3,
        "negative",
    ]
    assert [event["review"] for event in events[1:4]] == [
        {"unreadable": '{"text": "cut'},
        {"unreadable": 7},
        {"text": long},
    ]
    assert code == 2
    assert "line 2 cannot be read" in error
    assert "could not be read: 3" in error


def test_an_empty_file_has_no_lines(label):
    assert label("a.csv", "") == label("a.csv", "id,text\n") == (0, [], "")


def test_a_missing_file_is_named_before_anything_is_compiled(tmp_path, capsys, monkeypatch):
    monkeypatch.delattr(tonewire.Model, "predict")
    assert main(["label", str(tmp_path / "absent.csv")]) == 2
    assert "absent.csv: cannot be read: No such file" in capsys.readouterr().err


@pytest.mark.parametrize(
    "pieces",
    [
        [b"Great\n", b"Awful\n"],
        [b'{"text": "Great"}\n', b'{"text": "Awful"}\n'],
        [b'id,text\n1,Great\n2,"Awful\n', b'and bad"\n'],
        [b'[\n{"text": "Great"}', b', {"text": "Awful"}]'],
    ],
    ids=["lines", "jsonl", "csv", "json"],
)
def test_a_slow_pipe_gets_each_answer_before_the_next_review(pieces):
    with subprocess.Popen(
        [*COMMAND, "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        for piece, expected in zip(pieces, ["positive", "negative"], strict=True):
            process.stdin.write(piece)
            assert json.loads(process.stdout.readline())["label"] == expected
    assert process.returncode == 0


REVIEW = {"ref": 7, "title": "Kettle", "by": {"Email": "a@example.com", "land": "NZ"}, "said": {"a": "Awful"}}


def with_config(tmp_path, toml):
    (tmp_path / "worker.toml").write_text('input_topic = "reviews"\n' + toml)
    return "--config", str(tmp_path / "worker.toml")


@pytest.mark.parametrize(
    ("toml", "event"),
    [
        ('text_field = "said.a"\nid_field = "ref"\noutput_fields = ["by.land"]', REVIEW),
        (
            'text_field = ["said.a", "title"]\ntitle_field = "none"\ndrop_fields = "by.email"',
            REVIEW | {"id": 1},
        ),
        (
            'text_field = "body"\nsegment = "land=by.land"',
            {"id": 1, "body": "Awful", "headline": "Superb"} | REVIEW,
        ),
        ('text_field = "said.a"\nid_field = "ref"', connect(REVIEW)),
        ('text_field = "said.a"\nid_field = "ref"\ndebezium = true', connect(change("u", REVIEW))),
        ('text_field = "said.a"\nid_field = "ref"', REVIEW | {"said": '{"a": "Awful"}'}),
        (
            "debezium = true",
            change("u", {"id": 1, "title": "Superb", "text": "__debezium_unavailable_value"}),
        ),
    ],
    ids=range(7),
)
def test_the_workers_settings_mean_the_same_here(label, tmp_path, toml, event):
    code, [line], _ = label("a.jsonl", json.dumps(event) + "\n", *with_config(tmp_path, toml))
    reviews, _ = ReviewReader(EventSettings(**tomllib.loads(toml))).read_all(Records.of([record(event)]))
    [expected] = write_events(reviews, tonewire.load("linear").predict(reviews.texts).to_json())
    assert code == 0
    assert line | {"source": None} == json.loads(expected) | {"source": None}


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv", "out.xlsx", "out.parquet"])
@pytest.mark.parametrize("toml", ['drop_fields = ["email"]', 'output_fields = ["text"]'])
def test_an_excluded_field_is_in_no_output_even_from_a_broken_row(label, tmp_path, toml, output):
    content = "id,text,Email\n1,Awful,a@example.com\n2,Good, cheap,b@example.com\n"
    code, _, error = label("a.csv", content, *with_config(tmp_path, toml), "--output", str(tmp_path / output))
    written = [batch.rows for batch in read_batches(tmp_path / output)]
    assert code == 2 and "Awful" in str(written) and "unreadable" in str(written)
    assert "example.com" not in str(written) + error


def test_a_misspelt_field_to_drop_is_named(label):
    _, _, error = label("a.csv", "text,email\nFine,a@example.com\n", "--drop-fields", "emial")
    assert "found no 'emial' among 'text', 'email'" in error
    _, _, error = label("a.csv", "text,email\nFine,a@example.com\n", "--output-fields", "txet,email")
    assert error.count("found no") == 1 and "--output-fields: found no 'txet'" in error


def test_a_column_that_comes_twice_is_dropped_twice(label):
    _, [event], _ = label("a.csv", "email,text,Email,email\na,Fine,b,c\n", "--drop-fields", "email")
    assert event["review"] == {"text": "Fine"}


def test_a_table_that_is_labelled_again_keeps_all_but_its_verdicts(label, tmp_path):
    content = "text,tonewire_score_bug,tonewire_agreed,tonewire_segment_land\nFine,0.5,yes,NZ\n"
    label("a.csv", content, "--output", str(tmp_path / "out.csv"))
    [review] = read_reviews(tmp_path / "out.csv")
    assert list(review.record)[:4] == ["text", "tonewire_agreed", "tonewire_segment_land", "tonewire_label"]


def test_a_table_of_no_reviews_has_a_header(label, tmp_path):
    label("a.csv", "id,text\n", "--output", str(tmp_path / "out.csv"))
    assert (tmp_path / "out.csv").read_text("utf-8-sig").startswith("tonewire_label,")


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx", "out.parquet"])
def test_a_table_has_the_users_columns_and_then_the_verdicts(label, tmp_path, output):
    rows = [
        {"id": "007", "label": "bug", "text": "Terrible, a waste", "by": {"land": "NZ"}},
        {"id": "8", "stars": 5},
    ]
    code, lines, error = label("a.json", json.dumps(rows), "--output", str(tmp_path / output))
    first, second = (review.record for review in read_reviews(tmp_path / output))
    verdict = tonewire.load("linear").predict(["Terrible, a waste"]).to_dict()
    assert (code, lines) == (0, []) and f"{output}: 2." in error
    assert list(first) == [
        "id",
        "label",
        "text",
        "by.land",
        "stars",
        *(f"tonewire_{name}" for name in verdict),
    ]
    assert [first[name] for name in ("id", "label", "by.land", "tonewire_label")] == [
        "007",
        "bug",
        "NZ",
        "negative",
    ]
    assert float(first["tonewire_confidence"]) == verdict["confidence"][0]
    assert second["tonewire_reason"] == "no_text"


def test_the_output_is_never_the_input_or_of_an_unknown_kind(label, tmp_path):
    assert "being read" in label("a.csv", "text\nFine\n", "--output", str(tmp_path / "a.csv"))[2]
    assert "end the file's name" in label("a.csv", "text\nFine\n", "--output", str(tmp_path / "a.xls"))[2]
    assert [path.read_text() for path in tmp_path.iterdir()] == ["text\nFine\n"]


def test_it_says_which_columns_it_read_and_gives_times_and_segments(label):
    content = "Review ID,Date,Route,Pros,Cons\nr1,1970-01-02,North,Superb,Awful\nr2,03/04/2026,,Fine,\n"
    flags = "--text-column", "Pros", "--text-column", "Cons", "--segment", "route=Route"
    _, events, error = label("a.csv", content, *flags)
    columns, odd_times = error.splitlines()
    assert columns == "Columns: text 'Pros' + 'Cons', no title, id 'Review ID', time 'Date'."
    assert "needs: 1. The first is in line 3: '03/04/2026'" in odd_times
    assert (
        events[0]["scores"]
        == json.loads(b"{%b}" % tonewire.load("linear").predict(["Superb\nAwful"]).to_json()[0])["scores"]
    )
    assert [(event["source"]["timestamp"], event["segments"]) for event in events] == [
        (86_400_000, {"route": "North"}),
        (None, {}),
    ]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
@pytest.mark.parametrize("depth", [100, 900, 980, 5000])
def test_deep_nesting_ends_in_no_traceback(label, name, depth):
    code, _, error = label(
        name, '{"text": "Fine", "more": ' + "[" * depth + "]" * depth + "}", "--drop-fields", "more.x"
    )
    assert code == 0 or "deeply nested" in error
