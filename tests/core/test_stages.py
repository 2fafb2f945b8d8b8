"""Stages 1 to 4, each on the kernel's own output."""

from collections import Counter
from functools import reduce

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonewire.compiled.hashing import hash_of, join
from tonewire.linear.extraction import extract
from tonewire.text.clauses import CONCESSION, CONTRAST, NEGATOR, STOP_WORD, WORDS
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokens import spell


def marked(text, **stages):
    tokens, words = spell(text, PipelineSettings(**stages))
    return " ".join("NOT_" * bool(token["negated"]) + word for token, word in zip(tokens, words, strict=True))


def totals(text, **stages):
    features = next(extract([text], PipelineSettings(**stages))).features
    return {int(feature["hash"]): float(feature["total"]) for feature in features}


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("GREAT App, Really!", "great app really"),
        ("ÉCOLE ΟΔΟΣ οδος ПЛОХО İyi", "école οδοσ οδοσ плохо iyi"),
        ("ＧＯＯＤ 𝐠𝐨𝐨𝐝 go\u00adod", "good good good"),
        ("IRCTC's app, the drivers' cars, 'quoted'", "irctc app the drivers cars quoted"),
        ("10/10, 4.5 stars. 1,000 of 2. 5", "10/10 4.5 stars 1,000 of 2 5"),
        ("don't dont don’t DON'T don&#39;t don&apos;t don&#x2019;t", " ".join(["dont"] * 7)),
        ("good👍🏽👍 ❤️ bad😡", "good 👍 👍 ❤ bad 😡"),
        (":) :-))) =) ;) :( :'( :D :p <3", ":) :) :) ;) :( :( :D :P <3"),
        ("Note:Pay <30 days", "note pay 30 days"),
        ("sooo goood, niceeee, good, 1000", "so good nice good 1000"),
        ('<p class="a">fine</p><BR/><b>b</b>old', "fine bold"),
        ("cost <half of that> wow", "cost half of that wow"),
        ("caf&eacute; &amp; bar&nbsp;R&D &bogus;", "café bar r d bogus"),
        ("see https://a.example/x?y=1, or WWW.example.com. ok", "see <url> or <url> ok"),
        ("很好吃 とても", "很 好 吃 と て も"),
        ("बहुत अच्छा", "बहुत अच्छा"),
        ("a\0b\ud800c", "a b c"),
        ("", ""),
    ],
)
def test_tokenising(text, tokens):
    assert marked(text) == tokens


def test_case_and_punctuation_can_be_kept():
    assert marked("NOT Good!!! Well... ok", lowercase=False, punctuation=True, negation=True) == (
        "NOT NOT_Good ! Well … ok"
    )


def test_a_token_knows_its_place_in_the_bytes():
    text = "Très <b>goood</b> don&#39;t"
    tokens, _ = spell(text, PipelineSettings())
    assert [text.encode()[token["start"] : token["end"]].decode() for token in tokens] == [
        "Très",
        "goood",
        "don&#39;t",
    ]


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("aAbsw'’&#;<>:/.)1 é😀好\n")) | st.text())
def test_a_tokens_hash_is_that_of_its_spelling(text):
    tokens, words = spell(text, PipelineSettings(punctuation=True))
    assert tokens["hash"].tolist() == [hash_of(word) for word in words]
    assert (tokens["start"][1:] >= tokens["end"][:-1]).all()


def test_stop_words_go_and_cues_stay():
    text = "The seats were not comfortable, but it was no worse although I never slept"
    assert marked(text, drop_stop_words=True) == "seats not comfortable but no worse although never slept"
    cues = " ".join(WORDS[role] for role in (NEGATOR, CONTRAST, CONCESSION)).split()
    assert set(cues).isdisjoint(WORDS[STOP_WORD].split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "seats were not comfortable but staff was polite",
            "seats were not NOT_comfortable but staff was polite",
        ),
        ("didn't like it, loved it", "didnt NOT_like NOT_it loved it"),
        ("never again. fine", "never NOT_again fine"),
        ("No signal\nGreat phone", "no NOT_signal great phone"),
        ("not cheap<br>good", "not NOT_cheap good"),
        ("not good although quick", "not NOT_good although quick"),
        ("it does n't work 😡", "it doesnt NOT_work 😡"),
    ],
)
def test_negation_runs_to_the_end_of_the_clause(text, expected):
    assert marked(text, negation=True) == expected


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("fine. slow but tasty. ok", [1, 0.5, 2, 2, 1]),
        ("slow. however, tasty", [1, 2, 2]),
        ("although slow, tasty", [0.5, 0.5, 2]),
        ("tasty although slow", [2, 0.5, 0.5]),
    ],
)
def test_the_sides_of_a_contrast_weigh_differently(text, weights):
    tokens, _ = spell(text, PipelineSettings(conceded_weight=0.5, stressed_weight=2))
    assert tokens["weight"].tolist() == weights


def test_the_opening_weight_fades():
    weights = spell("word " * 50, PipelineSettings(opening_weight=2))[0]["weight"]
    assert (weights[0], weights[-1]) == (2, 1)
    assert (np.diff(weights) <= 0).all()


def test_counts_and_presence_over_ngrams():
    a, b = hash_of("a"), hash_of("b")
    assert totals("a b a b") == {a: 2, b: 2}
    assert totals("a b a b", weighting="presence") == {a: 1, b: 1}
    assert totals("a b a b", ngrams=2) == {a: 2, b: 2, join(a, b): 2, join(b, a): 1}
    assert totals("a b a", ngrams=3).keys() - totals("a b a", ngrams=2).keys() == {join(join(a, b), a)}


def test_a_misspelling_shares_its_stem():
    assert len(totals("excellent", stems=True).keys() & totals("excelent", stems=True).keys()) == 1
    assert len(totals("bad", stems=True)) == 1


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text("abAB", min_size=1, max_size=12), max_size=30), st.booleans())
def test_a_plain_word_has_the_features_of_the_same_word_in_disguise(words, lowercase):
    # A soft hyphen sends a word down the path that cleans, and changes nothing in it.
    disguised = [word[0] + "\u00ad" + word[1:] for word in words]
    stages = {"lowercase": lowercase, "stems": True, "edges": True, "ngrams": 3}
    assert totals(" ".join(words), **stages) == totals(" ".join(disguised), **stages)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from("abcdefg"), max_size=70))
def test_every_ngram_is_counted_whatever_the_length(words):
    hashes = [*map(hash_of, words)]
    runs = [hashes[at : at + size] for size in (1, 2, 3) for at in range(len(words) + 1 - size)]
    assert totals(" ".join(words), ngrams=3) == Counter(reduce(join, run) for run in runs)
