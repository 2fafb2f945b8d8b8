"""`tonewire train`: a new model from labelled reviews or a teacher's scores, or an existing one continued."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Annotated

from tonewire.evaluation.study import aligned
from tonewire.files import NO_FIELD, LabelledReviews, read_batches, read_labelled
from tonewire.training import ModelName, Progress, train
from tonewire_worker.cli.training_options import TrainingSettings, check_model_output
from tonewire_worker.config.files import FileSettings
from tonewire_worker.config.options import Flag, ModelLabelSettings, Positional
from tonewire_worker.observe.terminal import printable

# A step's speed is first judged after this long. A log then gets a line after twice the last wait.
_FIRST_ESTIMATE_SECONDS, _LONGEST_SILENCE_SECONDS = 10.0, 120.0


class Settings(TrainingSettings, FileSettings, ModelLabelSettings):
    """The settings of `tonewire train`."""

    model_config = FileSettings.model_config

    files: Annotated[list[str], Positional("FILE")]
    """Reviews with labels or ratings. With --teacher they need neither."""
    output: Annotated[Path, Flag("FILE")]
    """Where to write the model. For a transformer it is a folder."""
    base: Annotated[str | None, Flag("MODEL", name="from", alias="base")] = None
    """A model to continue, such as `default`, or a transformer to fine-tune: `hf:NAME` or its folder."""
    teacher: Annotated[str | None, Flag("MODEL")] = None
    """Learn from this model's scores on the reviews, and on their sentences and clauses."""
    teacher_scores: Annotated[Path | None, Flag("FILE")] = None
    """Where the teacher's scores are kept between runs. Default: in your cache folder."""
    model_name: Annotated[ModelName | None, Flag("NAME", name="name")] = None
    """The first part of the model's id: up to 40 ASCII letters and digits, with `.`, `_` or `-` among them.

    Default: the algorithm, or the continued model's name.
    """


def main(settings: Settings) -> int:
    from tonewire_worker.config.compile_notice import announce_compiling

    announce_compiling()
    is_transformer = settings.algorithm == "transformer"
    if not is_transformer:
        check_model_output(settings.output)
    options = settings.training_options().model_copy(update={"name": settings.model_name})
    data = _read_texts(settings) if settings.teacher else read_labelled(settings.files, settings.columns())
    base = settings.load_model(settings.base) if settings.base and not is_transformer else None
    teacher = settings.load_model(settings.teacher) if settings.teacher else None
    labels = aligned(data.labels, base.labels) if base else data.labels
    with _showing_progress() as progress:
        model = train(
            data.texts,
            labels,
            options,
            base=base or settings.base,
            groups=data.groups,
            teacher=teacher,
            teacher_scores=settings.teacher_scores,
            output=settings.output,
            progress=progress,
        )
    if not is_transformer:
        model.save(settings.output)

    if teacher:
        print(printable(f"Learned from the scores of {teacher.id} on {len(data):,} reviews, and no label."))
    else:
        counts = ", ".join(f"{labels.count(label):,} {label}" for label in model.labels)
        print(printable(f"Learned from {len(data):,} reviews: {counts}."))
        print(printable(" ".join(data.notes())))
    size = sum(path.stat().st_size for path in (settings.output, *settings.output.glob("*")))
    print(printable(f"Wrote {model.id} to {settings.output} ({size / 1e6:.1f} MB)."))
    return 0


def _read_texts(settings: Settings) -> LabelledReviews:
    data, columns = LabelledReviews(), replace(settings.columns(), label=NO_FIELD, rating=NO_FIELD)
    for group, path in enumerate(settings.files):
        for batch in read_batches(path, columns):
            batch.refuse_problems()
            texts = [text for text in batch.texts if text]
            data.texts += texts
            data.groups += [group] * len(texts)
    return data


class TimeLeft:
    """The time that is left, from the speed of the current step so far."""

    def __init__(self, step: str, done: float, now: float) -> None:
        self.step, self._done, self._since = step, done, now
        self._wait, self._due = _FIRST_ESTIMATE_SECONDS, now + _FIRST_ESTIMATE_SECONDS

    def describe(self, done: float, now: float) -> str:
        """
        >>> TimeLeft("Resuming", 0.5, now=0).describe(0.6, now=30)
        'Resuming, about 0:02:00 left'
        """
        if now - self._since < _FIRST_ESTIMATE_SECONDS or done <= self._done:
            return self.step
        left = (now - self._since) * (1 - done) / (done - self._done)
        return f"{self.step}, about {timedelta(seconds=round(left))} left"

    def is_due(self, now: float) -> bool:
        """Whether a log should get another line."""
        if now < self._due:
            return False
        self._wait = min(2 * self._wait, _LONGEST_SILENCE_SECONDS)
        self._due = now + self._wait
        return True


@contextmanager
def _showing_progress() -> Iterator[Progress]:
    """A bar on a terminal, and a line now and then elsewhere."""
    from rich import progress as rich
    from rich.console import Console

    console, estimate = Console(stderr=True), TimeLeft("", 0, 0)
    columns = rich.BarColumn(), rich.TaskProgressColumn(), rich.TimeElapsedColumn(), "{task.description}"
    with rich.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)

        def show(step: str, done: float) -> None:
            nonlocal estimate
            now, is_new = time.monotonic(), step != estimate.step
            estimate = TimeLeft(step, done, now) if is_new else estimate
            if not console.is_terminal and (is_new or estimate.is_due(now)):
                console.print(f"{done:4.0%} {estimate.describe(done, now)}", highlight=False)
            bar.update(task, description=estimate.describe(done, now), completed=done)

        yield show
