"""Writes tables as CSV, xlsx or Parquet. Text stays text: no cell becomes a formula.

A table may gain columns as it goes, as JSON does, so its rows wait in a temporary file until the end.
"""

import codecs
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from itertools import chain, islice, repeat
from math import inf
from pathlib import Path
from typing import IO, Any, Literal, Protocol, cast, get_args

import orjson

from tonewire.errors import TonewireError
from tonewire.files.fields import Row, as_text
from tonewire.files.rows import distinct_names

TableFormat = Literal["csv", "tsv", "xlsx", "parquet"]
Table = Mapping[str, Sequence[Any]]
"""Columns of equal length, by name."""

MAX_COLUMNS = 16_384
"""As many as a sheet holds."""
_MOST_INNER_COLUMNS = 100
_BATCH_ROWS = 1000
# A spreadsheet takes a cell that starts so for a formula, unless it is a plain number.
_FORMULA = re.compile(r"(?![+-]?\d*\.?\d+(?:[eE][+-]?\d+)?\Z)(?:[\t\r]|[\s\0\ufeff]*[-=+@＝＋－＠])")
_MAY_START_FORMULA = re.compile(r"\0[-=+@＝＋－＠\s\ufeff]")
# Where lists are separated by `;`, a spreadsheet ignores a CSV file's quotes, and starts a new cell after
# each semicolon and line break. The smiley `;-)` and a list's item, such as `- fast`, are left as they are,
# unless the item could call a function or another program.
_INNER_START = r'([;\r\n](?:[^\S\r\n]|["\0\ufeff])*+)'
_INNER_SIGN = r"(?=[-=+@＝＋－＠](?!\)))(?![-+] [^;\r\n(|!\[]*+!*+(?:[;\r\n]|\Z))"
_INNER_FORMULA = re.compile(_INNER_START + _INNER_SIGN)
_INNER_GUARD = re.compile(f"{_INNER_START}'{_INNER_SIGN}")
# LibreOffice splits at every one of these separators unless it is told otherwise.
_NEED_QUOTES = ',;\t"\n\r'


class Encoder(Protocol):
    """One format's part in writing a table."""

    def add(self, columns: list[Sequence[Any]]) -> None:
        """Takes some rows. A later call may have more columns, which come after the earlier ones."""

    def finish(self, names: list[str], file: IO[bytes]) -> list[str]:
        """Writes the whole file. Gives a sentence for each thing that the format could not hold as it was."""


class TableWriter:
    """Takes a table a batch of rows at a time. `open_table` makes one."""

    def __init__(self, encoder: Encoder) -> None:
        self.names: dict[str, None] = {}
        self.rows = 0
        self.notes: list[str] = []
        """Once the file is written, what its format could not hold as it was."""
        self._encoder = encoder

    def write(self, table: Table) -> None:
        """Adds rows. A column that this batch lacks is empty in them."""
        self.names.update(dict.fromkeys(table))
        _require_room(self.names)
        if count := len(next(iter(table.values()), ())):
            self._encoder.add([table.get(name) or [None] * count for name in self.names])
            self.rows += count


def _require_room(names: Collection[str]) -> None:
    if len(names) > MAX_COLUMNS:
        raise TonewireError(
            f"the table would have over {MAX_COLUMNS:,} columns.", hint="Choose some with {output_fields}."
        )


def as_columns(rows: Sequence[Row], prefix: str = "", depth: int = 8) -> dict[str, Sequence[Any]]:
    """The rows as a table, with a column for each field of an object inside them.

    >>> as_columns([{"id": 1, "by": {"land": "NZ"}}, {"id": 2, "tags": ["a"]}])
    {'id': [1, 2], 'by.land': ['NZ', None], 'tags': [None, ['a']]}
    """
    table: dict[str, Sequence[Any]] = {}
    names = dict.fromkeys(chain.from_iterable(rows))
    _require_room(names)
    for name in names:
        column = list(map(dict.get, rows, repeat(name)))
        found: dict[str, Sequence[Any]] = {prefix + name: column}
        if depth and dict in map(type, column):
            objects = [value if type(value) is dict else {} for value in column]
            # An object with very many names is a map, such as votes by user, and stays in one cell.
            if len(set().union(*objects)) <= _MOST_INNER_COLUMNS:
                others = [None if type(value) is dict else value for value in column]
                found = {prefix + name: others} if others.count(None) < len(others) else {}
                found |= as_columns(objects, f"{prefix}{name}.", depth - 1)
        for path, values in found.items():
            table[path if path not in table else f"{path} ({len(table) + 1})"] = values
    return table


def table_format(path: str | os.PathLike[str]) -> TableFormat | None:
    """The format that the file's name asks for, if that is a table's."""
    suffix = Path(path).suffix.lower()[1:]
    return cast(TableFormat, suffix) if suffix in get_args(TableFormat) else None


