"""Gathers reviews into compact columns, and sorts them into the recent period and the baseline before it."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from tonewire.labels import NEGATIVE, POSITIVE, canonical_label
from tonewire_worker.desk.digest.words import Array, Words, split

LANGUAGE = "language"
MAX_COPIES = 3
"""Different people do write the same few words, so this many copies of a short text count."""

_SHORT_TEXT_WORDS = 20
_AUTHOR_FIELDS = ["user_id", "customer_id", "author_id", "reviewer_id", "user", "customer", "author"]
_AUTHOR_FIELDS += ["reviewer", "user_name", "author_name", "reviewer_name", "email"]


class DigestReview(NamedTuple):
    """A labelled review, as the digest needs it."""

    id: Any
    """Anything. It is handed back in `Complaint.ids`."""
    time: int
    """Milliseconds since 1970."""
    text: str
    label: str | None
    mixed: bool = False
    """Whether it complains in spite of a positive label. Only then is a positive review's text read."""
    segments: Mapping[str, str | None] = MappingProxyType({})
    author: str | None = None


def author_fields(review: Mapping[str, Any]) -> list[str]:
    """Those of an original review's fields whose names say that they hold its author, the surest first."""
    fields = {name.lower().replace("_", "").replace(" ", ""): name for name in review}
    return [fields[plain] for name in _AUTHOR_FIELDS if (plain := name.replace("_", "")) in fields]


def find_author(review: Mapping[str, Any], fields: Sequence[str] | None = None) -> str | None:
    """Who wrote it, if it says.

    >>> find_author({"text": "Late again", "userId": 7})
    '7'
    """
    for name in author_fields(review) if fields is None else fields:
        value = review.get(name)
        if isinstance(value, dict):
            value = value.get("id") or value.get("name")
        if value and type(value) in (str, int):
            return str(value)
    return None


class Segment(NamedTuple):
    """Each review's value of one segment, as an index into `values`. The first, None, is a missing one."""

    values: list[str | None]
    codes: Array


@dataclass
class Periods:
    """The reviews of both periods. Each array has a row for each review, and most are masks."""

    baseline_start: int
    start: int
    end: int
    times: Array
    recent: Array
    baseline: Array
    labelled: Array
    negative: Array
    complaints: Array
    """The reviews whose text is read: all that are not plain praise, less repeats by one person."""
    independent: Array
    """Those of them that count as evidence of a trend: one for each author, and few of any one text."""
    signed: Array
    """Those whose author is known and whose text is short. They are no copies, however alike they are."""
    lengths: Array
    fingerprints: Array
    """The same for texts that differ only in case, punctuation, numbers or the order of words."""
    segments: dict[str, Segment]
    words: list[Words]
    quotes: dict[int, tuple[Any, str]]
    """The id and text of each recent complaint, by its row."""

    def chunks(self, wanted: Array) -> Iterator[tuple[Words, Array, int]]:
        """Each chunk that has a wanted row, with its part of the mask and its first row."""
        first = 0
        for words in self.words:
            part = wanted[first : first + len(words.offsets) - 1]
            if part.any():
                yield words, part, first
            first += len(part)


