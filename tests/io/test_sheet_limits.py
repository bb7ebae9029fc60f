"""Files past a limit, or shaped to make a parser slow, are read by one process whose memory is capped."""

import json
import re
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from nadakata.core import limits

READER = """
import json, resource, sys
from pathlib import Path
from nadakata.core.errors import NadakataError
from nadakata.core.options import SheetOptions
from nadakata.io.tables.cells import escape_formula
from nadakata.io.tables.manifest import read_inputs
from nadakata.io.tables.dates import time_ranks
from nadakata.io.tables.transcript_files import read_transcript
from nadakata.io.word_lists import read_word_list
from nadakata.recipes.files import read_recipe

def manifest(path):
    return " ".join(str(row.error) for row in read_inputs(path, SheetOptions()).rows)

def moments(path):
    for cell in path.read_text().split("\\n"):
        escape_formula(cell)
        try:
            time_ranks([cell], "time")
        except NadakataError:
            pass

def words(path):
    return read_word_list(path, "--list", comments=True)

readers = {".toml": read_recipe, ".srt": read_transcript, ".list": words, ".time": moments}
held = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
# Arrow reserves 1 GB that it leaves unused.
resource.setrlimit(resource.RLIMIT_DATA, (held + 1_500_000_000,) * 2)
said = {}
for path in Path(sys.argv[1]).iterdir():
    try:
        result = readers.get(path.suffix, manifest)(path)
        said[path.name] = result if isinstance(result, str) else "read"
    except NadakataError as error:
        said[path.name] = str(error)[:999]
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps(said | {"peak_mb": int(peak.split()[1]) / 1000}))
"""

LONG = 300_000  # A parser that took quadratic time would need hours.
RUNS = [piece * LONG for piece in ("1", "1.", "1:", ",1", " ", "'", "-", "\\", "a.", "\u0301\u0316")]
CUE = "1\n00:00:01,000 --> 00:00:02,000\n"


def sparse(megabytes):
    def write(path):
        with path.open("wb") as file:
            file.truncate(megabytes * 10**6 + 1)

    return write


def workbook(cells):
    def write(path):
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for place, cell in {"A1": "text", "A2": "halo", **cells}.items():
                sheet.write(place, cell)

    return write


def ods(rows, columns, content="x"):
    def write(path):
        cell = f'<table:table-cell office:value-type="string" table:number-columns-repeated="{columns}">'
        row = f'<table:table-row table:number-rows-repeated="{rows}">{cell}{content}</table:table-cell>'
        with zipfile.ZipFile(path, "w") as book:
            book.writestr("content.xml", f"<table:table>{row}</table:table-row></table:table>")

    return write


def overstated(path):
    workbook({})(path)
    with zipfile.ZipFile(path, "a") as book:
        book.writestr("xl/more.xml", "")
        book.getinfo("xl/more.xml").file_size = limits.MOST_WORKBOOK_MEGABYTES * 10**6


def parquet(rows, text):
    def write(path):
        column = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), rows), [text])
        pq.write_table(pa.table({"text": column}), path, store_schema=False, dictionary_pagesize_limit=10**7)

    return write


def quoted(cell):
    return f'"x{cell}x","{cell}x"'


CASES = {
    "bytes.csv": (sparse(limits.MOST_SHEET_MEGABYTES), "limit for such a file is 2,000 MB"),
    "rows.csv": (lambda: "text\n" + "a\n" * (limits.MOST_SHEET_ROWS + 1), "over 5,000,000 rows"),
    "columns.csv": (lambda: "text" + ",a" * limits.MOST_SHEET_COLUMNS + "\na\n", "over 100,000 columns"),
    "cells.csv": (lambda: "text" + ",a" * 99_999 + "\n" + "a\n" * 2001, "over 200,000,000 cells"),
    "line.csv": (lambda: "text\n" + "a" * (limits.MOST_LINE_CHARACTERS + 1), "line 2: it has over"),
    "unclosed.csv": (lambda: 'text\n"' + ("a" * 999 + "\n") * 20_001, "line 2: .* within 20,000,000"),
    "cell.csv": (
        lambda: f"text\n{'a' * (limits.MOST_CELL_CHARACTERS + 1)}\nb\n",
        "^line 2: its text.* None$",
    ),
    "longest.csv": (lambda: f"text\n{'a' * limits.MOST_CELL_CHARACTERS}\n", "^None$"),
    "nested.jsonl": (lambda: '{"text": ' + "[" * 500 + "]" * 500 + "}", "nested over 32"),
    "corner.xlsx": (workbook({"XFD1048576": "x"}), "row 1,048,576 and column 16,384"),
    "stray.xlsx": (workbook({"A900000": "x", "CV1": "x"}), "row 900,000 and column 100"),
    "repeats.xlsx": (workbook(dict.fromkeys((f"A{n}" for n in range(3, 33_000)), "a" * 32_000)), "unpacks"),
    "unpacked.xlsx": (overstated, "unpacks to over 1,000 MB"),
    "stray.ods": (ods(900_000, 100), "row 900,000 and column 100"),
    "spaces.ods": (ods(1000, 1, '<text:s text:c="9000000"/>'), "unpacks"),
    "rows.parquet": (parquet(limits.MOST_SHEET_ROWS + 1, "a"), "over 5,000,000 rows"),
    "repeats.parquet": (parquet(50_000, "a" * 100_000), "unpacks to 5,00. MB"),
    "bytes.srt": (sparse(limits.MOST_TRANSCRIPT_MEGABYTES), "is 32 MB"),
    "bytes.list": (sparse(limits.MOST_WORD_LIST_MEGABYTES), "is 4 MB"),
    "bytes.toml": (sparse(limits.MOST_RECIPE_MEGABYTES), "is 16 MB"),
    "key.toml": (lambda: "a." * LONG + "a = 1", "nested over 32"),
    "nested.toml": (lambda: "a = " + "[" * LONG, "nested over 32"),
    "slow.toml": (
        lambda: "\n".join(["?", *RUNS, 'model="' * LONG, "= " * LONG, '"""a' * LONG]),
        "valid TOML",
    ),
    "slow.list": (lambda: "\n".join(RUNS[:-1]), "^read$"),
    "slow.time": (lambda: "\n".join(f"{run}x" for run in RUNS), "^read$"),
    "slow.srt": (
        lambda: "\n".join([CUE + "&#" + RUNS[0], *(f"<1{run}" for run in RUNS), "{\\" * LONG, *RUNS]),
        "^read$",
    ),
    "slow.csv": (
        lambda: (
            "text,file,start,label,speaker,channel,language\n"
            + "".join(
                f"a,{before}{quoted(run)}\n" for run in RUNS for before in ("", "a,", "a,0,", "a,0,a,a,")
            )
        ),
        "^line 2: file",
    ),
}


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("the cap on memory is Linux's")
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in CASES.items():
        if make.__code__.co_argcount:
            make(folder / name)
        else:
            (folder / name).write_text(make(), encoding="utf-8")
    done = subprocess.run([sys.executable, "-c", READER, folder], capture_output=True, text=True, timeout=300)
    for file in folder.iterdir():
        file.unlink()
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_with_its_cause_or_read(said, name):
    assert re.search(CASES[name][1], said[name]), said[name]


def test_none_of_them_takes_much_memory(said):
    assert said["peak_mb"] < 600
