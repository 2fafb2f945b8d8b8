"""Cleans a text before any model reads it, so that only what a person would see can change a verdict.

Most texts need nothing done. This file finds those that do, sends them through `repair.py` and
`contractions.py`, and takes out the line breaks that mean nothing.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from tonewire.compiled.batch import pack
from tonewire.compiled.compiling import entry_point, inline, stage
from tonewire.compiled.hashing import times
from tonewire.compiled.processor import copy_memory, trailing_zeros
from tonewire.compiled.records import Array, Record
from tonewire.text.characters import DIGIT, EACH_BYTE, class_of, decode, eight_bytes, encode, fold
from tonewire.text.contractions import join_contractions, may_split_contraction, splits_contraction
from tonewire.text.repair import may_need_repair, needs_repair, repair
from tonewire.text.workspace import padded_bytes, workspaces

_NEWLINE = ord("\n")

# What the survey notes of a byte: a bit each.
_MARKUP, _LINE_BREAK, _CHARACTER, _GAP = 1, 2, 4, 8

# Columns. Mail, terminals and exports wrap at a width between the first and the last.
_NARROWEST, _USUAL_WIDTH, _WIDEST = 30, 58, 132
_LONGEST_WORD = 24


def cleaned(texts: Sequence[str]) -> list[str]:
    """The texts as the tokeniser is given them, with single spaces. For a model with a tokeniser of its own.

    >>> cleaned(["<p>I wouldnâ€™t buy it.</p>", "It does n't  ﬁt\\n"])
    ['I wouldn’t buy it.', "It doesn't fit"]
    """
    data, offsets, longest = pack(texts)
    out, ends = np.empty(3 * len(data), np.uint8), np.zeros(len(offsets), np.int64)
    workspace = workspaces.borrow(longest)
    _clean_all(data, offsets, workspace, out, ends)
    workspaces.give_back(workspace, longest)
    wholes = (out[start:end].tobytes().decode() for start, end in pairwise(ends))
    return ["\n".join(" ".join(line.split()) for line in text.split("\n") if line.strip()) for text in wholes]


@entry_point
def _clean_all(data: bytes, offsets: Array, workspace: Array, out: Array, ends: Array) -> None:
    texts, work = np.frombuffer(data, np.uint8), workspace[0]
    for row in range(len(offsets) - 1):
        size, _ = clean(texts[offsets[row] : offsets[row + 1]], work)
        copy_memory(out.ctypes.data + ends[row], work["clean"].ctypes.data, size)
        ends[row + 1] = ends[row] + size


@inline
def clean(text: Array, work: Record) -> tuple[int, bool]:
    """Writes the clean text to the `clean` column. Returns its size, and whether characters may have moved.

    If they may, the `code_start` and `code_end` columns say where each character came from.
    """
    out, size = work["clean"], len(text)
    copy_memory(out.ctypes.data, text.ctypes.data, size)
    _pad(out, size)
    found = _survey(work, size)
    is_rewritten = bool(found & _MARKUP) or (found >= _CHARACTER and _is_damaged(work, size))
    if is_rewritten:
        size = _rewrite(text, work)
    if is_rewritten or found & _LINE_BREAK:
        _drop_idle_breaks(out, size)
    return size, is_rewritten


@inline
def _pad(out: Array, size: int) -> None:
    """Zeros after the text let loops run on in whole vectors."""
    for at in range(64):
        out[np.uint64(size + at)] = 0


@inline
def _survey(work: Record, size: int) -> int:
    """Notes which bytes may need cleaning, in the `letters` column. Returns all the notes together.

    Every text comes this way, so the loop has no branch, and the compiler runs it on 32 bytes at a time.
    """
    text, found = work["clean"], np.uint8(0)
    for at in range(padded_bytes(size)):
        byte = text[at]
        is_html = (byte == ord("&")) & (text[at + 1] != ord(" ")) | (byte == ord("<"))
        notes = _MARKUP * (is_html | (byte == ord("\r"))) | _LINE_BREAK * (byte == _NEWLINE)
        notes |= _CHARACTER * may_need_repair(byte) | _GAP * may_split_contraction(text, at)
        work["letters"][at] = notes
        found = np.uint8(found | notes)
    return int(found)


@stage
def _is_damaged(work: Record, size: int) -> bool:
    """Looks closer at the characters and gaps that the survey has noted, since most of them are sound."""
    text = work["clean"][:size]
    for first in range(0, size, 8):
        notes = eight_bytes(work["letters"], first) & (_CHARACTER | _GAP) * EACH_BYTE
        while notes:
            at, notes = first + (trailing_zeros(notes) >> 3), notes & (notes - 1)
            if at < size and (needs_repair(text, at) if text[at] >= 0x80 else splits_contraction(text, at)):
                return True
    return False


@stage
def _rewrite(text: Array, work: Record) -> int:
    count = repair(text, work)
    size = _write(work, count)
    if _survey(work, size) >= _CHARACTER and _is_damaged(work, size):
        size = _write(work, join_contractions(work, count))
    return size


@stage
def _write(work: Record, count: int) -> int:
    size = 0
    for at in range(count):
        size = encode(work["clean"], size, work["code"][at])
    _pad(work["clean"], size)
    return size


@stage
def _drop_idle_breaks(text: Array, size: int) -> None:
    """A line break ends a sentence. Those around the text, and those that only wrap it, become spaces."""
    start, end = 0, size
    while start < end and text[start] <= ord(" "):
        text[start], start = ord(" "), start + 1
    while end > start and text[end - 1] <= ord(" "):
        text[end - 1], end = ord(" "), end - 1
    width = _wrapping_width(text, start, end)
    while width and start < end:
        stop, columns = _line(text, start, end, end)
        if stop < end and _is_full(text, stop, columns, width):
            text[stop] = ord(" ")
        start = stop + 1


@stage
def _wrapping_width(text: Array, first: int, end: int) -> int:
    """The width at which a program has wrapped the text, or 0 if its line breaks are the writer's own."""
    # A first line that is too wide may be a title, which was not wrapped with the rest.
    stop, columns = _line(text, first, end, end)
    if stop == end:
        return 0
    width = columns if columns <= _WIDEST else 0
    while stop < end:
        stop, columns = _line(text, stop + 1, end, _WIDEST)
        if columns > _WIDEST or (stop == end and width < _NARROWEST):
            return 0
        width = max(width, columns)
    full = inside_sentences = 0
    stop, columns = _line(text, first, end, end)
    while stop < end:
        if _is_full(text, stop, columns, width):
            following = decode(text, stop + 1)[0]
            full += 1
            inside_sentences += class_of(following) <= DIGIT and fold(following) == following
        stop, columns = _line(text, stop + 1, end, end)
    # One full line before a capital is as likely a long title.
    is_wrapped = inside_sentences >= 2 or (width >= _USUAL_WIDTH and (inside_sentences > 0 or full >= 2))
    return width if is_wrapped else 0


