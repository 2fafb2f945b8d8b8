"""Splits a text into tokens, each with its cleaned spelling, its hash and its place in the original.

Most words are plain: ASCII letters that are spelt as they stand. They take a short cut, which reads eight
letters at a time and hashes many words at once.
"""

import numpy as np

from tonewire.compiled.compiling import inline, stage
from tonewire.compiled.hashing import SEED, STEM_LETTERS, STEM_SEED, extend, finish
from tonewire.compiled.processor import trailing_zeros
from tonewire.compiled.records import FULL_STOP, NUMBER, PAUSE, SYMBOL, WORD, Array, Record
from tonewire.text import markup
from tonewire.text.characters import (
    APOSTROPHE,
    COMMA,
    DIGIT,
    IDEOGRAPH,
    LETTER,
    PERIOD,
    SIGN,
    SILENT,
    byte_at,
    class_of,
    decode,
    eight_bytes,
    fold,
    is_ascii_digit,
    is_ascii_letter,
)
from tonewire.text.clean import clean
from tonewire.text.workspace import padded, padded_bytes

_URL = np.array([ord(character) for character in "<url>"])
_PACKED_LETTERS = 8
# Every ASCII letter has this bit.
_LETTER_BITS = 0x4040404040404040


@stage
def tokenise(original: Array, lowercase: bool, work: Record) -> int:
    """Returns the number of tokens. A token's spelling is never longer than its part of the original."""
    size, is_rewritten = clean(original, work)
    text = work["clean"][:size]
    _find_letters(size, lowercase, work)
    at = count = 0
    while at < len(text):
        packed, end = _plain_letters(work, at)
        following = byte_at(text, end)
        if following == ord(" "):
            # With no letters before the space, the next token takes this place.
            _put(work, count, WORD, at, end, end, packed)
            at, count = end + 1, count + (end > at)
        elif end > at and _ends_a_plain_word(following):
            _put(work, count, WORD, at, end, end, packed)
            at, count = end, count + 1
            if (following == ord(".")) | (following == ord(",")) and byte_at(text, end + 1) <= ord(" "):
                # Most punctuation is one of these two, between a word and a space.
                work["spelling"][np.uint64(end)] = following
                _put(work, count, FULL_STOP if following == ord(".") else PAUSE, end, end + 1, end + 1, 0)
                at, count = end + 1 + (byte_at(text, end + 1) == ord(" ")), count + 1
        else:
            end, count = _add_token(text, at, lowercase, work, count)
            at = end + (byte_at(text, end) == ord(" "))
    _hash_packed(work, count)
    if is_rewritten:
        _place_in_original(work, size, count)
    return count


@stage
def _place_in_original(work: Record, size: int, count: int) -> None:
    """Changes the tokens' places from bytes of the clean text to bytes of the original."""
    spelling = work["code"]  # Cleaning is done with this column, so it can hold a copy.
    for at in range(size):
        spelling[at] = work["spelling"][at]
    at = characters = 0
    for token in range(count):
        start, end = work["start"][token], work["end"][token]
        while at < end:
            if at == start:
                work["start"][token] = work["code_start"][characters]
            characters += work["clean"][at] & 0xC0 != 0x80
            at += 1
        letters = work["spelt_to"][token] - start
        for index in range(letters):
            work["spelling"][work["start"][token] + index] = spelling[start + index]
        work["end"][token] = work["code_end"][characters - 1]
        work["spelt_to"][token] = work["start"][token] + letters


@inline
def _find_letters(size: int, lowercase: bool, work: Record) -> None:
    """Also fills in `spelling`, as if every word were plain. The third letter of `sooo` is not plain."""
    text, letters, case = work["clean"], work["letters"], np.uint8(0x20 if lowercase else 0)
    for at in range(2):
        letters[at] = text[at] | case if is_ascii_letter(text[at]) else 0
    for at in range(padded_bytes(size)):
        code = text[at + 2] | case
        is_stretched = (code == text[at] | case) & (code == text[at + 1] | case)
        letters[at + 2] = code if is_ascii_letter(code) & ~is_stretched else 0
    for at in range(padded_bytes(size)):
        work["spelling"][at] = letters[at]


@inline
def _plain_letters(work: Record, at: int) -> tuple[int, int]:
    """The plain letters from here on, packed into one number (0 if there are over eight), and their end."""
    packed = eight_bytes(work["letters"], at)
    gaps = ~packed & _LETTER_BITS
    if gaps:
        return packed & ((gaps ^ (gaps - 1)) >> 7), at + (trailing_zeros(gaps) >> 3)
    end = at + _PACKED_LETTERS
    while work["letters"][np.uint64(end)]:
        end += 1
    return packed if end == at + _PACKED_LETTERS else 0, end


