"""Splits texts into words, and finds phrases in them, in any language and with no word list.

A word is a 32-bit hash. Its high 24 bits come from its stem, which is its first four letters, so that
"crashes" and "crashed" are alike. In a script with no spaces each character is a word. A phrase is a word,
a stem, or two or three stems in a row within one clause, and is known by a 64-bit key.

The models' tokeniser is not used: it belongs to a model file, and the digest must not change with the model.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tonewire.compiled.compiling import entry_point, inline
from tonewire.compiled.hashing import SEED, extend, finish
from tonewire.compiled.table import FIRST_VALUE, MISSING, Table, TableParts, confirm, locate, prefetch_row

Array = NDArray[Any]

CLAUSE_END = 0
"""Stands among the words wherever punctuation ends a clause, and after each text."""
MAX_CHARACTERS = 5_000
"""How much of a review is read."""

_STEM_LETTERS = 4
_SPACE, _STOP, _IGNORED, _LETTER, _DIGIT, _MARK, _UNSPACED = range(7)
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_STOPS = '.,;:!?\n()[]{}<>|"“”„«»—–。、「」【】،؛؟।॥¿¡'


class Words(NamedTuple):
    """The words of many texts, end to end."""

    hashes: Array
    offsets: Array
    """Where each text's words start, and where the last text's end."""


class SplitTexts(NamedTuple):
    """What `split` finds in some texts."""

    words: Words
    spans: Array
    """Where each word starts and ends in its text."""
    fingerprints: Array
    """The same for texts that differ only in case, accents, punctuation, numbers or the order of words."""


@cache
def _characters() -> Array:
    """For each character of the basic plane: its kind, and its form without case or accents."""
    table = np.zeros((0x10000, 2), np.int32)
    for code in range(len(table)):
        character = chr(code)
        plain, category = unicodedata.normalize("NFKC", character)[0], unicodedata.category(character)
        if plain in _STOPS:
            kind = _STOP
        elif character in "'’`´\u0640" or category == "Cf" or 0x300 <= code < 0x370 or 0x64B <= code < 0x653:
            # Apostrophes, accents and Arabic vowel marks, which people write or leave out as they please.
            kind = _IGNORED
        elif category[0] == "L":
            kind = _UNSPACED if unicodedata.name(plain, "").startswith(_UNSPACED_SCRIPTS) else _LETTER
            if kind == _LETTER:
                plain = unicodedata.normalize("NFD", plain.casefold())[0]
        else:
            kind = _DIGIT if category == "Nd" else _MARK if category[0] == "M" else _SPACE
        table[code] = kind, ord(plain)
    return table


def split(texts: Sequence[str]) -> SplitTexts:
    texts = [text[:MAX_CHARACTERS] for text in texts]
    codes = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    ends = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum()
    hashes, offsets, spans, fingerprints = _split(codes, ends, _characters())
    return SplitTexts(Words(hashes, offsets), spans, fingerprints)


@inline
def _kind(code: int, characters: Array) -> int:
    # Beyond the basic plane, emoji end a clause and rare Chinese characters are passed over.
    kind: int = characters[code, 0] if code < 0x10000 else _STOP if code < 0x20000 else _SPACE
    return kind


@inline
def _read_word(codes: Array, at: int, end: int, characters: Array) -> tuple[int, int]:
    """The hash of the word that starts at `at`, and where it ends."""
    unspaced = _kind(codes[at], characters) == _UNSPACED
    stem, ending, letters, word_end = SEED, SEED, 0, at
    while at < end:
        kind = _kind(codes[at], characters)
        between_digits = (
            kind == _STOP
            and at + 1 < end
            and _kind(codes[at - 1], characters) == _DIGIT == _kind(codes[at + 1], characters)
        )
        if kind != _IGNORED:
            follows = kind == _MARK or (not unspaced and (kind in (_LETTER, _DIGIT) or between_digits))
            if letters and not follows:
                break
            letter = characters[min(codes[at], 0xFFFF), 1]
            if letters < _STEM_LETTERS:
                stem = extend(stem, letter)
            else:
                ending = extend(ending, letter)
            letters, word_end = letters + 1, at + 1
        at += 1
    return ((finish(stem) >> 39) or 1) << 8 | finish(ending) >> 55, word_end


@entry_point
def _split(codes: Array, ends: Array, characters: Array) -> tuple[Array, Array, Array, Array]:
    hashes = np.empty(len(codes) + len(ends), np.uint32)
    spans = np.empty((len(hashes), 2), np.int32)
    offsets, fingerprints = np.zeros(len(ends) + 1, np.int64), np.zeros(len(ends), np.int64)
    count = start = 0
    for text, end in enumerate(ends):
        at = start
        while at <= end:
            kind = _STOP if at == end else _kind(codes[at], characters)
            after = at + 1
            if kind in (_LETTER, _DIGIT, _UNSPACED):
                word, after = _read_word(codes, at, end, characters)
                hashes[count], spans[count, 0], spans[count, 1] = word, at - start, after - start
                count += 1
                if kind != _DIGIT:
                    fingerprints[text] += finish(word) >> 16
            elif kind == _STOP and count > offsets[text] and hashes[count - 1] != CLAUSE_END:
                hashes[count], spans[count, 0], spans[count, 1] = CLAUSE_END, at - start, at - start
                count += 1
            at = after
        offsets[text + 1], start = count, end
    return hashes[:count].copy(), offsets, spans[:count], fingerprints


@inline
def _key(hashes: Array, at: int, length: int) -> int:
    """The key of so many stems from `at`, or with a length of 0 of the whole word. 0 if the clause ends."""
    if length == 0:
        return finish(extend(SEED, np.int64(hashes[at]) | 1 << 32)) if hashes[at] != CLAUSE_END else 0  # type: ignore[arg-type]
    state = SEED
    for place in range(at, at + length):
        if hashes[place] == CLAUSE_END:
            return 0
        state = extend(state, np.int64(hashes[place]) >> 8)  # type: ignore[arg-type]
    return finish(state)


@entry_point
def keys_at(hashes: Array, length: int) -> Array:
    """For each word, the key of the phrase of so many stems that it begins, or 0."""
    keys = np.zeros(len(hashes), np.int64)
    for at in range(len(hashes)):
        keys[at] = _key(hashes, at, length)
    return keys


@entry_point
def list_phrases(words: Words, wanted: Array, part: int, parts: int) -> Array:
    """The key of every phrase in the wanted texts. Each key is in one of `parts`, a power of two."""
    keys, count = np.empty(4 * len(words.hashes) + 1, np.int64), 0
    for text in range(len(wanted)):
        if wanted[text]:
            for at in range(words.offsets[text], words.offsets[text + 1]):
                for length in range(4):
                    keys[count] = key = _key(words.hashes, at, length)
                    count += key != 0 and (key >> 8) & (parts - 1) == part
    return keys[:count].copy()


@entry_point
def find_phrases(
    words: Words, wanted: Array, first_row: int, parts: TableParts, last_rows: Array
) -> tuple[Array, Array]:
    """Which of the table's phrases each wanted text has: the text's row and the phrase's number, once each.

    `last_rows` has a place for each row of the table, starts as -1, and is not given one text twice.
    """
    table, count, room = Table(*parts), 0, 4 * len(words.hashes) + 1
    rows, phrases = np.empty(room, np.int32), np.empty(room, np.int32)
    keys, places = np.empty(room, np.int64), np.empty(room, np.uint32)
    for text in np.flatnonzero(wanted):
        # Three short loops with no branch take half the time of one that waits for each row.
        size = 0
        for at in range(words.offsets[text], words.offsets[text + 1]):
            for length in range(4):
                keys[size] = _key(words.hashes, at, length)
                size += keys[size] != 0
        for at in range(size):
            places[at] = locate(table, keys[at])
            prefetch_row(table, places[at])
        for at in range(size):
            place = confirm(table, keys[at], places[at])
            rows[count], phrases[count] = first_row + text, table.rows[place, FIRST_VALUE]
            count += (place != MISSING) & (last_rows[place] != first_row + text)
            last_rows[place] = first_row + text
    return rows[:count], phrases[:count]
