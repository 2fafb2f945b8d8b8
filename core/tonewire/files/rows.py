"""What every format's reader gives, and how a table's lines of cells become rows with names."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat
from operator import itemgetter
from typing import Any

from tonewire.errors import TonewireError
from tonewire.files.columns import NAMES_THE_TEXT, Columns
from tonewire.files.fields import LONGEST_PATH, Row
from tonewire.files.guess import name_rank
from tonewire.files.times import read_time

PLAIN_TEXT = "text"
"""The column of a review that came with no columns: a plain line, or a JSON string."""

UNREADABLE = "unreadable"
"""The column that holds the content of a row that could not be read."""

HEADER_SEARCH_ROWS = 50
_MOST_TITLES_OVER_ONE_COLUMN = 3
_END_OF_PASTED_BLOCK = ["```"]


@dataclass
class Rows:
    """The rows that one read of a file brought."""

    rows: list[Row]
    numbers: Sequence[int]
    """Where each row starts in its file, from 1."""
    unit: str = "line"
    """What `numbers` counts: a line, a sheet's row or an array's item."""
    json: list[bytes] | None = None
    """Each row as the file spelled it, where that is JSON."""
    problems: dict[int, str] = field(default_factory=dict)
    """Why the row at an index could not be read."""

    def add_unreadable(self, content: object, problem: str) -> None:
        self.problems[len(self.rows)] = problem
        self.rows.append({UNREADABLE: content})

    def followed_by(self, more: "Rows") -> "Rows":
        json = self.json and more.json and self.json + more.json
        problems = self.problems | {len(self.rows) + index: why for index, why in more.problems.items()}
        return Rows(self.rows + more.rows, [*self.numbers, *more.numbers], self.unit, json, problems)

    def without_first(self, count: int) -> "Rows":
        problems = {index - count: why for index, why in self.problems.items() if index >= count}
        json = self.json and self.json[count:]
        return Rows(self.rows[count:], self.numbers[count:], self.unit, json, problems)


def find_header(lines: Sequence[Sequence[str]], columns: Columns) -> tuple[int, int]:
    """The score and the index of the line that is most like a header. Titles and notes may stand above it."""
    scores = [columns.header_score(cells) for cells in lines]
    best = max(scores, default=0)
    if not best:
        # A survey's columns are its questions, and only its time has a usual name.
        dated = (index for index in range(len(lines)) if _heads_times(lines[index:]))
        return next(((1, index) for index in dated if _heads_columns(lines[index:])), (0, 0))
    # A title such as "Reviews" names the text too, but heads no columns.
    tied = [index for index, score in enumerate(scores) if score == best]
    index = next((index for index in tied if _heads_columns(lines[index:])), None)
    if index is not None:
        return best, index
    # Far down a single column, "comment" is a review, and the lines above it are no titles.
    is_far_down = sum(map(any, lines[: tied[0]])) > _MOST_TITLES_OVER_ONE_COLUMN
    if len(filled(lines[tied[0]])) == 1 and (is_far_down or best < NAMES_THE_TEXT):
        return 0, 0
    return best, tied[0]


def _heads_times(lines: Sequence[Sequence[str]]) -> bool:
    """A row of data may say "published" too, but has no times below that."""
    named = [at for at, cell in enumerate(lines[0]) if name_rank("time", cell[:LONGEST_PATH]) is not None]
    return any(read_time(cells[at], "day first") for at in named for cells in lines[1:] if at < len(cells))


def _heads_columns(lines: Sequence[Sequence[str]]) -> bool:
    widths = [len(cells) for cells in lines if filled(cells)]
    return len(filled(lines[0])) > 1 and 2 * widths.count(widths[0]) > len(widths)


def count_extra_headers(rows: Sequence[Row]) -> int:
    """How many of a table's first rows still describe its columns, as in the exports of survey tools."""
    return max((number for number, row in enumerate(rows[:2], 1) if _is_extra_header(row)), default=0)


def _is_extra_header(row: Row) -> bool:
    cells = {name: cell for name, cell in row.items() if type(cell) is str and cell}
    # Qualtrics gives each column's question, and then its import id, which its spreadsheets leave out.
    has_words_for_date = "ResponseId" in cells and not any(map(str.isdigit, cells.get("RecordedDate", "0")))
    if has_words_for_date or any(cell.startswith('{"ImportId"') for cell in cells.values()):
        return True
    # SurveyMonkey gives each question's kind, and leaves the respondent's own columns empty.
    starts_empty = next(iter(row.values()), None) == ""
    return starts_empty and not {"Response", "Open-Ended Response"}.isdisjoint(cells.values())


def filled(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells if cell.strip()]


def no_header(lines: Sequence[Sequence[str]], columns: Columns) -> TonewireError:
    widths = [len(filled(cells)) for cells in lines]
    usual = max(filter(None, widths), key=widths.count, default=0)
    names = next((filled(cells) for cells in lines if len(filled(cells)) >= usual), [])
    error = columns.missing(columns.required[0], names)
    if "text" in columns.required and usual == 1:
        error.hint += " If the file is one review a line with no header, set {file_format} to lines."
    elif usual > 1 and not columns.named(columns.required[0]):
        error.hint += " If those are a review's values, add a first row that names the columns."
    return error


def distinct_names(header: Sequence[str]) -> list[str]:
    """A distinct name for each column, so that no cell is lost.

    >>> distinct_names(["note", "", " note"])
    ['note', 'column 2', 'note (3)']
    """
    names: dict[str, None] = {}
    for index, cell in enumerate(header, 1):
        name = cell.strip() or f"column {index}"
        while name in names:
            name += f" ({index})"
        names[name] = None
    return list(names)


def name_cells(header: list[str], lines: list[list[Any]], numbers: Sequence[int], unit: str = "line") -> Rows:
    """Leaves out empty lines, and the header where it is repeated, as in files that were joined."""
    names = distinct_names(header)
    width = max(index for index, cell in enumerate(header, 1) if cell.strip())
    headed = names[:width]
    if set(map(len, lines)) == {width} and width > 1 and header not in lines and _all_start_filled(lines):
        return Rows(list(map(dict, map(zip, repeat(headed), lines))), numbers, unit)
    kept: list[int] = []
    rows = Rows([], kept, unit)
    for number, cells in zip(numbers, lines, strict=True):
        if not _any_filled(cells) or (cells == header and width > 1) or cells == _END_OF_PASTED_BLOCK:
            continue
        kept.append(number)
        if len(cells) <= width or not _any_filled(cells[width:]):
            rows.rows.append(dict(zip(headed, cells, strict=False)))
        elif len(cells) <= len(names):
            # Beyond the header stand only notes, perhaps thousands of empty cells away.
            notes = {name: cell for name, cell in zip(names, cells, strict=False) if cell != ""}
            rows.rows.append(dict(zip(headed, cells, strict=False)) | notes)
        else:
            advice = "a text that holds the separator needs quotes"
            rows.add_unreadable(cells, f"it has {len(cells)} cells and the header has {len(names)}; {advice}")
    return rows


def _any_filled(cells: list[Any]) -> bool:
    return cells.count("") < len(cells) and any(map(str.strip, map(str, cells)))


def _all_start_filled(lines: list[list[Any]]) -> bool:
    return all(map(str.strip, map(str, map(itemgetter(0), lines))))
