"""Trains a model from labelled reviews, or continues one."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING

from tonewire.errors import TonewireError
from tonewire.extras import needs_extra
from tonewire.text.settings import ModelName
from tonewire.training.options import ALGORITHMS, DEFAULT_ALGORITHM, Algorithm, TrainingOptions

if TYPE_CHECKING:
    from tonewire.model import Model

__all__ = [
    "ALGORITHMS",
    "DEFAULT_ALGORITHM",
    "Algorithm",
    "ModelName",
    "Progress",
    "TrainingOptions",
    "train",
]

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
    keep_languages: bool = False,
    progress: Progress | None = None,
) -> "Model":
    """Learns a model from labelled texts, or continues `base` on them.

    `groups` names the source of each text, such as its site or file. The logistic trainer then keeps a large
    source from drowning out the others. With `keep_languages`, the new model answers in the same languages
    as `base`, and a few stray reviews cannot add one.

    >>> texts = ["booking fast smooth", "app fast reliable", "booking failed slow", "app crashed slow"]
    >>> labels = ["positive", "positive", "negative", "negative"]
    >>> model = train(texts, labels, TrainingOptions(algorithm="naive-bayes"))
    >>> round(model.predict(["booking app fast"])[0].scores["positive"], 2)
    0.75
    """
    # The options are imported to build `--help`, which should not wait for Numba and SciPy.
    from tonewire.linear.classifier import LinearClassifier
    from tonewire.model import Model
    from tonewire.training.data import TrainingSet

    with needs_extra("train", "training"):
        from tonewire.training.linear import train_linear

    progress = progress or (lambda _step, _done: None)
    data = TrainingSet.of(texts, labels, groups, base.labels if base else ())
    earlier = base.classifier if base else None
    if earlier is None or isinstance(earlier, LinearClassifier):
        parameters = train_linear(
            data, options, earlier.parameters if earlier else None, keep_languages, progress
        )
        model = Model(LinearClassifier(parameters))
    else:
        raise TonewireError(f"the model {earlier.id} is of a kind that cannot be continued this way")
    progress("Done", 1.0)
    return model
