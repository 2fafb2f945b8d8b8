"""Finds a transformer's files, on disk or on the Hugging Face hub, and reads what its classes mean."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError

from tonewire.errors import TonewireError
from tonewire.labels import SENTIMENTS, canonical_label, label_for_rating
from tonewire.limits import MAX_LABELS

OWN_KEY = "tonewire_name"
"""The key in `config.json` of a model that was fine-tuned here. Its classes are its labels as they stand."""

# Only data is fetched: never a pickle, and never code.
_DESCRIPTION = ["config.json", "*token*.json", "vocab.*", "merges.txt", "*.model"]
_SAFETENSORS = ["model.safetensors", "model.safetensors.index.json", "model-*.safetensors"]
_ONNX = ["model.onnx", "onnx/model.onnx"]
_STARS = re.compile(r"(\d+)(?:[ _-]?stars?)?")
_DEGREE = re.compile(r"(?:very|somewhat|slightly|strongly|weakly)[ _-]?")


@dataclass(frozen=True)
class ModelFolder:
    """A transformer whose files are on this machine."""

    given: str
    """As the user named it."""
    folder: Path
    name: str
    revision: str
    """The hub's commit, or a hash of a folder's files."""
    config: dict[str, Any]
    onnx: Path | None
    """Its ONNX file, if it has no safetensors."""

    @property
    def is_classifier(self) -> bool:
        kinds = self.config.get("architectures") or []
        return any(str(kind).endswith("ForSequenceClassification") for kind in kinds)

    def own_classes(self) -> list[str]:
        """The name of each of its outputs. A configuration leaves them out if they are the default two."""
        names = self.config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
        return [str(names[number]) for number in sorted(names, key=int)]

    def classes(self, model_labels: Mapping[str, str]) -> list[str]:
        """The label that each of its outputs stands for. Several may stand for the same one."""
        if not self.is_classifier:
            raise TonewireError(
                f"{self.given} is not a text classifier.",
                hint="Make one from it with the algorithm transformer, as the {base}.",
            )
        own = self.own_classes()
        if self.config.get("problem_type") not in (None, "single_label_classification") or len(own) < 2:
            raise TonewireError(f"{self.given} does not choose one class among several, as a model must.")
        renamed = {canonical_label(old): canonical_label(new) for old, new in model_labels.items()}
        usual = own if OWN_KEY in self.config else usual_labels(own)
        classes = [renamed.get(canonical_label(name), label) for name, label in zip(own, usual, strict=True)]
        if unnamed := [name for name, label in zip(own, classes, strict=True) if label is None]:
            raise TonewireError(
                f"{self.given} does not say what its class {unnamed[0]!r:.40} means; its page may.",
                hint="Name each class with {model_labels}, such as LABEL_0=negative,LABEL_1=positive.",
            )
        if not 2 <= len(set(classes)) <= MAX_LABELS:
            raise TonewireError(
                f"{self.given} has {len(set(classes))} labels, and not from 2 to {MAX_LABELS}."
            )
        return [str(label) for label in classes]

    def model_id(self, classes: list[str]) -> str:
        """The name and the revision, and a hash of the classes' labels if the user has chosen them."""
        name = re.sub(r"[^A-Za-z0-9._-]+", "-", self.name).strip("._-")[:40].rstrip("._-") or "transformer"
        if classes in (self.own_classes(), usual_labels(self.own_classes())):
            return f"{name}-{self.revision[:8]}"
        return f"{name}-{self.revision[:8]}-{hashlib.sha256(json.dumps(classes).encode()).hexdigest()[:4]}"


def usual_labels(names: list[str]) -> list[str | None]:
    """What classes with these names mean, or None for a name that says nothing.

    >>> usual_labels(["1 star", "2 stars", "3 stars", "4 stars", "5 stars"])
    ['negative', 'negative', 'neutral', 'positive', 'positive']
    >>> usual_labels(["Very Negative", "NEU", "Joy", "LABEL_3", "4"])
    ['negative', 'neutral', 'joy', None, None]
    """
    names = [canonical_label(name) for name in names]
    stars = [int(match[1]) for match in map(_STARS.fullmatch, names) if match]
    if len(names) in (5, 10) and sorted(stars) == list(range(1, len(names) + 1)):
        return [label_for_rating(star, len(names)) for star in stars]
    plain = [canonical_label(_DEGREE.sub("", name)) for name in names]
    return [
        label if label in SENTIMENTS else None if re.fullmatch(r"(label_)?-?\d+", name) else name
        for name, label in zip(names, plain, strict=True)
    ]


def find(given: str) -> ModelFolder:
    """Fetches `hf:NAME` unless this machine has it already. Anything else is a folder."""
    repository, _, revision = given.removeprefix("hf:").partition("@")
    is_remote = given.startswith("hf:") and not Path(repository or given).is_dir()
    folder = _fetch(given, repository, revision or None) if is_remote else Path(given.removeprefix("hf:"))
    if not (folder / "config.json").is_file():
        raise TonewireError(
            f"{given} is neither `hf:NAME` nor a Hugging Face model's folder, with a config.json."
        )
    weights = _weights(folder)
    if not weights:
        raise TonewireError(
            f"{given} has no model.safetensors or model.onnx. Other formats are pickles, which can run "
            "code, so they are not read. If you trust it, convert it with `save_pretrained`."
        )
    with reading(given):
        config = dict(json.loads((folder / "config.json").read_bytes()))
        name = repository.rpartition("/")[2] if is_remote else config.get(OWN_KEY) or folder.resolve().name
        revision = folder.name if is_remote else _hash_files(folder, weights)
        source = ModelFolder(
            given, folder, name, revision, config, weights[0] if ".onnx" in weights[0].name else None
        )
        source.own_classes()
    return source


@contextmanager
def reading(given: str) -> Iterator[None]:
    """The libraries raise errors of many types for a damaged or unknown model. This makes them one."""
    try:
        yield
    except (TonewireError, ImportError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:300] or type(error).__name__
        raise TonewireError(f"cannot load the transformer {given}: {cause}") from error


def _fetch(given: str, repository: str, revision: str | None) -> Path:
    with suppress(OSError, ValueError):  # It is not here yet.
        patterns = ["config.json"]
        folder = Path(
            snapshot_download(repository, revision=revision, allow_patterns=patterns, local_files_only=True)
        )
        if _weights(folder):
            return folder
    try:
        # The weights come last, so that a folder that has them is complete.
        folder = Path(snapshot_download(repository, revision=revision, allow_patterns=_DESCRIPTION))
        for patterns in (_SAFETENSORS, [f"{name}*" for name in _ONNX]):
            if not _weights(folder):
                snapshot_download(repository, revision=folder.name, allow_patterns=patterns)
    except (HfHubHTTPError, OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise TonewireError(
            f"cannot fetch {given}: {cause} Check its name, the network, HF_TOKEN for a private model, "
            "and that HF_HOME can be written to."
        ) from error
    return folder


def _weights(folder: Path) -> list[Path]:
    """The files that hold the weights, or none if any of them is missing."""
    shards = sorted(folder.glob("model-*-of-*.safetensors"))
    if shards and shards[0].stem.endswith(f"-of-{len(shards):05}"):
        return shards
    for name in (_SAFETENSORS[0], *_ONNX):
        if (folder / name).is_file():
            return sorted(folder.glob(f"{name}*"))
    return []


def _hash_files(folder: Path, weights: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted({*weights, *(path for pattern in _DESCRIPTION for path in folder.glob(pattern))}):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:40]
