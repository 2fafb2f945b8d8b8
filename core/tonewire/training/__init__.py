"""Trains a model from labelled reviews or from another model's scores, or continues one."""

from collections.abc import Callable, Hashable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from tonewire.environment import needs_extra
from tonewire.errors import TonewireError
from tonewire.text.settings import ModelName
from tonewire.training.options import ALGORITHMS, DEFAULT_ALGORITHM, Algorithm, TrainingOptions, refuse_unused

if TYPE_CHECKING:
    from tonewire.model import Model
    from tonewire.training.data import TrainingSet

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
"""Is told the name of the current step, and how much of the whole is done, from 0 to 1.

Asking a teacher comes first, and goes from 0 to 1 by itself.
"""

_DEFAULTS = TrainingOptions()


def train(
    texts: Sequence[str],
    labels: Sequence[str] = (),
    options: TrainingOptions = _DEFAULTS,
    *,
    base: "Model | str | None" = None,
    groups: Sequence[Hashable] | None = None,
    keep_languages: bool = False,
    teacher: "Model | None" = None,
    teacher_scores: str | PathLike[str] | None = None,
    output: str | PathLike[str] | None = None,
    progress: Progress | None = None,
) -> "Model":
    """Learns a model from labelled texts, or continues `base` on them.

    `groups` names the source of each text, such as its site or file. The logistic trainer then keeps a large
    source from drowning out the others. With `keep_languages`, the new model answers in the same languages
    as `base`, and a few stray reviews cannot add one.

    With a `teacher`, it learns from that model's scores and not from `labels`. They are kept in the file
    `teacher_scores`, or in the user's cache folder. The algorithm `transformer` fine-tunes `base`, given as
    `"hf:NAME"` or a folder, and keeps its checkpoints and its result in the folder `output`.

    >>> texts = ["booking fast smooth", "app fast reliable", "booking failed slow", "app crashed slow"]
    >>> labels = ["positive", "positive", "negative", "negative"]
    >>> model = train(texts, labels, TrainingOptions(algorithm="naive-bayes"))
    >>> round(model.predict(["booking app fast"])[0].scores["positive"], 2)
    0.75
    """
    # The options are imported to build `--help`, which should not wait for Numba and SciPy.
    from tonewire.model import load
    from tonewire.training.data import TrainingSet
    from tonewire.training.teacher import ask_teacher

    tell = progress or (lambda _step, _done: None)
    # A missing extra or a wrong base is refused before a teacher has spent hours.
    known: Sequence[str]
    if options.algorithm == "transformer":
        known, fit = (), _fine_tuner(options, base, output, tell)
    else:
        base = load(base) if isinstance(base, str) else base
        known, fit = base.labels if base else (), _trainer(options, base, keep_languages, tell)
    if teacher:
        scores = Path(teacher_scores) if teacher_scores else None
        data = ask_teacher(
            teacher, texts, groups, known, scores, lambda done: tell("Asking the teacher", done)
        )
    else:
        data = TrainingSet.of(texts, labels, groups, known)
    model = fit(data)
    tell("Done", 1.0)
    return model


def _trainer(
    options: TrainingOptions, base: "Model | None", keep_languages: bool, progress: Progress
) -> "Callable[[TrainingSet], Model]":
    from tonewire.linear.classifier import LinearClassifier
    from tonewire.model import Model
    from tonewire.reader.classifier import ReaderClassifier

    with needs_extra("train", "training"):
        from tonewire.training.linear import train_linear
        from tonewire.training.reader import train_reader

    earlier = base.classifier if base else None
    if isinstance(earlier, ReaderClassifier) or (earlier is None and options.algorithm == "reader"):
        return lambda data: Model(train_reader(data, options, earlier, keep_languages, progress))
    if earlier is None or isinstance(earlier, LinearClassifier):
        parameters = earlier.parameters if earlier else None
        return lambda data: Model(
            LinearClassifier(train_linear(data, options, parameters, keep_languages, progress))
        )
    raise TonewireError(
        f"{earlier.id} is a transformer, which cannot be continued this way.",
        hint="Fine-tune it with {algorithm} transformer, or learn from it as the {teacher}.",
    )


def _fine_tuner(
    options: TrainingOptions, base: object, output: str | PathLike[str] | None, progress: Progress
) -> "Callable[[TrainingSet], Model]":
    from tonewire.model import load

    refuse_unused(options, ("epochs", "learning_rate", "calibrate"))
    if not isinstance(base, str) or output is None:
        raise TonewireError(
            "fine-tuning needs a transformer to start from, and a folder to write to.",
            hint="Train with {base}, such as hf:distilbert/distilbert-base-uncased, and {output}.",
        )
    with needs_extra("transformers", "fine-tuning"):
        from tonewire.training.fine_tune import fine_tune, prepare

    source, folder = prepare(base, Path(output)), Path(output)

    def fit(data: "TrainingSet") -> "Model":
        fine_tune(data, options, source, folder, progress)
        return load(folder.absolute())

    return fit
