"""The one type of model, whichever algorithm trained it."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np

from tonewire import model_file
from tonewire.aspects import Aspects
from tonewire.compiled.batch import pack
from tonewire.compiled.compiling import pinned
from tonewire.compiled.json_writer import make_pieces
from tonewire.compiled.records import MAX_PHRASES, MENTION, PHRASE, VERDICT
from tonewire.compiled.table import build_table, contents
from tonewire.limits import MAX_LABELS
from tonewire.linear import kernel
from tonewire.linear.mentions import judge_aspects
from tonewire.linear.parameters import Parameters
from tonewire.text.workspace import workspaces
from tonewire.verdicts import Mentions, Verdicts

BUNDLED = Path(__file__).parent / "data" / "default.model"

_predict = pinned(kernel.predict)


class Model:
    """Never changes, so threads can share it."""

    def __init__(self, parameters: Parameters, digest: bytes | None = None) -> None:
        self.labels: tuple[str, ...] = parameters.header.labels
        self.id = f"{parameters.header.name}-{(digest or model_file.digest_of(parameters)).hex()[:8]}"
        self.header = parameters.header
        self.tables = _lay_out(parameters)
        self._arrays = {name: getattr(parameters, name) for name in ("counts", "words", "word_odds")}
        self._pieces = make_pieces(self.id, self.labels)

    @cached_property
    def parameters(self) -> Parameters:
        """Read back from the tables, so that a model that only labels holds its numbers once."""
        keys, numbers = contents(self.tables.features)
        return Parameters(
            self.header, keys, numbers[:, 0], numbers[:, 1 : 1 + len(self.labels)], **self._arrays
        )

    def predict(self, texts: Sequence[str], aspects: Aspects | None = None) -> Verdicts:
        """A verdict on each text. Raises `TonewireError` if one is longer than `limits.MAX_TEXT_BYTES`."""
        data, offsets, longest = pack(texts)
        count = len(offsets) - 1
        records, scores = np.zeros(count, VERDICT), np.zeros((count, len(self.labels)))
        phrases, found = np.empty((count, MAX_PHRASES), PHRASE), None
        workspace = workspaces.borrow(longest)
        _predict(data, offsets, workspace, self.tables, records, scores, phrases)
        if aspects is not None:
            mentions = np.zeros((count, len(aspects.names)), MENTION)
            found = Mentions(aspects, mentions, np.zeros((*mentions.shape, len(self.labels)), np.float32))
            terms = aspects.terms_for(self.header.pipeline)
            judge_aspects(data, offsets, workspace, self.tables, terms, records, found.records, found.scores)
        workspaces.give_back(workspace, longest)
        return Verdicts(self.labels, scores, data, offsets, self._pieces, records, phrases, found)

    def save(self, path: str | PathLike[str]) -> None:
        model_file.write(self.parameters, Path(path))

    def __repr__(self) -> str:
        return f"<Model {self.id}: {', '.join(self.labels)}>"


def load(path: str | PathLike[str] | None = None) -> Model:
    """The model in a file, or the bundled one for `None` or `"default"`."""
    return Model(*model_file.read(BUNDLED if path is None or path == "default" else Path(path)))


def _lay_out(parameters: Parameters) -> kernel.Tables:
    header = parameters.header
    names = [label.lower() for label in header.labels]
    is_polar = "negative" in names and "positive" in names
    config = kernel.configure(
        header.pipeline,
        negative=names.index("negative") if is_polar else -1,
        positive=names.index("positive") if is_polar else -1,
        bias=np.pad(header.bias, (0, MAX_LABELS - len(header.bias))),
        **header.model_dump(include={"temperature", "norm_floor", "clear_pull", "unknown_word"}),
    )
    features = build_table(parameters.keys, parameters.scales, *parameters.weights.T)
    words = build_table(parameters.words, parameters.word_odds)
    return kernel.Tables(config, features, words)
