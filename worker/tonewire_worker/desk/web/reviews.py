"""Reviews: the list, with its search and filters, and correcting a label."""

from typing import NamedTuple

from flask import Blueprint, redirect, render_template, request
from werkzeug.wrappers import Response

from tonewire_worker.desk import lists
from tonewire_worker.desk.database import reading
from tonewire_worker.desk.decisions import about
from tonewire_worker.desk.filters import CORRECTION, Filters
from tonewire_worker.desk.web.access import local_path
from tonewire_worker.desk.web.visit import Visit, current

pages = Blueprint("reviews", __name__)

PAGE = 50
# Counting further would take longer than the rest of the page.
_MOST_COUNTED, _MOST_COUNTED_WITH_SOURCE = 10_000, 1_000


class FoundReviews(NamedTuple):
    """The list that a request asks for."""

    filters: Filters
    positions: list[int]
    highlighted: list[str]
    is_complaint_gone: bool


def find(visit: Visit, limit: int, before: int | None = None) -> FoundReviews:
    filters = searched = Filters.of(request.args, visit.zone)
    among, highlighted = None, filters.terms[0]
    if phrase := filters["complaint"]:
        digest = visit.desk.rising.latest()
        rising = digest.rising + digest.repeated if digest else []
        if complaint := next((each for each in rising if phrase in (each.phrase, *each.wordings)), None):
            among, highlighted = complaint.ids, [*highlighted, complaint.phrase, *complaint.wordings]
        else:
            words = phrase.replace('"', " ")
            searched = Filters(filters.values | {"q": f'{filters["q"]} "{words}"'}, visit.zone)
            highlighted = searched.terms[0]
    positions = lists.find(visit.db, searched, visit.now, limit, before, among)
    return FoundReviews(filters, positions, highlighted, searched is not filters)


@pages.get("/reviews")
def page() -> str:
    visit = current()
    before = min(max(0, request.args.get("before", 0, int)), 2**62)
    most_counted = _MOST_COUNTED_WITH_SOURCE if request.args.get("source") else _MOST_COUNTED
    found = find(visit, most_counted + 1, before)
    facets = ["aspect", *lists.segment_facets(visit.db), "language"]
    return render_template(
        "reviews.html",
        found=found,
        reviews=list(lists.read(visit.db, found.positions[:PAGE])),
        before=before,
        older=found.positions[PAGE - 1] if len(found.positions) > PAGE else None,
        most_counted=most_counted,
        choices={facet: lists.choices(visit.db, facet) for facet in (*facets, "only")},
    )


@pages.post("/correct")
def correct() -> Response | str:
    """Answers the page's script with the one review, and a plain form with the way back."""
    visit = current()
    review = visit.review_in_form()
    label = None if "undo" in request.form else visit.label_in_form()
    others = [given for kind, given in review.given.items() if kind != CORRECTION]
    # To choose the label that it had before is to undo. To choose the model's again corrects nothing.
    if label == (others[-1] if others else review.outcome.predicted):
        label = None
    if label or CORRECTION in review.given:
        visit.desk.sender.send([about(review, "correction", label)])
    back = local_path(request.form.get("back"))
    if "Tonewire-Part" not in request.headers:
        return redirect(f"{back}#review-{review.row.position}", 303)
    with reading(visit.desk.path) as db:
        review = lists.by_handle(db, review.handle) or review
    return render_template("review.html", review=review, back=back, was_undone=label is None)
