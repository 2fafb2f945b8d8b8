"""Shows an evaluation in a terminal."""

from collections.abc import Iterable
from pathlib import PurePath

from tonewire.evaluation.answers import Measures
from tonewire.evaluation.confusion import decimal, percent
from tonewire.evaluation.study import Study
from tonewire_worker.observe.matrix_display import format_matrix, table
from tonewire_worker.observe.terminal import printable


def format_study(study: Study) -> str:
    pooled = study.pooled
    more = [
        ("Calibration error", decimal(pooled.calibration_error), "mean gap between confidence and accuracy")
    ]
    if pooled.polarity is not None:
        more.insert(0, ("Polarity", percent(pooled.polarity), "positive against negative"))
    blocks = [printable(study.title), format_matrix(pooled.matrix, more)]
    if len(study.by_file) > 1:
        accuracy, macro_f1, polarity, error = study.mean_of_files.values()
        mean = ["mean", "", percent(accuracy), "", percent(macro_f1), percent(polarity), decimal(error), ""]
        blocks.append("\n".join(table([*_comparison("file", _short_names(study.by_file)), mean])))
    if study.algorithms:
        blocks.append("\n".join(table(_comparison("algorithm", study.algorithms.items()))))
    return "\n\n".join([*blocks, *map(printable, study.notes)])


def _short_names(files: list[tuple[str, Measures]]) -> list[tuple[str, Measures]]:
    """Without their folders, where that still tells them apart."""
    short = [(PurePath(name).name, measures) for name, measures in files]
    return short if len(dict(short)) == len(files) else files


def _comparison(heading: str, rows: Iterable[tuple[str, Measures]]) -> list[list[str]]:
    lines = [[heading, "reviews", "accuracy", "baseline", "macro-F1", "polarity", "calibration", "abstained"]]
    for name, measures in rows:
        matrix = measures.matrix
        shares = map(percent, (matrix.accuracy, matrix.majority_baseline, matrix.macro_f1, measures.polarity))
        error = decimal(measures.calibration_error)
        lines.append([name, f"{matrix.total:,}", *shares, error, f"{matrix.abstentions:,}"])
    return lines
