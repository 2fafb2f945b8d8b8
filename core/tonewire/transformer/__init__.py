"""Runs a Hugging Face text classifier as a model: with ONNX Runtime on a CPU, and with PyTorch on a GPU."""

import shutil
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tonewire.environment import needs_extra

if TYPE_CHECKING:
    from tonewire.transformer.classifier import TransformerClassifier

__all__ = ["load_transformer"]


def load_transformer(source: str, model_labels: Mapping[str, str] | None = None) -> "TransformerClassifier":
    """The classifier `hf:NAME`, `hf:NAME@REVISION`, or in a folder. `model_labels` renames its classes."""
    with needs_extra("transformers", "a transformer"):
        from tonewire.transformer.classifier import Engine, TransformerClassifier
        from tonewire.transformer.cpu import prepare_for_cpu
        from tonewire.transformer.source import find

        found = find(source)
        classes = found.classes(model_labels or {})
        engine: Engine | None = None if found.onnx is None and _has_gpu() else prepare_for_cpu(found)
        if engine is None:
            from tonewire.transformer.pytorch import TorchEngine, load_network, load_tokenizer

            engine = TorchEngine(load_network(found), load_tokenizer(found))
    return TransformerClassifier(found.model_id(classes), classes, engine)


def _has_gpu() -> bool:
    # Importing PyTorch takes seconds and much memory, so it is asked only where there may be one.
    if sys.platform != "darwin" and not any(map(shutil.which, ("nvidia-smi", "rocm-smi"))):
        return False
    from tonewire.transformer.pytorch import best_device

    return best_device().type != "cpu"
