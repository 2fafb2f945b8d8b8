"""The classes of character that the tokeniser tells apart, and reading and writing UTF-8."""

import unicodedata
from itertools import chain
from typing import Any

import numpy as np

from tonewire.compiled.compiling import inline
from tonewire.compiled.records import Array

# The lowest bit of each of `eight_bytes`.
EACH_BYTE = 0x0101010101010101

LETTER, DIGIT, SILENT, APOSTROPHE, SPACE, IDEOGRAPH, SIGN, COMMA, PERIOD = range(9)

_UNSPACED_SCRIPTS = (
    (0x0E00, 0x0F00),  # Thai, Lao
    (0x1000, 0x10A0),  # Myanmar
    (0x1780, 0x1800),  # Khmer
    (0x3040, 0x3100),  # kana
    (0x3400, 0xA000),  # Han
    (0xF900, 0xFB00),
    (0xFF66, 0xFFA0),
)
_LAST = 0x1FFFF


def _class_of(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] in "LM":
        return LETTER
    if category[0] == "N":
        return DIGIT
    return SIGN if category in ("So", "Sc") else SPACE


def _folded(character: str) -> int:
    """Without case, and without styles such as full width or mathematical bold."""
    plain = unicodedata.normalize("NFKC", character)
    plain = plain if len(plain) == 1 else character
    folded = plain.casefold()
    return ord(folded if len(folded) == 1 else plain.lower()[0])


def _tabulate() -> tuple[Array, Array]:
    classes = np.full(_LAST + 1, LETTER, np.uint8)
    folded = np.arange(_LAST + 1, dtype=np.int32)
    # The ranges left out hold little but letters without case, and asking about each would slow every start.
    asked = list(chain(range(0x3100), range(0xFE00, 0x10000), range(0x1D400, 0x1D800)))
    classes[asked] = [_class_of(chr(code)) for code in asked]
    folded[asked] = [_folded(chr(code)) for code in asked]
    for start, end in _UNSPACED_SCRIPTS:
        classes[start:end] = IDEOGRAPH
    classes[0xD800:0xF900] = SPACE  # surrogates, private use
    classes[0x1F000:_LAST] = SIGN  # emoji
    classes[0x1F3FB:0x1F400] = SILENT  # skin tones
    classes[_LAST] = IDEOGRAPH  # stands for the planes beyond, which hold rare Han
    for characters, kind in (
        ("'’‘`´ʼ", APOSTROPHE),
        (",;:()—–，、；：（）،؛", COMMA),
        (".!?\n…。！？؟।", PERIOD),
        ("%*+", SIGN),
        ("\ufffd", SPACE),
    ):
        classes[[ord(character) for character in characters]] = kind
    return classes, folded


_CLASSES, _FOLDED = _tabulate()


@inline
def class_of(code: int) -> int:
    kind: int = _CLASSES[np.uint64(min(code, _LAST))]
    return kind


@inline
def fold(code: int) -> int:
    return _FOLDED[np.uint64(code)] if code < _LAST else code


@inline
def byte_at(text: Array, at: int) -> int:
    """The byte at this place, or 0 past the end."""
    return np.int64(text[np.uint64(at)]) if at < len(text) else 0  # type: ignore[return-value]


@inline
def decode(text: Array, at: int) -> tuple[int, int]:
    """The code point here, and where the next one starts."""
    lead = byte_at(text, at)
    if lead < 0xC0:
        return lead, at + 1
    code = (lead & 0x1F) << 6 | byte_at(text, at + 1) & 0x3F
    if lead < 0xE0:
        return code, at + 2
    code = code << 6 | byte_at(text, at + 2) & 0x3F
    if lead < 0xF0:
        return code, at + 3
    return (code << 6 | byte_at(text, at + 3) & 0x3F) & 0x1FFFFF, at + 4


@inline
def eight_bytes(column: Array, at: int) -> int:
    """The bytes from here on as one number, lowest first. The compiler reads them in one load."""
    packed: Any = 0
    for place in range(8):
        packed |= np.int64(column[np.uint64(at + place)]) << 8 * place
    return int(packed)


@inline
def encode(out: Array, at: int, code: int) -> int:
    """Writes a code point here, and returns where the next one starts."""
    if code < 0x80:
        out[np.uint64(at)] = code
        return at + 1
    size = 2 if code < 0x800 else 3 if code < 0x10000 else 4
    for offset in range(size - 1, 0, -1):
        out[at + offset], code = 0x80 | code & 0x3F, code >> 6
    out[at] = (0xF00 >> size) & 0xFF | code
    return at + size


@inline
def is_ascii_letter(code: int) -> bool:
    return (ord("a") <= code | 0x20) & (code | 0x20 <= ord("z"))


@inline
def is_ascii_capital(code: int) -> bool:
    return ord("A") <= code <= ord("Z")


@inline
def is_ascii_digit(code: int) -> bool:
    return ord("0") <= code <= ord("9")


@inline
def clip(text: Array, start: int, end: int, limit: int) -> int:
    """The end of the span, cut to `limit` bytes between two characters."""
    if end - start > limit:
        end = start + limit
        while end > start and text[end] & 0xC0 == 0x80:
            end -= 1
    return end