@inline
def _ends_a_plain_word(following: int) -> bool:
    """A character outside ASCII may be a letter, and a colon may go on into a URL."""
    is_doubtful = following >= 0x80 or following == ord(":")
    return not is_doubtful and class_of(following) > APOSTROPHE


@inline
def _hash_packed(work: Record, count: int) -> None:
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


@inline
def _put(work: Record, count: int, kind: int, start: int, end: int, spelt_to: int, packed: int) -> None:
    token = np.uint64(count)
    work["kind"][token], work["start"][token], work["end"][token] = kind, start, end
    work["spelt_to"][token], work["packed"][token] = spelt_to, packed
    if not packed:
        work["hash"][token] = _hash(SEED, work["spelling"], start, spelt_to)
        has_stem = kind == WORD and spelt_to - start >= STEM_LETTERS
        work["stem"][token] = (
            _hash(STEM_SEED, work["spelling"], start, start + STEM_LETTERS) if has_stem else 0
        )


@inline
def _hash(state: int, spelling: Array, start: int, end: int) -> int:
    for index in range(start, end):
        state = extend(state, spelling[np.uint64(index)])
    return finish(state)


@inline
def _add_token(text: Array, at: int, lowercase: bool, work: Record, count: int) -> tuple[int, int]:
    """Reads anything but a plain word. Returns its end, and the new number of tokens. `!!!` is one."""
    spelling = work["spelling"]
    code, end = decode(text, at)
    if class_of(code) <= DIGIT:
        kind = WORD if class_of(code) == LETTER else NUMBER
        end, spelt_to = _clean_word(text, at, lowercase, spelling, at)
        if byte_at(text, end) == ord(":") or byte_at(text, end) == ord("."):
            url_end = markup.url(text, end, _hash(SEED, spelling, at, spelt_to))
            if url_end > end:
                for index in range(len(_URL)):
                    spelling[at + index] = _URL[index]
                kind, end, spelt_to = SYMBOL, url_end, at + len(_URL)
    else:
        kind, end, spelt_to = _other(text, at, code, end, spelling, at)
    _put(work, count, kind, at, end, spelt_to, 0)
    last = np.uint64(max(count - 1, 0))
    if kind >= PAUSE and count and work["kind"][last] == kind and work["hash"][last] == work["hash"][count]:
        work["end"][last] = end
        return end, count
    return end, count + (spelt_to > at)


@stage
def _clean_word(text: Array, at: int, lowercase: bool, spelling: Array, spelt: int) -> tuple[int, int]:
    """`don’t` is `dont`, `IRCTC's` is `irctc`, `10/10` stays whole, and `sooo goood` is `so good`."""
    last = run = 0
    while at < len(text):
        code, end = decode(text, at)
        kind = class_of(code)
        if kind == APOSTROPHE:
            following, after = decode(text, end)
            if class_of(following) != LETTER:
                break
            if fold(following) == ord("s") and class_of(decode(text, after)[0]) > DIGIT:
                at = after
                break
        elif kind != SILENT:
            if kind > DIGIT and not _joins_digits(last, code, byte_at(text, end)):
                break
            code = fold(code) if lowercase else code
            run = run + 1 if code == last and kind == LETTER else 1
            if run <= 2:
                spelling[spelt] = last = code
                spelt += 1
        at = end
    is_www = last | 0x20 == ord("w") and byte_at(text, at) == ord(".") and byte_at(text, at + 1) > ord(" ")
    if run == 3 and is_www:
        spelling[spelt] = last
        return at, spelt + 1
    return at, spelt - 1 if run > 2 else spelt


@inline
def _joins_digits(before: int, code: int, after: int) -> bool:
    joins = code in (ord("/"), ord("."), ord(","), ord(":"))
    return joins and is_ascii_digit(before) and is_ascii_digit(after)


@inline
def _other(text: Array, at: int, code: int, end: int, spelling: Array, spelt: int) -> tuple[int, int, int]:
    """Reads what starts with no letter or digit. Returns its kind, its end, and the end of its spelling."""
    if ord(":") <= code <= ord("="):
        eyes, mouth, face_end = markup.emoticon(text, at)
        if eyes:
            spelling[spelt], spelling[spelt + 1] = eyes, mouth
            return SYMBOL, face_end, spelt + 2
    if code == ord(".") and byte_at(text, end) == ord("."):
        code = ord("…")
        while byte_at(text, end) == ord("."):
            end += 1
    spelling[spelt] = fold(code)
    kind = class_of(code)
    if kind == IDEOGRAPH:
        return WORD, end, spelt + 1
    if kind == COMMA:
        return PAUSE, end, spelt + 1
    if kind == PERIOD:
        return FULL_STOP, end, spelt + 1
    return SYMBOL, end, spelt + 1 if kind == SIGN else spelt
