import doctest
import json
import math
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tonewire
from tests.support.data import DATA, needs_data, read_rows
from tonewire.errors import TonewireError
from tonewire.explanation import explain
from tonewire.limits import MAX_TEXT_BYTES
from tonewire.text.workspace import WorkspacePool
from tonewire.training import TrainingOptions, train

SEATS = "The seats were not comfortable, but the staff was extremely polite."
PIECES = [
    "good",
    "awful",
    "not",
    "but",
    "the",
    "app",
    "price",
    "and",
    "très",
    "aber",
    "好",
    "😡",
    ":(",
    "\ud800",
    "\0",
]
PIECES += ['"', "\\", "\t", "\n", ",", ".", " ", " ", " ", "<b>", "&amp;"]
reviews = st.lists(st.sampled_from(PIECES), max_size=40).map(" ".join) | st.text()
seeded = settings(derandomize=True, deadline=None)


@pytest.fixture(scope="module", params=["default", "linear"])
def model(request):
    return tonewire.load(request.param)


@pytest.fixture(scope="module")
def linear():
    return tonewire.load("linear")


def close(number):
    return None if number is None else pytest.approx(number, abs=6e-5)


def test_the_linear_model_sees_both_sides_of_a_mixed_review(linear):
    verdict = linear.predict([SEATS])[0]
    assert verdict.scores["negative"] > verdict.scores["positive"]
    assert verdict.mixed
    weights = {item.text: item.weight for item in verdict.evidence}
    assert weights["not comfortable"] < 0
    assert any("polite" in text and weight > 0 for text, weight in weights.items())


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Lovely room, friendly staff and a great breakfast.", "positive"),
        ("It broke after a day, and nobody answers the phone.", "negative"),
        ("not good", "negative"),
        ("no problems at all", "positive"),
        ("👍", "positive"),
        ("exelent servise", "positive"),
    ],
)
def test_one_sided_reviews(model, text, label):
    verdict = model.predict([text])[0]
    assert (verdict.label, verdict.mixed) == (label, False)


@pytest.mark.parametrize(
    "text",
    ["The parcel came on Tuesday", "I ordered the blue one in March.", "The hotel is on the third street."],
)
def test_a_plain_statement_is_not_confident_praise(model, text):
    assert model.predict([text])[0].scores["positive"] < 0.6


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no_text"),
        (" ... <br> ?", "no_text"),
        ("qzxqjv", "no_known_words"),
        ("La nourriture était froide et le serveur n'est jamais revenu.", "unsupported_language"),
        ("Il pacco è arrivato rotto e nessuno risponde al telefono.", "unsupported_language"),
        ("这家餐厅的服务太差了", "unsupported_language"),
    ],
)
def test_the_linear_model_abstains_where_it_has_no_ground(linear, text, reason):
    assert linear.predict([text])[0] == tonewire.Verdict(None, None, False, {}, (), reason)


@needs_data
def test_the_linear_model_abstains_on_other_languages_and_seldom_on_english(linear):
    for path in (DATA / "languages").iterdir():
        rows = read_rows(f"languages/{path.name.split('.')[0]}")
        assert (linear.predict([row["text"] for row in rows]).label_indices < 0).mean() > 0.9, path.name
    assert (linear.predict([row["text"] for row in read_rows("unseen/*")]).label_indices < 0).mean() < 0.01


@seeded
@given(st.lists(reviews, max_size=4), st.booleans())
def test_the_json_and_the_objects_and_the_arrays_agree(model, texts, with_aspects):
    verdicts = model.predict(texts, tonewire.read_aspects("example") if with_aspects else None)
    assert len(verdicts) == len(verdicts.to_json()) == len(texts)
    for row, (verdict, members) in enumerate(zip(verdicts, verdicts.to_json(), strict=True)):
        expected = {
            "label": verdict.label,
            "confidence": close(verdict.confidence),
            "mixed": verdict.mixed,
            "scores": close(verdict.scores),
            "evidence": [{"text": item.text, "weight": close(item.weight)} for item in verdict.evidence],
            "model": model.id,
        }
        if model.languages:
            expected["language"] = verdict.language
        if verdict.reason:
            expected["reason"] = verdict.reason
        if with_aspects:
            expected["aspects"] = {
                name: {"label": item.label, "confidence": close(item.confidence), "clause": item.clause}
                for name, item in verdict.aspects.items()
            }
        assert json.loads("{" + members.decode() + "}") == expected
        assert (*model.labels, None)[verdicts.label_indices[row]] == verdict.label
        assert verdicts.confidences[row] == (verdict.confidence or 0)
        assert verdicts.aspects_mentioned[row].sum() == len(verdict.aspects)


@seeded
@given(reviews)
def test_evidence_is_phrases_of_the_text_that_do_not_overlap(model, text):
    evidence = sorted(model.predict([text])[0].evidence, key=lambda item: item.start)
    assert all(
        item.text == text[item.start : item.end].encode(errors="replace").decode() for item in evidence
    )
    assert all(left.end <= right.start for left, right in pairwise(evidence))


@seeded
@given(reviews)
def test_the_explained_features_add_up_to_the_scores(model, text):
    explanation = explain(model, text)
    odds = {
        label: math.exp(
            bias + sum(feature.pulls[label] for feature in [*explanation.features, *explanation.read])
        )
        for label, bias in explanation.bias.items()
    }
    for label, score in explanation.verdict.scores.items():
        assert score == pytest.approx(odds[label] / sum(odds.values()), abs=1e-5)


