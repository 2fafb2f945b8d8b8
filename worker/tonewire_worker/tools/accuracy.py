"""Reads the whole ledger once, joining no group and writing nothing, and shows its figures."""

import time
from dataclasses import dataclass
from typing import Any

from tonewire.errors import TonewireError
from tonewire.evaluation.confusion import ConfusionMatrix, percent, ratio
from tonewire_worker.accuracy.figures import RIGHT, Figures
from tonewire_worker.accuracy.partition import LedgerPartition
from tonewire_worker.accuracy.soundness import AUDIT, FEEDBACK, RATING, REASONS
from tonewire_worker.config.deployment import StreamSettings
from tonewire_worker.config.options import format_duration
from tonewire_worker.delivery.ledger_topic import plan_ledger, require_ledger, short_retention
from tonewire_worker.kafka.admin import Admin
from tonewire_worker.kafka.port import Client
from tonewire_worker.kafka.span import read_span
from tonewire_worker.observe.matrix_display import format_matrix
from tonewire_worker.observe.terminal import printable

_AGAINST = {AUDIT: "audits", FEEDBACK: "feedback", RATING: "the reviews' own ratings"}


@dataclass(frozen=True)
class Snapshot:
    """The whole group's figures at one moment."""

    settings: StreamSettings
    figures: Figures
    waiting: int
    share_sampled: float
    notes: list[str]


def take_snapshot(settings: StreamSettings, admin: Admin, client: Client) -> Snapshot:
    plan = plan_ledger(settings)
    if admin.topic(plan.topic.name) is None:
        raise TonewireError(
            f"there is no ledger {plan.topic.name}. `tonewire run` creates it: give this command the same "
            "--input-topic and --group, or the same --ledger-topic."
        )
    partitions, now = require_ledger(admin, plan).partitions, time.time()
    starts = admin.offsets(partitions, max(0, int(now) - settings.replayed_seconds) * 1000)
    ledger = [LedgerPartition(settings, now) for _ in partitions]
    for run in read_span(client, starts, admin.offsets(partitions, "end")):
        ledger[run[0].partition].add(run, now)
    snapshot = snapshot_of(settings, ledger, now)
    if short_retention(admin, plan):
        snapshot.notes.append(
            "The ledger's retention is shorter than this window and horizon need, so older "
            "reviews may be missing. Give this command the worker's settings."
        )
    return snapshot


def snapshot_of(settings: StreamSettings, ledger: list[LedgerPartition], now: float) -> Snapshot:
    """Each of the ledger's partitions must have been read to its end."""
    figures = Figures()
    for partition in ledger:
        partition.pass_time(now)
        figures.merge(partition.figures(now))

    notes, share = [], sum(partition.share_sampled(now) for partition in ledger) / len(ledger)
    if share < 1:
        notes.append(
            f"The ledger is full, so the figures come from a uniform sample of 1 review in {1 / share:,.3g}. "
            "A larger --ledger-capacity narrows the intervals."
        )
    if unreadable := sum(partition.increments.unreadable for partition in ledger):
        notes.append(
            f"Records skipped, because a newer release or another program wrote them: {unreadable:,}."
        )
    return Snapshot(settings, figures, sum(partition.waiting for partition in ledger), share, notes)


def as_dict(snapshot: Snapshot) -> dict[str, Any]:
    figures, results = snapshot.figures, []
    for (model, source), matrix in figures.matrices().items():
        withheld = figures.why_no_accuracy(model, source, matrix)
        measures = matrix.to_dict(counts_only=withheld is not None)
        more = {"coverage": _coverage(figures, model, source), "withheld": withheld}
        results.append({"model": model, "source": source, **measures, **more})
    return {
        "window_seconds": snapshot.settings.accuracy_window.total_seconds(),
        "held_seconds": snapshot.settings.feedback_horizon.total_seconds(),
        "share_sampled": snapshot.share_sampled,
        "labelled": figures.reviews.total() + figures.without_text.total(),
        "without_text": figures.without_text.total(),
        "corrections": figures.corrections.total(),
        "waiting": snapshot.waiting,
        "results": results,
        "shadows": _comparisons(figures),
        "notes": snapshot.notes,
    }


