"""Today: what customers are complaining of, where, and the sentiment over time."""

from flask import Blueprint, render_template, request

from tonewire_worker.accuracy.soundness import REASONS
from tonewire_worker.desk import figures, lists
from tonewire_worker.desk.digest import Complaint
from tonewire_worker.desk.filters import PERIODS, SEGMENT
from tonewire_worker.desk.rising import RECENT_SECONDS
from tonewire_worker.desk.web import display
from tonewire_worker.desk.web.visit import Visit, current

pages = Blueprint("today", __name__)

_EXAMPLES = 2


@pages.get("/")
def page() -> str:
    visit = current()
    held, digest = visit.held, visit.desk.rising.latest()
    period = request.args.get("last", "")
    if period not in PERIODS:
        period = "1h" if held.newest - held.oldest < 3_600 else "24h"
    bars, end = display.BARS[period], held.newest + 1
    days = [max(0, end - 2 * RECENT_SECONDS), max(0, end - RECENT_SECONDS), end]
    day_before, day = figures.periods(visit.db, days)
    trend = list(figures.periods(visit.db, display.bar_edges(bars, held.newest, visit.zone)))
    return render_template(
        "today.html",
        day=day,
        day_before=day_before,
        day_labels=figures.labels_in([day], held.labels),
        shown_labels=figures.labels_in(trend, held.labels),
        is_cut_short=held.reviews >= visit.desk.settings.desk_max_reviews and held.oldest > day_before.start,
        period=period,
        bars=bars,
        trend=trend,
        top=display.round_up(max(bar.counts.total() for bar in trend)),
        digest=digest,
        complaints=[(each, _examples(visit, each)) for each in (digest.rising if digest else ())],
        repeated=digest.repeated if digest else (),
        negative=next((label for label in held.labels if display.tone(label) == "negative"), None),
        ids_are_shared=figures.ids_are_shared(visit.db, day.start, day.counts.total()),
        reasons=REASONS,
        has_segments=bool(lists.segment_facets(visit.db)),
        facet_of=lambda segment: segment if segment == "language" else SEGMENT + segment,
    )


def _examples(visit: Visit, complaint: Complaint) -> list[str]:
    """Read afresh, so that a review which was deleted since the digest is no longer quoted."""
    texts = dict.fromkeys(review.row.text for review in lists.read(visit.db, complaint.ids[:20]))
    phrase = complaint.phrase.casefold()
    return sorted(texts, key=lambda text: (phrase not in text.casefold(), len(text) > 200))[:_EXAMPLES]
