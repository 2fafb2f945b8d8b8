"""The teachers' scores, kept so that a rebuild needs no teacher. They are model-labelled, with no text."""

import hashlib
from pathlib import Path

import numpy as np

TAUGHT = Path(__file__).with_name("teacher-scores.npz")
HARD = Path(__file__).with_name("hard-scores.npz")
"""A language model's labels of the passages from `hard_passages.py`."""
_STEPS = 100


def _key(text):
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=5).digest())


def entry_name(spelling):
    """Under which the scores of one of the reader's entries are kept."""
    return f"entry: {spelling!r}"


def write_scores(scores, path=TAUGHT):
    """From each text's probabilities of negative, neutral and positive."""
    by_key = dict(sorted({_key(text): own for text, own in scores.items()}.items()))
    sides = np.round(np.array([*by_key.values()])[:, [0, 2]] * _STEPS).astype(np.uint8)
    np.savez_compressed(path, version=1, gaps=np.diff([0, *by_key]), sides=sides.T.copy())


class KeptScores:
    """Looks up the scores of a text. Where several files have it, the last one counts."""

    def __init__(self, *paths):
        self._scores = {}
        for path in paths:
            with np.load(path) as kept:
                (negative, positive), keys = kept["sides"] / _STEPS, kept["gaps"].cumsum().tolist()
            scores = np.stack([negative, (1 - negative - positive).clip(min=0), positive], axis=1)
            self._scores.update(
                zip(keys, np.float32(scores / scores.sum(axis=1, keepdims=True)), strict=True)
            )

    def get(self, text):
        return self._scores.get(_key(text))
