"""Joins English contractions that have come apart, since `wouldn t` has lost its negation."""

import numpy as np

from tonewire.compiled.compiling import inline, stage
from tonewire.compiled.hashing import SEED, extend, finish, hash_of
from tonewire.compiled.records import Array, Record
from tonewire.text.characters import APOSTROPHE, DIGIT, byte_at, class_of, fold, is_ascii_letter
from tonewire.text.repair import put_code

_VERBS = "ai are ca could did do does had has have is must need should was were wo would"
_PRONOUNS = {
    "i": "m ve d ll",
    "you we they": "re ve d ll",
    "he she it that there who": "s d ll",
    "what let": "s",
}
_SPELLINGS = [f"{verb}n't" for verb in _VERBS.split()] + [
    f"{word}'{end}" for words, ends in _PRONOUNS.items() for word in words.split() for end in ends.split()
]
_CONTRACTIONS = np.array([*map(hash_of, _SPELLINGS)])
_NEGATED = tuple(map(hash_of, _VERBS.split()))
_ENDINGS = tuple(map(hash_of, ("s", "m", "d", "ve", "re", "ll")))
_N, _T, _NT = map(hash_of, ("n", "t", "nt"))
_LONGEST_GAP, _LONGEST_WORD = 3, 8


@inline
def may_split_contraction(text: Array, at: int) -> bool:
    """Whether this byte is a gap before an apostrophe or an ending. It has no branch."""
    byte, following = text[at], text[at + 1]
    first, second, third = following | 0x20, text[at + 2] | 0x20, text[at + 3]
    is_short = (first == ord("t")) | (first == ord("s")) | (first == ord("m")) | (first == ord("d"))
    is_long = ((first == ord("v")) | (first == ord("r"))) & (second == ord("e"))
    is_long |= (first == ord("l")) & (second == ord("l")) | (first == ord("n")) & (second == ord("t"))
    goes_on = is_ascii_letter(second) | (text[at + 2] >= 0xC3) & (text[at + 2] < 0xE2)  # as in `más` and `tệ`
    goes_on |= (text[at + 2] == ord("'")) & is_ascii_letter(third) & (third | 0x20 != ord("t"))  # `n'est`
    is_ending = (is_short | (first == ord("n"))) & ~goes_on
    is_ending |= is_long & ~is_ascii_letter(third)
    is_ending |= (following == ord("'")) | (following == 0xE2) & (third == 0x99)  # ' or ’
    return bool(_is_ascii_gap(byte) & is_ending | (byte == ord("'")) & (following == ord("'")))


@stage
def splits_contraction(text: Array, gap: int) -> bool:
    """Looks closer at a byte that `may_split_contraction`. Next to other than ASCII, it assumes so."""
    end = gap
    while end > max(gap - _LONGEST_GAP, 0) and (_is_ascii_gap(text[end - 1]) or text[end - 1] == ord("'")):
        end -= 1
    start = end
    while (
        start > max(end - _LONGEST_WORD, 0) and text[start - 1] < 0x80 and class_of(text[start - 1]) <= DIGIT
    ):
        start -= 1
    if start == end:
        return bool(end and text[end - 1] >= 0x80)
    for at in range(gap, gap + 6):
        if byte_at(text, at) >= 0x80:
            return True
    return _lost_ending(text, _word(text[:end], start, SEED)[0], end)[2] > 0


@inline
def _is_ascii_gap(code: int) -> bool:
    """Whether exports and typists put this in the place of an apostrophe, or beside it."""
    is_blank = (code == ord(" ")) | (code == ord("\n"))
    return is_blank | (code == ord('"')) | (code == ord("?")) | (code == ord(";")) | (code == ord("\\"))


@stage
def _word(codes: Array, at: int, state: int) -> tuple[int, int]:
    """Extends a hash by the word that starts here, in lower case. Returns the hash's state and the end."""
    while at < len(codes) and class_of(codes[at]) <= DIGIT:
        state, at = extend(state, fold(codes[at])), at + 1
    return state, at


@stage
def _gap(codes: Array, start: int) -> tuple[int, bool]:
    """The end of what stands where an apostrophe could, and whether it holds one."""
    at, has_apostrophe = start, False
    while at < min(len(codes), start + _LONGEST_GAP):
        if class_of(codes[at]) == APOSTROPHE:
            has_apostrophe = True
        elif not _is_ascii_gap(codes[at]) and codes[at] != 0xFFFD:
            break
        at += 1
    return at, has_apostrophe


@stage
def _lost_ending(codes: Array, state: int, end: int) -> tuple[int, int, int]:
    """Finds an ending that has come away from the word that stops at `end`. Returns zeros if there is none.

    Else it returns the place of the `n` of `n't`, or 0, and the start and end of what follows the apostrophe.
    """
    start, has_apostrophe = _gap(codes, end)
    ending, stop = _word(codes, start, SEED)
    ending, n, is_lost = finish(ending), 0, False
    if start == end or stop - start > 2 or (start == end + 1 and has_apostrophe):
        return 0, 0, 0
    if ending == _NT:
        n, start, is_lost = start, start + 1, finish(state) in _NEGATED
    elif ending == _N:
        n, start = start, _gap(codes, stop)[0]
        ending, stop = _word(codes, start, SEED)
        is_lost = finish(ending) == _T and finish(state) in _NEGATED
    elif ending == _T or ending in _ENDINGS:
        is_lost = has_apostrophe and ending != _T and class_of(codes[start - 1]) == APOSTROPHE
        whole = finish(_word(codes, start, extend(state, ord("'")))[0])
        for contraction in _CONTRACTIONS:
            is_lost |= contraction == whole
    # Not in `won t-shirts`, `we re-ordered` or `press 's'`.
    following = codes[stop] if stop < len(codes) else 0
    is_lost &= following != ord("-") and class_of(following) != APOSTROPHE
    return (n, start, stop) if is_lost else (0, 0, 0)


@stage
def join_contractions(work: Record, count: int) -> int:
    """Turns `wouldn t`, `do n't` and `it 's` into `wouldn't`, `don't` and `it's`. Returns the new length."""
    codes, starts, ends = work["code"][:count], work["code_start"], work["code_end"]
    at = kept = 0
    while at < count:
        state, end = _word(codes, at, SEED)
        n, start, stop = _lost_ending(codes, state, end) if end > at else (0, 0, 0)
        end = max(end, at + 1)
        for index in range(at, end):
            kept = put_code(work, kept, codes[index], starts[index], ends[index])
        if n:
            kept = put_code(work, kept, codes[n], starts[n], ends[n])
        if stop:
            kept = put_code(work, kept, ord("'"), ends[kept - 1], starts[start])
        for index in range(start, stop):
            kept = put_code(work, kept, codes[index], starts[index], ends[index])
        at = max(end, stop)
    return kept
