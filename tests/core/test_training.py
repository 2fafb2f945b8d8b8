import math
import random

import numpy as np
import pytest
from scipy.special import softmax

import tonewire
from tests.support.data import needs_data, read_rows
from tonewire.errors import TonewireError
from tonewire.explanation import explain
from tonewire.text.tokens import spell
from tonewire.training import ALGORITHMS, TrainingOptions, train
from tonewire.training.data import TrainingSet
from tonewire.training.features import Examples, Linear, vectorise

TEXTS = ["booking fast smooth", "app fast reliable", "booking failed slow", "app crashed slow"]
LABELS = ["positive", "positive", "negative", "negative"]
BAYES = TrainingOptions(algorithm="naive-bayes")
LEARNERS = ["naive-bayes", "logistic", "nbsvm"]
TOPICS = {"billing": "invoice refund card", "delivery": "parcel courier van", "login": "password code reset"}


def topic_reviews(count, topics=TOPICS, seed=0):
    rng = random.Random(seed)
    labels = [rng.choice(list(topics)) for _ in range(count)]
    filler = ["my", "the", "today", "again", "about"]
    return [
        " ".join(rng.sample(filler, 3) + rng.sample(topics[label].split(), 2)) for label in labels
    ], labels


def columns(rows):
    return [row["text"] for row in rows], [row["label"] for row in rows]


def accuracy(model, texts, labels):
    return np.mean(
        [verdict.label == label for verdict, label in zip(model.predict(texts), labels, strict=True)]
    )


@pytest.mark.parametrize(
    ("text", "positive"),
    [("booking app fast", 0.75), ("app crashed again, booking failed", 0.20), ("smooth reliable", 0.80)],
)
def test_naive_bayes_is_the_textbook_model(text, positive):
    assert train(TEXTS, LABELS, BAYES).predict([text])[0].scores["positive"] == pytest.approx(positive)


def test_100000_words_do_not_underflow():
    verdict = train(TEXTS, LABELS, BAYES).predict(["fast slow " * 50_000 + "smooth"])[0]
    assert verdict.scores["positive"] == pytest.approx(2 / 3, abs=1e-3)


def test_idf_is_the_log_of_n_over_df():
    options = TrainingOptions(algorithm="nbsvm", weighting="tfidf", ngrams=1)
    features = explain(train(TEXTS, LABELS, options), "fast smooth slow slow").features
    assert {feature.name: feature.value for feature in features} == pytest.approx(
        {"fast": 0.693, "smooth": 1.386, "slow": 2 * math.log(2)}, abs=5e-4
    )


@needs_data
def test_naive_bayes_agrees_with_scikit_learn():
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.naive_bayes import MultinomialNB

    texts, labels = columns(read_rows("train/dynasent_r1.dev"))
    model = train(texts[::2], labels[::2], BAYES)
    counter = CountVectorizer(
        analyzer=lambda text: spell(text, model.classifier.parameters.header.pipeline)[1]
    )
    peer = MultinomialNB().fit(counter.fit_transform(texts[::2]), labels[::2])
    verdicts = model.predict(texts[1::2])
    answered = verdicts.label_indices >= 0
    assert answered.mean() > 0.98
    expected = peer.predict_proba(counter.transform(texts[1::2]))
    assert verdicts.scores[answered] == pytest.approx(expected[answered], abs=1e-5)


def test_continuing_naive_bayes_equals_training_on_everything(tmp_path):
    texts, labels = [*TEXTS, "app okay", "slow but okay"], [*LABELS, "neutral", "negative"]
    train(texts[:3], labels[:3], BAYES).save(tmp_path / "first")
    assert (
        train(texts[3:], labels[3:], base=tonewire.load(tmp_path / "first")).id
        == train(texts, labels, BAYES).id
    )


@pytest.mark.parametrize("algorithm", LEARNERS)
@pytest.mark.parametrize("stages", [{}, {"weighting": "counts", "drop_stop_words": True, "lowercase": False}])
def test_any_labels_can_be_learned(algorithm, stages):
    options = TrainingOptions(algorithm=algorithm, **stages)
    model = train(*topic_reviews(90), options)
    assert model.labels == tuple(TOPICS)
    assert accuracy(model, *topic_reviews(60, seed=1)) == 1
    assert model.id == train(*topic_reviews(90), options).id
    evidence = model.predict(["about the invoice"])[0].evidence[0]
    assert "invoice" in evidence.text
    assert evidence.weight > 0