@stage
def _is_full(text: Array, stop: int, columns: int, width: int) -> bool:
    """Whether the next word would not have fitted on the line that ends at `stop`, after up to two spaces."""
    at, letters = stop + 1, 0
    while text[at] == ord(" "):
        at += 1
    while text[at] > ord(" ") and letters < _LONGEST_WORD:
        at, letters = decode(text, at)[1], letters + 1
    return letters > 0 and columns <= width < columns + 2 + letters


@inline
def _line(text: Array, at: int, end: int, limit: int) -> tuple[int, int]:
    """The end of the line that starts here, and its characters. It stops early once they pass `limit`.

    Every review with a title comes this way, so it reads eight bytes at a time.
    """
    columns = 0
    while columns <= limit:
        eight = eight_bytes(text, at)
        others = eight ^ _NEWLINE * EACH_BYTE
        others |= others >> 4 & 0x0F * EACH_BYTE
        newlines = (
            ~(((others & 0x0F * EACH_BYTE) + 0x0F * EACH_BYTE) >> 4) & EACH_BYTE
        )  # the bytes that are 0
        size = min(trailing_zeros(newlines) >> 3 if newlines else 8, end - at)
        first_bytes = (~eight >> 7 | eight >> 6) & EACH_BYTE
        if size < 8:
            return at + size, columns + (times(first_bytes & (1 << 8 * size) - 1, EACH_BYTE) >> 56)
        at, columns = at + 8, columns + (times(first_bytes, EACH_BYTE) >> 56)
    return at, columns
