"""`tonewire train`: a new model from labelled reviews, or an existing one continued."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import tonewire
from tonewire.evaluation.study import aligned
from tonewire.files import LabelledReviews, read_labelled
from tonewire.training import ModelName, TrainingOptions, train
from tonewire_worker.cli.training_options import TrainingSettings, check_model_output
from tonewire_worker.config.files import FileSettings
from tonewire_worker.config.options import Flag, Positional
from tonewire_worker.observe.terminal import printable

if TYPE_CHECKING:
    from tonewire.model import Model


class Settings(TrainingSettings, FileSettings):
    """The settings of `tonewire train`."""

    model_config = FileSettings.model_config

    files: Annotated[list[str], Positional("FILE")]
    """Reviews with labels or ratings."""
    output: Annotated[Path, Flag("FILE")]
    """Where to write the model."""
    base: Annotated[str | None, Flag("MODEL", name="from")] = None
    """A model to continue, or `default` for the bundled one."""
    model_name: Annotated[ModelName | None, Flag("NAME", name="name")] = None
    """The first part of the model's id: up to 40 ASCII letters and digits, with `.`, `_` or `-` among them.

    Default: the algorithm, or the continued model's name.
    """


def main(settings: Settings) -> int:
    check_model_output(settings.output)
    options = settings.training_options().model_copy(update={"name": settings.model_name})
    base = tonewire.load(settings.base) if settings.base else None
    data = read_labelled(settings.files, settings.columns())
    if base:
        data.labels = aligned(data.labels, base.labels)
    model = _train_with_a_bar(data, options, base)
    model.save(settings.output)

    counts = ", ".join(f"{data.labels.count(label):,} {label}" for label in model.labels)
    print(printable(f"Learned from {len(data):,} reviews: {counts}."))
    print(printable(" ".join(data.notes())))
    size = f"{settings.output.stat().st_size / 1e6:.1f} MB"
    print(printable(f"Wrote {model.id} to {settings.output} ({size})."))
    return 0


def _train_with_a_bar(data: LabelledReviews, options: TrainingOptions, base: "Model | None") -> "Model":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = "{task.description:<18}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)

        def show(step: str, done: float) -> None:
            if not console.is_terminal and step != bar.tasks[0].description:
                console.print(f"{done:4.0%} {step}", highlight=False)
            bar.update(task, description=step, completed=done)

        return train(data.texts, data.labels, options, base=base, groups=data.groups, progress=show)
