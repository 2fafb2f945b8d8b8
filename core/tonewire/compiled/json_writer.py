"""Writes verdicts as JSON without making a Python object for any of their parts."""

import json
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tonewire.compiled.compiling import entry_point, inline, stage
from tonewire.compiled.packed import Packed, put_byte, put_digits, put_part, put_whole
from tonewire.compiled.records import REASONS, Array, Record

DECIMALS = 4
_UNIT = 10**DECIMALS
_LONGEST_NUMBER = 24
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)

_FIXED = (
    '"label":',
    ',"confidence":',
    ',"mixed":false,"scores":{',
    ',"mixed":true,"scores":{',
    '},"evidence":[',
    '{"text":"',
    '","weight":',
    ',"aspects":{',
    ',"clause":"',
    '"label":null,"confidence":null',
    *(
        f'"label":null,"reason":"{reason}","confidence":null,"mixed":false,"scores":{{'
        for reason in REASONS[1:]
    ),
)
_LABEL, _CONFIDENCE, _NOT_MIXED, _MIXED, _EVIDENCE, _TEXT, _WEIGHT, _ASPECTS, _CLAUSE = range(9)
_NO_LABEL, _FIRST_REASON = 9, 10
_FIRST_LABEL = len(_FIXED)


def make_pieces(model_id: str, labels: Sequence[str], languages: Sequence[str]) -> Packed:
    """The JSON that recurs in a model's verdicts: fixed parts, labels, and an ending for each language."""
    said = [f',"language":{json.dumps(code)}' for code in (None, *languages)] if languages else [""]
    endings = [f'{language},"model":{json.dumps(model_id)}' for language in said]
    return Packed.of([part.encode() for part in (*_FIXED, *map(json.dumps, labels), *endings)])


@lru_cache(maxsize=16)
def quoted(names: tuple[str, ...]) -> Packed:
    return Packed.of([json.dumps(name).encode() for name in names])


@stage
def _number(out: Array, at: int, value: float) -> int:
    units = int(min(abs(value), 1e12) * _UNIT + 0.5)
    # The sign is written in any case, and then kept or not, since no processor could predict it.
    at = put_byte(out, at, ord("-")) - ((value >= 0) | (units == 0))
    at = put_byte(out, put_whole(out, at, units // _UNIT), ord("."))
    return put_digits(out, at, units, DECIMALS)


@stage
def _escaped(out: Array, at: int, text: Array) -> int:
    for index in range(len(text)):
        byte = text[index]
        if byte < 0x20:
            for part in (ord("\\"), ord("u"), ord("0"), ord("0")):
                at = put_byte(out, at, part)
            at = put_byte(out, at, _HEX[byte >> 4])
            byte = _HEX[byte & 15]
        elif byte == ord('"') or byte == ord("\\"):
            at = put_byte(out, at, ord("\\"))
        at = put_byte(out, at, byte)
    return at


@inline
def _judgement(out: Array, at: int, pieces: Packed, label: int, confidence: float) -> int:
    at = put_part(out, put_part(out, at, pieces, _LABEL), pieces, _FIRST_LABEL + label)
    return _number(out, put_part(out, at, pieces, _CONFIDENCE), confidence)


@inline
def _verdict(out: Array, at: int, pieces: Packed, verdict: Record, scores: Array) -> int:
    if verdict["reason"]:
        return put_part(out, at, pieces, _FIRST_REASON + verdict["reason"] - 1)
    at = _judgement(out, at, pieces, verdict["label"], verdict["confidence"])
    at = put_part(out, at, pieces, _MIXED if verdict["mixed"] else _NOT_MIXED)
    for label in range(len(scores)):
        if label:
            at = put_byte(out, at, ord(","))
        at = put_byte(out, put_part(out, at, pieces, _FIRST_LABEL + label), ord(":"))
        at = _number(out, at, scores[label])
    return at


@inline
def _evidence(out: Array, at: int, pieces: Packed, text: Array, phrases: Array) -> int:
    at = put_part(out, at, pieces, _EVIDENCE)
    for index in range(len(phrases)):
        if index:
            at = put_byte(out, at, ord(","))
        phrase = phrases[index]
        at = _escaped(out, put_part(out, at, pieces, _TEXT), text[phrase["start"] : phrase["end"]])
        at = put_byte(out, _number(out, put_part(out, at, pieces, _WEIGHT), phrase["weight"]), ord("}"))
    return put_byte(out, at, ord("]"))


@stage
def _aspects(out: Array, at: int, pieces: Packed, names: Packed, text: Array, mentions: Array) -> int:
    opened = at = put_part(out, at, pieces, _ASPECTS)
    for aspect in range(len(mentions)):
        mention = mentions[aspect]
        if not mention["end"]:
            continue
        if at > opened:
            at = put_byte(out, at, ord(","))
        at = put_byte(out, put_byte(out, put_part(out, at, names, aspect), ord(":")), ord("{"))
        if mention["label"] < 0:
            at = put_part(out, at, pieces, _NO_LABEL)
        else:
            at = _judgement(out, at, pieces, mention["label"], mention["confidence"])
        at = _escaped(out, put_part(out, at, pieces, _CLAUSE), text[mention["start"] : mention["end"]])
        at = put_byte(out, put_byte(out, at, ord('"')), ord("}"))
    return put_byte(out, at, ord("}"))


@inline
def _room(pieces: Packed, names: Packed, labels: int, phrases: Array, mentions: Array) -> int:
    """An upper bound for one verdict. A byte of text takes six at worst, as an escape."""
    room = 2 * pieces.offsets[_FIRST_LABEL + labels + 1] + (1 + labels + len(phrases)) * _LONGEST_NUMBER
    for index in range(len(phrases)):
        room += 6 * (phrases[index]["end"] - phrases[index]["start"])
    for index in range(len(mentions)):
        if mentions[index]["end"]:
            room += pieces.offsets[_FIRST_LABEL + labels] + len(names.data)
            room += 6 * (mentions[index]["end"] - mentions[index]["start"])
    return int(room)


@entry_point
def write_json(
    data: bytes,
    offsets: Array,
    pieces: Packed,
    names: Packed,
    verdicts: Array,
    scores: Array,
    phrases: Array,
    mentions: Array,
) -> Packed:
    """The members of each verdict's JSON object."""
    room = 0
    for row in range(len(verdicts)):
        room += _room(pieces, names, scores.shape[1], phrases[row, : verdicts[row]["phrases"]], mentions[row])
    written = Packed(np.empty(room, np.uint8), np.zeros(len(verdicts) + 1, np.int64))
    _fill(written, np.frombuffer(data, np.uint8), offsets, pieces, names, verdicts, scores, phrases, mentions)
    return Packed(written.data[: written.offsets[-1]], written.offsets)


@stage
def _fill(
    written: Packed,
    texts: Array,
    offsets: Array,
    pieces: Packed,
    names: Packed,
    verdicts: Array,
    scores: Array,
    phrases: Array,
    mentions: Array,
) -> None:
    out, at = written.data, 0
    for row in range(len(verdicts)):
        text = texts[offsets[row] : offsets[row + 1]]
        at = _verdict(out, at, pieces, verdicts[row], scores[row])
        at = _evidence(out, at, pieces, text, phrases[row, : verdicts[row]["phrases"]])
        if mentions.shape[1]:
            at = _aspects(out, at, pieces, names, text, mentions[row])
        ending = _FIRST_LABEL + scores.shape[1] + 1 + verdicts[row]["language"]
        written.offsets[row + 1] = at = put_part(out, at, pieces, ending)
