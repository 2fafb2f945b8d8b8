import csv
import gzip
import io
import json
import random
import tracemalloc
from decimal import Decimal

import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet

from tests.support.workbooks import write_workbook
from tonewire.errors import TonewireError
from tonewire.files import (
    Columns,
    json_records,
    read_batches,
    read_labelled,
    read_labels,
    read_reviews,
    stream,
    write_table,
)

ROWS = [{"id": "1", "text": "Très bien, merci", "rating": 5}, {"id": "2", "text": "Late", "rating": 1}]
CLEAN = 'id,text,rating\n1,"Très bien, merci",5\n2,Late,1\n'
JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
EXPECTED = [tuple(row.values()) for row in ROWS]

SAME_REVIEWS = {
    "clean.csv": CLEAN,
    "unnamed": CLEAN,
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old-mac.csv": CLEAN.replace("\n", "\r").rstrip(),
    "semicolons.csv": "sep=;\nID;Review Text;Stars (1-5)\n1;Très bien, merci;5,0\n2;Late;1 star\n",
    "titled.csv": "Reviews,,\nExported,May,\n\n" + CLEAN + ",,\n  \n",
    "spaced.csv": 'id, text, rating,\n1, "Très bien, merci", 5,\n2, Late, 1,\n',
    "joined.csv": CLEAN.replace("2,Late", "id,text,rating\n2,Late"),
    "pasted.csv": "```csv\n" + CLEAN.replace(",5", ",5E+00") + "```\n",
    "tabs.txt": "review_id\tbody\tscore\n1\tTrès bien, merci\t5\n2\tLate\t1\n",
    "lines.jsonl": JSON_LINES,
    "lines.json": JSON_LINES,
    "untidy.ndjson": "\n" + JSON_LINES.replace("}", ', "price": NaN}').replace("text", "Text", 1) + " \n",
    "array.json": json.dumps(ROWS),
    "array.jsonl": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"count": 2, "reviews": ROWS}),
    "wrapped": json.dumps({"reviews": ROWS}) + "\n",
    "jq.txt": "\n".join(json.dumps(row, indent=2) for row in ROWS),
}


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def fields(path, **columns):
    return [(review.id, review.text, review.rating) for review in read_reviews(path, Columns(**columns))]


def texts(path, **columns):
    return [review.text for review in read_reviews(path, Columns(**columns))]


@pytest.mark.parametrize("name", SAME_REVIEWS)
def test_every_form_gives_the_same_reviews(save, name):
    assert fields(save(name, SAME_REVIEWS[name])) == EXPECTED
    assert fields(save(name + ".gz", gzip.compress(SAME_REVIEWS[name].encode()))) == EXPECTED


def test_a_spreadsheet_with_a_cover_sheet_a_title_and_margins(tmp_path):
    rows = [[], [None, "Reviews"], [], [None, "Id", "Review", "Stars"]]
    rows += [[None, 1, "Très bien, merci", 5], [], [None, 2, "Late", 1]]
    path = write_workbook(tmp_path / "book.xlsx", Cover=[["Reviews"], ["May"]], Empty=[], Data=rows)
    assert fields(path) == EXPECTED
    assert [review.where for review in read_reviews(path)] == ["row 5", "row 7"]


def test_two_sheets_of_reviews_are_a_doubt(tmp_path):
    path = write_workbook(tmp_path / "book.xlsx", May=[["text"], ["Fine"]], June=[["text"], ["Poor"]])
    with pytest.raises(TonewireError, match=r"'May', 'June'. Choose with `sheet`"):
        texts(path)
    assert texts(path, sheet="june") == ["Poor"]


@pytest.mark.parametrize("first", ["[edited] Good, cheap", "Bad app, no support, comment", "5 stars"])
def test_plain_lines_are_not_mistaken_for_anything_else(save, first):
    lines = [first, "comment", '"Fast", they said', "{sic}"]
    assert texts(save("reviews.txt", "\n\n".join(lines))) == lines


def test_one_column_needs_no_quotes(save):
    lines = ["Good, but slow", "Nice, review, later", '"Fast" my foot', "So,"]
    assert texts(save("one.csv", "\n".join(["review", *lines]))) == lines


def test_a_stray_quote_swallows_no_rows(save):
    lines = ['"Great" they said', '"Never closed', "Fine", 'A 5" screen']
    assert texts(save("raw.tsv", "text\tstars\n" + "".join(f"{line}\t3\n" for line in lines))) == lines


