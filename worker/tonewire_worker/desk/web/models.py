"""Models: accuracy by source, the confusion matrix, and the shadow model beside the live one."""

from collections import Counter
from datetime import timedelta

from flask import Blueprint, render_template, request

from tonewire_worker.accuracy.soundness import AUDIT, FEEDBACK, RATING
from tonewire_worker.desk import figures
from tonewire_worker.desk.filters import CORRECTION, PERIODS
from tonewire_worker.desk.web.visit import current

pages = Blueprint("models", __name__)


@pages.get("/models")
def page() -> str:
    visit = current()
    db, held, window = visit.db, visit.held, visit.desk.settings.accuracy_window
    longer = {name: timedelta(seconds=seconds) for name, (_, seconds) in PERIODS.items()}
    windows = {"": window} | {name: length for name, length in longer.items() if length > window}
    period = request.args.get("last", "") if request.args.get("last") in windows else ""
    since = max(0, int(visit.now - windows[period].total_seconds()))
    counts = {kind: figures.outcomes_since(db, kind, since) for kind in (AUDIT, RATING, FEEDBACK, CORRECTION)}
    models = sorted({outcome.model for each in counts.values() for outcome in each} | {held.model or ""})
    model = request.args["model"] if request.args.get("model") in models else held.model
    shared_ids = figures.ids_are_shared(db, since, counts[RATING].total())
    scores = {kind: figures.score(kind, counts[kind], model, held.labels, shared_ids) for kind in counts}
    corrections = scores.pop(CORRECTION).matrix.total
    usable = [source for source, each in scores.items() if each.matrix.total]
    seen, differing = Counter[str](), Counter[str]()
    for outcome, count in counts[RATING].items():
        if outcome.model == model and outcome.shadow_model:
            seen[outcome.shadow_model] += count
            differing[outcome.shadow_model] += count * (outcome.shadow != outcome.predicted)
    sound = [each for each in scores.values() if not each.withheld]
    comparisons = {
        shadow: {each.source: each.by_shadow[shadow] for each in sound if shadow in each.by_shadow}
        for shadow in seen
    }
    return render_template(
        "models.html",
        windows=windows,
        period=period,
        since=since,
        models=models,
        model=model,
        scores=scores,
        chosen=request.args["source"] if request.args.get("source") in usable else next(iter(usable), None),
        corrections=corrections,
        comparisons=comparisons,
        seen=seen,
        differing=differing,
    )
