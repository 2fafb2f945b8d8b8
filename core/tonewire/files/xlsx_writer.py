"""Writes an xlsx file, in constant memory. Every text is an inline string, which no program runs."""

import re
import zipfile
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from itertools import repeat
from math import isfinite
from typing import IO, Any

from tonewire.files.fields import as_text

# Excel's own limits. It counts a cell's length in UTF-16.
SHEET_ROWS = 1_048_576
CELL_LENGTH = 32_767
_EXACT_DIGITS = 15

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATION = f"{_SCHEMAS}/officeDocument/2006/relationships"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SHEET_START = (
    f'{_DECLARATION}<worksheet {_MAIN}><sheetViews><sheetView workbookViewId="0">'
    '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
    '<sheetFormatPr defaultColWidth="20" defaultRowHeight="15"/><sheetData>'
)
# Style 1 shows a date, and style 2 a date with its time.
_STYLES = (
    f'<styleSheet {_MAIN}><fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    "<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf/>"
    '<xf numFmtId="14" applyNumberFormat="1"/><xf numFmtId="22" applyNumberFormat="1"/></cellXfs>'
    '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>'
)
_DAY_ZERO = datetime(1899, 12, 30)
_EMPTY = "<c/>"
_CUT_MARK = "&#8230;"
# XML cannot hold these characters, so the format spells them as `_x0007_`. Text that looks so is spelled too.
_UNWRITABLE = re.compile(r"[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_CONTROL_BYTES = bytes({*range(32)} - {9, 10, 13})
# Text that a spreadsheet would show unchanged as a number: not `007` or `1.50`.
_NUMBER = re.compile(r"0|-?(?:[1-9][0-9]{0,10}|(?:0|[1-9][0-9]{0,5})\.[0-9]{0,4}[1-9])")


class XlsxEncoder:
    """Rows beyond a sheet's limit go on to another sheet."""

    def __init__(self, waiting: IO[bytes]) -> None:
        self._waiting = waiting
        self._sheets: list[list[int]] = [[]]
        """The size in bytes of each batch of each sheet."""
        self._cut = 0
        self._room = SHEET_ROWS - 1

    def add(self, columns: list[Sequence[Any]]) -> None:
        rows = _rows(columns)
        self._cut += sum(row.count(_CUT_MARK) for row in rows if len(row) > CELL_LENGTH // 2)
        while rows:
            if not self._room:
                self._sheets.append([])
                self._room = SHEET_ROWS - 1
            fitting, rows = rows[: self._room], rows[self._room :]
            self._sheets[-1].append(self._waiting.write("".join(fitting).encode()))
            self._room -= len(fitting)

    def finish(self, names: list[str], file: IO[bytes]) -> list[str]:
        header = f"<row>{''.join(_text_cell(as_text(name)) for name in names)}</row>"
        self._waiting.seek(0)
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
            for name, xml in _other_parts(len(self._sheets)).items():
                book.writestr(name, _DECLARATION + xml)
            for number, sizes in enumerate(self._sheets, 1):
                is_large = sum(sizes) > zipfile.ZIP64_LIMIT // 2
                with book.open(f"xl/worksheets/sheet{number}.xml", "w", force_zip64=is_large) as sheet:
                    sheet.write((_SHEET_START + header).encode())
                    sheet.writelines(map(self._waiting.read, sizes))
                    sheet.write(b"</sheetData></worksheet>")
        notes = {
            f"Cells cut to Excel's {CELL_LENGTH:,} characters: {self._cut:,}.": self._cut,
            f"The rows fill {len(self._sheets)} sheets.": len(self._sheets) > 1,
        }
        return [note for note, applies in notes.items() if applies]


def _rows(columns: list[Sequence[Any]]) -> list[str]:
    return list(map("".join, zip(repeat("<row>"), *map(_cells, columns), repeat("</row>"))))


def _cells(column: Sequence[Any]) -> list[str]:
    """The usual columns are done whole, since a call for each cell would take most of the time."""
    kinds = set(map(type, column)) - {type(None)}
    if kinds == {float}:
        return [
            f"<c><v>{value}</v></c>" if value is not None and isfinite(value) else _cell(value)
            for value in column
        ]
    if kinds == {str}:
        texts = [text or "" for text in column]
        whole = as_text("\0".join(texts))
        written = whole.encode()
        controls = len(written) - len(written.translate(None, _CONTROL_BYTES))
        is_plain = controls == len(texts) - 1 and not any(
            mark in whole for mark in ("_x", "\ufffe", "\uffff")
        )
        if is_plain and max(map(len, texts)) * 2 <= CELL_LENGTH:
            return [
                f'<c t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
                if text >= ":"
                else _cell(original)
                for text, original in zip(_escaped(whole).split("\0"), texts, strict=True)
            ]
    return list(map(_cell, column))


def _cell(value: Any) -> str:
    if isinstance(value, str):
        if _NUMBER.fullmatch(value):
            return f"<c><v>{value}</v></c>"
    elif isinstance(value, bool):
        return f'<c t="b"><v>{value:d}</v></c>'
    elif (isinstance(value, float) and isfinite(value)) or (
        isinstance(value, int) and abs(value) < 10**_EXACT_DIGITS
    ):
        return f"<c><v>{value}</v></c>"
    elif isinstance(value, date) and 1900 < value.year < 9999:
        if not isinstance(value, datetime):
            return f'<c s="1"><v>{(value - _DAY_ZERO.date()).days}</v></c>'
        moment = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
        return f'<c s="2"><v>{(moment - _DAY_ZERO) / timedelta(days=1)}</v></c>'
    return _text_cell(as_text(value))


def _text_cell(text: str) -> str:
    if not text:
        return _EMPTY
    mark = ""
    if len(text) * 2 > CELL_LENGTH and len(units := text.encode("utf-16-le")) > 2 * CELL_LENGTH:
        text = units[: 2 * (CELL_LENGTH - 1)].decode("utf-16-le", "ignore")
        mark = _CUT_MARK
    text = _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    return f'<c t="inlineStr"><is><t xml:space="preserve">{_escaped(text)}{mark}</t></is></c>'


def _escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\r", "&#13;")


def _other_parts(sheet_count: int) -> dict[str, str]:
    numbers = range(1, sheet_count + 1)
    parts = [
        *(("worksheet", f"worksheets/sheet{number}.xml") for number in numbers),
        ("styles", "styles.xml"),
    ]
    types = "".join(
        f'<Override PartName="/xl/{name}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.{kind}+xml"/>'
        for kind, name in [("sheet.main", "workbook.xml"), *parts]
    )
    sheets = "".join(f'<sheet name="Sheet{n}" sheetId="{n}" r:id="rId{n}"/>' for n in numbers)
    return {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
        "_rels/.rels": _relations([("officeDocument", "xl/workbook.xml")]),
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATION}"><bookViews><workbookView/></bookViews>'
        f"<sheets>{sheets}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations(parts),
        "xl/styles.xml": _STYLES,
    }


def _relations(parts: list[tuple[str, str]]) -> str:
    listed = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATION}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(parts, 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{listed}</Relationships>'
