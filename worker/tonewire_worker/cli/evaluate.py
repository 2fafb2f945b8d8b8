"""`tonewire evaluate`: how often a model, or a way of training one, is right."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import Field, model_validator

from tonewire.errors import TonewireError
from tonewire.evaluation.confusion import decimal, percent
from tonewire.files import read_labelled
from tonewire_worker.cli.training_options import TrainingSettings
from tonewire_worker.config.files import FileSettings
from tonewire_worker.config.options import Flag, ModelSettings, Positional
from tonewire_worker.observe.matrix_display import format_matrix, table
from tonewire_worker.observe.terminal import printable

if TYPE_CHECKING:
    from tonewire.evaluation.answers import Measures
    from tonewire.evaluation.study import Study
    from tonewire.evaluation.trials import Status

DEFAULT_FOLDS = 5


class Settings(TrainingSettings, FileSettings, ModelSettings):
    """The files to score on, and the model or the way of training to score."""

    model_config = FileSettings.model_config

    files: Annotated[list[str], Positional("FILE")]
    """Reviews with labels or ratings."""
    as_json: Annotated[bool, Flag(name="json")] = False
    """Print JSON, with every measure as a fraction."""
    report: Annotated[Path | None, Flag("FILE")] = None
    """Also write an HTML page, with charts, the strongest phrases and the worst mistakes."""
    folds: Annotated[int | None, Field(ge=2, le=100), Flag("N")] = None
    """Cross-validate: score models trained on the rest of the files' reviews, and not a saved one."""
    train_files: Annotated[list[str], Flag("FILE", name="train")] = Field(default_factory=list)
    """Reviews to train on. The new model is scored, unless --model names another."""
    compare: bool = False
    """Score every algorithm, trained on --train, or else by cross-validation."""
    curve_reviews: Annotated[int, Field(ge=2), Flag("N")] = 10_000
    """The largest training size on the report's learning curve."""

    @model_validator(mode="after")
    def _trains_no_transformer(self) -> Self:
        if self.algorithm == "transformer":
            raise ValueError("fine-tune a transformer with `tonewire train`, and give its folder as --model.")
        return self

    @model_validator(mode="after")
    def _one_source_of_training_data(self) -> Self:
        if self.folds and self.train_files:
            raise ValueError(
                "--folds trains on the evaluated files themselves, so it cannot go with --train."
            )
        return self


def main(settings: Settings) -> int:
    from rich.console import Console
    from rich.text import Text

    from tonewire_worker.cli.settings import flag_for

    if settings.report:
        _check_report_path(settings.report)
    with Console(stderr=True).status("Reading") as spinner:
        study = _study(settings, lambda step: spinner.update(Text(step)))
    study.spell = partial(flag_for, "evaluate")
    print(json.dumps(study.to_dict(), indent=2) if settings.as_json else _format_study(study))
    if settings.report:
        _write_report(study, settings.report)
        if not settings.as_json:
            print(f"\nThe report is in {printable(str(settings.report))}.")
    return 0


def _study(settings: Settings, status: "Status") -> "Study":
    from tonewire.evaluation import study as studies
    from tonewire.evaluation.trials import folds, learning_curves

    data = read_labelled(settings.files, settings.columns())
    options = settings.training_options()
    model_is_named = "model" in settings.model_fields_set
    if settings.train_files:
        split = studies.hold_out(read_labelled(settings.train_files, settings.columns()), data)
        splits = [split]
        status("Training")
        study = studies.evaluate(settings.load_model() if model_is_named else split.fit(options), data)
        study.remarks += studies.overlap_remarks(split)
    elif settings.folds or settings.compare:
        splits = folds(data, settings.folds or DEFAULT_FOLDS)
        if model_is_named and not settings.folds:
            study = studies.evaluate(settings.load_model(), data)
        else:
            study = studies.cross_validate(splits, options, status)
            if model_is_named:
                study.remarks.append("--model had no effect: --folds scores new models, and no saved one.")
    else:
        study = studies.evaluate(settings.load_model(), data)
        if options.model_dump(exclude_none=True):
            study.remarks.append(
                "The training options had no effect: they need --folds, --train or --compare."
            )
        return study
    if settings.compare:
        studies.compare_algorithms(study, splits, options, status)
    if settings.report:
        study.curves = learning_curves(splits[0], options, settings.curve_reviews, status)
    return study


def _check_report_path(report: Path) -> None:
    """Before the work, which may take minutes."""
    if not report.parent.is_dir() or report.is_dir():
        raise TonewireError(f"--report: {report} is not a file in a folder that exists.")
    # `--report a.csv b.csv` is an easy slip, and would cost the user a.csv.
    if report.is_file() and report.stat().st_size and report.suffix.lower() not in (".html", ".htm"):
        raise TonewireError(f"--report: {report} exists and is not an .html file, so it is not overwritten.")


def _write_report(study: "Study", path: Path) -> None:
    from tonewire.evaluation.report import render_report

    try:
        path.write_text(render_report(study), encoding="utf-8")
    except OSError as error:
        raise TonewireError(f"cannot write {path}: {error.strerror}.") from None


def _format_study(study: "Study") -> str:
    pooled = study.pooled
    more = [
        ("Calibration error", decimal(pooled.calibration_error), "mean gap between confidence and accuracy")
    ]
    if pooled.polarity is not None:
        more.insert(0, ("Polarity", percent(pooled.polarity), "positive against negative"))
    blocks = [printable(study.title), format_matrix(pooled.matrix, more)]
    if len(study.by_file) > 1:
        accuracy, answered, macro_f1, polarity, error = study.mean_of_files.values()
        mean = ["mean", "", percent(accuracy), percent(answered), ""]
        mean += [percent(macro_f1), percent(polarity), decimal(error)]
        blocks.append("\n".join(table([*_comparison("file", _short_names(study.by_file)), mean])))
    if study.algorithms:
        blocks.append("\n".join(table(_comparison("algorithm", study.algorithms.items()))))
    return "\n\n".join([*blocks, "\n".join(map(printable, study.notes))]).rstrip()


def _short_names(files: list[tuple[str, "Measures"]]) -> list[tuple[str, "Measures"]]:
    """Without their folders, where that still tells them apart."""
    short = [(PurePath(name).name, measures) for name, measures in files]
    return short if len(dict(short)) == len(files) else files


def _comparison(heading: str, rows: Iterable[tuple[str, "Measures"]]) -> list[list[str]]:
    lines = [[heading, "reviews", "accuracy", "answered", "baseline", "macro-F1", "polarity", "calibration"]]
    for name, measures in rows:
        matrix = measures.matrix
        shares = matrix.accuracy, matrix.share_answered, matrix.majority_baseline, matrix.macro_f1
        error = decimal(measures.calibration_error)
        lines.append([name, f"{matrix.total:,}", *map(percent, (*shares, measures.polarity)), error])
    return lines
