"""What the demo has seen come out of the worker."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import orjson
from prometheus_client.parser import text_string_to_metric_families

from tonewire.evaluation.confusion import ConfusionMatrix, name_of, percent, ratio
from tonewire_worker.observe.matrix_display import table
from tonewire_worker.observe.terminal import printable

_RATE_SECONDS = 5.0
_SHOWN_CHARACTERS = 400
_DIGESTED_REVIEWS = 3_000
_ROLLING = "tonewire_rolling_feedback"

DigestRow = tuple[Any, ...]
"""A review's id, time, text, label, `mixed` and segments."""
FindRising = Callable[[Sequence[DigestRow]], list[str]]
"""The digest: a line for each complaint that is rising."""


class Arrival(NamedTuple):
    """A labelled event, with its text made safe for a terminal."""

    id: str
    label: str | None
    confidence: float | None
    mixed: bool
    reason: str
    evidence: list[tuple[str, float]]
    text: str
    review: DigestRow

    @classmethod
    def read(cls, value: bytes) -> Self:
        event = orjson.loads(value)
        review = event["review"]
        text = " | ".join(filter(None, (review.get("title"), review.get("text"))))
        return cls(
            id=event["id"],
            label=event["label"],
            confidence=event.get("confidence"),
            mixed=bool(event.get("mixed")),
            reason=(event.get("reason") or "").replace("_", " "),
            evidence=[(printable(each["text"]), each["weight"]) for each in event.get("evidence") or ()],
            text=printable(text[:_SHOWN_CHARACTERS]) + "…" * (len(text) > _SHOWN_CHARACTERS),
            review=(
                None,
                event["source"]["timestamp"],
                text,
                event["label"],
                bool(event.get("mixed")),
                event.get("segments") or {},
            ),
        )

    @property
    def verdict(self) -> str:
        return printable(name_of(self.label))

    @property
    def confidence_text(self) -> str:
        return f"{self.confidence:.0%}" if self.label and self.confidence is not None else ""


class Tally:
    """The figures that the demo shows: counts, throughput, accuracy and the digest."""

    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        self.counts: Counter[str | None] = Counter()
        self.dead_letters = 0
        self.matrix = ConfusionMatrix(labels)
        self.rising: list[str] = []
        self.past: list[DigestRow] = []
        """The reviews of earlier days, which count only in the digest."""
        self._latest: deque[DigestRow] = deque(maxlen=_DIGESTED_REVIEWS)
        self._totals: deque[tuple[float, int]] = deque()

    def add(self, arrivals: Sequence[Arrival], now: float) -> None:
        self.counts.update(each.label for each in arrivals)
        self._latest.extend(each.review for each in arrivals)
        self._totals.append((now, self.total))
        while len(self._totals) > 2 and self._totals[1][0] <= now - _RATE_SECONDS:
            self._totals.popleft()

    def update_digest(self, find_rising: FindRising) -> None:
        if self.past:
            self.rising = find_rising([*self.past, *self._latest])

    def read_accuracy(self, metrics: str) -> None:
        """From the worker's `/metrics`: the feedback's counts, added up over the ledger's partitions."""
        self.matrix = ConfusionMatrix(self.labels)
        by_name = {name_of(label): label for label in (*self.labels, None)}
        lines = "\n".join(line for line in metrics.splitlines() if line.startswith(_ROLLING + "{"))
        for family in text_string_to_metric_families(lines):
            for sample in family.samples:
                if sample.labels["source"] == "feedback":
                    actual, predicted = sample.labels["actual"], sample.labels["predicted"]
                    self.matrix.add(
                        by_name.get(actual) or actual, by_name.get(predicted, predicted), int(sample.value)
                    )

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def throughput(self) -> float | None:
        """Labelled events a second over the last few seconds, once there is a second to judge by."""
        if not self._totals:
            return None
        (start, before), (end, after) = self._totals[0], self._totals[-1]
        return (after - before) / (end - start) if end - start >= 1 else None

    def mix(self) -> list[tuple[str, int, float | None]]:
        """Each label's name, count and share, and then the abstentions'."""
        return [
            (printable(name_of(label)), self.counts[label], ratio(self.counts[label], self.total))
            for label in (*self.labels, None)
        ]

    def progress(self) -> str:
        rate = (
            "" if self.throughput is None else f", {self.throughput:,.{int(self.throughput < 10)}f} a second"
        )
        dead = f", {self.dead_letters:,} dead letters" if self.dead_letters else ""
        return f"{self.total:,} labelled{rate}{dead}"

    def accuracy(self) -> str:
        if not self.matrix.total:
            return "no feedback yet"
        answered = f", {self.matrix.share_answered:.0%} answered" if self.matrix.abstentions else ""
        return f"{percent(self.matrix.accuracy)} on {self.matrix.total:,} reviews with feedback{answered}"

    def rising_line(self) -> str:
        return f"Rising: {self.rising[0]}" if self.rising else "No complaint is new or rising."

    def matrix_lines(self) -> list[str]:
        labels = self.matrix.labels
        rows = [[actual, *(f"{self.matrix.count(actual, to):,}" for to in labels)] for actual in labels]
        return table([["actual \\ predicted", *labels], *rows])
