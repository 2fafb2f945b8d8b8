"""Rewrites a text's characters as a reader is meant to see them.

Each step works on the workspace's `code` column, which holds one code point an entry, and returns its new
length. `code_start` and `code_end` hold where each entry came from in the original.
"""

import unicodedata
from collections.abc import Iterator
from itertools import chain

import numpy as np

from tonewire.compiled.compiling import inline, stage
from tonewire.compiled.records import Array, Record
from tonewire.text import markup
from tonewire.text.characters import byte_at, decode, is_ascii_capital

_LAST = 0xFFFF
_REPLACEMENT = 0xFFFD
_LIGATURES = [0x132, 0x133, *range(0xFB00, 0xFB07), *range(0xFEF5, 0xFEFD)]
# The rest holds no mark, format character or composed letter, and asking about it would slow every start.
_ASKED = [chr(code) for code in chain(range(0x80, 0x3100), range(0xF900, _LAST))]
_HANGUL, _LEADS, _VOWELS, _TAILS = 0xAC00, 0x1100, 0x1161, 0x11A7


def _substitutions() -> dict[str, str]:
    """Ligatures, odd spaces and line ends, and characters that Unicode's normal form C spells otherwise."""
    found = {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in _LIGATURES}
    for character in _ASKED:
        if unicodedata.category(character) == "Zs":
            found[character] = " "
        elif not unicodedata.is_normalized("NFC", character):
            normal = unicodedata.normalize("NFC", character)
            if len(normal) == 1 or character.isalpha():  # One character never becomes two tokens.
                found[character] = normal
    # Windows-1252 that was read as Latin-1 has control characters in place of its quotes and dashes.
    found |= {chr(byte): bytes([byte]).decode("cp1252", "ignore") or " " for byte in range(0x80, 0xA0)}
    return found | dict.fromkeys("\u2800\u3164\uffa0\ufffc", " ") | dict.fromkeys("\r\u2028\u2029", "\n")


def _compositions() -> Iterator[tuple[int, int]]:
    """A letter and a mark as one number, and the character that they make."""
    for character in _ASKED:
        base, *marks = list(unicodedata.normalize("NFD", character))
        for index, mark in enumerate(marks):
            letter = unicodedata.normalize("NFC", "".join([base, *marks[:index], *marks[index + 1 :]]))
            if len(letter) == 1 and unicodedata.normalize("NFC", letter + mark) == character:
                yield ord(letter) << 21 | ord(mark), ord(character)


def _bytes_behind(encoding: str) -> Array:
    """For each character, the byte above 127 that this encoding shows as it, or 0."""
    table = np.zeros(_LAST + 1, np.uint8)
    for byte in range(0x80, 0x100):
        table[ord(bytes([byte]).decode(encoding, "ignore") or chr(byte))] = byte
    return table


_SUBSTITUTED = _substitutions()
_SUBSTITUTES = np.array([[*map(ord, text.ljust(3, "\0"))] for text in ["", *_SUBSTITUTED.values()]], np.int32)
_SUBSTITUTE_ROWS = np.zeros(_LAST + 1, np.uint16)
_SUBSTITUTE_ROWS[[*map(ord, _SUBSTITUTED)]] = range(1, len(_SUBSTITUTES))
_PAIRS, _COMPOSED = np.array(sorted(set(_compositions()))).T.copy()
_MARK_ORDER = np.zeros(_LAST + 1, np.uint8)
_MARK_ORDER[[*map(ord, _ASKED)]] = [*map(unicodedata.combining, _ASKED)]

# UTF-8 is most often misread as one of these.
_MISREAD = np.array([_bytes_behind("cp1252"), _bytes_behind("mac_roman")])
_MISREAD[0, 0x80:0xA0] = range(0x80, 0xA0)  # Latin-1

