import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, f1_score

from tonewire.evaluation.confusion import ConfusionMatrix, wilson_interval

observations = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([*"abcd", None])), min_size=1)


def matrix_of(pairs):
    matrix = ConfusionMatrix()
    for actual, predicted in pairs:
        matrix.add(actual, predicted)
    return matrix


def test_the_textbook_matrix():
    matrix = ConfusionMatrix()
    matrix.add("positive", "positive", 4)
    matrix.add("positive", "negative", 1)
    matrix.add("negative", "positive", 2)
    matrix.add("negative", "negative", 3)
    assert matrix.accuracy == approx(0.70)
    assert matrix.precision("positive") == approx(0.667, abs=5e-4)
    assert matrix.recall("positive") == approx(0.80)
    assert matrix.f1("positive") == approx(0.727, abs=5e-4)


def test_always_saying_positive_only_equals_the_baseline():
    matrix = matrix_of([("positive", "positive")] * 8 + [("negative", "positive")] * 2)
    assert (matrix.accuracy, matrix.majority_baseline, matrix.majority_label) == (0.8, 0.8, "positive")
    assert matrix.macro_f1 == approx(4 / 9)
    assert matrix.precision("negative") is None


def test_with_no_observations_everything_is_unknown():
    form = ConfusionMatrix(["good"]).to_dict()
    for name in ("accuracy", "accuracy_interval", "macro_f1", "majority_label", "majority_baseline"):
        assert form[name] is None
    assert [form["classes"]["good"][name] for name in ("precision", "recall", "f1")] == [None] * 3


def test_a_count_of_zero_adds_no_label():
    matrix = matrix_of([("a", "a")])
    matrix.add("b", "c", 0)
    assert matrix.labels == ("a",)


@pytest.mark.parametrize(("hits", "total"), [(0, 7), (7, 7), (1, 2), (1640, 2000)])
def test_the_interval_agrees_with_scipy(hits, total):
    assert wilson_interval(hits, total) == approx(binomtest(hits, total).proportion_ci(method="wilson"))


@settings(derandomize=True, max_examples=30, deadline=None)
@given(observations)
def test_the_measures_agree_with_scikit_learn(pairs):
    actual, predicted = [pair[0] for pair in pairs], [pair[1] or "none" for pair in pairs]
    matrix = matrix_of(pairs)
    assert matrix.accuracy == approx(accuracy_score(actual, predicted))
    assert matrix.macro_f1 == approx(f1_score(actual, predicted, labels=sorted(set(actual)), average="macro"))
