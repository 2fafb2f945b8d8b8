import pytest

import tonewire
from tests.support.data import needs_data, read_rows
from tests.support.jargon import reviews
from tonewire.errors import TonewireError
from tonewire.learning import learn


@pytest.fixture(scope="module")
def current():
    return tonewire.load("linear")


def accuracy(model, pairs):
    verdicts = model.predict([text for text, _ in pairs])
    return sum(verdict.label == label for verdict, (_, label) in zip(verdicts, pairs, strict=True)) / len(
        pairs
    )


def test_it_learns_a_stream_s_own_words_and_keeps_the_rest(current):
    lesson = learn(current, *zip(*reviews(400, slang_share=0.3), strict=True))
    slang, plain = reviews(200, 1.0, seed=1), reviews(200, 0.0, seed=2)
    assert lesson.fixed > lesson.broken and lesson.p_value < 0.001 and not lesson.assumed
    assert lesson.model.id.startswith("learned-")
    assert accuracy(current, slang) < 0.4 < 0.8 < accuracy(lesson.model, slang)
    assert accuracy(lesson.model, plain) == 1


def test_there_is_no_model_when_there_is_nothing_to_learn(current):
    lesson = learn(current, *zip(*reviews(100, slang_share=0.0), strict=True))
    assert (lesson.model, lesson.fixed, lesson.p_value) == (None, 0, 1.0)


def test_corrections_with_nothing_to_weigh_against_them_are_refused(current):
    with pytest.raises(TonewireError, match="would flip"):
        learn(current, *zip(*reviews(100, slang_share=1.0), strict=True))


@needs_data
def test_corrections_alone_do_not_flip_the_answers(current):
    pairs = [(row["text"], row["label"]) for row in read_rows("unseen/twitter_airline")]
    stream, rest = pairs[:1000], pairs[1000:]
    verdicts = current.predict([text for text, _ in stream])
    wrong = [pair for pair, verdict in zip(stream, verdicts, strict=True) if verdict.label != pair[1]]
    lesson = learn(current, *zip(*wrong, strict=True), unjudged=[text for text, _ in stream])
    assert lesson.assumed > len(wrong)
    assert accuracy(lesson.model or current, rest) >= accuracy(current, rest)


def test_one_label_with_nothing_to_weigh_against_it_is_refused(current):
    complaints = [pair for pair in reviews(200, slang_share=0.2) if pair[1] == "negative"]
    with pytest.raises(TonewireError, match="every example has the label 'negative'"):
        learn(current, *zip(*complaints, strict=True))


def test_a_fair_sample_is_not_diluted(current):
    unjudged = [text for text, _ in reviews(300, slang_share=0.3, seed=1)]
    assert not learn(current, *zip(*reviews(60, slang_share=0.3), strict=True), unjudged=unjudged).assumed


@needs_data
def test_feedback_on_complaints_alone_does_not_make_everything_negative(current):
    pairs = [(row["text"], row["label"]) for row in read_rows("benchmarks/cr")]
    stream, rest = pairs[::4], pairs[1::4]
    praise = [pair for pair in stream if pair[1] == "positive"]
    feedback = [pair for pair in stream if pair[1] == "negative"][:150] + praise[:3]
    lesson = learn(current, *zip(*feedback, strict=True), unjudged=[text for text, _ in stream])
    assert lesson.assumed > len(feedback)
    assert accuracy(lesson.model or current, rest) > accuracy(current, rest) - 0.02


def test_marked_corrections_are_weighed_against_even_among_a_fair_sample(current):
    unjudged = [text for text, _ in reviews(300, slang_share=0.0, seed=1)]
    texts, labels = zip(*reviews(60, slang_share=0.0), *reviews(20, slang_share=1.0), strict=True)
    assert learn(current, texts, labels, unjudged, corrections=range(60, 80)).assumed >= 10


@needs_data
def test_it_does_not_start_to_answer_in_a_language_that_it_has_barely_seen(current):
    german = [(row["text"], row["label"]) for row in read_rows("train-languages/de_eon_app")]
    lesson = learn(current, *zip(*reviews(400, slang_share=0.3), *german[:100], strict=True))
    others = [text for text, _ in german[100:1100]]
    before, after = (
        model.predict(others).reasons.count("unsupported_language") for model in (current, lesson.model)
    )
    assert after == before > 500 and lesson.other_languages.total() > 50