@pytest.mark.parametrize("algorithm", ["logistic", "nbsvm"])
@pytest.mark.parametrize("stages", [{"weighting": "tfidf", "normalise": True}, {"normalise": False}])
def test_other_vectors_can_be_learned(algorithm, stages):
    model = train(*topic_reviews(90), TrainingOptions(algorithm=algorithm, **stages))
    assert accuracy(model, *topic_reviews(60, seed=1)) == 1


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_four_reviews_are_enough(algorithm):
    assert accuracy(train(TEXTS, LABELS, TrainingOptions(algorithm=algorithm)), TEXTS, LABELS) == 1


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_continuing_adds_a_label_and_keeps_the_old_ones(algorithm):
    base = train(*topic_reviews(90), TrainingOptions(algorithm=algorithm))
    topics = {**TOPICS, "battery": "charger drain power"}
    model = train(*topic_reviews(90, topics, seed=2), base=base)
    assert accuracy(model, *topic_reviews(60, topics, seed=3)) == 1


def test_pruning_keeps_the_telling_features():
    model = train(*topic_reviews(200), TrainingOptions(max_features=30))
    assert len(model.classifier.parameters.keys) == 30
    assert accuracy(model, *topic_reviews(60, seed=1)) == 1


def test_many_labels_shrink_the_vocabulary(monkeypatch):
    monkeypatch.setattr("tonewire.training.linear._MAX_WEIGHTS", 120)
    model = train(*topic_reviews(200))
    assert model.classifier.parameters.weights.shape == (40, 3)
    assert accuracy(model, *topic_reviews(60, seed=1)) == 1


def test_a_file_without_neutral_reviews_is_no_evidence_against_neutral():
    texts = ["great", "awful", "so so"] * 20 + ["great", "awful", "so so"] * 300
    labels = ["positive", "negative", "neutral"] * 20 + ["positive", "negative", "positive"] * 300
    assert train(texts, labels).predict(["so so"])[0].label == "positive"
    assert train(texts, labels, groups=[0] * 60 + [1] * 900).predict(["so so"])[0].label == "neutral"


def test_progress_only_rises():
    seen = []
    train(*topic_reviews(90), progress=lambda _, done: seen.append(done))
    assert seen == sorted(seen)
    assert seen[-1] == 1


def test_the_word_counter_is_fooled_by_negation_unless_told_of_it():
    text = "The seats were not comfortable, but the staff was extremely polite."
    verdict = train(TEXTS, LABELS, TrainingOptions(algorithm="lexicon")).predict([text])[0]
    assert verdict.label == "positive"
    assert [(item.text, item.weight) for item in verdict.evidence] == [("comfortable", 1), ("polite", 1)]
    aware = train([*TEXTS, "ok"], [*LABELS, "neutral"], TrainingOptions(algorithm="lexicon", negation=True))
    assert [verdict.label for verdict in aware.predict([text, "not good", "good"])] == [
        "neutral",
        "negative",
        "positive",
    ]


