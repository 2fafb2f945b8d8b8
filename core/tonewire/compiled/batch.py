"""Turns Python's strings into what compiled code reads."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.limits import MAX_TEXT_BYTES


class TextBatch(NamedTuple):
    """Texts as UTF-8, end to end."""

    data: bytes
    offsets: Array
    """Where each text starts in `data`, and where the last one ends."""
    longest: int
    """No text has more bytes than this."""

    @property
    def size(self) -> int:
        """The number of texts."""
        return len(self.offsets) - 1

    def texts(self) -> list[str]:
        return [self.data[start:end].decode() for start, end in pairwise(self.offsets.tolist())]

    def cut(self, spans: Array) -> "TextBatch":
        """A batch with each of these `SPAN` records as a text of its own."""
        starts = self.offsets[spans["text"]]
        places = zip((starts + spans["start"]).tolist(), (starts + spans["end"]).tolist(), strict=True)
        return _join([self.data[start:end] for start, end in places])

    def split(self, size: int) -> Iterator[tuple[slice, "TextBatch"]]:
        """Parts of about `size` bytes, each with the rows that it holds."""
        first = 0
        while first < self.size:
            fits = self.offsets[-1] - self.offsets[first] <= size
            end = self.size if fits else int(self.offsets.searchsorted(self.offsets[first] + size))
            yield slice(first, end), TextBatch(self.data, self.offsets[first : end + 1], self.longest)
            first = end


def pack(texts: Iterable[Any]) -> TextBatch:
    """A missing value, such as None or NaN in a data frame's column, is an empty text."""
    if isinstance(texts, str):
        raise TypeError("give a list of texts, such as [text], and not one string")
    if hasattr(texts, "columns"):
        raise TypeError('give one column of texts, such as frame["text"], and not a whole data frame')
    # The first is what pandas and Polars call it, and the second Arrow.
    if to_list := getattr(texts, "to_list", None) or getattr(texts, "to_pylist", None):
        texts = to_list()
    elif not isinstance(texts, list | tuple):
        texts = list(texts)
    try:
        return _join(list(map(str.encode, texts)))
    except (UnicodeEncodeError, TypeError):
        return _join([_encode(text, number) for number, text in enumerate(texts, 1)])


def _encode(text: object, number: int) -> bytes:
    if isinstance(text, str):
        # A lone surrogate becomes one character, so positions in the text still hold.
        return text.encode(errors="replace")
    # None, NaN, and pandas' two markers, named so that pandas need not be installed.
    if str(text) in ("None", "nan", "<NA>", "NaT"):
        return b""
    raise TypeError(f"text {number} is of the type {type(text).__name__}, and not a string")


def _join(encoded: Sequence[bytes]) -> TextBatch:
    sizes = list(map(len, encoded))
    longest = max(sizes) if sizes else 0
    if longest > MAX_TEXT_BYTES:
        raise TonewireError(
            f"text {sizes.index(longest) + 1} has {longest:,} bytes, and the limit is {MAX_TEXT_BYTES:,}"
        )
    offsets = np.fromiter(accumulate(sizes, initial=0), np.int64, len(sizes) + 1)
    return TextBatch(b"".join(encoded), offsets, longest)
