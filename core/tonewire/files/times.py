"""Reads the time of a review, as exports and people write it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal

Order = Literal["day first", "month first"]

_LONGEST = 100
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NUMBER = re.compile(r"(?:\d{9,19}|\d{5})(?:[.,]\d+)?")
_COMPACT = re.compile(r"(?P<day>(?:19|20)\d\d[01]\d[0-3]\d)(?P<clock>\d{6})?")
# A spreadsheet counts days from the end of 1899. Outside 1990 to 2099, a number is probably something else.
_SERIAL_OF_1970, _SERIAL_OF_1990, _SERIAL_OF_2100 = 25_569, 32_874, 73_051
_CLOCK = re.compile(
    r"t?(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?: ?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?\b)?"
)
_FILLER = re.compile(r"^reviewed .*\bon\b|^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(?:at|of|utc)\b|,")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_MONTH_NAME = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DATES = [
    r"(?P<year>\d{4})[-/.年](?P<month>\d\d?)[-/.月](?P<day>\d\d?)日?",
    rf"{_DAY}\.?[- ]{_MONTH_NAME}[- ]{_YEAR}",
    rf"{_MONTH_NAME} {_DAY} {_YEAR}",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
]
_IN_EITHER_ORDER = re.compile(rf"\s*(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/]{_YEAR}(?!\d)")


class TimeReader:
    """Reads one file's times. `03/04/2026` has two readings, until another row shows which is meant.

    >>> reader = TimeReader()
    >>> reader.learn(["02/01/1970"])
    >>> reader.is_undecided, reader.read(["02/01/1970", "Jan 2, 1970", "1700000000", 7])
    (True, [None, 86400000, 1700000000000, None])
    >>> reader.learn(["31/12/1999"])
    >>> reader.is_undecided, reader.read(["02/01/1970"])
    (False, [86400000])
    """

    def __init__(self) -> None:
        self._orders: set[Order] = set()
        self._needs_order = False

    @property
    def is_undecided(self) -> bool:
        """Whether there have been dates with two readings, and none that shows the order."""
        return self._needs_order and not self._orders

    def learn(self, values: Sequence[Any]) -> None:
        for match in filter(None, map(_IN_EITHER_ORDER.match, [v for v in values if type(v) is str])):
            self._needs_order = True
            if order := _order_shown(match):
                self._orders.add(order)

    def read(self, values: Sequence[Any]) -> list[int | None]:
        order = next(iter(self._orders)) if len(self._orders) == 1 else None
        return [read_time(value, order) for value in values]


def _order_shown(match: re.Match[str]) -> Order | None:
    first, second = int(match["first"]), int(match["second"])
    return "day first" if second <= 12 < first else "month first" if first <= 12 < second else None


def read_time(value: Any, order: Order | None = None) -> int | None:
    """In milliseconds since 1970, or None if it is no time. A time with no zone is UTC."""
    could_be_compact = type(value) is str or (type(value) is int and 0 < value < 1e14)
    if could_be_compact and (compact := _COMPACT.fullmatch(str(value))):
        value = f"{compact['day']}T{compact['clock'] or '00'}"
    if isinstance(value, str):
        if _NUMBER.fullmatch(value):
            value = float(value.replace(",", "."))
        else:
            try:
                value = datetime.fromisoformat(value)
            except ValueError:
                value = _written(value[:_LONGEST], order)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)
    if isinstance(value, int | float) and _SERIAL_OF_1990 <= value < _SERIAL_OF_2100:
        return round((value - _SERIAL_OF_1970) * 86_400) * 1000
    # Between 1973 and 5138, seconds do not overlap with their thousandths, millionths and billionths.
    if isinstance(value, int | float) and 1e8 <= value < 1e20:
        while value >= 1e14:
            value /= 1000
        return round(float(value) * 1000 if value < 1e11 else float(value))
    return None


def _written(written: str, order: Order | None) -> datetime | None:
    text = " ".join(written.lower().split())
    clock = _CLOCK.search(text)
    day = _day(text.replace(clock[0], " ") if clock else text, order)
    return day + _since_midnight(clock) if day and clock else day


def _since_midnight(clock: re.Match[str]) -> timedelta:
    """To the same moment in UTC."""
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "pm" else 0)
    ahead = timedelta(hours=int(clock["hours"] or 0), minutes=int(clock["minutes"] or 0))
    local = timedelta(hours=hour, minutes=int(clock["minute"]), seconds=float(clock["second"] or 0))
    return local + ahead if clock["sign"] == "-" else local - ahead


@lru_cache(maxsize=8192)
def _day(written: str, order: Order | None) -> datetime | None:
    text = " ".join(_FILLER.sub(" ", written).split())
    if match := _IN_EITHER_ORDER.fullmatch(text):
        day, month = match["first"], match["second"]
        order = _order_shown(match) or order
        if order is None and int(day) != int(month):
            return None
        if order == "month first":
            day, month = month, day
    elif match := next(filter(None, (re.fullmatch(form, text) for form in _DATES)), None):
        day, month = match["day"], match["month"]
    else:
        return None
    year = int(match["year"])
    if len(match["year"]) == 2:
        year += 2000 if year < 69 else 1900
    with suppress(ValueError):
        if 1900 <= year < 9000:
            return datetime(year, _MONTHS.index(month) + 1 if month.isalpha() else int(month), int(day))
    return None
