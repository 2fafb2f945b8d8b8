"""Running, fine-tuning and learning from a transformer: tiny ones made here, and one from the hub."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import tonewire
from tests.support.transformer import WINDOW, make_transformer, reviews
from tonewire.errors import TonewireError
from tonewire.explanation import explain
from tonewire.training import TrainingOptions, train
from tonewire_worker.cli.main import main

torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
find = pytest.importorskip("tonewire.transformer.source").find

REAL = "hf:distilbert/distilbert-base-uncased-finetuned-sst-2-english"
STARS = ["1 star", "2 stars", "3 stars", "4 stars", "5 stars"]
TUNING = TrainingOptions(algorithm="transformer", epochs=6, learning_rate=0.005, name="shop")
TEXTS, LABELS = reviews(240)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("converted")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(folder))
        patch.setattr("tonewire.transformer._has_gpu", lambda: False)
        yield folder


@pytest.fixture(scope="module")
def encoder(cache):
    return make_transformer(cache / "encoder")


@pytest.fixture(scope="module")
def tuned(cache, encoder):
    train(TEXTS, LABELS, TUNING, base=encoder, output=cache / "tuned")
    return cache / "tuned"


@pytest.fixture(scope="module")
def model(tuned):
    return tonewire.load(tuned)


def labels_of(model, texts):
    return [verdict.label for verdict in model.predict(texts)]


def pipeline_scores(folder, texts):
    rows = transformers.pipeline("text-classification", str(folder), top_k=None, device="cpu")(texts)
    return np.array([[each["score"] for each in sorted(row, key=lambda each: each["label"])] for row in rows])


def edited(folder, target, **config):
    shutil.copytree(folder, target)
    (target / "config.json").write_text(json.dumps(json.loads((target / "config.json").read_text()) | config))
    return target


def test_a_fine_tuned_model_has_learned_and_is_an_ordinary_folder(model, tuned):
    texts, labels = reviews(40, seed=1)
    assert labels_of(model, texts) == labels
    assert model.id.startswith("shop-")
    short = [text for text in texts if len(text) < 60]
    assert model.predict(short).scores == pytest.approx(pipeline_scores(tuned, short), abs=0.01)
    assert {path.suffix for path in tuned.iterdir()} == {".json", ".safetensors"}


def test_evidence_mixed_and_aspects_come_from_the_clauses(model):
    text = "<p>The room was lovely, but the staff was rude.</p>"
    verdict = model.predict([text], tonewire.Aspects({"room": ["room"], "staff": ["staff"]}))[0]
    assert verdict.mixed
    assert {each.text: each.weight > 0 for each in verdict.evidence} == {
        "The room was lovely": True,
        "the staff was rude": False,
    }
    assert all(text[each.start : each.end] == each.text for each in verdict.evidence)
    assert [mention.label for mention in verdict.aspects.values()] == ["positive", "negative"]


def test_explain_runs_the_network_once(model, monkeypatch):
    text, engine, runs = TEXTS[0], model.classifier.engine, []
    verdict, run = model.predict([text])[0], engine.run
    monkeypatch.setattr(engine, "run", lambda windows: runs.append(windows) or run(windows))
    assert explain(model, text).verdict == verdict and len(runs) == 1


def test_learn_refuses_a_transformer_before_it_connects(tuned, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("tonewire_worker.kafka.admin.Admin", None)
    assert main(["learn", "--model", str(tuned), "--output", str(tmp_path / "m")]) == 2
    assert "cannot be adapted" in capsys.readouterr().err


def test_a_verdict_depends_on_neither_mess_nor_the_other_texts(model):
    alone = np.vstack([model.predict([text]).scores for text in TEXTS[:30]])
    assert model.predict([f"\n<b>{text}</b>\u200b" for text in TEXTS[:30]]).scores == pytest.approx(
        alone, abs=1e-6
    )
    assert [verdict.reason for verdict in model.predict(["", " ... ", None])] == ["no_text"] * 3
    assert len(model.predict([])) == 0


def test_a_long_review_is_read_to_its_end_in_bounded_time(model, monkeypatch):
    opening = "the room was great. " * (WINDOW // 5)
    assert labels_of(model, [opening, opening + "the food was awful. " * 40]) == ["positive", "negative"]
    engine, sizes = model.classifier.engine, []
    monkeypatch.setattr(
        engine, "run", lambda each, run=engine.run: sizes.append(sum(map(len, each))) or run(each)
    )
    assert labels_of(model, [opening + "the food was awful. " * 20_000]) == ["negative"]
    model.predict([", ".join(f"{'great ' * 1000}{'a' * (number % 2)} {number}" for number in range(120))])
    assert max(sizes) < 25_000


@pytest.mark.parametrize("family", ["Bert", "Roberta"])
def test_stars_map_themselves_on_either_engine(cache, family, monkeypatch):
    folder = make_transformer(cache / family, STARS, family, initializer_range=0.2)
    texts = [text for text in TEXTS[:40] if len(text) < 60]
    expected = np.add.reduceat(pipeline_scores(folder, texts), [0, 2, 3], axis=1)
    on_cpu = tonewire.load(folder)
    assert on_cpu.labels == ("negative", "neutral", "positive")
    assert on_cpu.predict(texts).scores == pytest.approx(expected, abs=0.05)
    monkeypatch.setattr("tonewire.transformer._has_gpu", lambda: True)
    with_torch = tonewire.load(folder)
    assert type(with_torch.classifier.engine) is not type(on_cpu.classifier.engine)
    assert with_torch.id == on_cpu.id
    assert with_torch.predict([*texts, "great " * 99]).scores[:-1] == pytest.approx(expected, abs=1e-4)


def test_8_bits_are_used_only_where_they_agree_and_cannot_overflow_without_vnni(cache, model, monkeypatch):
    import onnx

    def integer_weights(model):
        (path,) = cache.glob(f"tonewire/{model.id[-8:]}*/model.onnx")
        arrays = map(onnx.numpy_helper.to_array, onnx.load(path).graph.initializer)
        return [array for array in arrays if array.dtype == np.int8]

    assert 2 * 255 * max(int(np.abs(each).max()) for each in integer_weights(model)) < 2**15
    monkeypatch.setattr("tonewire.transformer.quantise.WEIGHT_LEVELS", 1)
    folder = make_transformer(cache / "delicate", ["NEG", "POS"], initializer_range=0.5)
    delicate = tonewire.load(folder)
    assert not integer_weights(delicate)
    assert delicate.predict(["great"]).scores == pytest.approx(pipeline_scores(folder, ["great"]), abs=1e-4)


def test_pytorch_runs_a_model_whose_export_is_wrong(cache, tuned, monkeypatch):
    from tonewire.transformer import pytorch

    other, export = (
        pytorch.load_network(find(make_transformer(cache / "other", ["neg", "pos"]))),
        pytorch.export,
    )
    monkeypatch.setattr(pytorch, "export", lambda _, example, path: export(other, example, path))
    model = tonewire.load(edited(tuned, cache / "inexpressible", note="a new revision"))
    assert isinstance(model.classifier.engine, pytorch.TorchEngine)
    assert labels_of(model, TEXTS[:20]) == LABELS[:20]


def test_a_folder_with_only_onnx_runs(model, tuned, tmp_path):
    from tonewire.transformer.pytorch import export, load_network

    shutil.copytree(tuned, tmp_path / "only", ignore=shutil.ignore_patterns("*.safetensors"))
    export(load_network(find(str(tuned))), [2, 5, 3], tmp_path / "only" / "model.onnx")
    assert labels_of(tonewire.load(tmp_path / "only"), TEXTS[:20]) == LABELS[:20]


def test_numbered_classes_need_names_which_are_part_of_the_id(cache, capsys):
    folder = make_transformer(cache / "numbered", ["LABEL_0", "LABEL_1"])
    (cache / "r.txt").write_text("great")
    label = ["label", str(cache / "r.txt"), "--model", folder]
    assert main(label) == 2
    assert "--model-labels, such as LABEL_0=negative" in capsys.readouterr().err
    assert main([*label, "--model-labels", "label_0=neg,LABEL_1=pos"]) == 0
    one, other = (
        tonewire.load(folder, {"LABEL_0": first, "LABEL_1": second})
        for first, second in (("negative", "positive"), ("positive", "negative"))
    )
    assert one.id != other.id
    assert one.predict(["great"]).scores == pytest.approx(other.predict(["great"]).scores[:, ::-1])


def test_what_is_unsafe_or_no_classifier_is_refused(encoder, tuned, tmp_path):
    pickled, damaged, wordless = (
        edited(tuned, tmp_path / name) for name in ("pickled", "damaged", "wordless")
    )
    (pickled / "model.safetensors").rename(pickled / "pytorch_model.bin")
    (damaged / "model.safetensors").write_bytes(b"half a download")
    (wordless / "tokenizer.json").unlink()
    custom = edited(tuned, tmp_path / "custom", model_type="own", auto_map={"AutoConfig": "own.Config"})
    (custom / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for folder, message in [
        (pickled, "pickles"),
        (damaged, "cannot load"),
        (wordless, "no tokeniser"),
        (custom, "never run"),
        (encoder, "not a text classifier"),
        (edited(tuned, tmp_path / "tags", problem_type="multi_label_classification"), "one class"),
        (tmp_path, "config.json"),
        ("hf:not a name", "cannot fetch"),
    ]:
        with pytest.raises(TonewireError, match=message):
            tonewire.load(folder)
    assert not (tmp_path / "ran").exists()


def test_an_interrupted_run_resumes_to_the_same_model(model, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("tonewire.training.fine_tune.CHECKPOINT_SECONDS", 0)
    seen = []

    def stop_near_the_end(step, done):
        if done > 0.8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(TEXTS, LABELS, TUNING, base=encoder, output=tmp_path, progress=stop_near_the_end)
    with pytest.raises(TonewireError, match="other reviews"):
        train(TEXTS[1:], LABELS[1:], TUNING, base=encoder, output=tmp_path)
    resumed = train(
        TEXTS, LABELS, TUNING, base=encoder, output=tmp_path, progress=lambda *each: seen.append(each)
    )
    assert next(done for step, done in seen if step == "Resuming") > 0.8
    assert resumed.id == model.id
    assert not list(tmp_path.glob("checkpoint*"))


def test_fine_tuning_keeps_what_the_base_knows_of_a_label(tuned, tmp_path, capsys):
    (tmp_path / "r.csv").write_text("text,label\nthe room,asks\nawful,negative\ngreat,positive\n")
    arguments = ["train", str(tmp_path / "r.csv"), "--algorithm", "transformer", "--base", str(tuned)]
    assert main([*arguments, "--output", str(tmp_path / "out"), "--epochs", "1"]) == 0
    assert labels_of(tonewire.load(tmp_path / "out"), TEXTS[:20]) == LABELS[:20]
    assert main([*arguments, "--output", str(tmp_path)]) == 2
    assert "not overwritten" in capsys.readouterr().err
    assert main([*arguments, "--output", str(tmp_path / "out"), "--ngrams", "2"]) == 2
    assert "Leave out --ngrams" in capsys.readouterr().err


def test_a_transformer_teaches_a_fast_model_from_reviews_with_no_labels(tuned, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "r.csv").write_text("text\n" + "\n".join(TEXTS))
    assert (
        main(["train", str(tmp_path / "r.csv"), "--teacher", str(tuned), "--output", str(tmp_path / "m")])
        == 0
    )
    assert "scores of shop-" in capsys.readouterr().out
    texts, labels = reviews(40, seed=1)
    assert labels_of(tonewire.load(tmp_path / "m"), texts) == labels


def test_a_real_model_is_fetched_once_and_then_needs_neither_the_network_nor_pytorch():
    script = f"""
import sys, tonewire, tonewire.transformer
tonewire.transformer._has_gpu = lambda: False
model = tonewire.load({REAL!r})
verdicts = model.predict(["I wouldn t come here again.", "The pool was lovely, but the bed was filthy."])
print(model.id, verdicts[0].label, verdicts[1].mixed, "torch" in sys.modules)
"""
    first = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    if "cannot fetch" in first.stderr and not os.environ.get("CI"):
        pytest.skip("the Hugging Face hub cannot be reached")
    assert first.returncode == 0, first.stderr
    offline = subprocess.check_output(
        [sys.executable, "-c", script], text=True, env=os.environ | {"HF_HUB_OFFLINE": "1"}
    )
    assert offline.split() == [first.stdout.split()[0], "negative", "True", "False"]
    assert offline.startswith("distilbert-base-uncased-finetuned-sst-2-")
