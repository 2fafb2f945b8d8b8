"""Reports reviews that were labelled, although the settings may not fit them."""

import logging
from collections import Counter
from typing import get_args

from tonewire_worker.events.doubts import Doubt
from tonewire_worker.observe.metrics import Metrics

log = logging.getLogger(__name__)

# Any stream has a few such reviews. This many in a row, with no other between them, is a renamed field.
_STREAK = 200
_STREAKS: dict[Doubt, str] = {
    "no_id": "have no id, so feedback cannot find them. Check --id-field, or set it to none",
    "no_text_field": "have a rating and no text field. If it was renamed, set --text-field",
}


class Doubts:
    """Counts doubtful reviews, and warns of a long run of them."""

    def __init__(self, metrics: Metrics) -> None:
        self._counters = {doubt: metrics.doubtful_reviews.labels(doubt) for doubt in get_args(Doubt)}
        self._streaks: Counter[Doubt] = Counter()

    def report(self, doubts: Counter[Doubt], reviews: int) -> None:
        """Takes a batch's doubts, and clears them."""
        for doubt, count in doubts.items():
            self._counters[doubt].inc(count)
        for doubt, advice in _STREAKS.items():
            before = self._streaks[doubt]
            after = self._streaks[doubt] = before + reviews if doubts[doubt] >= reviews else 0
            if before < _STREAK <= after:
                log.warning("The last %d reviews %s.", after, advice, extra={"every_time": True})
        if unusable := doubts["unusable_rating"]:
            log.warning(
                "%d of %d reviews have a rating that is no number on the scale. They are labelled, but not "
                "scored. Check --rating-scale and --rating-field: `tonewire doctor` proposes them.",
                *(unusable, reviews),
            )
        doubts.clear()
