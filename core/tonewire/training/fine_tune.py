"""Fine-tunes a transformer, and saves it as an ordinary Hugging Face folder."""

import hashlib
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.labels import canonical_label
from tonewire.text.clean import cleaned
from tonewire.training import Progress
from tonewire.training.data import TrainingSet, fit_temperature
from tonewire.training.options import TrainingOptions
from tonewire.transformer import pytorch
from tonewire.transformer.source import OWN_KEY, ModelFolder, find, usual_labels

CHECKPOINT = "checkpoint"
CHECKPOINT_SECONDS = 300.0
_FORMAT = 1
_EPOCHS, _LEARNING_RATE, _WARM_UP = 2, 3e-5, 0.06
_BATCH, _SORTED_BATCHES = 16, 50
_MOST_HELD_OUT, _LEAST_HELD_OUT = 1000, 20


def prepare(base: str, folder: Path) -> ModelFolder:
    """Fetches the base, and makes the folder."""
    source = find(base)
    if source.onnx:
        raise TonewireError(f"{base} has only ONNX weights, and fine-tuning needs safetensors.")
    _make_folder(folder)
    return source


def fine_tune(
    data: TrainingSet, options: TrainingOptions, source: ModelFolder, folder: Path, progress: Progress
) -> None:
    """Goes on from the checkpoint in `folder`, if the same base, reviews and options left one there."""
    progress("Loading", 0.0)
    torch.manual_seed(0)
    network = pytorch.load_network(source, needs_head=False)
    head = _fit_head(network, source, data.labels)
    engine = pytorch.TorchEngine(network, pytorch.load_tokenizer(source))
    # A long review teaches with its first window.
    windows = [each.ids for each in engine.tokenizer.encode_batch_fast(cleaned(data.texts))]
    is_held_out = _held_out(data) & (options.calibrate is not False)
    usable = np.array([*map(len, windows)]) > 0
    batches = _plan(windows, np.flatnonzero(usable & ~is_held_out), options.epochs or _EPOCHS)
    job = hashlib.sha256(json.dumps([_FORMAT, source.revision, data.labels, windows]).encode())
    job.update(options.model_dump_json().encode() + data.targets.tobytes() + data.sources.tobytes())
    run = _Run(network, options.learning_rate or _LEARNING_RATE, folder / CHECKPOINT, job.hexdigest())
    run.learn(data, windows, batches, progress)

    if len(rows := np.flatnonzero(usable & is_held_out)):
        progress("Calibrating", 0.97)
        logits = engine.run([windows[row] for row in rows])
        temperature = fit_temperature(logits, data.targets[rows], data.importance()[rows])
        with torch.no_grad():
            for parameter in head.parameters():
                parameter.div_(temperature)
    progress("Saving", 0.98)
    setattr(network.config, OWN_KEY, options.name or "transformer")
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        network.save_pretrained(draft)
        pytorch.load_pretrained_tokenizer(source).save_pretrained(draft)
        for path in sorted(Path(draft).iterdir()):
            path.replace(folder / path.name)
    (folder / CHECKPOINT).unlink(missing_ok=True)


def _make_folder(folder: Path) -> None:
    config = folder / "config.json"
    try:
        folder.mkdir(exist_ok=True)
        is_own = config.is_file() and OWN_KEY.encode() in config.read_bytes()
        if not is_own and any(folder.iterdir()) and not any(folder.glob(f"{CHECKPOINT}*")):
            raise TonewireError(
                f"{folder} holds files that tonewire did not train, so it is not overwritten."
            )
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise TonewireError(
            f"a transformer is a folder, and {folder} cannot be one: {error.strerror}."
        ) from error


def _fit_head(network: Any, source: ModelFolder, labels: tuple[str, ...]) -> torch.nn.Linear:
    """Gives the last layer one output for each label. It keeps what the base knows of those that it has."""
    layers = [module for module in network.modules() if isinstance(module, torch.nn.Linear)]
    head = next(layer for layer in reversed(layers) if layer.out_features == network.config.num_labels)
    own = source.own_classes()
    classes = [*map(canonical_label, own)] if OWN_KEY in source.config else usual_labels(own)
    same = torch.tensor([[name == canonical_label(label) for name in classes] for label in labels]).float()
    # A new label starts in the middle of the old ones.
    same[same.sum(dim=1) == 0] = 1
    for name, old in list(head.named_parameters()):
        setattr(head, name, torch.nn.Parameter(same / same.sum(dim=1, keepdim=True) @ old.detach()))
    head.out_features = network.num_labels = len(labels)
    network.config.id2label = dict(enumerate(labels))
    network.config.label2id = {label: number for number, label in enumerate(labels)}
    network.config.problem_type = "single_label_classification"
    return head


