import pytest

from tonewire.errors import TonewireError
from tonewire.files import Columns
from tonewire.labels import SENTIMENTS, label_for_rating
from tonewire_worker.dev.demo.samples import load_source


def load(tmp_path, content, **columns):
    path = tmp_path / "mine.csv"
    path.write_text(content, encoding="utf-8")
    return load_source(path, Columns(**columns), SENTIMENTS)


def test_the_samples_are_distinct_and_keep_their_answer_out_of_the_event():
    source = load_source(None, Columns(), SENTIMENTS)
    assert len({sample.fields["text"] for sample in source.samples}) == len(source.samples) > 150
    assert {sample.label for sample in source.samples} == set(SENTIMENTS)
    for fields, label in source.samples:
        assert "label" not in fields
        assert "rating" not in fields or label_for_rating(fields["rating"]) == label
    assert "model-labelled" in source.note


def test_a_model_with_other_labels_gets_no_feedback_that_it_would_refuse():
    assert {sample.label for sample in load_source(None, Columns(), ["positive", "spam"]).samples} == {
        "positive",
        None,
    }


def test_a_label_outranks_stars_unless_the_stars_are_asked_for(tmp_path):
    content = "Text;Label;Stars\nfine;POSITIVE;1\nawful;;1\nwho knows;;\n"
    assert [each.label for each in load(tmp_path, content).samples] == ["positive", "negative", None]
    assert [each.label for each in load(tmp_path, content, rating="Stars").samples] == ["negative"] * 2 + [
        None
    ]


def test_a_file_without_labels_says_that_there_is_no_feedback(tmp_path):
    source = load(tmp_path, "title,text\nWow,great\n")
    assert source.samples == [({"text": "Wow\ngreat"}, None)]
    assert "no feedback" in source.note


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text,label\n", "no reviews"),
        ("text,label\ngood,1\n", "line 2: the label '1' is not one of the model's .* --label-map"),
        ("text,label\nok,\n" + "é" * 460_000 + ",\n", "line 3: the review is over 900,000 bytes"),
    ],
    ids=["empty", "foreign label", "too long for Kafka"],
)
def test_a_file_that_cannot_be_streamed_is_refused_by_place(tmp_path, content, cause):
    with pytest.raises(TonewireError, match=f"mine.csv: .*{cause}"):
        load(tmp_path, content)
