"""The teachers' scores, kept so that a rebuild needs no teacher. They are model-labelled, with no text."""

import hashlib
from pathlib import Path

import numpy as np

KEPT = Path(__file__).with_name("teacher-scores.npz")
_STEPS = 100


def _key(text):
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=5).digest())


def entry_name(spelling):
    """Under which the scores of one of the reader's entries are kept."""
    return f"entry: {spelling!r}"


def write_scores(scores):
    """From each text's probabilities of negative, neutral and positive."""
    by_key = dict(sorted({_key(text): own for text, own in scores.items()}.items()))
    sides = np.round(np.array([*by_key.values()])[:, [0, 2]] * _STEPS).astype(np.uint8)
    np.savez_compressed(KEPT, version=1, gaps=np.diff([0, *by_key]), sides=sides.T.copy())


class KeptScores:
    """Looks up what a teacher said of a text."""

    def __init__(self):
        with np.load(KEPT) as kept:
            negative, positive = kept["sides"] / _STEPS
            self._rows = {key: row for row, key in enumerate(kept["gaps"].cumsum().tolist())}
        scores = np.stack([negative, (1 - negative - positive).clip(min=0), positive], axis=1)
        self._scores = (scores / scores.sum(axis=1, keepdims=True)).astype(np.float32)

    def get(self, text):
        row = self._rows.get(_key(text))
        return None if row is None else self._scores[row]