# A character's traits are bits. Each of the two encodings has one for the first byte of a character in UTF-8,
# and the next for a later byte.
_INVISIBLE, _COMBINES, _SUBSTITUTE, _CHANGES, _FIRST_BYTE = 1, 2, 4, 7, 8 | 32
_TRAITS = np.zeros(_LAST + 1, np.uint8)
_TRAITS[[ord(each) for each in _ASKED if unicodedata.category(each) == "Cf"]] = _INVISIBLE
_TRAITS[[0x34F, *range(0xFE00, 0xFE10)]] = _INVISIBLE  # the grapheme joiner, and emoji styles
_TRAITS[[*(_PAIRS & 0x1FFFFF), *range(_VOWELS, _VOWELS + 21), *range(_TAILS + 1, _TAILS + 28)]] |= _COMBINES
# A lost character may have been an apostrophe, so its text is rewritten too.
_TRAITS[[*map(ord, _SUBSTITUTED), _REPLACEMENT]] |= _SUBSTITUTE
for _page, _bit in zip(_MISREAD, (8, 32), strict=True):
    _TRAITS[_page >= 0xC2] |= _bit
    _TRAITS[_page & 0xC0 == 0x80] |= _bit << 1


@inline
def _traits(code: int) -> int:
    is_tag = code >> 12 == 0xE0  # These spell out the names of flags, and variants of Han characters.
    return _INVISIBLE if is_tag else int(_TRAITS[np.uint64(min(code, _LAST))])


@inline
def may_need_repair(byte: int) -> bool:
    """Whether this byte starts a character outside ASCII, Cyrillic, Han, Korean syllables and emoji."""
    is_sound = (byte == 0xD0) | (byte == 0xD1) | (byte >= 0xE4) & (byte <= 0xED) | (byte == 0xF0)
    return (byte >= 0xC0) & (not is_sound)


@inline
def needs_repair(text: Array, at: int) -> bool:
    """Whether `repair` could change the character that starts here."""
    code, end = decode(text, at)
    traits = _traits(code)
    if traits & _FIRST_BYTE and _may_be_misread(traits, _traits(decode(text, end)[0])):
        return True
    return bool(traits & _CHANGES)


@inline
def _may_be_misread(before: int, traits: int) -> bool:
    """Whether two characters, given by their traits, look like a first and a later byte of UTF-8."""
    return bool(before & _FIRST_BYTE & traits >> 1)


@stage
def repair(text: Array, work: Record) -> int:
    """Fills in the `code` column from UTF-8, and returns its length. Steps with nothing to do are skipped."""
    count = _read(text, work)
    traits, is_suspect = _traits_among(work, count)
    for _ in range(3 if is_suspect else 0):  # A text may have been misread more than once.
        windows, mac = (
            _misread(work["code"][:count], _MISREAD[0]),
            _misread(work["code"][:count], _MISREAD[1]),
        )
        if not windows and not mac:
            break
        count, traits = _reread(work, count, _MISREAD[int(mac > windows)]), _CHANGES
    if traits & (_INVISIBLE | _COMBINES):
        count = _compose(work, count)
    return _substitute(work, count) if traits & _SUBSTITUTE else count


@inline
def _traits_among(work: Record, count: int) -> tuple[int, bool]:
    """The traits of all the characters together, and whether any two may have been misread."""
    found, before, is_suspect = 0, 0, False
    for at in range(count):
        traits = _traits(work["code"][at])
        found, before, is_suspect = found | traits, traits, is_suspect | _may_be_misread(before, traits)
    return found, is_suspect


@inline
def put_code(work: Record, at: int, code: int, start: int, end: int) -> int:
    """Returns the next place."""
    place = np.uint64(at)
    work["code"][place], work["code_start"][place], work["code_end"][place] = code, start, end
    return at + 1


@stage
def _read(text: Array, work: Record) -> int:
    """Decodes UTF-8 and HTML."""
    at = count = 0
    while at < len(text):
        code, end = decode(text, at)
        if code == ord("&"):
            code, end = markup.entity(text, at)
        elif code == ord("<"):
            code, end = markup.tag(text, at)
        elif code == ord("\r") and byte_at(text, end) == ord("\n"):
            end += 1
        if code != markup.NOTHING:
            count = put_code(work, count, code, at, end)
        at = end
    return count


@inline
def _misread_at(codes: Array, at: int, page: Array) -> tuple[int, int]:
    """If the characters here show the UTF-8 bytes of one character: that one, and their number. Else 0, 0."""
    lead = int(page[min(codes[at], _LAST)])
    if not 0xC2 <= lead <= 0xF4:
        return 0, 0
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> size)
    for index in range(at + 1, at + size):
        following = codes[index] if index < len(codes) else 0
        byte = int(page[min(following, _LAST)])
        if byte & 0xC0 != 0x80:
            # Windows-1252 has no character for the last byte of a closing quote, so it is often lost.
            is_quote = lead == 0xE2 and index == at + 2 and code == 0x80
            return (ord("”"), 2 + (following == _REPLACEMENT)) if is_quote else (0, 0)
        code = code << 6 | byte & 0x3F
    is_valid = (0x80, 0x800, 0x10000)[size - 2] <= code <= 0x10FFFF and not 0xD800 <= code < 0xE000
    return (code, size) if is_valid else (0, 0)