def test_the_title_is_joined_to_the_body(save):
    path = save("titled.csv", "Title,Body\nWow,Works\n,Works\nWow,\n")
    assert texts(path) == ["Wow\nWorks", "Works", "Wow"]
    assert texts(path, title="none") == ["Works", "Works", ""]


def test_flags_name_other_columns_and_nested_fields(save):
    assert texts(save("other.csv", "text,Avis\nno,oui\n"), text="avis") == ["oui"]
    assert texts(save("nested.jsonl", '{"review": {"body": "Fine"}}\n'), text="review.body") == ["Fine"]


def test_half_an_emoji_is_replaced(save):
    assert texts(save("cut.jsonl", '{"text": "Nice \\ud83d"}\n')) == ["Nice \ufffd"]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-8"])
@pytest.mark.parametrize("name", ["clean.csv", "lines.jsonl", "wrapped.json"])
def test_a_byte_order_mark_names_the_encoding(save, name, encoding):
    path = save(name, ("\ufeff" + SAME_REVIEWS[name]).encode(encoding))
    assert fields(path) == fields(path, encoding="cp1252") == EXPECTED


def test_an_encoding_with_no_mark_has_to_be_named(save):
    path = save("export.csv", CLEAN.encode("cp1252"))
    with pytest.raises(TonewireError, match=r"line 2 is not UTF-8.*`encoding`"):
        fields(path)
    assert fields(path, encoding="cp1252") == EXPECTED


@pytest.mark.parametrize("encoding", [None, "cp1252", "latin-1"])
@pytest.mark.parametrize(
    ("start", "kind"),
    [(b"%PDF-1.7", "a PDF"), (b"\x89PNG", "an image"), (b"\0\0\0\x18ftyp", "a binary"), (b"x", "a binary")],
)
def test_a_binary_file_is_refused_as_such_whatever_the_encoding(save, start, kind, encoding):
    with pytest.raises(TonewireError, match=f"it is {kind}.*The formats are"):
        texts(save("reviews.txt", start + random.Random(0).randbytes(2000)), encoding=encoding)


@pytest.mark.parametrize("format", ["parquet", "xlsx", "csv", "tsv"])
def test_a_table_that_we_wrote_is_read_under_any_name(save, format):
    file = io.BytesIO()
    write_table(file, list(ROWS[0]), EXPECTED, format)
    assert fields(save("download", file.getvalue())) == EXPECTED
    assert fields(save("download.gz", gzip.compress(file.getvalue()))) == EXPECTED


def test_parquet_may_be_nested(tmp_path):
    reviews = [{"body": row["text"].encode(), "stars": Decimal(row["rating"])} for row in ROWS]
    parquet.write_table(pyarrow.table({"id": ["1", "2"], "review": reviews}), tmp_path / "a.parquet")
    assert fields(tmp_path / "a.parquet") == EXPECTED


