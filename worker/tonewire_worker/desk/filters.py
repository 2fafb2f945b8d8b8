"""What a list of reviews is narrowed by, and how that is written in a URL."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from urllib.parse import urlencode

from tonewire.errors import TonewireError
from tonewire_worker.accuracy.soundness import AUDIT, FEEDBACK, RATING
from tonewire_worker.desk import search

SEGMENT = "segment."
BY_ID = "id:"
CORRECTION = "correction"

PERIODS = {"1h": ("hour", 3_600), "24h": ("24 hours", 86_400), "7d": ("7 days", 604_800)}
PERIODS["30d"] = ("30 days", 2_592_000)
ONLY = {
    "against-stars": "Label differs from the stars",
    "opposite-stars": "Label is the opposite of the stars",
    "corrected": "Corrected by a person",
    "shadow-differs": "Shadow model differs",
}
SOURCES = {AUDIT: "Audits", FEEDBACK: "Other feedback", RATING: "Stars", CORRECTION: "Corrections"}
# Each parameter, with its name for a person. Those in `_FACETS` are looked up as tags in the index.
_FACETS = {
    "label": "Label",
    "aspect": "Aspect",
    "language": "Language",
    "model": "Model",
    "predicted": "Model said",
    "shadow": "Shadow model",
    "only": "Only",
}
TITLES = _FACETS | {
    "q": "Search",
    "last": "Last",
    "from": "From",
    "to": "Before",
    "complaint": "Complaint",
    "source": "Checked against",
}
# These narrow a list to part of an accuracy figure, and mean nothing without its `source`.
_WITH_SOURCE = {
    "actual": "Should be",
    "verdict": "Model was",
    "shadow-verdict": "Shadow was",
    "checked-from": "Checked from",
}
TITLES |= _WITH_SOURCE
_CHOICES: dict[str, Mapping[str, object]] = {"last": PERIODS, "only": ONLY, "source": SOURCES}
_LONGEST_SEARCH = 500
# SQLite reads the whole list of reviews for each word that begins so.
_SHORTEST_START = 3
# Positions have room for no later second.
_LAST_SECOND = 2**38


def url_time(second: int) -> str:
    """
    >>> url_time(86400)
    '1970-01-02T00:00:00Z'
    """
    return datetime.fromtimestamp(second, UTC).isoformat().replace("+00:00", "Z")


def reviews_url(start: int | None = None, end: int | None = None, /, **values: object) -> str:
    """The list of the reviews from the second `start` until before `end` that have these values.

    >>> reviews_url(label="negative", shadow_verdict="right", model=None)
    '/reviews?label=negative&shadow-verdict=right'
    """
    named = {k if k.startswith(SEGMENT) else k.replace("_", "-"): value for k, value in values.items()}
    named |= {name: url_time(at) for name, at in (("from", start), ("to", end)) if at is not None}
    query = urlencode({name: value for name, value in named.items() if value}, safe=":")
    return f"/reviews?{query}" if query else "/reviews"


@dataclass(frozen=True)
class Filters:
    """A list's parameters. Making one checks them, and raises `TonewireError` for a bad one."""

    values: dict[str, str] = field(default_factory=dict)
    zone: tzinfo = UTC
    """That of a time which names none, as the browser's date picker writes it."""

    @classmethod
    def of(cls, parameters: Mapping[str, str], zone: tzinfo = UTC) -> "Filters":
        known = ((k, v) for k, v in parameters.items() if k in TITLES or k.startswith(SEGMENT))
        unused = () if parameters.get("source") else _WITH_SOURCE
        return cls({name: value for name, value in known if value.strip() and name not in unused}, zone)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if self[name] and self[name] not in choices:
                raise TonewireError(f"“{name}” must be one of {', '.join(choices)}.")
        for name in ("from", "to", "checked-from"):
            self.second(name)
        if len(self["q"]) > _LONGEST_SEARCH or sum(map(len, search.terms(self["q"]))) > search.MAX_TERMS:
            raise TonewireError(
                f"A search may have up to {search.MAX_TERMS} words or phrases, "
                f"and {_LONGEST_SEARCH} characters."
            )
        starts = [term.rstrip("*") for terms in self.terms for term in terms if term.endswith("*")]
        if any(len(start) < _SHORTEST_START for start in starts):
            raise TonewireError(f"There must be at least {_SHORTEST_START} letters before a *.")

    def __getitem__(self, name: str) -> str:
        return self.values.get(name, "")

    def second(self, name: str) -> int | None:
        if not self[name]:
            return None
        try:
            moment = datetime.fromisoformat(self[name])
            second = int(moment.replace(tzinfo=moment.tzinfo or self.zone).timestamp())
        except (ValueError, OverflowError):
            raise TonewireError(f"“{name}” must be a time such as 2027-01-31T09:00.") from None
        return min(max(0, second), 2**33)

    def span(self, now: float) -> tuple[int, int]:
        """The first second, and the one after the last."""
        start, end = self.second("from") or 0, self.second("to")
        if self["last"]:
            start = max(start, int(now) - PERIODS[self["last"]][1])
        return start, _LAST_SECOND if end is None else end

    @property
    def id(self) -> str | None:
        return self["q"].removeprefix(BY_ID).strip() if self["q"].startswith(BY_ID) else None

    @property
    def terms(self) -> tuple[list[str], list[str]]:
        return search.terms("" if self.id else self["q"])

    @property
    def facets(self) -> list[tuple[str, str]]:
        return [(k, v) for k, v in self.values.items() if k in _FACETS or k.startswith(SEGMENT)]

    def query(self, **changes: object) -> str:
        """The URL's query, with these parameters changed. None removes one."""
        return urlencode({k: v for k, v in (self.values | changes).items() if v is not None}, safe=":")
