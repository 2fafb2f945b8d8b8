"""Stage 1: UTF-8 in, tokens out, each with its cleaned spelling, its hash and its place in the text."""

import numpy as np

from tonewire.compiled.compiling import inline, stage
from tonewire.compiled.hashing import SEED, STEM_LETTERS, STEM_SEED, extend, finish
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
    fold,
    is_ascii_digit,
)
from tonewire.text.plain_words import ends_a_plain_word, find_letters, hash_packed, plain_letters

_URL = np.array([ord(character) for character in "<url>"])


@stage
def tokenise(text: Array, lowercase: bool, work: Record) -> int:
    """Returns the number of tokens. A token's spelling is never longer than its text."""
    find_letters(text, lowercase, work)
    at = count = 0
    while at < len(text):
        packed, end = plain_letters(work, at)
        following = byte_at(text, end)
        if following == ord(" "):
            # With no letters before the space, the next token takes this place.
            _put(work, count, WORD, at, end, end, packed)
            at, count = end + 1, count + (end > at)
        elif end > at and ends_a_plain_word(following):
            _put(work, count, WORD, at, end, end, packed)
            at, count = end, count + 1
        else:
            end, count = _add_token(text, at, lowercase, work, count)
            at = end + (byte_at(text, end) == ord(" "))
    hash_packed(work, count)
    return count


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
    """Anything but a plain word. Returns its end, and the number of tokens with it."""
    spelling = work["spelling"]
    code, end = _read(text, at)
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


@inline
def _read(text: Array, at: int) -> tuple[int, int]:
    return markup.entity(text, at) if byte_at(text, at) == ord("&") else decode(text, at)


@stage
def _clean_word(text: Array, at: int, lowercase: bool, spelling: Array, spelt: int) -> tuple[int, int]:
    """`don’t` is `dont`, `IRCTC's` is `irctc`, `10/10` stays whole, and `sooo goood` is `so good`."""
    last = run = 0
    while at < len(text):
        code, end = _read(text, at)
        kind = class_of(code)
        if kind == APOSTROPHE:
            following, after = _read(text, end)
            if class_of(following) != LETTER:
                break
            if fold(following) == ord("s") and class_of(_read(text, after)[0]) > DIGIT:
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
    """Whatever starts with no letter or digit. Returns its kind, its end, and the end of its spelling."""
    if ord(":") <= code <= ord("="):
        eyes, mouth, face_end = markup.emoticon(text, end - 1 if end == at + 1 else len(text))
        if eyes:
            spelling[spelt], spelling[spelt + 1] = eyes, mouth
            return SYMBOL, face_end, spelt + 2
    if text[at] == ord("<"):
        breaks_line, tag_end = markup.tag(text, at)
        code, end = ord("\n") if breaks_line else ord(" "), max(end, tag_end)
    elif code == ord(".") and byte_at(text, end) == ord("."):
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