def test_ids_and_labels_need_no_text(save):
    path = save("sheet.csv", "Corrections\nReview ID;Label\n007;Positive\n'-Mx;neg\n12345678901234567890;\n")
    assert read_labels(path) == [
        ("line 3", "007", "positive"),
        ("line 4", "-Mx", "neg"),
        ("line 5", "12345678901234567890", None),
    ]
    with pytest.raises(TonewireError, match="no column looks like the review's label"):
        read_labels(save("ids.csv", "id,note\n1,fine\n"))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,comment\na,b\n", "'text', 'comment'. .* Choose with `text_column`"),
        ("a.csv", "text,text\na,b\n", "Choose with `text_column`"),
        ("a.csv", "Export\nwho;said\nAl;Fine\n", "The columns are: 'who', 'said'. .*`text_column`"),
        ("a.jsonl", '{"who": 1, "said": "x"}\n', "The columns are: 'who', 'said'. .*`text_column`"),
        ("a.csv", "text,stars\nFine,4\nGood, cheap,5\n", "line 3 cannot be read: it has 3 cells"),
        ("a.csv", "text,stars\nFine,8\n", "line 2: the rating 8 is beyond .* `rating_scale`"),
        ("a.csv", "text,stars\nFine,good\n", "line 2: the rating is not a number. It reads 'good'"),
        ("a.csv", "text,who\nFine,Al\n", "'text', 'who'. .*`label_column` or `rating_column`"),
        ("a.csv", "Fine\nPoor\nGood\nLate\ncomment\nSlow\n", "set `file_format` to lines"),
        ("unnamed", "said,stars\nFine,4\n", "The columns are: 'said', 'stars'"),
        ("a.csv", "text,stars\n", "no reviews"),
        ("a.jsonl", JSON_LINES + '{"text": "cut', "line 3 cannot be read: it is not valid JSON"),
        ("a.jsonl", JSON_LINES + "[" * 100_000, "line 3 cannot be read: .* too deeply nested"),
        ("a.json", '[\n{"text": "a"},\n{"text" "b"}]', "line 3 is not valid JSON"),
        ("a.json", json.dumps(ROWS)[:-1], "cut short"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "cut short"),
        ("a.xlsx", b"PK\x03\x04 and no more", "not a spreadsheet"),
        ("a.parquet", b"PAR1\x15 and no more", "not a Parquet file"),
        ("a.csv", "text,stars\n,5\n ,4\n", "no review has any text"),
        ("a.jsonl", '{"stars": 5}\n', "no column looks like the review's text"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_named_with_its_cause(save, name, content, message):
    with pytest.raises(TonewireError, match=f"{name}: .*{message}"):
        read_labelled(save(name, content))


@pytest.mark.parametrize(("name", "start"), [("a.txt", ""), ("a.json", '["'), ("a.csv", "text\n")])
def test_an_endless_record_is_refused(save, name, start, monkeypatch):
    monkeypatch.setattr(json_records, "MAX_VALUE_BYTES", 16 << 20)
    with pytest.raises(TonewireError, match="limit of 16 MiB"):
        texts(save(name, start + "x" * (17 << 20)))


def test_stars_stand_in_for_missing_labels(save):
    first = save("a.csv", "text,label,stars\na, Positive ,1\nb,,1\nc,N/A,\n")
    data = read_labelled([first, save("b.jsonl", '{"text": "d", "score": 3}\n')])
    assert (data.texts, data.labels) == (["a", "b", "d"], ["positive", "negative", "neutral"])
    assert (data.groups, data.places, data.unlabelled) == ([0, 0, 1], ["line 2", "line 3", "line 1"], 1)
    assert read_labelled(first, Columns(rating="stars")).labels == ["negative", "negative"]


def test_short_and_full_spellings_make_one_class(save):
    short = save("a.csv", "text,label\na,POS\nb,neg\n")
    assert read_labelled(short).labels == ["pos", "neg"]
    both = read_labelled([short, save("b.csv", "text,stars\nc,5\n")])
    assert both.labels == ["positive", "negative", "positive"]


def test_stars_add_no_classes_to_labels_of_another_kind(save):
    path = save("a.csv", "text,label,stars\na,0,9\nb,1.0,9\nc,,9\n")
    assert read_labelled(path).labels == ["0", "1"]
    renamed = Columns(label_map={"0": "Negative", "1": "positive"}, rating_scale=10)
    assert read_labelled(path, renamed).labels == ["negative", "positive", "positive"]


def as_csv(rows):
    file = io.StringIO()
    writer = csv.DictWriter(file, ["id", "text"], quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


WRITERS = {
    "a.csv": as_csv,
    "a.json": lambda rows: json.dumps(rows, indent=1, ensure_ascii=False),
    "a.jsonl": lambda rows: "\r\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
}


@pytest.mark.parametrize("name", WRITERS)
@settings(derandomize=True, max_examples=60, deadline=None)
@given(written=st.lists(st.text('a ,;"\\\r\n\t[]{}é😀\u2028'), min_size=1), chunk=st.integers(1, 40))
def test_any_text_survives_wherever_the_reads_fall(tmp_path_factory, name, written, chunk):
    path = tmp_path_factory.getbasetemp() / name
    rows = [{"id": index, "text": text} for index, text in enumerate(written)]
    path.write_bytes(("\ufeff" + WRITERS[name](rows)).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "CHUNK_BYTES", chunk)
        assert texts(path) == written


@pytest.mark.parametrize("name", WRITERS)
def test_memory_does_not_grow_with_the_file(save, name):
    path = save(name, WRITERS[name]([{"id": 1, "text": "word " * 400}] * 10_000))
    tracemalloc.start()
    count = sum(map(len, read_batches(path)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000
    assert peak < path.stat().st_size / 4
