"""Reads a spreadsheet.

calamine holds every cell of the rectangle around a sheet's contents, each with its own copy of a shared
string, and aborts when memory runs out. So it runs in a process of its own, with a limit on memory that
follows the file's size. That process is this module. It gets the file, sends the top of each sheet, and then
sends the rows of the chosen one.
"""

import io
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from itertools import islice
from typing import IO, Any

import orjson

from tonewire.errors import TonewireError
from tonewire.files.columns import NAMES_THE_TEXT, Columns
from tonewire.files.fields import listing
from tonewire.files.rows import HEADER_SEARCH_ROWS, Rows, find_header, name_cells, no_header
from tonewire.files.stream import CHUNK_BYTES, split_lines

_BASE_MEMORY = 1 << 29
_MEMORY_FOR_A_BYTE = 100
_BAD_FILE = 2

Head = list[list[str]]


def read_workbook(file: IO[bytes], columns: Columns) -> Iterator[Rows]:
    content = file.read()
    limit = _BASE_MEMORY + _MEMORY_FOR_A_BYTE * len(content)
    command = [sys.executable, "-P", "-m", __name__, str(len(content)), str(limit)]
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
    if process.returncode == _BAD_FILE:
        raise TonewireError(f"it is not a spreadsheet that can be read: {complaint[-200:]}.")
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


def _serve(size: int, memory: int) -> None:
    """The reading process."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _limit_memory(memory)
    source, output = sys.stdin.buffer, io.BufferedWriter(io.FileIO(1, "w"), CHUNK_BYTES)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.read(size)))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if (wanted := orjson.loads(source.readline())) is not None:
            names = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        print(error, file=sys.stderr)
        sys.exit(1 if "Cell limit" in str(error) else _BAD_FILE)
    heads = {
        name: [
            [str(cell)[:1000] for cell in _tidy(row)] for row in islice(sheet.iter_rows(), HEADER_SEARCH_ROWS)
        ]
        if sheet.height
        else []
        for name, sheet in sheets.items()
    }
    output.write(orjson.dumps([book.sheet_names, heads]) + b"\n")
    output.flush()
    if choice := source.readline():
        name, skipped = orjson.loads(choice)
        options = orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_APPEND_NEWLINE
        for number, row in islice(enumerate(sheets[name].iter_rows(), 1), skipped, None):
            if row.count("") < len(row):
                output.write(orjson.dumps((number, _tidy(row)), _as_json, options))
        output.flush()


def _limit_memory(memory: int) -> None:
    # Windows has no such limit, and macOS refuses it.
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        now, most = resource.getrlimit(resource.RLIMIT_AS)
        if now == resource.RLIM_INFINITY or memory < now:
            resource.setrlimit(resource.RLIMIT_AS, (memory, most))


def _tidy(row: list[Any]) -> list[Any]:
    """A spreadsheet stores every number as a float."""
    return [
        int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**53 else cell for cell in row
    ]


def _as_json(cell: object) -> object:
    return {"date": cell.isoformat()} if isinstance(cell, date) else str(cell)


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
