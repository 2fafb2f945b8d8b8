"""What the demo has seen come out of the worker."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple, Self

import orjson

from tonewire.evaluation.confusion import ABSTAINED, ConfusionMatrix, percent, ratio
from tonewire_worker.observe.matrix_display import table
from tonewire_worker.observe.terminal import printable

_RATE_SECONDS = 5.0
_SHOWN_CHARACTERS = 400


class Labelled(NamedTuple):
    """A labelled event, with its text made safe for a terminal."""

    id: str
    label: str | None
    confidence: float | None
    mixed: bool
    reason: str
    evidence: list[tuple[str, float]]
    text: str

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
        )

    @property
    def verdict(self) -> str:
        return printable(self.label or ABSTAINED)

    @property
    def sureness(self) -> str:
        return f"{self.confidence:.0%}" if self.label and self.confidence is not None else ""


class Tally:
    def __init__(self, labels: Sequence[str]) -> None:
        self.labels = labels
        self.counts: Counter[str | None] = Counter()
        self.dead_letters = 0
        self.matrix = ConfusionMatrix(labels)
        self._history: deque[tuple[float, int]] = deque()

    def add(self, arrivals: Sequence[Labelled], now: float) -> None:
        self.counts.update(each.label for each in arrivals)
        self._history.append((now, self.total))
        while len(self._history) > 2 and self._history[1][0] <= now - _RATE_SECONDS:
            self._history.popleft()

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def throughput(self) -> float | None:
        """Labelled events a second over the last few seconds, once there is a second to judge by."""
        if not self._history:
            return None
        (start, before), (end, after) = self._history[0], self._history[-1]
        return (after - before) / (end - start) if end - start >= 1 else None

    def mix(self) -> list[tuple[str, int, float | None]]:
        """Each label's name, count and share, and then the abstentions'."""
        return [
            (printable(label or ABSTAINED), self.counts[label], ratio(self.counts[label], self.total))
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
        return f"{percent(self.matrix.accuracy)} on {self.matrix.total:,} reviews with feedback"

    def matrix_lines(self) -> list[str]:
        labels = self.matrix.labels
        rows = [[actual, *(f"{self.matrix.count(actual, to):,}" for to in labels)] for actual in labels]
        return table([["actual \\ predicted", *labels], *rows])
