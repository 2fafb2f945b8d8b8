import hashlib
import pickle
import zlib
from pathlib import Path

import numpy as np
import pytest

import tonewire
from tonewire import model_file
from tonewire.errors import TonewireError
from tonewire.limits import MAX_TEXT_BYTES, MAX_WEIGHT
from tonewire.model import BUNDLED
from tonewire.training import TrainingOptions, train

STORED = Path(__file__).parent / "stored"
TEXTS = ["booking fast smooth", "app fast reliable", "booking failed slow", "app crashed slow"]
LABELS = ["positive", "positive", "negative", "negative"]


@pytest.fixture
def path(tmp_path):
    train(TEXTS, LABELS, TrainingOptions(algorithm="naive-bayes")).save(tmp_path / "mine.model")
    return tmp_path / "mine.model"


def resealed(content):
    return content[:-32] + hashlib.sha256(content[:-32]).digest()


def test_a_model_comes_back_as_it_was_saved(tmp_path):
    model = train(TEXTS, LABELS, TrainingOptions(name="shop", ngrams=2, drop_stop_words=True))
    model.save(tmp_path / "m")
    loaded = tonewire.load(tmp_path / "m")
    assert (loaded.id, loaded.classifier.parameters.header) == (model.id, model.classifier.parameters.header)
    assert list(loaded.predict(TEXTS)) == list(model.predict(TEXTS))
    assert list(tmp_path.iterdir()) == [tmp_path / "m"]


def test_the_id_comes_from_the_content():
    assert train(TEXTS, LABELS).id == train(TEXTS, LABELS).id != train(TEXTS, LABELS[::-1]).id


def test_the_bundled_model_leaves_room_for_the_code_in_a_wheel_of_30_mb():
    assert tonewire.load("default").id.startswith("default-")
    assert len(zlib.compress(BUNDLED.read_bytes())) <= 28_000_000


def test_a_model_of_format_1_gives_the_same_scores_in_every_release():
    model = tonewire.load(STORED / "format-1.model")
    verdict = model.predict(["Booking didn’t fail, but the APP's sooo slow :("])[0]
    assert (model.id, verdict.scores["negative"]) == ("stored-0b19217a", pytest.approx(0.8315979, abs=1e-6))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: b"", "not a tonewire model"),
        (lambda content: pickle.dumps({"weights": []}), "not a tonewire model"),
        (lambda content: content[:-40], "checksum"),
        (lambda content: content[:20], "checksum"),
        (lambda content: content.replace(b"positive", b"positivf"), "checksum"),
        (lambda content: content.replace(b"model 2", b"model 3", 1), "upgrade"),
        (lambda content: resealed(content.replace(b'"ngrams":1', b'"ngrams":9')), "do not fit"),
        (lambda content: resealed(content.replace(b'"kind":"linear"', b'"kind":"forest"')), "upgrade"),
        (lambda content: resealed(content.replace(b'"tokeniser":1', b'"tokeniser":2')), "upgrade"),
        (lambda content: resealed(content.replace(b"(8, 2)", b"(4, 4)")), "do not fit"),
        (lambda content: resealed(content.replace(b"'<i8'", b"'|O' ")), "do not fit"),
    ],
)
def test_a_damaged_or_foreign_file_is_refused_by_name(path, damage, message):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(TonewireError, match=rf"mine\.model.*{message}"):
        tonewire.load(path)


@pytest.mark.parametrize("name", ["scales", "weights"])
def test_weights_that_could_overflow_are_refused(path, name):
    stored = tonewire.load(path).classifier.stored()
    arrays = {**stored.arrays, name: np.full_like(stored.arrays[name], 3e38)}
    model_file.write("mine-0", stored._replace(arrays=arrays), path)
    with pytest.raises(TonewireError, match="damaged"):
        tonewire.load(path)


def test_the_greatest_weights_allowed_give_a_verdict_on_the_longest_text(path):
    stored = tonewire.load(path).classifier.stored()
    signs = np.sign(stored.arrays["weights"] - stored.arrays["weights"].mean(axis=1, keepdims=True))
    arrays = {
        **stored.arrays,
        "weights": signs * MAX_WEIGHT,
        "scales": np.full_like(stored.arrays["scales"], MAX_WEIGHT),
    }
    model_file.write("mine-0", stored._replace(arrays=arrays), path)
    verdict = tonewire.load(path).predict(["slow " * (MAX_TEXT_BYTES // 5)])[0]
    assert (verdict.label, verdict.confidence) == ("negative", 1)


@pytest.mark.parametrize(
    "change",
    [
        lambda arrays: {"vectors": arrays["vectors"][:-1]},
        lambda arrays: {"language_odds": arrays["language_odds"][:, :3]},
        lambda arrays: {"keys": np.zeros_like(arrays["keys"])},
        lambda arrays: {"head": arrays["head"] * np.float32(1e30)},
        lambda arrays: {"gates": arrays["gates"] * np.float32("nan")},
        lambda arrays: {"mixers": arrays["mixers"].astype(np.float64)},
    ],
)
def test_a_reader_whose_parts_do_not_fit_is_refused(path, change):
    _, stored = model_file.read(BUNDLED)
    model_file.write("mine-0", stored._replace(arrays={**stored.arrays, **change(stored.arrays)}), path)
    with pytest.raises(TonewireError, match="damaged"):
        tonewire.load(path)


def test_a_reader_of_format_2_gives_the_same_scores_in_every_release():
    model = tonewire.load(STORED / "format-2.model")
    verdict = model.predict(["Booking didn’t fail, but the APP's sooo slow :("])[0]
    assert (model.id, verdict.language) == ("stored-e796a739", "en")
    assert verdict.scores["negative"] == pytest.approx(0.580939, abs=1e-4)


def test_a_model_of_format_1_keeps_its_id_and_its_answers_when_saved_again(tmp_path):
    old = tonewire.load(STORED / "format-1.model")
    old.save(tmp_path / "m")
    new = tonewire.load(tmp_path / "m")
    assert (new.id, list(new.predict(TEXTS))) == (old.id, list(old.predict(TEXTS)))


def test_a_missing_file_or_folder_is_named(path):
    with pytest.raises(TonewireError, match=r"absent\.model"):
        tonewire.load(path.parent / "absent.model")
    with pytest.raises(TonewireError, match="nowhere"):
        tonewire.load(path).save(path.parent / "nowhere" / "m")
