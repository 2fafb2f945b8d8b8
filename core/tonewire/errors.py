"""The errors that a user can cause and cure."""

import copy
import re
from collections.abc import Callable
from typing import Self

_SETTING = re.compile(r"\{(\w+)\}")


def name_settings(hint: str, spell: Callable[[str], str]) -> str:
    """The hint, with each `{setting}` in it spelled as the caller's users would write it."""
    return _SETTING.sub(lambda match: spell(match[1]), hint)


class TonewireError(Exception):
    """Something is wrong with the user's input or settings. The message names the cause and the cure.

    A cure that takes a setting goes in `hint`, with the setting's name in braces. The library does not know
    how a program takes its settings, so the program spells them. A hint never holds the user's own text.

    >>> error = TonewireError("7 is beyond the scale.", hint="Give its top with {rating_scale}.")
    >>> str(error)
    '7 is beyond the scale. Give its top with `rating_scale`.'
    >>> error.at("line 3").describe(str.upper)
    'line 3: 7 is beyond the scale. Give its top with RATING_SCALE.'
    """

    def __init__(self, message: str = "", *, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return self.describe("`{}`".format)

    def describe(self, spell: Callable[[str], str]) -> str:
        """The message and the hint, with each setting's name passed through `spell`."""
        return f"{self.message} {name_settings(self.hint, spell)}" if self.hint else self.message

    def at(self, place: str) -> Self:
        """The same error, with the file or line where it arose put first."""
        placed = copy.copy(self)
        placed.message = f"{place}: {self.message}"
        return placed