class Collector:
    """Takes reviews in chunks and in any order. It keeps four bytes a word, and only recent texts.

    `since` and `against` are in seconds. Without `until`, the recent period ends with the newest review.
    """

    def __init__(self, since: float, against: float, until: int | None = None) -> None:
        self._since, self._against, self._until = round(since * 1000), round(against * 1000), until
        self._end = until
        self._rows = 0
        self._columns: dict[str, list[Array]] = defaultdict(list)
        self._words: list[Words] = []
        self._quotes: list[tuple[int, dict[int, tuple[Any, str]]]] = []
        self._codes: dict[str, dict[str | None, int]] = {}
        self._coded: dict[str, list[tuple[int, Array]]] = defaultdict(list)

    def add(self, reviews: Sequence[DigestReview]) -> None:
        if not reviews:
            return
        ids, times, texts, labels, mixed, segments, authors = zip(*reviews, strict=True)
        plain = {label: label and canonical_label(label) for label in set(labels)}
        texts = tuple(
            text if both or plain[label] != POSITIVE else ""
            for text, label, both in zip(texts, labels, mixed, strict=True)
        )
        words, _, fingerprints = split(texts)
        columns = {
            "times": np.array(times, np.int64),
            "labelled": np.array([label is not None for label in labels]),
            "negative": np.array([plain[label] == NEGATIVE for label in labels]),
            "lengths": np.diff(words.offsets).astype(np.int32),
            "fingerprints": fingerprints,
            "authors": np.array([hash(author) if author else 0 for author in authors], np.int64),
        }
        for name, column in columns.items():
            self._columns[name].append(column)
        self._words.append(words)
        self._add_segments(segments)
        self._keep_recent_texts(columns["times"], columns["lengths"] > 0, ids, texts)
        self._rows += len(reviews)

    def _add_segments(self, segments: Sequence[Mapping[str, str | None]]) -> None:
        for name in sorted(set().union(*segments)):
            codes = self._codes.setdefault(name, defaultdict(count(1).__next__, {None: 0}))
            coded = np.array([codes[each.get(name) or None] for each in segments], np.int32)
            self._coded[name].append((self._rows, coded))

    def _keep_recent_texts(self, times: Array, read: Array, ids: Sequence[Any], texts: Sequence[str]) -> None:
        # A review that is dated days ahead by mistake must not move the period. A day allows for time zones.
        believable = times[times <= (time.time() + 86_400) * 1000]
        if self._until is None and len(believable):
            self._end = max(int(believable.max()), self._end or 0)
        start = (self._end or 0) - self._since
        self._quotes = [(newest, quotes) for newest, quotes in self._quotes if newest > start]
        rows = np.flatnonzero(read & (times > start) & (times <= (self._end or 0)))
        if len(rows):
            quotes = {self._rows + row: (ids[row], texts[row]) for row in rows.tolist()}
            self._quotes.append((int(times[rows].max()), quotes))

    def periods(self, withdrawn: Array | None = None) -> Periods:
        """`withdrawn` marks the reviews, in the order that they were added, that are to be left out."""

        def column(name: str, kind: type) -> Array:
            return np.concatenate([np.empty(0, kind), *self._columns[name]])

        end = self._end or 0
        start, times, lengths = end - self._since, column("times", np.int64), column("lengths", np.int32)
        inside = (times > start - self._against) & (times <= end)
        if withdrawn is not None:
            inside &= ~withdrawn
        # Copies are looked for in stretches as long as the recent period, so that both periods lose as many.
        stretches = (end - times) // self._since
        fingerprints = column("fingerprints", np.int64)
        complaints, independent, signed = _without_repeats(
            inside & (lengths > 0),
            stretches,
            fingerprints,
            column("authors", np.int64),
            lengths <= _SHORT_TEXT_WORDS,
        )
        segments = {}
        for name, chunks in self._coded.items():
            segments[name] = Segment(list(self._codes[name]), np.zeros(self._rows, np.int32))
            for first, coded in chunks:
                segments[name].codes[first : first + len(coded)] = coded
        return Periods(
            baseline_start=start - self._against,
            start=start,
            end=end,
            times=times,
            recent=inside & (times > start),
            baseline=inside & (times <= start),
            labelled=column("labelled", np.bool_),
            negative=column("negative", np.bool_),
            complaints=complaints,
            independent=independent,
            signed=signed,
            lengths=lengths,
            fingerprints=fingerprints,
            segments=segments,
            words=self._words,
            quotes={row: quote for _, quotes in self._quotes for row, quote in quotes.items()},
        )


def _without_repeats(
    read: Array, stretches: Array, fingerprints: Array, authors: Array, short: Array
) -> tuple[Array, Array, Array]:
    """The masks `complaints`, `independent` and `signed` of `Periods`."""
    rows = np.flatnonzero(read)
    stretches, fingerprints, authors, short = stretches[rows], fingerprints[rows], authors[rows], short[rows]
    # A name such as "Anonymous" is no one person. It shows by its number of reviews in the older stretches.
    names, counts = np.unique(authors[stretches > 0], return_counts=True)
    signed = (authors != 0) & ~np.isin(authors, names[counts > max(20, 0.02 * counts.sum())])
    copies = _earlier_alike(stretches, fingerprints + np.where(signed & short, authors, 0))
    kept = (copies == 0) | (short & ~signed)
    counted = kept & (copies < MAX_COPIES) & ~(signed & (_earlier_alike(stretches, authors) > 0))
    masks = np.zeros((3, len(read)), bool)
    masks[:, rows] = kept, counted, signed & short
    return masks[0], masks[1], masks[2]


def _earlier_alike(stretches: Array, keys: Array) -> Array:
    """For each row, how many earlier rows have the same stretch and key."""
    keys = keys + stretches * 0x5851F42D4C957F2D
    order = np.argsort(keys, kind="stable")
    places, keys = np.arange(len(keys)), keys[order]
    firsts = np.maximum.accumulate(np.where(np.diff(keys, prepend=keys[:1]) != 0, places, 0))
    earlier = np.empty_like(places)
    earlier[order] = places - firsts
    return earlier
