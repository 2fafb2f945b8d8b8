"""The digest: what is going wrong, where, and since when.

`periods` gathers the reviews, `words` finds their phrases, `trends` tests each phrase for a rise
with the odds in `chance`, `neighbours` finds its other wordings, `problems` joins them into entries, and
`wording` names each entry. `worsening` finds the segments that are getting worse. `sources` and `display`
are the command's input and output.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Self

from tonewire_worker.desk.digest.periods import Collector, DigestReview, Periods, find_author
from tonewire_worker.desk.digest.problems import Complaint, Concentration, repeated_texts, rising_complaints
from tonewire_worker.desk.digest.worsening import Worsening, worsening_segments

__all__ = ["Complaint", "Concentration", "Digest", "DigestReview", "Worsening", "find_author", "summarise"]

MIN_BASELINE_REVIEWS = 50
CHUNK = 2_000


@dataclass(frozen=True)
class Digest:
    """The recent period, after `start` and up to `end`, against the baseline. Times are in milliseconds."""

    baseline_start: int
    start: int
    end: int
    reviews: int
    baseline_reviews: int
    rising: list[Complaint]
    worsening: list[Worsening]
    repeated: list[Complaint]
    """Texts that came many times with no author, so that one person may have sent them all."""

    @property
    def enough_history(self) -> bool:
        """Without it, the lists are empty and say nothing."""
        return self.baseline_reviews >= MIN_BASELINE_REVIEWS

    @classmethod
    def of(cls, periods: Periods) -> Self:
        reviews, before = int(periods.recent.sum()), int(periods.baseline.sum())
        span = periods.baseline_start, periods.start, periods.end, reviews, before
        if before < MIN_BASELINE_REVIEWS:
            return cls(*span, [], [], [])
        rising = rising_complaints(periods)
        return cls(*span, rising, worsening_segments(periods), repeated_texts(periods, rising))


def summarise(
    reviews: Iterable[DigestReview],
    since: float = 86_400,
    against: float = 7 * 86_400,
    until: int | None = None,
) -> Digest:
    """Compares `since` seconds, up to `until` or the newest review, with the `against` seconds before."""
    collector, remaining = Collector(since, against, until), iter(reviews)
    while chunk := list(islice(remaining, CHUNK)):
        collector.add(chunk)
    return Digest.of(collector.periods())
