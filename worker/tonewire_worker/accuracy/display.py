"""A snapshot of the ledger, for a person or as JSON."""

from typing import Any

from tonewire.evaluation.confusion import ConfusionMatrix, percent, ratio
from tonewire_worker.accuracy.figures import FROM_FEEDBACK, FROM_RATING, RIGHT, Figures
from tonewire_worker.accuracy.snapshot import Snapshot
from tonewire_worker.config.options import format_duration
from tonewire_worker.observe.matrix_display import format_matrix
from tonewire_worker.observe.terminal import printable

_AGAINST = {FROM_FEEDBACK: "feedback", FROM_RATING: "the reviews' own ratings"}


def _live(figures: Figures) -> dict[tuple[str, str], ConfusionMatrix]:
    """With an empty matrix for a model that has only abstained."""
    return dict(
        sorted(({key: ConfusionMatrix() for key in figures.abstentions} | figures.matrices()).items())
    )


def _coverage(figures: Figures, model: str, source: str) -> float | None:
    return ratio(figures.covered[model, source], figures.reviews[model,])


def _comparisons(figures: Figures) -> list[dict[str, Any]]:
    comparisons, matrices = [], figures.matrices(shadow=True)
    for shadow, live, source in sorted({key[1:] for key in figures.pairs}):
        right = {who: figures.pairs[who, shadow, live, source] for who in RIGHT}
        total = sum(right.values())
        comparisons.append(
            {
                "model": shadow,
                "live_model": live,
                "source": source,
                "reviews": total,
                "accuracy": ratio(right["both"] + right["shadow"], total),
                "live_accuracy": ratio(right["both"] + right["live"], total),
                "right": right,
                "confusion": matrices.get((shadow, source), ConfusionMatrix()).to_dict()["confusion"],
            }
        )
    return comparisons


def as_dict(snapshot: Snapshot) -> dict[str, Any]:
    figures, results = snapshot.figures, []
    for (model, source), matrix in _live(figures).items():
        measures = matrix.to_dict()
        # The matrix holds no abstentions, so its counts of them would say 0.
        for each in measures["classes"].values():
            del each["abstentions"]
        measures["abstentions"] = figures.abstentions[model, source]
        results.append(
            {"model": model, "source": source, **measures, "coverage": _coverage(figures, model, source)}
        )
    return {
        "window_seconds": snapshot.window.total_seconds(),
        "held_seconds": snapshot.held.total_seconds(),
        "labelled": figures.reviews.total(),
        "waiting": snapshot.waiting,
        "results": results,
        "shadows": _comparisons(figures),
        "notes": snapshot.notes,
    }


def as_text(snapshot: Snapshot) -> str:
    figures = snapshot.figures
    parts = [
        f"Reviews in the last {format_duration(snapshot.window)}: {figures.reviews.total():,}. "
        f"Feedback waiting for its review: {snapshot.waiting:,}."
    ]
    for (model, source), matrix in _live(figures).items():
        abstentions = figures.abstentions[model, source]
        more = [
            ("Abstentions", f"{abstentions:,}", "not scored" if abstentions else ""),
            ("Coverage", percent(_coverage(figures, model, source)), "of the window's reviews"),
        ]
        parts.append(f"{printable(model)}, against {_AGAINST[source]}\n\n{format_matrix(matrix, more)}")
    if len(parts) == 1:
        parts.append("There is no feedback or rating in the window, so there is no figure.")
    for pair in _comparisons(figures):
        parts.append(
            f"Shadow {printable(pair['model'])}, against {_AGAINST[pair['source']]}: "
            f"{percent(pair['accuracy'])}, where {printable(pair['live_model'])} has "
            f"{percent(pair['live_accuracy'])} on the same {pair['reviews']:,} reviews.\n"
            f"Only the shadow is right on {pair['right']['shadow']:,}, "
            f"and only the live model on {pair['right']['live']:,}."
        )
    return "\n\n".join([*parts, *snapshot.notes])
