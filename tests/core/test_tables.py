import csv
import io
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from python_calamine import CalamineWorkbook

from tonewire.errors import TonewireError
from tonewire.files import open_table, replacing, write_table, xlsx_writer
from tonewire.files.write import without_guard

FORMULAS = [
    "=1+1",
    "+A1",
    "-2+3",
    "@SUM(A1)",
    "\t=1",
    "\r=1",
    " =1",
    "\n=1",
    "＝1",
    "{=1}",
    "<r><t>x</t></r>",
]


def written(names, rows, format):
    file = io.BytesIO()
    write_table(file, names, rows, format)
    return file.getvalue()


def read_back(content, format):
    if format == "xlsx":
        return (
            CalamineWorkbook.from_filelike(io.BytesIO(content))
            .get_sheet_by_index(0, load_merged_cells=False)
            .to_python()
        )
    if format == "parquet":
        table = parquet.read_table(io.BytesIO(content))
        return [table.column_names, *(list(row.values()) for row in table.to_pylist())]
    text = io.StringIO(content.decode("utf-8-sig"), newline="")
    return list(csv.reader(text, delimiter="," if format == "csv" else "\t"))


def test_no_csv_cell_starts_a_formula_and_numbers_stay_numbers():
    rows = read_back(
        written(["=name"], [[cell] for cell in [*FORMULAS[:9], "-5", -1.5, "a=b"]], "csv"), "csv"
    )
    guarded = ["'" + cell.replace("\r", "\r'").replace("\n", "\n'") for cell in ["=name", *FORMULAS[:9]]]
    assert [row[0] for row in rows] == [*guarded, "-5", "-1.5", "a=b"]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    "text", ["x;=1+1", "x, y; @A1;", 'x;"=1+1', "Pros:\r\n\r\n- SUM(A1)", "x\n+ cmd|x!A1", "x\r+A1", ";;-A1"]
)
def test_no_formula_appears_where_a_spreadsheet_splits_at_semicolons(text, separator):
    content = written(["id", text], [["r1", text]], "csv").decode("utf-8-sig")
    cells = [
        cell for row in csv.reader(io.StringIO(content, newline=""), delimiter=separator) for cell in row
    ]
    assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] == []


def test_a_list_inside_a_review_is_left_alone():
    text = "Pros:\n+ fast!\n+ cheap\nCons:\n- loud; - heavy"
    assert read_back(written(["text"], [[text]], "csv"), "csv")[1] == [text]


def test_other_separators_are_quoted_and_a_smiley_is_left_alone():
    rows = [["x\t=1"], ["Fine ;-)"]]
    assert written(["text"], rows, "csv").decode("utf-8-sig") == 'text\r\n"x\t=1"\r\n"Fine ;-)"\r\n'
    assert written(["text"], [["x,=1"]], "tsv").decode("utf-8-sig") == 'text\r\n"x,=1"\r\n'


def test_another_reader_finds_no_formula_in_a_sheet():
    book = openpyxl.load_workbook(io.BytesIO(written(["=name"], [[cell] for cell in FORMULAS], "xlsx")))
    assert [(cell.data_type, cell.value) for [cell] in book.active] == [
        ("s", t) for t in ["=name", *FORMULAS]
    ]


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx", "parquet"])
@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.lists(st.sampled_from([*'a ,;"\r\n\t=-<&é😀\x07', "_x0041_"])).map("".join), min_size=1))
def test_any_text_comes_back(format, texts):
    rows = [["row", text] for text in texts]
    back = read_back(written(["id", "text"], rows, format), format)
    assert [[first, without_guard(text)] for first, text in back] == [["id", "text"], *rows]


def test_a_sheet_keeps_types_and_every_digit():
    noon = datetime(2026, 3, 4, 12, 30, tzinfo=UTC)
    cells = [
        "007",
        "4.5",
        "1.50",
        10**20 + 1,
        3,
        True,
        None,
        date(2026, 3, 4),
        noon,
        ["a"],
        float("nan"),
        "x",
    ]
    book = openpyxl.load_workbook(io.BytesIO(written(list("abcdefghijkl"), [cells], "xlsx")))
    assert [cell.value for cell in book.active[2]] == [
        *["007", 4.5, "1.50", str(10**20 + 1), 3, True, None],
        *[datetime(2026, 3, 4), noon.replace(tzinfo=None), '["a"]', None, "x"],
    ]


def test_parquet_keeps_types_and_every_digit():
    day = date(2026, 3, 4)
    rows = [
        [1, 1.5, True, "é", day, 2**63, 2**60 + 1, None],
        [None] * 8,
        [-(2**62), 2, False, "", day, 1, 0.5, None],
    ]
    assert read_back(written(list("abcdefgh"), rows, "parquet"), "parquet")[1:] == [
        [1, 1.5, True, "é", day, str(2**63), str(2**60 + 1), None],
        [None] * 8,
        [-(2**62), 2.0, False, "", day, "1", "0.5", None],
    ]


def test_a_sheet_stays_within_excels_limits(monkeypatch):
    monkeypatch.setattr(xlsx_writer, "SHEET_ROWS", 3)
    content = written(["text"], [["a"], ["b"], ["😀" * 20_000]], "xlsx")
    book = openpyxl.load_workbook(io.BytesIO(content))
    assert [list(sheet.values) for sheet in book] == [
        [("text",), ("a",), ("b",)],
        [("text",), ("😀" * 16_383 + "…",)],
    ]
    assert zipfile.ZipFile(io.BytesIO(content)).testzip() is None


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("csv", [['a\r\n"b"', "1", "1", ""], ["", "2.5", "x", "late"]]),
        ("xlsx", [['a\r\n"b"', 1, 1, ""], ["", 2.5, "x", "late"]]),
        ("parquet", [['a\r\n"b"', 1.0, "1", None], [None, 2.5, "x", "late"]]),
    ],
)
def test_columns_and_types_may_change_along_the_way(format, expected):
    file = io.BytesIO()
    with open_table(file, format) as table:
        table.write({"text": ['a\r\n"b"'], "stars": [1], "id": [1]})
        table.write({"more": ["late"], "id": ["x"], "stars": [2.5]})
    assert read_back(file.getvalue(), format) == [["text", "stars", "id", "more"], *expected]


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_a_table_with_no_rows_has_its_header(format):
    assert read_back(written(["id", "text"], [], format), format) == [["id", "text"]]


def test_a_failure_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("earlier")
    with pytest.raises(TonewireError, match="midway"), replacing(path) as file:
        file.write(b"half")
        raise TonewireError("midway")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
    with (
        pytest.raises(TonewireError, match=r"cannot write .*No such file"),
        replacing(tmp_path / "no" / "a.csv"),
    ):
        pass


def test_fractions_and_truth_values_in_csv():
    file = io.BytesIO()
    rows = [[0.1, 1e300, True], [None, float("inf"), False], [float("nan"), -2.0, None]]
    write_table(file, ["a", "b", "c"], rows, "csv")
    assert file.getvalue().decode("utf-8-sig").split() == ["a,b,c", "0.1,1e+300,true", ",inf,false", ",-2.0,"]
