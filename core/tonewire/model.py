"""A model of any kind, and where models come from."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path

import numpy as np

from tonewire import model_file
from tonewire.aspects import Aspects
from tonewire.classifier import Classifier, Reading
from tonewire.compiled.batch import TextBatch, pack
from tonewire.compiled.records import MAX_PHRASES, MENTION, PHRASE, VERDICT
from tonewire.errors import TonewireError
from tonewire.evidence.conclude import compile_rules, conclude
from tonewire.evidence.mentions import judge_aspects
from tonewire.linear.classifier import LinearClassifier
from tonewire.reader.classifier import ReaderClassifier
from tonewire.verdicts import Mentions, Names, Verdicts

BUNDLED = Path(__file__).parent / "data" / "default.model"
# A classifier gets this much text at a time, so that its tokens stay in the processor's cache.
_PART_BYTES = 100_000


class Model:
    """Gives verdicts on texts, with a classifier of any kind. It never changes, so threads can share it."""

    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.id = classifier.id
        self.labels = classifier.labels
        self.languages = classifier.languages
        self._names = Names(self.id, self.labels, self.languages)
        self._rules = compile_rules(classifier)

    def predict(self, texts: Iterable[str | None], aspects: Aspects | None = None) -> Verdicts:
        """A verdict on each text of a list, or of a pandas, Polars or Arrow column. None gets `no_text`.

        Raises `TonewireError` if one is longer than `limits.MAX_TEXT_BYTES`.
        """
        return self.judge(pack(texts), self.classifier.read, aspects)

    def judge(
        self, batch: TextBatch, read: Callable[[TextBatch], Reading], aspects: Aspects | None
    ) -> Verdicts:
        """`predict`, with `read` in the classifier's place, for a caller that has the reading already."""
        records, scores = np.zeros(batch.size, VERDICT), np.zeros((batch.size, len(self.labels)))
        phrases, mentions = np.empty((batch.size, MAX_PHRASES), PHRASE), None
        if aspects is not None:
            terms, shape = aspects.terms_for(self.classifier.pipeline), (batch.size, len(aspects.names))
            found = np.zeros(shape, MENTION)
            found["label"] = -1
            mentions = Mentions(aspects.names, found, np.zeros((*shape, len(self.labels)), np.float32))
        for rows, part in batch.split(_PART_BYTES):
            reading = read(part)
            logits, tokens, reasons, languages, unknown_counts = reading
            known = tokens.records, tokens.offsets, logits, reasons, languages, unknown_counts
            conclude(part.data, part.offsets, *known, self._rules, records[rows], scores[rows], phrases[rows])
            if mentions is not None:
                results = records[rows], mentions.records[rows], mentions.scores[rows]
                judge_aspects(self.classifier, self._rules, terms, part, reading, *results)
        return Verdicts(self._names, batch, records, scores, phrases, mentions)

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a model file, which `load` reads."""
        model_file.write(self.id, self.classifier.stored(), Path(path))

    def __repr__(self) -> str:
        return f"<Model {self.id}: {', '.join(self.labels)}>"


def load(source: str | PathLike[str] | None = None, model_labels: Mapping[str, str] | None = None) -> Model:
    """The bundled model for None or `"default"`, its linear half for `"linear"`, or the one in a model file.

    `"hf:NAME"` or a folder is a Hugging Face text classifier, whose own labels `model_labels` can rename.
    """
    path = BUNDLED if source is None or source in ("default", "linear") else Path(source)
    if str(source).startswith("hf:") or path.is_dir():
        from tonewire.transformer import load_transformer

        return Model(load_transformer(str(source), model_labels))
    model_id, stored = model_file.read(path)
    try:
        if stored.kind == LinearClassifier.kind:
            return Model(LinearClassifier.from_stored(stored, model_id))
        if source == "linear":
            return Model(ReaderClassifier.linear_half(stored))
        if stored.kind == ReaderClassifier.kind:
            return Model(ReaderClassifier.from_stored(stored, model_id))
    except (ValueError, TypeError, KeyError) as error:
        raise model_file.damaged(path) from error
    raise TonewireError(f"the model {path} is of a kind that this release lacks; upgrade tonewire")
