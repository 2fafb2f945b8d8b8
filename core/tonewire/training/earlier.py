"""A model that is being continued, laid out over the new vocabulary and labels."""

from dataclasses import dataclass

import numpy as np

from tonewire.compiled.records import Array
from tonewire.linear.parameters import Parameters, positions
from tonewire.training.linear import Linear


@dataclass(frozen=True)
class Earlier:
    linear: Linear
    """With its calibration folded in, and zeros for whatever is new."""
    counts: Array
    reviews: Array
    """For each label."""
    is_new: Array
    """For each feature."""


def carry_over(base: Parameters, keys: Array, labels: tuple[str, ...]) -> Earlier:
    header, rows = base.header, positions(base.keys, keys)
    is_new = rows < 0
    # Multiplying by this moves each old label's column to its new place.
    columns = np.eye(len(labels), dtype=np.float32)[[labels.index(label) for label in header.labels]]

    def laid_out(numbers: Array) -> Array:
        moved: Array = (numbers[rows] * ~is_new[:, None]) @ columns
        return moved

    weights = laid_out(base.weights.astype(np.float32)) / header.temperature
    bias = np.array(header.bias) @ columns / header.temperature
    return Earlier(
        Linear(base.scales[rows].astype(np.float32) * ~is_new, weights, bias, header.norm_floor),
        laid_out(base.counts) if base.counts.size else np.zeros(len(labels)),
        np.array(header.examples) @ columns,
        is_new,
    )
