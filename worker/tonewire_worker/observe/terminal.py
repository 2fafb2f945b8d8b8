"""Keeps users' text from steering the terminal."""

import re

# C0 and C1 controls, lone surrogates, and the marks that reorder a line.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_BREAKS = re.compile("[\t\r\n\u2028\u2029]+")


def printable(text: str, *, keep_lines: bool = False) -> str:
    r"""The text with its control characters spelt out, on one line unless `keep_lines`.

    >>> print(printable("\x1b[2Jgreat\nreally"))
    \x1b[2Jgreat really
    """
    if not keep_lines:
        text = _BREAKS.sub(" ", text)
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