@pytest.mark.parametrize("text", ["excellent", "not good"])
def test_a_phrase_that_is_the_whole_text_weighs_the_whole_score(model, text):
    explanation = explain(model, text)
    (phrase,), scores, bias = explanation.verdict.evidence, explanation.verdict.scores, explanation.bias
    assert phrase.weight + bias["positive"] - bias["negative"] == pytest.approx(
        math.log(scores["positive"] / scores["negative"]), abs=1e-4
    )


@seeded
@given(st.lists(reviews, max_size=6))
def test_a_verdict_does_not_depend_on_its_batch(model, texts):
    assert list(model.predict(texts)) == [model.predict([text])[0] for text in texts]


@seeded
@given(reviews, reviews)
def test_a_verdict_does_not_depend_on_what_was_read_before(model, before, text):
    with mock.patch("tonewire.linear.classifier.workspaces", WorkspacePool()):
        expected = model.predict([text])[0]
    model.predict([before * 20])
    assert model.predict([text])[0] == expected


def test_the_memory_that_a_long_text_took_goes_back(model):
    model.predict(["a, b " * 200_000])
    grown = psutil.Process().memory_info().rss
    for _ in range(20):
        model.predict([SEATS])
    assert psutil.Process().memory_info().rss < grown - 50e6


def test_a_thread_holds_no_workspace_between_its_calls(model):
    model.predict([SEATS])
    with ExitStack() as stack, mock.patch("mmap.mmap", side_effect=AssertionError):
        for _ in range(3):
            assert stack.enter_context(ThreadPoolExecutor(1)).submit(model.predict, [SEATS]).result()[0].label


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_column_with_missing_values_goes_in_and_a_data_frame_comes_out(model, library):
    frames = pytest.importorskip(library)
    column = frames.Series(["Lovely staff, but the app is awful.", None, "Terrible."])
    verdicts = model.predict(column, tonewire.Aspects({"app": ["app"]}))
    frame = frames.DataFrame(verdicts.to_dict())
    assert (frame["label"][2], frame["reason"][1], frame["aspect_app"][0]) == (
        "negative",
        "no_text",
        "negative",
    )
    assert frame["evidence"][2] == "Terrible"
    assert all(word in frame["evidence"][0] + frame["counter_evidence"][0] for word in ("Lovely", "awful"))
    assert len(frames.DataFrame(verdicts)) == 3
    with pytest.raises(TypeError, match="one column"):
        model.predict(frame)
    with pytest.raises(TypeError, match="text 1 is of the type int"):
        model.predict(frames.Series([5]))


def test_an_arrow_column_is_read_like_a_list(model):
    pyarrow, texts = pytest.importorskip("pyarrow"), ["Lovely staff.", None, "Terrible."]
    for column in (pyarrow.array(texts), pyarrow.table({"text": texts})["text"]):
        assert list(model.predict(column)) == list(model.predict(texts))


def test_an_aspect_is_reported_where_the_model_abstains(model):
    text = "Jag väntar fortfarande på min refund, och ingen svarar när jag ringer till kundtjänsten"
    verdicts = model.predict([text], tonewire.read_aspects("example"))
    assert verdicts[0].reason == "unsupported_language"
    assert (verdicts[0].aspects["refund"].label, verdicts.to_dict()["aspect_refund"]) == (None, ["mentioned"])
    assert json.loads(b"{%s}" % verdicts.to_json()[0])["aspects"]["refund"]["clause"].endswith("min refund")


def test_words_are_counted(model):
    verdicts = model.predict(["good qzxqjv app, 10/10 👍", ""])
    assert (verdicts.word_counts.tolist(), verdicts.unknown_counts.tolist()) == ([3, 0], [1, 0])


def test_labels_are_escaped_in_the_json():
    labels = ['say "ü"\n', "\\"]
    model = train(["one", "two"], labels, TrainingOptions(algorithm="naive-bayes"))
    assert json.loads(b"{%s}" % model.predict(["one"]).to_json()[0])["label"] == labels[0]


def test_the_limit_on_a_text_is_in_bytes(model):
    assert model.predict(["good " * (MAX_TEXT_BYTES // 5)])[0].label == "positive"
    with pytest.raises(TonewireError, match="text 2 has 1,000,002 bytes"):
        model.predict(["fine", "é" * (MAX_TEXT_BYTES // 2 + 1)])
    with pytest.raises(TypeError, match="list of texts"):
        model.predict("good")


def test_memory_follows_the_size_of_the_batch(model):
    texts = [SEATS * 15] * 16_000
    model.predict([SEATS]).to_json()
    tracemalloc.start()
    model.predict(texts).to_json()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * sum(map(len, texts))


def test_threads_can_share_a_model(model):
    texts = [SEATS, "awful", "great app"] * 500
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: model.predict(texts).scores, range(8)))
    assert all(np.array_equal(result, results[0]) for result in results)


def test_the_library_page_runs():
    result = doctest.testfile(str(Path(__file__).parents[2] / "docs" / "library.md"), module_relative=False)
    assert result.attempted
    assert not result.failed


def test_the_model_card_is_about_this_model(model):
    assert model.id in (Path(__file__).parents[2] / "docs" / "model-card.md").read_text(encoding="utf-8")


def test_importing_the_package_is_light():
    code = (
        "import sys, tonewire, tonewire.training, tonewire.limits; print({'numpy', 'numba'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