@stage
def _misread(codes: Array, page: Array) -> int:
    """How many characters are UTF-8 that was read in this encoding, or 0 if they may all be sound.

    Sound text can hold one such sequence by chance, as `groß“` does, but not two in a row, nor `â€™`.
    """
    count, is_sure = 0, False
    for at in range(len(codes)):
        code, size = _misread_at(codes, at, page)
        if size:
            # Punctuation or a hard space after a word in capitals, as in `IRMÃ…`, proves nothing.
            may_be_sound = at > 0 and is_ascii_capital(codes[at - 1]) and _may_follow_a_word(codes[at + 1])
            is_sure |= code < 0xC0 or (code < 0x180 and not may_be_sound)  # Latin letters
            is_sure |= 0x2000 <= code < 0x3000 or 0xFB00 <= code < 0x20000  # punctuation and emoji
            is_sure |= at + size < len(codes) and _misread_at(codes, at + size, page)[1] > 0
            count += size
    return count if is_sure else 0


@inline
def _may_follow_a_word(code: int) -> bool:
    return code in (0xA0, ord("»"), ord("®"), ord("™")) or ord("–") <= code <= ord("…")


@stage
def _reread(work: Record, count: int, page: Array) -> int:
    """Turns `wouldnâ€™t` back into `wouldn’t`."""
    at = kept = 0
    while at < count:
        code, size = _misread_at(work["code"][:count], at, page)
        if not size:
            code, size = work["code"][at], 1
        kept = put_code(work, kept, code, work["code_start"][at], work["code_end"][at + size - 1])
        at += size
    return kept


@stage
def _compose(work: Record, count: int) -> int:
    """Drops what is invisible, and joins each accent to its letter, as normal form C does."""
    kept = letter = last_order = 0
    for at in range(count):
        code = work["code"][at]
        traits, order = _traits(code), _MARK_ORDER[min(code, _LAST)]
        if traits & _INVISIBLE:
            continue
        if traits & _COMBINES and kept and (letter == kept - 1 or last_order < order):
            composed = _composed(work["code"][letter], code)
            if composed:
                work["code"][letter], work["code_end"][kept - 1] = composed, work["code_end"][at]
                continue
        letter, last_order = letter if order else kept, order
        kept = put_code(work, kept, code, work["code_start"][at], work["code_end"][at])
    return kept


@stage
def _composed(letter: int, mark: int) -> int:
    """The character that the two make, or 0. Korean syllables are numbered by their parts."""
    if _LEADS <= letter < _LEADS + 19 and _VOWELS <= mark < _VOWELS + 21:
        return _HANGUL + ((letter - _LEADS) * 21 + mark - _VOWELS) * 28
    if _HANGUL <= letter < _HANGUL + 19 * 21 * 28 and _TAILS < mark < _TAILS + 28:
        return 0 if (letter - _HANGUL) % 28 else letter + mark - _TAILS
    pair, low, high = int(letter) << 21 | mark, 0, len(_PAIRS) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if _PAIRS[middle] < pair else (low, middle)
    return int(_COMPOSED[low]) if _PAIRS[low] == pair else 0


@stage
def _substitute(work: Record, count: int) -> int:
    """A ligature becomes several letters, so this moves the text from its end backwards."""
    total = count
    for at in range(count):
        row = _SUBSTITUTE_ROWS[min(work["code"][at], _LAST)]
        total += int(_SUBSTITUTES[row, 1] != 0) + int(_SUBSTITUTES[row, 2] != 0)
    place = total
    for at in range(count - 1, -1, -1):
        code, start, end = work["code"][at], work["code_start"][at], work["code_end"][at]
        row = _SUBSTITUTE_ROWS[min(code, _LAST)]
        for part in range(2 if row else 0, -1, -1):
            if not row or _SUBSTITUTES[row, part]:
                place -= 1
                put_code(work, place, _SUBSTITUTES[row, part] if row else code, start, end)
    return total
