"""Turns Python's strings into what the kernel reads."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from tonewire.compiled.records import Array
from tonewire.errors import TonewireError
from tonewire.limits import MAX_TEXT_BYTES


class Batch(NamedTuple):
    data: bytes
    offsets: Array
    longest: int


def pack(texts: Sequence[str]) -> Batch:
    if isinstance(texts, str):
        raise TypeError("give a list of texts, such as [text], and not one string")
    try:
        encoded = list(map(str.encode, texts))
    except UnicodeEncodeError:
        # A lone surrogate becomes one character, so positions in the text still hold.
        encoded = [text.encode(errors="replace") for text in texts]
    sizes = list(map(len, encoded))
    longest = max(sizes) if sizes else 0
    if longest > MAX_TEXT_BYTES:
        raise TonewireError(
            f"text {sizes.index(longest) + 1} has {longest:,} bytes, and the limit is {MAX_TEXT_BYTES:,}"
        )
    offsets = np.fromiter(accumulate(sizes, initial=0), np.int64, len(sizes) + 1)
    return Batch(b"".join(encoded), offsets, longest)
