"""Finds which column holds a review's text, title, id, label and rating."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, get_args

from tonewire.errors import TonewireError
from tonewire.labels import DEFAULT_SCALE

Format = Literal["csv", "tsv", "jsonl", "json", "lines", "xlsx"]
Role = Literal["text", "title", "id", "label", "rating"]
ROLES: tuple[Role, ...] = get_args(Role)

NO_COLUMN = "none"
"""Given as a column's name, it turns off the search for that column."""

_USUAL: dict[Role, str] = {
    "text": "text|reviews?|content|body|comments?",
    "title": "title|headline",
    "id": "id",
    "label": "label|sentiment|sentimentlabel",
    "rating": "ratings?|score|stars?|starrating",
}
# Tried only where no usual name is there.
_RARER: dict[Role, str] = {
    "text": "feedback|sentence|message|tweet",
    "label": "polarity|class",
    "rating": "overall|overallrating|rate",
}
_LISTED = 40
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Columns:
    """How to read a file. Whatever is left out is recognised from the file itself."""

    text: str | None = None
    title: str | None = None
    id: str | None = None
    label: str | None = None
    rating: str | None = None
    rating_scale: float = DEFAULT_SCALE
    label_map: Mapping[str, str] = field(default_factory=dict, hash=False)
    format: Format | None = None
    encoding: str = "utf-8"
    sheet: str | None = None

    def named(self, role: Role) -> str | None:
        name: str | None = getattr(self, role)
        return name

    def candidates(self, role: Role, names: Sequence[str]) -> list[str]:
        """The names that fit the role best. More than one is a doubt."""
        if (wanted := self.named(role)) is not None:
            if wanted in names:
                return [wanted]
            return [] if wanted == NO_COLUMN else [name for name in names if _plain(name) == _plain(wanted)]
        taken = {_plain(name) for name in map(self.named, ROLES) if name}
        free = [name for name in names if len(name) <= _LONGEST_NAME and _plain(name) not in taken]
        for pattern in _patterns(role):
            if found := [name for name in free if pattern.fullmatch(_plain(name))]:
                return found
        return []

    def find(self, role: Role, names: Sequence[str]) -> str | None:
        """
        >>> Columns().find("text", ["Review ID", "Review Text", "Stars"])
        'Review Text'
        """
        found = self.candidates(role, names)
        if len(found) > 1:
            raise TonewireError(
                f"the {role} could be in {' or '.join(map(repr, found))}. Choose with --{role}-column. "
                f"The columns are: {listing(names)}."
            )
        return found[0] if found else None

    def header_score(self, cells: Sequence[str]) -> int:
        """How many roles a row names. A row that does not name the text is no header."""
        if not self.candidates("text", cells):
            return 0
        return sum(bool(self.candidates(role, cells)) for role in ROLES)

    def missing(self, role: Role, names: Iterable[str]) -> TonewireError:
        wanted = self.named(role)
        problem = f"there is no column {wanted!r}" if wanted else f"no column looks like the review's {role}"
        return TonewireError(f"{problem}. Name one with --{role}-column. The columns are: {listing(names)}.")


def listing(names: Iterable[str]) -> str:
    shown = [repr(name if len(name) <= 60 else name[:57] + "...") for name in names]
    rest = f" and {len(shown) - _LISTED} more" if len(shown) > _LISTED else ""
    return (", ".join(shown[:_LISTED]) or "none") + rest


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """
    >>> _plain(" Star_Rating (1-5)")
    'starrating'
    """
    folded = unicodedata.normalize("NFKC", name[:_LONGEST_NAME]).casefold()
    return re.sub(r"\([^()]*\)\s*$|[\W_]", "", folded) or folded


@lru_cache
def _patterns(role: Role) -> list[re.Pattern[str]]:
    usual = _USUAL[role]
    if role == "id":
        tiers = ["id", "reviews?id"]
    elif role == "title":
        # Beside `review_title`, a plain `title` is the product's.
        tiers = [f"reviews?(?:{usual})", usual]
    else:
        tiers = [f"(?:reviews?)?(?:{usual})", f"(?:customer|user|verified|your)?(?:{usual}|{_RARER[role]})"]
    return [re.compile(tier) for tier in tiers]