def as_text(snapshot: Snapshot) -> str:
    figures, window = snapshot.figures, format_duration(snapshot.settings.accuracy_window)
    reviews = figures.reviews.total() + figures.without_text.total()
    lines = [f"Reviews in the last {window}: {'about ' if snapshot.share_sampled < 1 else ''}{reviews:,}."]
    if count := figures.under_shared_ids.total():
        lines.append(f"Taken for edits, under ids that many different reviews have: {count:,}.")
    if count := figures.beyond_scale.total():
        lines.append(f"Ratings beyond the scale: {count:,}.")
    if count := figures.without_text.total():
        lines.append(f"Left out for having no text: {count:,}.")
    if count := figures.corrections.total():
        lines.append(f"Corrections: {count:,}. They are no fair sample, so they are in no accuracy.")
    if snapshot.waiting:
        lines.append(f"Feedback waiting for its review: {snapshot.waiting:,}.")
    results = [_result(figures, *key, matrix) for key, matrix in figures.matrices().items()]
    if not results:
        why = REASONS["rating_scale"] if figures.beyond_scale.total() else ""
        results = [f"There is no audit, feedback or rating to score, so there is no figure. {why}".strip()]
    return "\n\n".join(["\n".join(lines), *results, *map(_compared, _comparisons(figures)), *snapshot.notes])


def _result(figures: Figures, model: str, source: str, matrix: ConfusionMatrix) -> str:
    heading = f"{printable(model)}, against {_AGAINST[source]}"
    if withheld := figures.why_no_accuracy(model, source, matrix):
        return f"{heading}\n\nNo accuracy is given. {REASONS[withheld]}"
    coverage = ("Coverage", percent(_coverage(figures, model, source)), "of the window's reviews")
    return f"{heading}\n\n{format_matrix(matrix, [coverage])}"


def _coverage(figures: Figures, model: str, source: str) -> float | None:
    return ratio(figures.covered[model, source], figures.reviews[model,])


def _comparisons(figures: Figures) -> list[dict[str, Any]]:
    """Each shadow model beside the live one, wherever the live one's accuracy is sound."""
    comparisons, matrices, shadows = [], figures.matrices(), figures.matrices(shadow=True)
    for shadow, live, source in sorted({key[1:] for key in figures.pairs}):
        matrix = matrices.get((live, source), ConfusionMatrix())
        if figures.why_no_accuracy(live, source, matrix):
            continue
        right = {who: figures.pairs[who, shadow, live, source] for who in RIGHT}
        total, answered = sum(right.values()), figures.pairs_answered
        comparisons.append(
            {
                "model": shadow,
                "live_model": live,
                "source": source,
                "reviews": total,
                "accuracy": ratio(right["both"] + right["shadow"], total),
                "share_answered": ratio(answered["shadow", shadow, live, source], total),
                "live_accuracy": ratio(right["both"] + right["live"], total),
                "live_share_answered": ratio(answered["live", shadow, live, source], total),
                "right": right,
                "confusion": shadows[shadow, source].to_dict()["confusion"],
            }
        )
    return comparisons


def _compared(pair: dict[str, Any]) -> str:
    return (
        f"Shadow {printable(pair['model'])}, against {_AGAINST[pair['source']]}: "
        f"{percent(pair['accuracy'])} ({percent(pair['share_answered'])} answered), "
        f"where {printable(pair['live_model'])} has {percent(pair['live_accuracy'])} "
        f"({percent(pair['live_share_answered'])} answered) on the same {pair['reviews']:,} reviews.\n"
        f"Only the shadow is right on {pair['right']['shadow']:,}, "
        f"and only the live model on {pair['right']['live']:,}."
    )
