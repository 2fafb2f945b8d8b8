"""Reads a spreadsheet.

calamine holds every cell of the rectangle around a sheet's contents, each with its own copy of a shared
string, and aborts when memory runs out. So it runs in a process of its own, with a limit on memory that
follows the file's size.
"""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import IO

import orjson

from tonewire.errors import TonewireError
from tonewire.files.columns import NAMES_THE_TEXT, Columns
from tonewire.files.fields import listing
from tonewire.files.rows import HEADER_SEARCH_ROWS, Rows, find_header, name_cells, no_header
from tonewire.files.stream import CHUNK_BYTES, split_lines
from tonewire.files.workbook_process import BAD_FILE

_BASE_MEMORY = 1 << 29
_MEMORY_FOR_A_BYTE = 100

Head = list[list[str]]


def read_workbook(file: IO[bytes], columns: Columns) -> Iterator[Rows]:
    content = file.read()
    limit = _BASE_MEMORY + _MEMORY_FOR_A_BYTE * len(content)
    command = [
        sys.executable,
        "-P",
        str(Path(__file__).with_name("workbook_process.py")),
        *map(str, (len(content), limit, HEADER_SEARCH_ROWS)),
    ]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as process:
        assert process.stdin and process.stdout and process.stderr
        try:
            with suppress(BrokenPipeError, _CutShort):
                yield from _converse(process.stdin, process.stdout, content, columns)
            complaint = process.communicate()[1].decode(errors="replace").strip()
        finally:
            process.kill()
    if process.returncode == BAD_FILE:
        advice = " If it is a zip archive, unpack it first." if content.startswith(b"PK") else ""
        raise TonewireError(f"it is not a spreadsheet that can be read: {complaint[-200:]}.{advice}")
    if process.returncode:
        raise TonewireError(
            f"the spreadsheet needs more memory than there is, or than the limit of {limit >> 20:,} MiB for "
            "a file of its size. The usual cause is a stray cell far from the table, which Ctrl+End finds. "
            "Delete it, or save the sheet as CSV."
        )


class _CutShort(Exception):
    """The reading process has ended early. Its exit code says why."""


def _converse(to: IO[bytes], back: IO[bytes], content: bytes, columns: Columns) -> Iterator[Rows]:
    to.write(content + orjson.dumps(columns.sheet) + b"\n")
    to.flush()
    if not (line := back.readline()).endswith(b"\n"):
        raise _CutShort
    every_name, heads = orjson.loads(line)
    if columns.sheet is not None and not heads:
        raise TonewireError(f"there is no sheet {columns.sheet!r}, only {listing(every_name)}.")
    if (name := _choose_sheet(heads, columns)) is None:
        return
    _, header = find_header(heads[name], columns)
    to.write(orjson.dumps([name, header + 1]) + b"\n")
    to.flush()
    for _, lines in split_lines(iter(lambda: back.read(CHUNK_BYTES), b"")):
        if not lines[-1].endswith(b"\n"):
            raise _CutShort
        written = b"[%b]" % b",".join(lines)
        numbers, cells = map(list, zip(*orjson.loads(written), strict=True))
        if b'{"date":' in written:
            cells = [
                [_as_date(cell["date"]) if type(cell) is dict else cell for cell in row] for row in cells
            ]
        yield name_cells(heads[name][header], cells, numbers, unit="row")


def _as_date(written: str) -> date:
    return datetime.fromisoformat(written) if "T" in written else date.fromisoformat(written)


def _choose_sheet(heads: dict[str, Head], columns: Columns) -> str | None:
    scores = {name: find_header(head, columns)[0] for name, head in heads.items() if head}
    if scores and not any(scores.values()):
        raise no_header(max(heads.values(), key=len), columns)
    # A cover sheet may say "Reviews" or "Comment", but it names no other column.
    enough = min(max(scores.values(), default=0), NAMES_THE_TEXT + 2)
    found = [name for name, score in scores.items() if score >= enough]
    if len(found) > 1:
        raise TonewireError(f"several sheets hold reviews: {listing(found)}.", hint="Choose with {sheet}.")
    return found[0] if found else None
