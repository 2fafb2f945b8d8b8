"""Reads CSV and TSV, whatever the separator."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from tonewire.files.columns import Columns
from tonewire.files.rows import (
    HEADER_SEARCH_ROWS,
    UNREADABLE,
    Rows,
    filled,
    find_header,
    name_cells,
    no_header,
)
from tonewire.files.stream import MAX_RECORD_BYTES, text_lines

SEPARATORS = ",\t;|"


def _cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return []


def _whole_rows(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, read leniently, and how many lines have been used at the end of each."""
    reader = csv.reader(lines[:HEADER_SEARCH_ROWS], delimiter=separator, skipinitialspace=True)
    rows, ends = [], []
    with suppress(csv.Error):
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    return rows, ends


def locate_header(lines: list[str], columns: Columns) -> tuple[str, list[str], int] | None:
    """The separator, the header's cells and the number of lines up to its end."""
    best, found = (0, 0), None
    for separator in SEPARATORS:
        rows, ends = _whole_rows(lines, separator)
        score, index = find_header(rows, columns)
        if score and (rank := (score, len(rows[index]))) > best:
            best, found = rank, (separator, rows[index], ends[index])
    return found


def read_delimited(chunks: Iterable[bytes], columns: Columns) -> Iterator[Rows]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    batches = (lines for _, lines in text_lines(chunks))
    head: list[str] = []
    header = None
    for lines in batches:
        head += lines
        if (header := locate_header(head, columns)) or len(head) >= HEADER_SEARCH_ROWS:
            break
    if header is None:
        if not filled(head):
            return
        sample = "".join(filled(head)[:3])
        raise no_header(_whole_rows(head, max(SEPARATORS, key=sample.count))[0], columns)
    separator, cells, used = header
    parser = _Parser(cells, separator, first_line=used + 1)
    for lines in chain([head[used:]], batches):
        yield parser.feed(lines)
    yield parser.feed([], final=True)


class _Parser:
    """Parses strictly, because a lenient reader lets one stray quote swallow the rows that follow it."""

    def __init__(self, header: list[str], separator: str, first_line: int) -> None:
        self._header = header
        self._separator = separator
        self._first_line = first_line
        self._lines: list[str] = []
        self._retry_at = 0

    def feed(self, lines: list[str], *, final: bool = False) -> Rows:
        self._lines += lines
        if len(self._lines) < self._retry_at and not final:
            return Rows([], [])
        rows, starts, broken = self._parse(final)
        if len(self._header) == 1:
            # With one column nobody thinks of quoting a comma.
            rows = [[self._separator.join(row)] for row in rows]
        named = name_cells(self._header, rows, starts)
        for index, number in enumerate(named.numbers if broken else ()):
            if number in broken:
                named.problems[index] = "its quotes do not pair up"
                named.rows[index] = {UNREADABLE: broken[number]}
        return named

    def _parse(self, final: bool) -> tuple[list[list[str]], list[int], dict[int, str]]:
        lines, first = self._lines, self._first_line
        rows, starts, broken = [], [], {}
        done = 0
        while done < len(lines):
            base = done
            rest = map(lines.__getitem__, range(base, len(lines)))
            spaced = len(self._header) > 1
            reader = csv.reader(rest, delimiter=self._separator, skipinitialspace=spaced, strict=True)
            try:
                for row in reader:
                    rows.append(row)
                    starts.append(first + done)
                    done = base + reader.line_num
            except csv.Error as error:
                if "end of data" in str(error) and not final:
                    break
                line = lines[done].rstrip("\r\n")
                if (cells := self._without_quoting(line)) is None:
                    broken[first + done] = line
                rows.append(cells or [line])
                starts.append(first + done)
                done += 1
        self._lines = lines[done:]
        self._first_line += done
        # Parsing an open quote again after every chunk would take quadratic time.
        self._retry_at = 2 * len(self._lines) if len(self._lines) > 1000 else 0
        return rows, starts, broken

    def _without_quoting(self, line: str) -> list[str] | None:
        """The line's cells, where its quotes are part of the text, as in most TSV files."""
        if len(self._header) == 1:
            return [line]
        readings = (line.split(self._separator), _cells(line, self._separator))
        return next((cells for cells in readings if len(cells) == len(self._header)), None)
