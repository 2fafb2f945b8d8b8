"""Spots what is not prose: HTML entities and tags, URLs and emoticons.

Each function looks at one place in the text, and says what is there and where it ends.
"""

from html.entities import name2codepoint

import numpy as np

from tonewire.compiled.compiling import stage
from tonewire.compiled.hashing import SEED, extend, finish, hash_of
from tonewire.compiled.records import Array
from tonewire.text.characters import byte_at, is_ascii_digit, is_ascii_letter

_NAMED = {**name2codepoint, "apos": ord("'")}
_ENTITIES = np.array([(hash_of(name), _NAMED[name]) for name in sorted(_NAMED, key=_NAMED.__getitem__)])
_LONGEST_ENTITY = 9

NOTHING = -1
_BREAKING_TAGS = tuple(
    map(hash_of, ["br", "p", "div", "li", "tr", "hr", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"])
)
_INLINE_TAGS = tuple(
    map(hash_of, ["a", "b", "i", "u", "em", "strong", "span", "font", "mark", "small", "wbr"])
)
_HIDDEN_TAGS = tuple(map(hash_of, ("style", "script")))
_HTTP, _HTTPS, _WWW = map(hash_of, ("http", "https", "www"))


@stage
def entity(text: Array, at: int) -> tuple[int, int]:
    """At an `&`: the character that it stands for, and the end. `&amp;#39;` was escaped twice."""
    code, end = ord("&"), at + 1
    while code == ord("&"):
        code, after = _after_ampersand(text, end)
        if after == end:
            break
        end = after
    return code, end


@stage
def _after_ampersand(text: Array, at: int) -> tuple[int, int]:
    end, code = at, 0
    if byte_at(text, end) == ord("#"):
        base = 16 if byte_at(text, end + 1) | 0x20 == ord("x") else 10
        end += 2 if base == 16 else 1
        while end - at < _LONGEST_ENTITY:
            digit = byte_at(text, end)
            if is_ascii_digit(digit):
                code = code * base + digit - ord("0")
            elif base == 16 and ord("a") <= digit | 0x20 <= ord("f"):
                code = code * base + (digit | 0x20) - ord("a") + 10
            else:
                break
            end += 1
    else:
        name, end = _name(text, end, 0)
        for row in range(len(_ENTITIES) if byte_at(text, end) == ord(";") else 0):
            if _ENTITIES[row, 0] == name:
                return _ENTITIES[row, 1], end + 1
    if 0 < code <= 0x10FFFF and byte_at(text, end) == ord(";"):
        return 0xFFFD if 0xD800 <= code < 0xE000 else code, end + 1
    return ord("&"), at


@stage
def _name(text: Array, at: int, case_bit: int) -> tuple[int, int]:
    state = SEED
    while is_ascii_letter(byte_at(text, at)) or is_ascii_digit(byte_at(text, at)):
        state = extend(state, byte_at(text, at) | case_bit)
        at += 1
    return finish(state), at


@stage
def tag(text: Array, at: int) -> tuple[int, int]:
    """At a `<`: what a browser shows for the tag (a newline, a space or `NOTHING`), and the end.

    Where there is no tag, as in `cost <half of that> wow`, it is the `<` itself.
    """
    is_closing = byte_at(text, at + 1) == ord("/")
    is_comment = byte_at(text, at + 1) == ord("!") and byte_at(text, at + 2) | 0x20 in (ord("-"), ord("d"))
    if not is_comment and not is_ascii_letter(byte_at(text, at + 1 + is_closing)):
        return ord("<"), at + 1
    name, end = _name(text, at + 1 + is_closing, 0x20)
    has_words = has_attribute = False
    while end < len(text) and text[end] != ord("<") and text[end] != ord(">"):
        has_words |= text[end] > ord(" ") and text[end] != ord("/")
        has_attribute |= text[end] == ord("=")
        end += 1
    if byte_at(text, end) != ord(">") or (has_words and not has_attribute and not is_comment):
        return ord("<"), at + 1
    if name in _HIDDEN_TAGS and not is_closing:
        closing = end
        while closing < len(text) and text[closing] != ord("<"):
            closing += 1
        if byte_at(text, closing + 1) == ord("/") and _name(text, closing + 2, 0x20)[0] == name:
            return NOTHING, closing
    if is_comment or name in _INLINE_TAGS:
        return NOTHING, end + 1
    return ord("\n") if name in _BREAKING_TAGS else ord(" "), end + 1


@stage
def url(text: Array, at: int, word: int) -> int:
    """Just after a word, given by its hash: the end of the URL that the word begins."""
    has_scheme = word in (_HTTP, _HTTPS) and byte_at(text, at) == ord(":")
    if not (has_scheme or (word == _WWW and byte_at(text, at) == ord("."))):
        return at
    end = last = at
    while ord(" ") < byte_at(text, end) < 0x7F and text[end] != ord("<") and text[end] != ord('"'):
        end += 1
        # Punctuation after a URL belongs to the sentence.
        if is_ascii_letter(text[end - 1]) or is_ascii_digit(text[end - 1]) or text[end - 1] == ord("/"):
            last = end
    return last


@stage
def emoticon(text: Array, at: int) -> tuple[int, int, int]:
    """Its eyes and mouth, or zeros if there is none, and the end. `:-)))` and `=)` are both `:)`."""
    eyes, end = byte_at(text, at), at + 1
    if eyes == ord("<"):
        mouth = byte_at(text, end)
        found = mouth == ord("3")
    else:
        if byte_at(text, end) == ord("-") or byte_at(text, end) == ord("'"):
            end += 1
        mouth = byte_at(text, end)
        found = mouth in (ord(")"), ord("("), ord("D"), ord("P"), ord("p"), ord("/"), ord("|"))
    while found and byte_at(text, end) == mouth:
        end += 1
    if not found or is_ascii_letter(byte_at(text, end)) or is_ascii_digit(byte_at(text, end)):
        return 0, 0, at
    return ord(":") if eyes == ord("=") else eyes, ord("P") if mouth == ord("p") else mouth, end
