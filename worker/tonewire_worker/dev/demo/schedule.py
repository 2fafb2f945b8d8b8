"""Decides which reviews and which late feedback are due. It knows no client and no clock."""

import heapq
import random
from itertools import islice
from typing import Any, NamedTuple

from tonewire_worker.dev.demo.samples import Source

FEEDBACK_DELAY_SECONDS = (1.0, 4.0)
# Where the machine cannot keep up with the rate, a step still ends in time to draw, or to stop.
MAX_STEP = 1_000

Event = dict[str, Any]


class Due(NamedTuple):
    reviews: list[Event]
    feedback: list[Event]


class Schedule:
    def __init__(self, source: Source, rate: float, duration: float | None, seed: int | None = None) -> None:
        self._random = random.Random(seed)
        self._samples = source.stream(self._random)
        self._rate = rate
        self._duration = duration
        # To the worker, an id that an earlier run has used would be an edit of that review.
        self._run = f"{self._random.getrandbits(32):08x}"
        self._waiting: list[tuple[float, str, str]] = []
        self._without_feedback: set[str] = set()
        self._ended = False
        self.reviews_sent = 0
        self.feedback_sent = 0

    @property
    def finished(self) -> bool:
        return self._ended and not self._waiting

    def gets_feedback(self, review_id: str) -> bool:
        return review_id not in self._without_feedback

    def due(self, elapsed: float) -> Due:
        """What to send now, `elapsed` seconds after the start. When time is up, all feedback falls due."""
        time_is_up = self._duration is not None and elapsed >= self._duration
        reviews = [] if self._ended else self._reviews(min(elapsed, self._duration or elapsed))
        self._ended |= time_is_up
        feedback = []
        while self._waiting and (time_is_up or self._waiting[0][0] <= elapsed):
            _, review_id, label = heapq.heappop(self._waiting)
            feedback.append({"id": review_id, "label": label})
        self.feedback_sent += len(feedback)
        return Due(reviews, feedback)

    def _reviews(self, elapsed: float) -> list[Event]:
        wanted = min(max(1, int(elapsed * self._rate)) - self.reviews_sent, MAX_STEP)
        events = []
        for fields, label in islice(self._samples, wanted):
            self.reviews_sent += 1
            review_id = f"{self._run}-{self.reviews_sent}"
            events.append({"id": review_id, **fields})
            if label:
                when = elapsed + self._random.uniform(*FEEDBACK_DELAY_SECONDS)
                heapq.heappush(self._waiting, (when, review_id, label))
            else:
                self._without_feedback.add(review_id)
        self._ended = len(events) < wanted
        return events
