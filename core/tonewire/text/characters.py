"""What each character is to the tokeniser, and how it is read from UTF-8."""

import unicodedata
from itertools import chain

import numpy as np

from tonewire.compiled.compiling import inline
from tonewire.compiled.records import Array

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
    if category == "Cf":
        return SILENT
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
    classes[0xFE00:0xFE10] = classes[0x1F3FB:0x1F400] = SILENT  # emoji styles, skin tones
    classes[_LAST] = IDEOGRAPH  # stands for the planes beyond, which hold rare Han
    for characters, kind in (
        ("'’‘`´ʼ", APOSTROPHE),
        (",;:()—–，、；：（）،؛", COMMA),
        (".!?\n\r…。！？؟।\u2028\u2029", PERIOD),
        ("%*+", SIGN),
        ("\u200b\ufffc\ufffd", SPACE),
    ):
        classes[[ord(character) for character in characters]] = kind
    folded[[0x0D, 0x2028, 0x2029]] = 0x0A
    return classes, folded


_CLASSES, _FOLDED = _tabulate()


@inline
def class_of(code: int) -> int:
    kind: int = _CLASSES[min(code, _LAST)]
    return kind


@inline
def fold(code: int) -> int:
    return _FOLDED[code] if code < _LAST else code


@inline
def byte_at(text: Array, at: int) -> int:
    """0 past the end."""
    return np.int64(text[np.uint64(at)]) if at < len(text) else 0  # type: ignore[return-value]


@inline
def decode(text: Array, at: int) -> tuple[int, int]:
    """The code point here, and where the next one starts."""
    lead = byte_at(text, at)
    if lead < 0xC0:
        return lead, at + 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> size)
    for offset in range(1, size):
        code = (code << 6) | (byte_at(text, at + offset) & 0x3F)
    return code, at + size


@inline
def is_ascii_letter(code: int) -> bool:
    return ord("a") <= (code | 0x20) <= ord("z")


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