def _held_out(data: TrainingSet) -> Array:
    """A tenth of the reviews, to calibrate on, or none if they are too few."""
    reviews = np.unique(data.reviews)
    count = min(len(reviews) // 10, _MOST_HELD_OUT)
    chosen = np.random.default_rng(0).choice(reviews, count, replace=False)
    return np.isin(data.reviews, chosen if count >= _LEAST_HELD_OUT else [])


def _plan(windows: list[list[int]], rows: Array, epochs: int) -> list[Array]:
    """Every batch of the run, in order. A batch's texts are of like length, so little of it is padding."""
    rng, lengths, plan = np.random.default_rng(0), np.array([*map(len, windows)]), []
    for _ in range(epochs):
        shuffled, batches = rng.permutation(rows), []
        for start in range(0, len(rows), _BATCH * _SORTED_BATCHES):
            part = shuffled[start : start + _BATCH * _SORTED_BATCHES]
            part = part[np.argsort(lengths[part], kind="stable")]
            batches += [part[first : first + _BATCH] for first in range(0, len(part), _BATCH)]
        plan += [batches[index] for index in rng.permutation(len(batches))]
    return plan


class _Run:
    """The network and its optimiser, with the checkpoint that holds both."""

    def __init__(self, network: Any, rate: float, checkpoint: Path, job: str) -> None:
        self.network, self.rate, self.checkpoint, self.job = network, rate, checkpoint, job
        self.optimiser = torch.optim.AdamW(network.parameters(), rate, fused=True)

    def learn(
        self, data: TrainingSet, windows: list[list[int]], batches: list[Array], progress: Progress
    ) -> None:
        tokens = np.cumsum([0, *(len(rows) * len(windows[rows[-1]]) for rows in batches)])
        weighted, ruled_out = data.targets * data.importance()[:, None], data.ruled_out()
        first, saved_at = self._restore(), time.monotonic()
        self.network.train()
        for step in range(first, len(batches)):
            progress("Resuming" if first else "Fine-tuning", 0.97 * tokens[step] / tokens[-1])
            rows, done = batches[step], (step + 0.5) / len(batches)
            # Dropout then goes the same way in a run that was resumed.
            torch.manual_seed(step)
            logits = pytorch.run_padded(self.network, [windows[row] for row in rows]).cpu()
            logs = logits.masked_fill(torch.from_numpy(ruled_out[rows]), -1e4).log_softmax(dim=1)
            loss = -(logs * torch.from_numpy(weighted[rows])).sum() / _BATCH
            if not loss.isfinite():
                raise TonewireError("the training has diverged.", hint="Lower {learning_rate}.")
            loss.backward()  # type: ignore[no-untyped-call]
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
            self.optimiser.param_groups[0]["lr"] = self.rate * min(
                done / _WARM_UP, (1 - done) / (1 - _WARM_UP)
            )
            self.optimiser.step()
            self.optimiser.zero_grad()
            if time.monotonic() - saved_at >= CHECKPOINT_SECONDS:
                self._save(step + 1)
                saved_at = time.monotonic()
        self.network.eval()

    def _save(self, step: int) -> None:
        """As safetensors, since PyTorch's own format is a pickle."""
        tensors = {f"{number}/weights": each for number, each in enumerate(self.network.parameters())}
        for number, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": value for name, value in state.items()}
        draft = self.checkpoint.with_suffix(".tmp")
        on_cpu = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        try:
            save_file(on_cpu, draft, {"job": self.job, "step": str(step)})
            draft.replace(self.checkpoint)
        except (OSError, SafetensorError) as error:
            raise TonewireError(f"cannot write the checkpoint {self.checkpoint}: {error}") from error

    def _restore(self) -> int:
        """Returns the step to go on from."""
        if not self.checkpoint.exists():
            return 0
        try:
            with safe_open(self.checkpoint, "pt") as file:
                about, tensors = file.metadata() or {}, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError) as error:
            raise TonewireError(
                f"the checkpoint {self.checkpoint} is damaged. Delete it to start again."
            ) from error
        if about.get("job") != self.job:
            raise TonewireError(
                f"{self.checkpoint} is from a run with other reviews, options or base. Repeat that run to "
                "finish it, or delete the file to start again."
            )
        state: dict[int, dict[str, torch.Tensor]] = {}
        for key, tensor in tensors.items():
            number, name = key.split("/")
            state.setdefault(int(number), {})[name] = tensor.clone()
        for index, parameter in enumerate(self.network.parameters()):
            parameter.data.copy_(state[index].pop("weights"))
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": state})
        return int(about["step"])
