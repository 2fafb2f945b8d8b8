import csv
import gzip
import io
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.workbooks import write_workbook
from tonewire.errors import TonewireError
from tonewire.files import Columns, read_batches, read_labelled, read_reviews, stream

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
    with pytest.raises(TonewireError, match=r"'May', 'June'. Choose with --sheet"):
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


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_needs_its_flag(save, encoding):
    path = save("export.csv", CLEAN.encode(encoding))
    with pytest.raises(TonewireError, match=r"line \d is not UTF-8.*--encoding"):
        fields(path)
    assert fields(path, encoding=encoding) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,comment\na,b\n", "'text' or 'comment'. Choose with --text-column"),
        ("a.csv", "text,text\na,b\n", "Choose with --text-column"),
        ("a.csv", "Export\nwho;said\nAl;Fine\n", "--text-column. The columns are: 'who', 'said'"),
        ("a.jsonl", '{"who": 1, "said": "x"}\n', "--text-column. The columns are: 'who', 'said'"),
        ("a.csv", "text,stars\nFine,4\nGood, cheap,5\n", "line 3 cannot be read: it has 3 cells"),
        ("a.csv", "text,stars\nFine,8\n", "line 2: the rating 8 is beyond .* `rating_scale`"),
        ("a.csv", "text,stars\nFine,good\n", "line 2: the rating is not a number. It reads 'good'"),
        ("a.csv", "text,who\nFine,Al\n", "--label-column or --rating-column. The columns are: 'text', 'who'"),
        ("a.csv", "Fine\nPoor\nGood\nLate\ncomment\nSlow\n", "add --format lines"),
        ("unnamed", "said,stars\nFine,4\n", "The columns are: 'said', 'stars'"),
        ("a.csv", "text,stars\n", "no reviews"),
        ("a.jsonl", JSON_LINES + '{"text": "cut', "line 3 cannot be read: it is not valid JSON"),
        ("a.jsonl", JSON_LINES + "[" * 100_000, "line 3 cannot be read: .* too deeply nested"),
        ("a.json", '[\n{"text": "a"},\n{"text" "b"}]', "line 3 is not valid JSON"),
        ("a.json", json.dumps(ROWS)[:-1], "cut short"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], "cut short"),
        ("a.xlsx", b"PK\x03\x04 and no more", "not a spreadsheet"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_named_with_its_cause(save, name, content, message):
    with pytest.raises(TonewireError, match=f"{name}: .*{message}"):
        read_labelled(save(name, content))


@pytest.mark.parametrize(("name", "start"), [("a.txt", ""), ("a.json", '["'), ("a.csv", "text\n")])
def test_an_endless_record_is_refused(save, name, start):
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
@given(written=st.lists(st.text('a ,;"\\\r\n\t\0[]{}é😀\u2028'), min_size=1), chunk=st.integers(1, 40))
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
