import pytest

import tonewire
from tonewire import Aspects, read_aspects
from tonewire.errors import TonewireError
from tonewire.training import TrainingOptions, train

ASPECTS = Aspects({"seats": ["seat"], "staff": ["staff", "cabin crew"], "food": ["food", "dish"]})


@pytest.fixture(scope="module")
def model():
    return tonewire.load()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "The seats were not comfortable, but the staff was extremely polite",
            {
                "seats": ("negative", "The seats were not comfortable"),
                "staff": ("positive", "the staff was extremely polite"),
            },
        ),
        (
            "Delicious dishes and rude Cabin Crew",
            {"staff": ("negative", "rude Cabin Crew"), "food": ("positive", "Delicious dishes")},
        ),
        ("Café. The food was cold and tasteless.", {"food": ("negative", "The food was cold and tasteless")}),
        ("The cabin was lovely", {}),
        ("", {}),
    ],
)
def test_each_aspect_is_judged_by_its_clause(model, text, expected):
    found = model.predict([text], ASPECTS)[0].aspects
    assert {name: (mention.label, mention.clause) for name, mention in found.items()} == expected
    assert all(text[mention.start : mention.end] == mention.clause for mention in found.values())


def test_aspects_that_share_a_verb_share_its_opinion(model):
    verdicts = model.predict(["The food and the seats were terrible."], ASPECTS)
    assert verdicts.aspect_label_indices.tolist() == [[0, -1, 0]]


def test_aspects_leave_the_verdict_alone(model):
    text = ["Great food but awful seats"]
    assert model.predict(text, ASPECTS)[0].scores == model.predict(text)[0].scores
    assert b"aspects" not in model.predict(text).to_json()[0]


def test_a_model_that_keeps_case_finds_them_too():
    options = TrainingOptions(algorithm="naive-bayes", lowercase=False)
    model = train(["good", "bad"], ["positive", "negative"], options)
    assert model.predict(["Food good, SEATS bad"], ASPECTS).aspect_label_indices.tolist() == [[0, -1, 1]]


def test_the_most_aspects_can_share_a_word(model):
    aspects = Aspects({f"a{number}": ["food"] for number in range(50)})
    assert model.predict(["great food"], aspects).aspect_label_indices.tolist() == [[2] * 50]


def test_the_example_and_a_users_file(tmp_path):
    assert read_aspects("example").names == (
        "delivery",
        "price",
        "quality",
        "service",
        "app",
        "refund",
        "delay",
        "safety",
        "legal",
    )
    (tmp_path / "a.toml").write_text('[aspects]\nwifi = ["wi-fi", "internet"]')
    assert read_aspects(tmp_path / "a.toml").names == ("wifi",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "from 1 to 50"),
        ("wifi = [", "a.toml"),
        ('wifi = "internet"', "needs a list"),
        ("wifi = []", "needs a list"),
        ('"<b>" = ["x"]', "needs a name"),
        ('wifi = ["one two three four"]', "from 1 to 3 words"),
        ('wifi = [" "]', "from 1 to 3 words"),
    ],
)
def test_a_bad_list_is_refused(model, tmp_path, content, message):
    (tmp_path / "a.toml").write_text(content)
    with pytest.raises(TonewireError, match=message):
        model.predict([], read_aspects(tmp_path / "a.toml"))
