"""The process that reads a spreadsheet for `workbook.py`. To start quickly, it imports nothing of tonewire's.

It gets the file and the name of a sheet, and sends the first rows of each sheet that could be meant. Then it
gets the choice, and sends that sheet's rows. Every message but the file is a line of JSON.
"""

import io
import sys
from contextlib import suppress
from datetime import date
from itertools import islice
from typing import Any

import orjson

BAD_FILE = 2
"""The exit code for a file that is no spreadsheet. Any other failure is a lack of memory."""


def serve(size: int, memory: int, head_rows: int) -> None:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _limit_memory(memory)
    source, output = sys.stdin.buffer, io.BufferedWriter(io.FileIO(1, "w"), 1 << 16)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.read(size)))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if (wanted := orjson.loads(source.readline())) is not None:
            names = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        print(error, file=sys.stderr)
        sys.exit(1 if "Cell limit" in str(error) else BAD_FILE)
    heads = {
        name: [[str(cell)[:1000] for cell in _tidy(row)] for row in islice(sheet.iter_rows(), head_rows)]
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
    serve(*map(int, sys.argv[1:]))
