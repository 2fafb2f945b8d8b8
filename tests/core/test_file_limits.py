"""Small files that stand for huge ones get their right result, or a refusal, within 4 GB."""

import gzip
import subprocess
import sys

import pytest

from tests.support.workbooks import write_sheet

pytestmark = pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux holds a process to a memory limit"
)

READ = """
import re, resource, sys
from tonewire.errors import TonewireError
from tonewire.files import read_labelled
resource.setrlimit(resource.RLIMIT_AS, (4_096_000_000, 4_096_000_000))
try:
    print(len(read_labelled(sys.argv[1])), "reviews")
except TonewireError as error:
    print(error)
own = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
print(max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) >> 10)
"""
HEADER = '<row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1" t="s"><v>1</v></c></row>'


def read(path):
    result = subprocess.run([sys.executable, "-c", READ, path], capture_output=True, text=True, check=True)
    outcome, megabytes = result.stdout.splitlines()
    assert int(megabytes) < 700
    return outcome


def sheet(path, text, count, more=""):
    rows = "".join(
        f'<row r="{n}"><c r="A{n}" t="s"><v>2</v></c><c r="B{n}"><v>5</v></c></row>'
        for n in range(2, count + 2)
    )
    return write_sheet(path / "a.xlsx", HEADER + rows + more, ["text", "stars", text])


@pytest.mark.parametrize(
    ("column", "row", "outcome"),
    [
        ("XFD", 3, "1 reviews"),
        ("C", 200_000, "1 reviews"),
        ("XFD", 6000, "stray cell"),
        ("XFD", 1048576, "stray cell"),
    ],
)
def test_a_stray_far_cell(tmp_path, column, row, outcome):
    stray = f'<row r="{row}"><c r="{column}{row}"><v>1</v></c></row>'
    assert outcome in read(sheet(tmp_path, "Fine", 1, stray))


@pytest.mark.parametrize(("count", "outcome"), [(100, "100 reviews"), (20_000, "needs more memory")])
def test_a_shared_string_that_is_repeated(tmp_path, count, outcome):
    assert outcome in read(sheet(tmp_path, "Fine " * 100_000, count))


def test_a_gzip_that_unpacks_to_gigabytes(tmp_path):
    block = gzip.compress((b"Fine " * 200 + b",5\n") * 10_000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"text,stars\n") + block * 230)
    assert "unpacks to over 100 times its size" in read(tmp_path / "a.csv.gz")
