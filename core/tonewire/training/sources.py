"""Makes reviews from several sources, such as sites or files, fit to be learned from together."""

import numpy as np

from tonewire.compiled.records import Array
from tonewire.ratings import NEGATIVE, NEUTRAL, POSITIVE

_SMALL_SOURCE = 1000
_TOO_MANY_FOR_CHANCE = 200


def importance_of(sources: Array) -> Array:
    """A source with four times the reviews has twice the say. A tiny one is not blown up."""
    importance = np.bincount(sources).clip(min=_SMALL_SOURCE)[sources] ** -0.5
    shares: Array = (importance / importance.mean()).astype(np.float32)
    return shares


def ruled_out(sources: Array, targets: Array, labels: tuple[str, ...]) -> Array:
    """A source with only negative and positive is no evidence that its mixed reviews are not neutral."""
    mask = np.zeros((len(targets), len(labels)), bool)
    if labels == (NEGATIVE, NEUTRAL, POSITIVE):
        negative, neutral, positive = (np.bincount(sources, targets == label) for label in range(3))
        mask[:, 1] = ((neutral == 0) & (np.minimum(negative, positive) >= _TOO_MANY_FOR_CHANCE))[sources]
    return mask
