"""The tokeniser's short cut, for words of ASCII letters that need no cleaning. Most words are such."""

from typing import Any

import numpy as np

from tonewire.compiled.compiling import inline
from tonewire.compiled.hashing import SEED, STEM_LETTERS, STEM_SEED, extend, finish
from tonewire.compiled.processor import trailing_zeros
from tonewire.compiled.records import Array, Record
from tonewire.text.characters import APOSTROPHE, class_of, is_ascii_letter
from tonewire.text.workspace import padded

_PACKED_LETTERS = 8
# Every ASCII letter has this bit.
_LETTER_BITS = 0x4040404040404040


@inline
def find_letters(text: Array, lowercase: bool, work: Record) -> None:
    """Also fills in `spelling`, as if every word were plain. The third letter of `sooo` is not plain."""
    letters, case = work["letters"], np.uint8(0x20 if lowercase else 0)
    for at in range(min(len(text), 2)):
        letters[at] = text[at] | case if is_ascii_letter(text[at]) else 0
    for at in range(len(text) - 2):
        code = text[at + 2] | case
        is_stretched = (code == text[at] | case) & (code == text[at + 1] | case)
        letters[at + 2] = code if is_ascii_letter(code) & ~is_stretched else 0
    letters[len(text)] = 0
    for at in range(padded(len(text))):
        work["spelling"][at] = letters[at]


@inline
def plain_letters(work: Record, at: int) -> tuple[int, int]:
    """The plain letters from here on as one number, or 0 for too many, and their end."""
    packed: Any = 0
    for place in range(_PACKED_LETTERS):
        packed |= np.int64(work["letters"][np.uint64(at + place)]) << 8 * place
    gaps = ~packed & _LETTER_BITS
    if gaps:
        return packed & ((gaps ^ (gaps - 1)) >> 7), at + (trailing_zeros(gaps) >> 3)
    end = at + _PACKED_LETTERS
    while work["letters"][np.uint64(end)]:
        end += 1
    return packed if end == at + _PACKED_LETTERS else 0, end


@inline
def ends_a_plain_word(following: int) -> bool:
    """An entity may stand for a letter, and a colon may go on into a URL."""
    is_doubtful = following >= 0x80 or following == ord("&") or following == ord(":")
    return not is_doubtful and class_of(following) > APOSTROPHE


@inline
def hash_packed(work: Record, count: int) -> None:
    """Hashes the packed words and their stems, many at once."""
    for token in range(padded(count)):
        packed, word, stem = work["packed"][token], SEED, STEM_SEED
        for place in range(_PACKED_LETTERS):
            letter = packed >> 8 * place & 0xFF
            word = extend(word, letter) if letter else word
            stem = extend(stem, letter) if place < STEM_LETTERS else stem
        stem = finish(stem) if packed >> 8 * (STEM_LETTERS - 1) else 0
        work["hash"][token] = finish(word) if packed else work["hash"][token]
        work["stem"][token] = stem if packed else work["stem"][token]
