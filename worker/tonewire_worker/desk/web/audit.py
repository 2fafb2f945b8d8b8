"""Audit: one review at a time, drawn at random, with the model's answer kept back until a person's is in.

The page's URL holds the last few reviews that this person answered or skipped, which is what undo walks back.
"""

import random

from flask import Blueprint, redirect, render_template, request, url_for
from werkzeug.wrappers import Response

from tonewire_worker.accuracy.soundness import AUDIT
from tonewire_worker.desk import figures, lists
from tonewire_worker.desk.decisions import about
from tonewire_worker.desk.web.visit import current

pages = Blueprint("audit", __name__)

_TRAIL = 20
_ANSWERED, _SKIPPED = "a", "s"
_chance = random.SystemRandom()


def _trail() -> list[str]:
    """Each step is a letter for what was done, and the review's handle."""
    return [step for step in request.values.get("done", "").split("_") if step][-_TRAIL:]


@pages.get("/audit")
def page() -> str:
    visit, trail = current(), _trail()
    db, since = visit.db, visit.window_start
    steps = [(step[0], review) for step in trail if (review := lists.by_handle(db, step[1:]))]
    skipped = [review.row.position for letter, review in steps if letter == _SKIPPED]
    review = lists.by_handle(db, request.args.get("again", ""))
    if review is None:
        position = figures.draw(db, since, skipped, _chance) or figures.draw(db, 0, skipped, _chance)
        review = next(lists.read(db, [position]), None) if position else None
    letter, last = steps[-1] if steps else (None, None)
    answered = last if last and letter == _ANSWERED and AUDIT in last.given else None
    model = answered.outcome.model if answered else visit.held.model
    return render_template(
        "audit.html",
        review=review,
        done="_".join(letter + review.handle for letter, review in steps),
        answered=answered,
        has_skipped=bool(skipped),
        was_skipped=letter == _SKIPPED,
        model=model,
        scores=figures.score(AUDIT, figures.outcomes_since(db, AUDIT, since), model, visit.held.labels),
    )


@pages.post("/audit")
def answer() -> Response:
    visit, trail, again = current(), _trail(), None
    if "undo" in request.form:
        step = trail.pop() if trail else ""
        if review := lists.by_handle(visit.db, step[1:]):
            again = review.handle
            if step[0] == _ANSWERED:
                visit.desk.sender.send([about(review, "audit", None)])
    elif "skip" in request.form:
        trail.append(_SKIPPED + request.form.get("review", ""))
    else:
        review = visit.review_in_form()
        visit.desk.sender.send([about(review, "audit", visit.label_in_form())])
        trail.append(_ANSWERED + review.handle)
    return redirect(url_for(".page", done="_".join(trail[-_TRAIL:]) or None, again=again), 303)