@contextmanager
def open_table(file: IO[bytes], format: TableFormat) -> Iterator[TableWriter]:
    """A writer whose table goes to `file`, which need not be seekable, when the block ends well."""
    with tempfile.TemporaryFile() as waiting:
        encoder: Encoder
        if format == "xlsx":
            from tonewire.files.xlsx_writer import XlsxEncoder

            encoder = XlsxEncoder(waiting)
        elif format == "parquet":
            from tonewire.files.parquet import ParquetEncoder

            encoder = ParquetEncoder(waiting)
        else:
            encoder = _DelimitedEncoder(waiting, "," if format == "csv" else "\t")
        writer = TableWriter(encoder)
        yield writer
        writer.notes = encoder.finish(list(writer.names), file)


def write_table(
    file: IO[bytes], names: Sequence[str], rows: Iterable[Sequence[Any]], format: TableFormat
) -> None:
    r"""Writes a whole table. A cell is text, a number, a truth value, a date, None, or a list or an object.

    >>> import io
    >>> file = io.BytesIO()
    >>> write_table(file, ["text", "stars"], [["=1+1", -1], ["Fine, thanks", None]], "csv")
    >>> file.getvalue().decode("utf-8-sig")
    'text,stars\r\n\'=1+1,-1\r\n"Fine, thanks",\r\n'
    """
    names, rest = distinct_names(names), iter(rows)
    with open_table(file, format) as writer:
        writer.write(dict.fromkeys(names, ()))
        while batch := list(islice(rest, _BATCH_ROWS)):
            writer.write(dict(zip(names, zip(*batch, strict=True), strict=True)))


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only if the block ends well. None is left half written."""
    target = Path(path).resolve()
    is_device = target.exists() and not target.is_file()
    partial = target if is_device else target.with_name(f".tonewire-{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            if target.is_file():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    except OSError as error:
        raise TonewireError(f"cannot write {os.fspath(path)}: {error.strerror or error}.") from None
    finally:
        if not is_device and partial.exists():
            partial.unlink()


def without_guard(cell: str) -> str:
    """The cell as it was before a CSV file's writer put apostrophes before its formulas.

    >>> without_guard("'-Mx7"), without_guard("x;'=1"), without_guard("'tis")
    ('-Mx7', 'x;=1', "'tis")
    """
    cell = _INNER_GUARD.sub(r"\1", cell)
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


class _DelimitedEncoder:
    """CSV has no types, so an apostrophe goes before any text that a spreadsheet would run."""

    def __init__(self, waiting: IO[bytes], separator: str) -> None:
        self._waiting = waiting
        self._separator = separator
        self._batches: list[tuple[int, int]] = []
        """The size in bytes and the number of columns of each batch."""

    def add(self, columns: list[Sequence[Any]]) -> None:
        self._batches.append((self._waiting.write(self._lines(columns)), len(columns)))

    def finish(self, names: list[str], file: IO[bytes]) -> list[str]:
        # Excel reads a file as UTF-8 only if it starts with the mark.
        file.write(codecs.BOM_UTF8 + self._lines([[name] for name in names]) if names else b"")
        self._waiting.seek(0)
        for size, width in self._batches:
            lines = self._waiting.read(size)
            file.write(lines if width == len(names) else self._widened(lines, len(names) - width))
        return []

    def _lines(self, columns: list[Sequence[Any]]) -> bytes:
        """Column by column, this takes less time with the guard than the `csv` module does without it."""
        cells = [self._cells(column) for column in columns]
        if len(cells) == 1:
            cells = [[cell or '""' for cell in cells[0]]]
        lines = "\r\n".join(map(self._separator.join, zip(*cells, strict=True)))
        return (lines + "\r\n").encode(errors="replace")

    def _cells(self, column: Sequence[Any]) -> Sequence[str]:
        kinds = set(map(type, column)) - {type(None)}
        if kinds <= {float, bool} and inf not in column and -inf not in column:
            # orjson spells a float ten times as fast as `str`. It writes None and NaN as null.
            return orjson.dumps(column)[1:-1].decode().replace("null", "").split(",")
        if kinds <= {int, float, date}:
            return ["" if value is None or value != value else str(value) for value in column]
        cells = [value if type(value) is str else "" if value is None else as_text(value) for value in column]
        whole = "\0" + "\0".join(cells)
        if _MAY_START_FORMULA.search(whole):
            cells = [
                "'" + cell if not cell[:1].isalnum() and _FORMULA.match(cell) else cell for cell in cells
            ]
        if self._separator == "," and any(mark in whole for mark in ";\n\r"):
            cells = [
                _INNER_FORMULA.sub(r"\1'", cell) if ";" in cell or "\n" in cell or "\r" in cell else cell
                for cell in cells
            ]
        if not any(mark in whole for mark in _NEED_QUOTES):
            return cells
        return [
            '"' + cell.replace('"', '""') + '"'
            if "," in cell or '"' in cell or ";" in cell or "\t" in cell or "\n" in cell or "\r" in cell
            else cell
            for cell in cells
        ]

    def _widened(self, lines: bytes, more: int) -> bytes:
        # A line ends only where an even number of quotes has gone by.
        pieces = lines.split(b'"')
        pieces[::2] = [
            piece.replace(b"\r\n", self._separator.encode() * more + b"\r\n") for piece in pieces[::2]
        ]
        return b'"'.join(pieces)