def test_the_word_counter_takes_a_users_list(tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("\ufeffWord;Sentiment\n\nLekker;+1\nvies\t-2\n# a note\nprima, Positive\n")
    model = train(TEXTS, LABELS, TrainingOptions(lexicon=path))
    assert [verdict.label for verdict in model.predict(["lekker", "VIES", "prima", "good"])] == [
        "positive",
        "negative",
        "positive",
        None,
    ]


@pytest.mark.parametrize(
    ("texts", "labels", "options", "message"),
    [
        ([], [], {}, "no reviews"),
        (TEXTS, ["positive"] * 4, {}, "two labels"),
        (TEXTS, LABELS[:3], {}, "one label"),
        (["a"] * 101, [str(number) for number in range(101)], {}, "101 different labels"),
        (["", " "], ["a", "b"], {}, "nothing to learn"),
        (TEXTS, LABELS, {"min_reviews": 99}, "nothing to learn"),
        (TEXTS, LABELS, {"algorithm": "naive-bayes", "weighting": "tfidf"}, "TF-IDF"),
        (TEXTS, list("abab"), {"algorithm": "lexicon"}, "word list"),
        (TEXTS, LABELS, {"lexicon": {"two words": "positive"}}, "not one word"),
    ],
)
def test_what_cannot_be_learned_is_refused(texts, labels, options, message):
    with pytest.raises(TonewireError, match=message):
        train(texts, labels, TrainingOptions(**options))


def test_the_solver_scores_a_text_as_the_kernel_does():
    texts, labels = topic_reviews(30)
    model, data = train(texts, labels, TrainingOptions(calibrate=False)), TrainingSet.of(texts, labels)
    known = model.classifier.parameters
    matrix = vectorise(texts, known.header.pipeline, known.keys, lambda _: None)
    examples = Examples(matrix, data.targets, None, None, data.labels, known.header.pipeline)
    logits = Linear(known.scales, known.weights, known.header.bias, known.header.norm_floor).logits(examples)
    assert softmax(logits, axis=1) == pytest.approx(model.predict(texts).scores, abs=1e-5)


def test_stray_reviews_need_not_add_a_language():
    base, stray = tonewire.load("linear"), "das zimmer war sehr schmutzig und viel zu teuer"
    texts, labels = [*TEXTS, stray], [*LABELS, "negative"]
    assert train(texts, labels, base=base).predict([stray])[0].label is not None
    assert train(texts, labels, base=base, keep_languages=True).predict([stray])[0].label is None


def test_a_continued_model_keeps_its_stages():
    with pytest.raises(TonewireError, match="ngrams 1"):
        train(TEXTS, LABELS, TrainingOptions(ngrams=2), base=train(TEXTS, LABELS, BAYES))


@needs_data
@pytest.mark.parametrize("language", ["tr", "ar"])
def test_a_model_works_in_the_language_that_it_learned(language):
    texts, labels = columns(read_rows(f"languages/lang_{language}")[:2000])
    model = train(texts[::2], labels[::2])
    assert (model.predict(texts[1::2]).label_indices < 0).mean() < 0.05
    assert accuracy(model, texts[1::2], labels[1::2]) > max(map(labels.count, set(labels))) / len(labels)


@needs_data
def test_corrections_alone_do_not_turn_the_model_round():
    base, rows = tonewire.load("linear"), read_rows("benchmarks/sst2.train")
    verdicts = base.predict([row["text"] for row in rows[:3000]])
    wrong = [row for row, verdict in zip(rows, verdicts, strict=False) if verdict.label != row["label"]]
    model = train(*columns(wrong[:400]), TrainingOptions(calibrate=False), base=base)
    others = columns(read_rows("train/app_shopping")[:1000])
    assert accuracy(model, *others) > accuracy(base, *others) - 0.02


class Recording:
    """A teacher that notes what it is asked."""

    def __init__(self, model):
        self.model, self.asked = model, []
        self.id, self.labels, self.classifier = model.id, model.labels, model.classifier

    def predict(self, texts):
        self.asked += texts
        return self.model.predict(texts)


def test_a_teacher_is_asked_once_about_each_review_sentence_and_clause(tmp_path):
    teacher, file = Recording(train(TEXTS, LABELS, BAYES)), tmp_path / "new" / "scores"
    texts = ["<p>Booking smooth, but app slow. It crashed!</p>", "fast", "fast", "unheard"]
    first = train(texts, teacher=teacher, teacher_scores=file)
    whole = "Booking smooth, but app slow. It crashed!"
    parts = ["Booking smooth, but app slow.", "It crashed!", "Booking smooth", "app slow."]
    assert sorted(teacher.asked) == sorted([whole, *parts, "fast", "unheard"])
    teacher.asked.clear()
    assert train(texts, teacher=teacher, teacher_scores=file).id == first.id
    train([*texts, "reliable"], teacher=teacher, teacher_scores=file)
    assert teacher.asked == ["reliable"]
    assert b"crashed" not in file.read_bytes()
    teacher.id = "another"
    train(texts, teacher=teacher, teacher_scores=file)
    assert whole in teacher.asked


def test_a_student_learns_the_teachers_doubt_too(tmp_path):
    teacher, rng = train(TEXTS, LABELS, BAYES), random.Random(0)
    texts = [" ".join(rng.sample(" ".join(TEXTS).split(), 4)) for _ in range(600)]
    options = TrainingOptions(ngrams=1, weighting="counts", normalise=False, opening_weight=1)
    student = train(texts[:500], options=options, teacher=teacher, teacher_scores=tmp_path / "scores")
    assert student.predict(texts[500:]).scores == pytest.approx(teacher.predict(texts[500:]).scores, abs=0.05)


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_a_teacher_may_have_a_label_that_it_never_gives(algorithm, tmp_path):
    teacher, seen = train(*topic_reviews(90)), {name: TOPICS[name] for name in ("billing", "login")}
    texts, labels = topic_reviews(60, seen)
    student = train(
        texts, (), TrainingOptions(algorithm=algorithm), teacher=teacher, teacher_scores=tmp_path / "s"
    )
    assert accuracy(student, texts, labels) == 1


def test_a_teacher_with_nothing_to_say_or_nowhere_to_keep_it_is_refused(tmp_path):
    teacher = train(TEXTS, LABELS, BAYES)
    for texts in ([], ["unheard", ""]):
        with pytest.raises(TonewireError, match="no verdict"):
            train(texts, teacher=teacher, teacher_scores=tmp_path / "scores")
    (tmp_path / "r.csv").write_text("text\n" * 100)
    with pytest.raises(TonewireError, match="cannot keep"):
        train(TEXTS, teacher=teacher, teacher_scores=tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_text() == "text\n" * 100
