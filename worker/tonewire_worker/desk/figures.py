"""The counts behind the trend, the accuracy figures and the audit's draw."""

import random
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import orjson

from tonewire.evaluation.confusion import ConfusionMatrix, ratio
from tonewire.labels import SENTIMENTS, canonical_label
from tonewire_worker.accuracy import soundness
from tonewire_worker.accuracy.soundness import AUDIT, RATING
from tonewire_worker.desk.database import (
    MANY_EDITS,
    Outcome,
    position_at,
    read_outcomes,
    read_state,
    second_of,
)

_FOR_EVER = 2**38
# Draws that may hit a review which is audited already, before the eligible ones are listed instead.
_QUICK_DRAWS = 8


@dataclass(frozen=True)
class Contents:
    """What the database holds."""

    reviews: int
    oldest: int
    newest: int
    """The times of reviews, in seconds."""
    model: str | None
    """That of the newest review."""
    labels: list[str]
    """Sentiments come first, from negative to positive, so that the keys 1, 2 and 3 always mean the same."""


def held(db: sqlite3.Connection) -> Contents:
    reviews, oldest, newest, model = db.execute(
        """SELECT (SELECT total(reviews) FROM facets WHERE name = 'label'),
                  (SELECT min(position) FROM reviews), (SELECT max(position) FROM reviews),
                  (SELECT model FROM outcomes WHERE number =
                      (SELECT outcome FROM reviews ORDER BY position DESC LIMIT 1))"""
    ).fetchone()
    places = {sentiment: place for place, sentiment in enumerate(SENTIMENTS)}
    labels = read_state(db, "labels", SENTIMENTS)
    labels = sorted(labels, key=lambda label: places.get(canonical_label(label), len(places)))
    return Contents(int(reviews), second_of(oldest or 0), second_of(newest or 0), model, labels)


def _count(db: sqlite3.Connection, rows: str, *bound: object) -> dict[int, int]:
    """How many of `rows` each outcome has. Counting index ranges takes a third of the time of GROUP BY."""
    query = f"SELECT json_group_array(json_array(number, (SELECT count(*) FROM {rows}))) FROM outcomes"
    return {number: count for number, count in orjson.loads(db.execute(query, bound).fetchone()[0]) if count}


def _count_reviews(db: sqlite3.Connection, start: int, end: int = _FOR_EVER) -> dict[int, int]:
    rows = "reviews WHERE outcome = number AND position >= ? AND position < ?"
    return _count(db, rows, position_at(start), position_at(end))


@dataclass(frozen=True)
class Period:
    """The reviews of a stretch of time, by label. None is for those that have no label."""

    start: int
    end: int
    counts: Counter[str | None]

    def share(self, label: str | None) -> float | None:
        return ratio(self.counts[label], self.counts.total())


def labels_in(stretches: Iterable[Period], labels: list[str]) -> list[str | None]:
    """The live model's labels, then any others that are counted, such as an earlier model's, then None."""
    others = {label for stretch in stretches for label in stretch.counts}.difference(labels)
    return [*labels, *sorted(others, key=lambda label: (label is None, label))]


def periods(db: sqlite3.Connection, edges: list[int]) -> Iterator[Period]:
    outcomes = read_outcomes(db)
    for start, end in pairwise(edges):
        counts = Counter[str | None]()
        for number, count in _count_reviews(db, start, end).items():
            counts[outcomes[number].label] += count
        yield Period(start, end, counts)


@dataclass
class Comparison:
    """The live model and a shadow, on the same reviews."""

    live: ConfusionMatrix = field(default_factory=ConfusionMatrix)
    shadow: ConfusionMatrix = field(default_factory=ConfusionMatrix)
    only_live: int = 0
    only_shadow: int = 0
    """How often that model alone was right."""

    def add(self, actual: str, live: str | None, shadow: str | None, count: int) -> None:
        self.live.add(actual, live, count)
        self.shadow.add(actual, shadow, count)
        self.only_live += count * (live == actual != shadow)
        self.only_shadow += count * (shadow == actual != live)


@dataclass
class Scores:
    """How one model did against one source of truth."""

    source: str
    matrix: ConfusionMatrix
    withheld: str | None = None
    """Why the accuracy would mislead, if it would."""
    by_shadow: defaultdict[str, Comparison] = field(default_factory=lambda: defaultdict(Comparison))


def outcomes_since(db: sqlite3.Connection, source: str, since: int) -> Counter[Outcome]:
    """For the source `rating` these are all the reviews, rated or not. Otherwise they are feedback."""
    if source == RATING:
        counts = _count_reviews(db, since)
    else:
        rows = "feedback WHERE kind = ? AND outcome = number AND first_time >= ?"
        counts = _count(db, rows, source, since * 1000)
    outcomes = read_outcomes(db)
    return Counter({outcomes[number]: count for number, count in counts.items()})


def ids_are_shared(db: sqlite3.Connection, since: int, reviews: int) -> bool:
    query = f"""SELECT total(edits) FROM reviews INDEXED BY reviews_often_edited
                WHERE edits >= {MANY_EDITS} AND position >= ?"""
    replaced = int(db.execute(query, [position_at(since)]).fetchone()[0])
    return soundness.are_ids_shared(replaced, reviews + replaced)


def score(
    source: str, counts: Counter[Outcome], model: str | None, labels: list[str], shared_ids: bool = False
) -> Scores:
    scores, beyond_scale = Scores(source, ConfusionMatrix(labels)), 0
    for outcome, count in counts.items():
        if outcome.model != model:
            continue
        beyond_scale += count * (outcome.beyond_scale and source == RATING)
        if actual := outcome.actual:
            scores.matrix.add(actual, outcome.predicted, count)
            if outcome.shadow_model:
                scores.by_shadow[outcome.shadow_model].add(actual, outcome.predicted, outcome.shadow, count)
    reason = soundness.why_no_accuracy(
        source,
        scores.matrix,
        beyond_scale=ratio(beyond_scale, beyond_scale + scores.matrix.total) or 0,
        under_shared_ids=shared_ids and source != AUDIT,
    )
    scores.withheld = reason and soundness.REASONS[reason]
    return scores


def draw(db: sqlite3.Connection, since: int, skipped: Collection[int], chance: random.Random) -> int | None:
    """The position of a review from `since` on, of those with text that are neither audited nor skipped.

    Each is as likely as any other. A random position would favour the reviews of quiet hours.
    """
    outcomes = read_outcomes(db)
    counts = {n: count for n, count in _count_reviews(db, since).items() if outcomes[n].has_text}
    eligible = f"""SELECT position FROM reviews AS r WHERE position NOT IN ({",".join(map(str, skipped))})
        AND NOT EXISTS (
            SELECT 1 FROM feedback WHERE id = r.id AND kind = '{AUDIT}' AND label NOT NULL AND time >= edited
        )"""
    for _ in range(_QUICK_DRAWS if counts else 0):
        [number] = chance.choices(list(counts), list(counts.values()))
        query = "SELECT position FROM reviews WHERE outcome = ? AND position >= ? LIMIT 1 OFFSET ?"
        drawn = db.execute(query, [number, position_at(since), chance.randrange(counts[number])]).fetchone()
        if db.execute(f"{eligible} AND position = ?", drawn).fetchone():
            return int(drawn[0])
    query = f"{eligible} AND outcome IN ({','.join(map(str, counts))}) AND position >= ?"
    left = db.execute(query, [position_at(since)]).fetchall()
    return chance.choice(left)[0] if left else None
