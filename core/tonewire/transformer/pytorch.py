"""What needs PyTorch: loading a network safely, running it on a GPU, and exporting it to ONNX."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.transformer.source import ModelFolder, reading

# Attention's memory grows with the square of this, so a model that could take more is not given more.
_LONGEST_WINDOW = 1024
_BATCH_TOKENS = 8192
_SAFELY: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def load_network(source: ModelFolder, needs_head: bool = True) -> Any:
    """The network on the CPU, in float32. Without `needs_head`, an encoder gets a new, untrained head."""
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    if source.config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise TonewireError(
            f"{source.given} is of a type that the installed `transformers` does not have. Code that comes "
            "with a model is never run."
        )
    with reading(source.given):
        network, found = transformers.AutoModelForSequenceClassification.from_pretrained(
            source.folder, use_safetensors=True, dtype=torch.float32, output_loading_info=True, **_SAFELY
        )
    if needs_head and found["missing_keys"]:
        raise TonewireError(f"{source.given} lacks the weights {min(found['missing_keys'])}.")
    if network.config.pad_token_id is None:  # A decoder needs one to take several texts at a time.
        network.config.pad_token_id = network.config.vocab_size - 1
    return network.eval()


def load_pretrained_tokenizer(source: ModelFolder) -> Any:
    with reading(source.given):
        tokenizer = transformers.AutoTokenizer.from_pretrained(source.folder, **_SAFELY)
    # Without its files, `transformers` makes a tokeniser that knows no word.
    if not hasattr(tokenizer, "backend_tokenizer") or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise TonewireError(f"{source.given} has no tokeniser that can be read. Add its tokenizer.json.")
    return tokenizer


def load_tokenizer(source: ModelFolder) -> Tokenizer:
    """Set to cut a text into windows that the network can take."""
    loaded = load_pretrained_tokenizer(source)
    positions = source.config.get("max_position_embeddings") or _LONGEST_WINDOW + 2
    # RoBERTa keeps two of its positions for padding.
    window = loaded.model_max_length if loaded.model_max_length <= positions else positions - 2
    tokenizer: Tokenizer = loaded.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(window, _LONGEST_WINDOW))
    return tokenizer


def run_padded(network: Any, windows: Sequence[list[int]]) -> torch.Tensor:
    """The network's outputs for windows of any lengths, on its own device."""
    lengths = torch.tensor([*map(len, windows)])
    mask = torch.arange(int(lengths.max())) < lengths[:, None]
    ids = torch.full(mask.shape, network.config.pad_token_id)
    ids[mask] = torch.tensor([token for window in windows for token in window])
    logits: torch.Tensor = network(
        input_ids=ids.to(network.device), attention_mask=mask.long().to(network.device)
    ).logits
    return logits


class TorchEngine:
    """An `Engine` for a GPU, and for a network that ONNX cannot express."""

    def __init__(self, network: Any, tokenizer: Tokenizer) -> None:
        self.network, self.tokenizer = network.to(best_device()), tokenizer

    def run(self, windows: Sequence[list[int]]) -> Array:
        outputs = np.empty((len(windows), self.network.config.num_labels), np.float32)
        with torch.inference_mode():
            for rows in _batches(windows):
                outputs[rows] = run_padded(self.network, [windows[row] for row in rows]).cpu().numpy()
        return outputs


def _batches(windows: Sequence[list[int]]) -> Iterator[list[int]]:
    """Rows of like length, so that little of a batch is padding."""
    rows = sorted(range(len(windows)), key=lambda row: -len(windows[row]))
    start = 0
    while start < len(rows):
        end = start + _BATCH_TOKENS // len(windows[rows[start]])
        yield rows[start:end]
        start = end


class _Unpadded(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, input_ids: torch.Tensor) -> Any:
        return self.network(input_ids=input_ids).logits


def export(network: Any, example: list[int], path: Path) -> None:
    """Writes the network as ONNX, for batches of windows that all have the same length."""
    network.set_attn_implementation("eager")
    axes = {"input_ids": {0: "windows", 1: "tokens"}, "logits": {0: "windows"}}
    # The tracer warns of every shape that the network looks at. The caller checks the result instead.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Unpadded(network).eval(),
            (torch.tensor([example, example]),),
            path,
            input_names=["input_ids"],
            output_names=["logits"],
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
