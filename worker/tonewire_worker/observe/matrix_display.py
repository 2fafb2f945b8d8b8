"""Shows a confusion matrix and its measures in a terminal."""

from collections.abc import Sequence

from rich.cells import cell_len

from tonewire.evaluation.confusion import ABSTAINED, ConfusionMatrix, percent
from tonewire_worker.observe.terminal import printable


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Aligned lines: the first column to the left, the others to the right.

    >>> table([["", "F1"], ["positive", "9.5%"]])
    ['            F1', 'positive  9.5%']
    """
    safe = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*safe, strict=True)]
    lines = []
    for row in safe:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [row[0] + gaps[0], *(gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))]
        lines.append("  ".join(cells).rstrip())
    return lines


def format_matrix(matrix: ConfusionMatrix, more: Sequence[tuple[str, str, str]] = ()) -> str:
    """The headline measures, then the counts beside each label's measures.

    `more` adds measures, each a name, a value and a note.
    """
    measures = [*_measures(matrix), *more]
    aligned = table([measure[:2] for measure in measures])
    lines = [
        f"{line}  {printable(note)}".rstrip() for line, (_, _, note) in zip(aligned, measures, strict=True)
    ]
    return "\n".join([*lines, "", *table(_counts(matrix))] if matrix.total else lines)


def _measures(matrix: ConfusionMatrix) -> list[tuple[str, str, str]]:
    interval, majority = matrix.accuracy_interval, matrix.majority_label
    spread = f"95% interval {percent(interval[0])} to {percent(interval[1])}" if interval else ""
    abstained = f"abstentions count as wrong: {matrix.abstentions:,}"
    return [
        ("Reviews", f"{matrix.total:,}", ""),
        ("Accuracy", percent(matrix.accuracy), spread),
        ("Answered", percent(matrix.share_answered), abstained if matrix.abstentions else ""),
        ("Majority baseline", percent(matrix.majority_baseline), f"always {majority}" if majority else ""),
        ("Macro-F1", percent(matrix.macro_f1), ""),
    ]


def _counts(matrix: ConfusionMatrix) -> list[list[str]]:
    answers = [*matrix.labels, *([None] if matrix.abstentions else [])]
    heading = [answer or f"({ABSTAINED})" for answer in answers]
    rows = [["actual \\ predicted", *heading, "  precision", "recall", "F1", "reviews"]]
    for label in matrix.labels:
        counts = [f"{matrix.count(label, answer):,}" for answer in answers]
        measures = map(percent, (matrix.precision(label), matrix.recall(label), matrix.f1(label)))
        rows.append([label, *counts, *measures, f"{matrix.support(label):,}"])
    return rows
