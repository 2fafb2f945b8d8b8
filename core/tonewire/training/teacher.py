"""Has one model score reviews, with their sentences and clauses, for another model to learn from."""

import hashlib
import sqlite3
from collections.abc import Hashable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from tonewire.compiled.batch import pack
from tonewire.compiled.records import FULL_STOP, Array
from tonewire.environment import cache_folder
from tonewire.errors import TonewireError
from tonewire.labels import match_label
from tonewire.model import Model
from tonewire.text.clean import cleaned
from tonewire.text.settings import PipelineSettings
from tonewire.text.tokens import spans_of, tokens_in
from tonewire.training.data import OnStep, TrainingSet, numbered

_FORMAT = 1
# Scores are saved after so many texts, so an interrupted run loses little.
_TEXTS_AT_A_TIME = 256
_REVIEWS_AT_A_TIME = 2000
_PUNCTUATED = PipelineSettings(punctuation=True)


def _default_scores_file() -> Path:
    return cache_folder() / "teacher-scores.sqlite"


def ask_teacher(
    teacher: Model,
    texts: Sequence[str],
    groups: Sequence[Hashable] | None,
    known: Sequence[str],
    scores_file: Path | None,
    on_step: OnStep,
) -> TrainingSet:
    """`known` are the labels of a model that is being continued. What the teacher abstains on is left out."""
    passages, reviews, kinds = _passages(texts)
    scores = _remembered_scores(teacher, passages, scores_file or _default_scores_file(), on_step)
    answered = np.flatnonzero(scores.sum(axis=1) > 0)
    if not (kinds[answered] == 0).any():
        raise TonewireError("the teacher has no verdict on any of the reviews, so there is nothing to learn")
    own = [match_label(label, known) or label for label in teacher.labels]
    labels = tuple(sorted({*own, *known}))
    targets = scores[answered] @ np.eye(len(labels), dtype=np.float32)[[*map(labels.index, own)]]
    # Each kind of passage is a source of its own, so that the many clauses do not drown out the reviews.
    sources = 3 * (numbered(groups)[reviews] if groups is not None else 0) + kinds
    kept = [passages[row] for row in answered]
    return TrainingSet(kept, labels, targets, sources[answered], reviews[answered])


def _passages(texts: Sequence[str]) -> tuple[list[str], Array, Array]:
    """Each different review (kind 0), sentence (1) and clause (2), with its review's row and its kind."""
    found: dict[str, tuple[int, int]] = {}
    for first in range(0, len(texts), _REVIEWS_AT_A_TIME):
        reviews = cleaned(texts[first : first + _REVIEWS_AT_A_TIME])
        found |= {review: (row, 0) for row, review in enumerate(reviews, first) if review}
        batch = pack(reviews)
        tokens = tokens_in(batch, _PUNCTUATED)
        is_stop = tokens.records["kind"] == FULL_STOP
        for kind, numbers in enumerate((np.cumsum(is_stop) - is_stop, tokens.records["clause"]), 1):
            spans, _ = spans_of(tokens, numbers)
            for row, text in zip(spans["text"].tolist(), batch.cut(spans).texts(), strict=True):
                found.setdefault(text.strip(), (first + row, kind))
    rows, kinds = np.array([*found.values()], int).reshape(-1, 2).T
    return list(found), rows, kinds


def _remembered_scores(teacher: Model, texts: list[str], path: Path, on_step: OnStep) -> Array:
    """Asks only about the texts that the file lacks. It holds a hash of each text, and never the text."""
    keys = [hashlib.sha256(f"{teacher.id}\0{text}".encode()).digest()[:16] for text in texts]
    scores, missing = np.zeros((len(texts), len(teacher.labels)), np.float32), []
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=60)) as store:
            table = f"scores_{_FORMAT}"
            store.execute(
                f"CREATE TABLE IF NOT EXISTS {table} (key BLOB PRIMARY KEY, scores BLOB) WITHOUT ROWID"
            )
            for row, key in enumerate(keys):
                if saved := store.execute(f"SELECT scores FROM {table} WHERE key = ?", [key]).fetchone():
                    scores[row] = np.frombuffer(saved[0], "<f4")
                else:
                    missing.append(row)
            # Texts of like length run fastest together.
            missing.sort(key=lambda row: len(texts[row]))
            done, total = 0, sum(len(texts[row]) for row in missing)
            for start in range(0, len(missing), _TEXTS_AT_A_TIME):
                on_step(done / total)
                rows = missing[start : start + _TEXTS_AT_A_TIME]
                scores[rows] = _scores(teacher, [texts[row] for row in rows])
                with store:
                    pairs = [(keys[row], scores[row].astype("<f4").tobytes()) for row in rows]
                    store.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", pairs)
                done += sum(len(texts[row]) for row in rows)
    except (OSError, sqlite3.Error) as error:
        raise TonewireError(
            f"cannot keep the teacher's scores in {path}: {error}.",
            hint="Name another file with {teacher_scores}.",
        ) from error
    return scores


def _scores(teacher: Model, texts: list[str]) -> Array:
    # A transformer's `predict` would also read every clause for evidence, which doubles the time.
    if read_whole := getattr(teacher.classifier, "logits", None):
        logits = read_whole(texts)
        scores: Array = np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True))
        return scores
    return teacher.predict(texts).scores
