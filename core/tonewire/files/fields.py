"""A review's fields, in a file's row and in an event alike."""

import re
from collections.abc import Sequence

# Anything but white space, control and formatting characters, variation selectors and blank fillers.
_VISIBLE = re.compile(
    r"[^\s\x00-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]"
)


def is_blank(text: str | None) -> bool:
    r"""Whether a reader would see nothing in the text.

    >>> is_blank(None), is_blank(" \u200b\n"), is_blank(" .")
    (True, True, False)
    """
    return not (text and _VISIBLE.search(text))


def join_text(*parts: str | None) -> str:
    r"""The text that a model reads: a review's title and its bodies, a line each. A blank part adds nothing.

    >>> join_text("Good", "Fits well"), join_text(" ", "Fits well"), join_text("Good", None)
    ('Good\nFits well', 'Fits well', 'Good')
    """
    return "\n".join([part for part in parts if part and _VISIBLE.search(part)])


def join_texts(titles: Sequence[str | None], bodies: Sequence[str | None]) -> list[str]:
    """`join_text` for a column of titles and a column of bodies."""
    # A part that starts with a visible ASCII character is not blank, and that is quick to see.
    return [
        f"{title}\n{body}"
        if title and body and "!" <= title < "\x7f" and "!" <= body < "\x7f"
        else join_text(title, body)
        for title, body in zip(titles, bodies, strict=True)
    ]
