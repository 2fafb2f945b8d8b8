"""Gathers examples for `tonewire learn` from the labelled and feedback topics, and reports on the result."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import itemgetter
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from tonewire.evaluation.confusion import ConfusionMatrix, percent
from tonewire.labels import SENTIMENTS, match_label
from tonewire_worker.accuracy.soundness import AUDIT, FEEDBACK, MOST_BEYOND_SCALE, RATING, why_no_accuracy
from tonewire_worker.config.events import EventSettings
from tonewire_worker.errors import BadData
from tonewire_worker.events.feedback import Feedback, FeedbackReader, RatingBeyondScale, human_label
from tonewire_worker.events.labelled import LabelledReader
from tonewire_worker.kafka.records import Records
from tonewire_worker.observe.matrix_display import table

if TYPE_CHECKING:
    from tonewire.learning import Lesson

CORRECTION = "correction"
_PLURALS = {AUDIT: "audits", CORRECTION: "corrections", FEEDBACK: "feedback", RATING: "ratings"}

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class Example(NamedTuple):
    """A review, its true label, and where that came from: an audit, a correction, feedback or a rating."""

    text: str
    label: str
    source: str
    time: int = 0
    is_rated: bool = False


@dataclass
class FoundExamples:
    """What a span of the topics has to teach, and what was left out."""

    chosen: list[Example] = field(default_factory=list)
    unjudged: list[str] = field(default_factory=list)
    """Reviews with no feedback and no rating."""
    without_text: int = 0
    unreadable_feedback: Counter[str] = field(default_factory=Counter)
    """By cause."""
    notes: list[str] = field(default_factory=list)

    def places(self, source: str) -> list[int]:
        return [place for place, example in enumerate(self.chosen) if example.source == source]

    def rated_places(self) -> list[int]:
        """With those whose rating a person has outranked, or the corrected mistakes would be missing."""
        since = min((self.chosen[place].time for place in self.places(RATING)), default=math.inf)
        return [place for place, each in enumerate(self.chosen) if each.is_rated and each.time >= since]

    def extra_corrections(self) -> set[int]:
        """The places of the corrections, but for those that are among the rated reviews anyway."""
        return {*self.places(CORRECTION)} - {*self.rated_places()}


class _Newest(Generic[Key, Value]):
    """The latest value for each key. It holds at most twice `limit` of them, however long the topic is."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.held: dict[Key, tuple[tuple[int, ...], Value]] = {}

    def note(self, key: Key, when: tuple[int, ...], value: Value) -> None:
        if key not in self.held or when >= self.held[key][0]:
            self.held[key] = when, value
        if len(self.held) > 2 * self._limit:
            self.held = dict(heapq.nlargest(self._limit, self.held.items(), key=lambda item: item[1][0]))

    def newest(self, count: int) -> list[Value]:
        return [value for _, value in heapq.nlargest(count, self.held.values(), key=itemgetter(0))]


def gather(
    events: Iterable[Records],
    feedback: Iterable[Records],
    settings: EventSettings,
    labels: Sequence[str],
    limit: int,
    use_ratings: bool,
) -> FoundExamples:
    """Up to `limit` of the newest. What a person has said of a review outranks its rating."""
    examples, reader = FoundExamples(), LabelledReader(settings)
    said = _read_feedback(feedback, FeedbackReader(settings, labels), limit, examples)
    rated_as = {each: match_label(each, labels) for each in SENTIMENTS} if use_ratings else {}
    judged, edited = _Newest[str, Example](2 * limit), set[str]()
    # A rating comes with its own text, so it is an example even where many reviews have the same id.
    rated, unjudged = _Newest[tuple[str, str], Example](limit), _Newest[str, str](limit)
    on_scale = beyond_scale = 0
    for run in events:
        batch = reader.read_all(run.values)
        on_scale += len(run) - batch.ratings.count(None)
        beyond_scale += sum(batch.beyond_scale)
        rows = zip(run.values, run.timestamps, batch.events, batch.texts, batch.rating_labels, strict=True)
        for value, timestamp, event, text, rating in rows:
            label = rated_as.get(rating or "")
            if not event or not text:
                examples.without_text += value is not None
            elif (identity := str(event["id"])) in said:
                if identity in judged.held and judged.held[identity][1].text != text:
                    edited.add(identity)
                judged.note(identity, (timestamp,), Example(text, *said[identity], timestamp, bool(label)))
            elif label:
                rated.note((identity, text), (timestamp,), Example(text, label, RATING, timestamp, True))
            else:
                unjudged.note(text, (timestamp,), text)
    for identity in edited:
        judged.held.pop(identity, None)
    if edited:
        examples.notes.append(f"Feedback left out because its review has had several texts: {len(edited):,}.")
    examples.chosen, examples.unjudged = judged.newest(limit), unjudged.newest(limit)
    if use_ratings and beyond_scale > MOST_BEYOND_SCALE * (on_scale + beyond_scale):
        examples.notes.append(
            f"The ratings are left out, because {beyond_scale:,} are beyond the scale. Set --rating-scale."
        )
    else:
        examples.chosen += rated.newest(limit - len(examples.chosen))
    return examples


