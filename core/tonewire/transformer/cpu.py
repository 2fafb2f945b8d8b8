"""Runs a transformer fast on a CPU: with ONNX Runtime, and in 8-bit integers where that changes little.

A model is converted once and kept in Hugging Face's cache. After that it loads without PyTorch.
"""

import logging
import os
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import constants
from tokenizers import Tokenizer

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.transformer.source import ModelFolder, reading

log = logging.getLogger(__name__)

# Raise it when a change here or in `quantise.py` outdates the models that are already converted.
_CACHE_VERSION = 1
_BATCH_TOKENS = 512
_MAX_THREADS = 16
# The mean share of the probability that 8 bits may move on the test sentences. About as many labels change.
_MOST_DRIFT = 0.02
_EXPORT_DRIFT = 1e-3

_SUBJECTS = ("The room", "This app", "Customer service", "My order")
_OPINIONS = ("was wonderful!", "is a waste of money.", "was okay, I suppose.", "arrived on Tuesday")
_ENDINGS = ("", " I would not use it again.", " Still, the staff did their best, and we will be back.")


class OnnxEngine:
    """An `Engine` for a CPU. Only windows of one length go together, so no padding sways a verdict."""

    def __init__(self, path: Path, tokenizer: Tokenizer) -> None:
        options = onnxruntime.SessionOptions()
        # Whole batches on separate threads keep the cores busier than the parts of one short batch do.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self.tokenizer = tokenizer
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]

    def run(self, windows: Sequence[list[int]]) -> Array:
        by_length = defaultdict(list)
        for row, window in enumerate(windows):
            by_length[len(window)].append(row)
        batches = []
        for length, rows in sorted(by_length.items(), reverse=True):
            size = max(_BATCH_TOKENS // length, 1)
            batches += [rows[start : start + size] for start in range(0, len(rows), size)]
        with ThreadPoolExecutor(_threads()) as pool:
            outputs = np.vstack([*pool.map(lambda rows: self._run([windows[row] for row in rows]), batches)])
        return outputs[np.argsort(np.concatenate(batches))]

    def _run(self, windows: list[list[int]]) -> Array:
        ids = np.array(windows, np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        logits: Array = self._session.run(None, {name: inputs[name] for name in self._inputs})[0]
        return logits


def _threads() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(int(asked), 1) if asked.isdecimal() else min(cores, _MAX_THREADS)


def prepare_for_cpu(source: ModelFolder) -> OnnxEngine | None:
    """Converts the model unless that is done already. Returns None if ONNX cannot express it."""
    folder = Path(constants.HF_ASSETS_CACHE, "tonewire", f"{source.revision}-{_CACHE_VERSION}")
    if not folder.is_dir():
        log.info("Converting %s for this CPU. It takes a minute or so, once.", source.given)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                converted = _convert(source, Path(scratch))
                with suppress(OSError):  # Another process that shares the cache was quicker.
                    converted.rename(folder)
        except OSError as error:
            raise TonewireError(
                f"cannot write to {folder.parent}: {error.strerror}. Set HF_HOME to a folder with room."
            ) from error
    if not (folder / "model.onnx").exists():
        return None
    with reading(f"{source.given} from {folder}, which can be deleted"):
        return OnnxEngine(folder / "model.onnx", Tokenizer.from_file(str(folder / "tokenizer.json")))


def _convert(source: ModelFolder, scratch: Path) -> Path:
    """Returns a folder with the fastest form that agrees with the model. It is empty if none does."""
    import onnx

    from tonewire.transformer.pytorch import load_tokenizer
    from tonewire.transformer.quantise import quantise

    tokenizer = load_tokenizer(source)
    sentences = [
        f"{subject} {opinion}{end}" for subject, opinion, end in product(_SUBJECTS, _OPINIONS, _ENDINGS)
    ]
    windows = [each.ids for each in tokenizer.encode_batch([*sentences, " ".join(sentences[:16])])]
    original = source.onnx or _export(source, tokenizer, windows, scratch / "exported.onnx")
    if original is None:
        log.warning("%s cannot be converted to ONNX, so PyTorch runs it, more slowly.", source.given)
        (scratch / "none").mkdir()
        return scratch / "none"
    with reading(source.given):
        expected = OnnxEngine(original, tokenizer).run(windows)
    if expected.shape != (len(windows), len(source.own_classes())):
        raise TonewireError(f"{source.given} does not give one number for each of its classes.")
    for form in ("int8", "float"):
        folder, graph = scratch / form, onnx.load(original)
        folder.mkdir()
        if form == "int8":
            quantise(graph)
        onnx.save(graph, folder / "model.onnx", save_as_external_data=True, location="weights")
        tokenizer.save(str(folder / "tokenizer.json"))
        drift = _drift(OnnxEngine(folder / "model.onnx", tokenizer).run(windows), expected)
        log.info("As %s, %s moves %.2f%% of its probability.", form, source.given, 100 * drift.mean())
        if drift.mean() <= _MOST_DRIFT:
            break
    return folder


def _export(source: ModelFolder, tokenizer: Tokenizer, windows: list[list[int]], path: Path) -> Path | None:
    """Tracing can fix a shape that should vary, so the export must match PyTorch on texts of every length."""
    from tonewire.transformer.pytorch import TorchEngine, export, load_network

    network = load_network(source)
    try:
        export(network, windows[0], path)
        outputs = OnnxEngine(path, tokenizer).run(windows)
    except (OSError, MemoryError):
        raise
    except Exception as error:  # noqa: BLE001 - the exporter and the runtime share no type of error
        log.debug("The export failed: %s", error)
        return None
    return (
        path if _drift(outputs, TorchEngine(network, tokenizer).run(windows)).max() <= _EXPORT_DRIFT else None
    )


def _drift(first: Array, second: Array) -> Array:
    """For each row of two sets of logits, the share of the probability that has moved to another class."""
    one, other = (np.exp(each - np.logaddexp.reduce(each, axis=1, keepdims=True)) for each in (first, second))
    drift: Array = np.abs(one - other).sum(axis=1) / 2
    return drift
