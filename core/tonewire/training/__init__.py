"""Trainers. Each produces the same type of model."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

from tonewire.training.options import ALGORITHMS, DEFAULT_ALGORITHM, TrainingOptions

if TYPE_CHECKING:
    from tonewire.model import Model

__all__ = ["ALGORITHMS", "DEFAULT_ALGORITHM", "Progress", "TrainingOptions", "train"]

Progress = Callable[[str, float], None]
"""Is told the name of the current step, and how much of the whole is done, from 0 to 1."""

_DEFAULTS = TrainingOptions()


def train(
    texts: Sequence[str],
    labels: Sequence[str],
    options: TrainingOptions = _DEFAULTS,
    *,
    base: "Model | None" = None,
    groups: Sequence[Hashable] | None = None,
    progress: Progress | None = None,
) -> "Model":
    """Learns a model from labelled texts, or continues `base` on them.

    `groups` names the source of each text, such as its site or file. The logistic trainer then keeps a large
    source from drowning out the others.

    >>> texts = ["booking fast smooth", "app fast reliable", "booking failed slow", "app crashed slow"]
    >>> labels = ["positive", "positive", "negative", "negative"]
    >>> model = train(texts, labels, TrainingOptions(algorithm="naive-bayes"))
    >>> round(model.predict(["booking app fast"])[0].scores["positive"], 2)
    0.75
    """
    # The options are imported to build `--help`, which should not wait for Numba and SciPy.
    from tonewire.training.trainer import run

    return run(
        texts,
        labels,
        options,
        base.classifier.parameters if base else None,
        groups,
        progress or (lambda _step, _done: None),
    )