def _read_feedback(
    runs: Iterable[Records], reader: FeedbackReader, limit: int, examples: FoundExamples
) -> dict[str, tuple[str, str]]:
    """For each id whose feedback stands: the label, and its source."""
    latest, read, beyond_scale = _Newest[tuple[str, str | None], Feedback](2 * limit), 0, 0
    for record in (record for run in runs for record in run):
        read += 1
        try:
            if feedback := reader.read(record):
                when = record.timestamp, record.partition, record.offset
                latest.note((str(feedback.id), feedback.kind), when, feedback)
        except BadData as error:
            examples.unreadable_feedback[error.detail] += 1
            beyond_scale += isinstance(error, RatingBeyondScale)
    if beyond_scale > MOST_BEYOND_SCALE * read:
        examples.notes.append("The feedback is left out, because its ratings are on another scale.")
        return {}
    histories = defaultdict[str, list[Feedback]](list)
    for feedback in reversed(latest.newest(len(latest.held))):
        histories[str(feedback.id)].append(feedback)
    standing = {}
    for identity, history in histories.items():
        if label := human_label(history):
            # A review that was drawn for an audit stays in that sample, even if it is also corrected.
            kinds = {each.kind for each in history if each.label}
            standing[identity] = label, AUDIT if AUDIT in kinds else FEEDBACK if None in kinds else CORRECTION
    return standing


def describe(examples: FoundExamples, lesson: "Lesson", current: str) -> str:
    """Every figure is of reviews that someone checked or rated, and each p is beside what it tests."""
    places = {source: found for source in _PLURALS if (found := examples.places(source))}
    counts = ", ".join(f"{len(found):,} from {_PLURALS[source]}" for source, found in places.items())
    lines = [f"Examples: {counts}."]
    if others := lesson.other_languages:
        names = ", ".join(f"{count:,} {language}" for language, count in others.most_common(5) if language)
        lines.append(
            f"Not learned from, because {current} does not read their language: {others.total():,}"
            f"{f' ({names})' if names else ''}. `tonewire train` makes a model for another language."
        )
    samples = {"audits": places.get(AUDIT), "rated reviews": examples.rated_places()}
    before, _ = lesson.matrices(examples.places(FEEDBACK))
    is_one_sided = FEEDBACK in places and (lesson.is_one_sided or why_no_accuracy(FEEDBACK, before))
    if not is_one_sided:
        samples["feedback"] = places.get(FEEDBACK)
    rows = [
        [name, f"{len(found):,}", *map(_accuracy, lesson.matrices(found))]
        for name, found in samples.items()
        if found
    ]
    if rows:
        lines += ["", *table([["accuracy on", "reviews", current, "the candidate"], *rows]), ""]
    if CORRECTION in places or is_one_sided:
        lines.append("Corrections and one-sided feedback are no fair sample, so they give no accuracy.")
    lines.append(
        f"On examples held out from it, the candidate fixes {lesson.fixed:,} and breaks {lesson.broken:,} "
        f"(p = {lesson.p_value:.2g})."
    )
    if lesson.assumed:
        lines.append(
            f"For balance, it also learns {lesson.assumed:,} unchecked reviews as they are now labelled, "
            f"and changes its answer on {lesson.assumed_changed:,} of those."
        )
    old, new = lesson.brier_scores
    lines.append(
        f"The Brier score{' of both together' if lesson.assumed else ''}, where lower is better, goes from "
        f"{old:.3f} to {new:.3f} (p = {lesson.brier_p_value:.2g})."
    )
    return "\n".join(lines)


def _accuracy(matrix: ConfusionMatrix) -> str:
    return f"{percent(matrix.accuracy)} ({percent(matrix.share_answered)} answered)"
