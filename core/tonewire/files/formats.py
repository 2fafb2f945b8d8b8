"""Tells a file's format from its name and its first line, and hands it to that format's reader."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePath

from tonewire.errors import TonewireError
from tonewire.files.columns import NAMES_THE_TEXT, Columns, Format
from tonewire.files.delimited import SEPARATORS, locate_header, read_delimited
from tonewire.files.json_records import parse_object, read_json, read_json_lines
from tonewire.files.json_wrappers import Unwrapper
from tonewire.files.rows import HEADER_SEARCH_ROWS, PLAIN_TEXT, Rows
from tonewire.files.stream import CHUNK_BYTES, StrPath, as_utf8, opened, seekable, text_lines

_BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
}
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_PARQUET = re.compile(rb"PAR1[\0-\x1f]")
# Files that people take for their reviews, by how they start.
_OTHER_KINDS = {
    rb"%PDF-\d": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"SQLite format 3\0": "an SQLite database",
    rb"Obj\x01": "an Avro file",
    rb"ARROW1\0": "an Arrow file",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\0 ]": "an archive",
}
# A tenth of random bytes are among these, and text has next to none.
_CONTROL_BYTES = bytes({*range(32)} - {*b"\t\n\v\f\r\x1a\x1b\x1c\x1d\x1e\x1f"})
_FORMATS_READ = "The formats are CSV, TSV, JSON, JSON Lines, xlsx, Parquet and plain lines, gzipped or not."
_JSON_DOCUMENT = re.compile(r'\[\s*(?:\{\s*(?:"|$)|"|\[\s*["{]|\]\s*$|$)|\{\s*$|"\[?\{(?:\\n| )*\\"')
_MARKUP = re.compile(r"<(?:\?xml|!doctype|html|table|feed|rss)\b|\{\\rtf", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_JSON_OBJECT = re.compile(r'\{\s*"')


def read_rows(path: StrPath, columns: Columns) -> Iterator[Rows]:
    with opened(path) as raw:
        start = next(raw, b"")
        if columns.format == "parquet" or _PARQUET.match(start):
            from tonewire.files.parquet import read_parquet

            with seekable(path, chain([start], raw)) as file:
                yield from read_parquet(file, columns)
            return
        if columns.format == "xlsx" or start.startswith(_WORKBOOK):
            from tonewire.files.workbook import read_workbook

            with seekable(path, chain([start], raw)) as file:
                yield from read_workbook(file, columns)
            return
        for pattern, kind in _OTHER_KINDS.items():
            if re.match(pattern, start):
                raise TonewireError(f"it is {kind}. {_FORMATS_READ}")
        chunks = as_utf8(start, raw, columns.encoding)
        head = _start_of_text(start, chunks)
        chunks = chain([head], chunks)
        match columns.format or _recognise(path, head, columns):
            case "jsonl":
                yield from read_json_lines(chunks)
            case "json":
                yield from read_json(chunks, columns)
            case "lines":
                yield from _read_plain_lines(chunks)
            case _:
                yield from read_delimited(chunks, columns)


def _start_of_text(start: bytes, chunks: Iterator[bytes]) -> bytes:
    """At least the first line. Refuses a binary file, which some encodings would turn into junk."""
    head = b""
    try:
        for chunk in chunks:
            head += chunk
            if b"\n" in head.lstrip() or len(head) >= CHUNK_BYTES:
                break
    except TonewireError:
        if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or not _is_binary(start):
            raise
        head = start
    if _is_binary(head):
        raise TonewireError(f"it is a binary file, not text. {_FORMATS_READ}")
    return head.removeprefix(codecs.BOM_UTF8)


def _is_binary(head: bytes) -> bool:
    controls = len(head) - len(head.translate(None, _CONTROL_BYTES))
    return controls > max(3, len(head) // 25)


def _recognise(path: StrPath, head: bytes, columns: Columns) -> Format:
    named = _BY_SUFFIX.get(PurePath(PurePath(path).name.lower().removesuffix(".gz")).suffix)
    if named in ("csv", "tsv"):
        return named
    lines = [
        line.decode(errors="replace") for line in head.strip().splitlines(keepends=True)[:HEADER_SEARCH_ROWS]
    ]
    first = lines[0].strip() if lines else ""
    if _MARKUP.match(first):
        raise TonewireError(f"it is XML, HTML or RTF. {_FORMATS_READ}")
    if _JSON_DOCUMENT.match(first):
        return "json"
    if parse_object(first) is not None:
        # Each line may be a page of reviews, or a product with its own.
        objects = [row for row in map(parse_object, lines) if row is not None]
        is_document = len(objects) == 1 and named != "jsonl"
        return "jsonl" if Unwrapper(columns).reviews(objects, is_document=is_document) == objects else "json"
    # One long line may be a whole page too.
    if named == "jsonl" and (len(lines) > 1 or len(head) < CHUNK_BYTES):
        return "jsonl"
    if named or _JSON_OBJECT.match(first):
        return "json"
    return "csv" if columns.text or _starts_as_table(lines, columns) else "lines"


def _starts_as_table(lines: list[str], columns: Columns) -> bool:
    """A plain review may hold the word "comment", so one usual name counts only on a terse first line."""
    header = locate_header(lines, columns)
    if header and columns.header_score(header[1]) % NAMES_THE_TEXT > 1:
        return True
    if any(_heads_numbers(lines, separator) for separator in SEPARATORS):
        return True
    first = lines[0] if lines else ""
    cells = [cell.strip('"\r\n') for cell in re.split(f"[{SEPARATORS}]", first)]
    is_prose = any(cell.startswith(" ") or len(cell.split()) > 4 for cell in cells)
    return not is_prose and columns.header_score(cells) > (0 if len(cells) > 1 else NAMES_THE_TEXT)


def _heads_numbers(lines: list[str], separator: str) -> bool:
    """Whether the lines split evenly, and some column has a name above nothing but numbers."""
    rows = [line.strip("\r\n").split(separator) for line in lines]
    if len(rows) < 3 or len(rows[0]) < 2 or len(set(map(len, rows))) > 1:
        return False
    return any(
        not _NUMBER.fullmatch(name) and all(map(_NUMBER.fullmatch, cells))
        for name, *cells in zip(*rows, strict=True)
    )


def _read_plain_lines(chunks: Iterable[bytes]) -> Iterator[Rows]:
    for first, lines in text_lines(chunks):
        numbers = [number for number, line in enumerate(lines, first) if not line.isspace()]
        yield Rows([{PLAIN_TEXT: lines[number - first].rstrip("\r\n")} for number in numbers], numbers)
