"""A messy text has the tokens and the verdict of the clean one."""

import html
import re
import textwrap
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tonewire
from tests.support.data import needs_data, read_rows
from tonewire.text.clean import cleaned
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokens import spell

WORDS = """I we it the staff flight office was not great awful fine but wouldn't don't can't won't DIDN'T it's
    I'm we've isn’t café très groß działa rất tệ được 좋아요 ไม่ดี ужасный أَحب がっかり 10/10 :) <3 👍 ❤
    . , ! ... “ ” R&D www.example.com"""
PIECES = WORDS.split()
sentences = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map(" ".join)
reviews = sentences | st.builds("{}\n{}".format, st.sampled_from(PIECES), sentences)


def misread(text, encoding="cp1252"):
    """As software does that takes UTF-8 for this encoding. A curly quote makes it plain that it happened."""
    return "".join(bytes([byte]).decode(encoding, "ignore") or chr(byte) for byte in f"’ {text}".encode())


MESSES = {
    "blank edges": lambda text: f"\n \u00a0\r\n{text}\t\n\u200b\u2028",
    "paragraphs": lambda text: "".join(f"<p>{html.escape(line)}</p>\n" for line in text.split("\n")),
    "page": lambda text: f"<!DOCTYPE html><style>p {{}}</style><!-- a note --><div>{text} <br/></div>",
    "escaped twice": lambda text: html.escape(html.escape(text)),
    "windows lines": lambda text: text.replace("\n", "\r\n"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "zero width": lambda text: "\ufeff" + "\u200b".join(text) + "\u2060",
    "soft hyphens": "\u00ad".join,
    "ligatures": lambda text: (
        text.replace("ffi", "ﬃ").replace("fi", "ﬁ").replace("fl", "ﬂ").replace("st", "ﬆ")
    ),
    "hard spaces": lambda text: text.replace(" ", "\u00a0"),
    "no apostrophes": lambda text: re.sub("['’]", " ", text),
    "lost apostrophes": lambda text: re.sub("['’]", "\ufffd", text),
    "escaped apostrophes": lambda text: text.replace("'", "\\'"),
    "doubled apostrophes": lambda text: text.replace("'", "''"),
    "treebank": lambda text: re.sub("(?i)(n['’]t|'s|'m|'ve)", r" \1", text),
    "windows-1252": misread,
    "latin-1": lambda text: misread(text, "latin-1"),
    "mac": lambda text: misread(text, "mac_roman"),
    "misread twice": lambda text: misread(misread(text)),
}


def tokens(text):
    found, spellings = spell(text, PipelineSettings(punctuation=True, negation=True))
    return spellings, found[["hash", "kind", "negated"]].tolist()


@pytest.mark.parametrize("mess", MESSES)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(reviews)
def test_a_mess_changes_no_token(mess, text):
    assert tokens(MESSES[mess](text)) == tokens(text)


@settings(derandomize=True, deadline=None)
@given(
    reviews, st.sets(st.sampled_from(["treebank", "ligatures", "decomposed", "windows-1252", "blank edges"]))
)
def test_messes_together_change_no_verdict_and_evidence_is_cut_from_the_original(model, text, messes):
    messy = text
    for mess in ("treebank", "ligatures", "decomposed", "windows-1252", "blank edges"):
        messy = MESSES[mess](messy) if mess in messes else messy
    clean, verdict = model.predict([text, messy])
    assert (verdict.label, verdict.mixed, verdict.reason) == (clean.label, clean.mixed, clean.reason)
    assert verdict.scores == pytest.approx(clean.scores, abs=1e-6)
    assert [each.weight for each in verdict.evidence] == pytest.approx(
        [e.weight for e in clean.evidence], abs=1e-5
    )
    assert all(messy[each.start : each.end] == each.text for each in verdict.evidence)


@pytest.fixture(scope="module")
def model():
    return tonewire.load()


def test_a_token_spans_its_part_of_the_original():
    text = "\n<p>I do n't like the <b>ﬁlm</b>\u200b, wouldnâ€™t cafe\u0301</p>"
    found, spellings = spell(text, PipelineSettings())
    assert spellings == ["i", "dont", "like", "the", "film", "wouldnt", "café"]
    assert [text.encode()[start:end].decode() for start, end in found[["start", "end"]].tolist()] == (
        "I|do n't|like|the|ﬁlm|wouldnâ€™t|cafe\u0301".split("|")  # noqa: SIM905
    )


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text(st.characters(min_codepoint=0x370, max_codepoint=0x30FF, categories=["L"])))
def test_letters_are_composed_as_unicode_says(text):
    assert cleaned([unicodedata.normalize("NFD", text)]) == [unicodedata.normalize("NFC", text)]


@pytest.mark.parametrize(
    "text",
    [
        "„groß“ und süß…",
        "MINHA IRMÃ… AMANHÃ”",
        "l’été, d’à côté",
        "I won t-shirts and we re-ordered size s, then press 's' on the AT&T model T",
        "Good value for the money and it arrived two days before it was due\nWorks well.",
        "Slow\nthe box was crushed and the lid had come off on the way to us",
        "Pros: light, quiet and easy to fold away\nCons: the cable is short and stiff too\nWould buy again",
    ],
)
def test_sound_text_is_left_alone(text):
    assert cleaned([text]) == [text]


@pytest.mark.parametrize("width", [40, 60, 72, 80, 120])
def test_wrapping_goes_and_a_title_and_paragraphs_stay(width):
    paragraph = "The room was not at all clean and nobody came to look at it. " * 4 + "Sad."
    text = f"Never again\n{paragraph}\n{paragraph}"
    wrapped = "\n\n".join(textwrap.fill(line, width) for line in text.split("\n"))
    assert cleaned([wrapped, wrapped.replace("\n", "\r\n")]) == [text, text]


@needs_data
def test_wrapping_real_reviews_changes_few_labels(model):
    texts = [
        row["text"] for row in read_rows("train/trustpilot*")[:1500] + read_rows("train/app_shop*")[:1500]
    ]
    wrapped = ["\n".join(textwrap.fill(line, 72) for line in text.split("\n")) for text in texts]
    assert np.mean(model.predict(texts).label_indices != model.predict(wrapped).label_indices) <= 0.01
