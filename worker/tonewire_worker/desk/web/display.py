"""How things are put for a person: highlighted text, times, labels, and the bars of the trend."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from tonewire.labels import SENTIMENTS, canonical_label
from tonewire_worker.desk.reading import Phrase

ABSTENTIONS = {
    "no_text": "it has no text",
    "no_known_words": "it knows none of the words",
    "unsupported_language": "it does not read this language",
}


class Piece(NamedTuple):
    """A stretch of a review's text."""

    text: str
    tone: str | None
    """`negative` or `positive`, where it is evidence."""
    is_found: bool
    """Whether it is what was searched for."""


def pieces(text: str, evidence: Iterable[Phrase], searched: Sequence[str] = ()) -> list[Piece]:
    """The text, cut where its highlighting changes. An event gives a phrase's words, but not their place.

    >>> found = pieces("Goodness, not good. Good food", [Phrase("Good", 1), Phrase("not good", -2)])
    >>> [(piece.text, piece.tone) for piece in found if piece.tone]
    [('not good', 'negative'), ('Good', 'positive')]
    """
    marked: list[tuple[int, int, str]] = []
    for phrase in sorted((each for each in evidence if each.text), key=lambda each: -len(each.text)):
        spans = [match.span() for match in re.finditer(re.escape(phrase.text), text)]
        free = [(a, b) for a, b in spans if not any(a < end and start < b for start, end, _ in marked)]
        whole_words = [
            (a, b) for a, b in free if not (text[a - 1 : a].isalnum() or text[b : b + 1].isalnum())
        ]
        for start, end in (whole_words or free)[:1]:
            marked.append((start, end, "negative" if phrase.weight < 0 else "positive"))
    words = [re.escape(word) for term in searched if (word := term.rstrip("*"))]
    pattern = "|".join(rf"\b{word}\w*" if word.isascii() else word for word in words)
    found = [match.span() for match in re.finditer(pattern, text, re.IGNORECASE)] if words else []
    cuts = sorted({0, len(text)}.union(*found, *((start, end) for start, end, _ in marked)))
    tones = {at: tone for start, end, tone in marked for at in cuts if start <= at < end}
    in_found = {at for start, end in found for at in range(start, end)}
    return [Piece(text[a:b], tones.get(a), a in in_found) for a, b in pairwise(cuts)]


def tone(label: str | None) -> str:
    """The style for a label.

    >>> [tone(label) for label in ("NEG", "bug", "none", None)]
    ['negative', 'other', 'other', 'none']
    """
    if label is None:
        return "none"
    return canonical if (canonical := canonical_label(label)) in SENTIMENTS else "other"


def label_name(label: str | None) -> str:
    return "No label" if label is None else f"{label[:1].upper()}{label[1:]}"


def zone_named(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (LookupError, ValueError, OSError):
        return UTC


def when(second: float, zone: tzinfo, now: float) -> str:
    """
    >>> [when(second, UTC, now=3 * 86400 + 7200) for second in (3 * 86400 + 60, 2 * 86400, 0)]
    ['today 00:01', 'yesterday 00:00', 'Thu 1 Jan 00:00']
    """
    moment, today = datetime.fromtimestamp(second, zone), datetime.fromtimestamp(now, zone).date()
    day = {0: "today", 1: "yesterday"}.get((today - moment.date()).days)
    year = "" if moment.year == today.year else f" {moment.year}"
    return f"{day or f'{moment:%a} {moment.day} {moment:%b}{year}'} {moment:%H:%M}"


def duration_words(duration: timedelta) -> str:
    """
    >>> [duration_words(timedelta(hours=hours)) for hours in (1, 24, 72, 0.5)]
    ['hour', '24 hours', '3 days', '30 minutes']
    """
    seconds = max(1, int(duration.total_seconds()))
    units = {"day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
    unit = next(u for u, size in units.items() if seconds % size == 0 and (u, seconds) != ("day", size))
    count = seconds // units[unit]
    return unit if count == 1 else f"{count} {unit}s"


class Bars(NamedTuple):
    """How the trend divides a period."""

    step: timedelta
    number: int
    caption_every: int
    caption: str


BARS = {
    "1h": Bars(timedelta(minutes=2), 30, 5, "{0:%H:%M}"),
    "24h": Bars(timedelta(hours=1), 24, 4, "{0:%H:%M}"),
    "7d": Bars(timedelta(hours=6), 28, 4, "{0:%a}"),
    "30d": Bars(timedelta(days=1), 30, 5, "{0.day} {0:%b}"),
}


def bar_edges(bars: Bars, newest: int, zone: tzinfo) -> list[int]:
    """In seconds, on round times of the reader's own clock. The last bar holds the second `newest`."""
    moment = datetime.fromtimestamp(newest, zone)
    midnight = moment.replace(hour=0, minute=0, second=0)
    last = midnight + (moment - midnight) // bars.step * bars.step
    if bars.step <= timedelta(hours=1):
        # Where the clocks change, an hour of the day is missing or comes twice.
        last = last.replace(fold=moment.fold).astimezone(UTC)
    return [int((last + bars.step * place).timestamp()) for place in range(1 - bars.number, 2)]


def bar_caption(bars: Bars, start: int, zone: tzinfo) -> str:
    """Empty for most bars: only those at round times have one."""
    moment = datetime.fromtimestamp(start, zone)
    place = (moment.replace(tzinfo=None) - datetime.min) // bars.step
    return "" if place % bars.caption_every else bars.caption.format(moment)


def round_up(count: int) -> int:
    """The top of a chart's scale, whose half is a round number too.

    >>> [round_up(count) for count in (0, 7, 101, 4_100)]
    [2, 8, 120, 5000]
    """
    unit = 10 ** max(0, len(str(count)) - 2)
    steps = (2, 4, 6, 8, 10, 12, 16, 20, 24, 30, 40, 50, 60, 80, 100)
    return int(next(step * unit for step in steps if step * unit >= count))
