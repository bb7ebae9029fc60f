import csv
import datetime as dt
import io
import json
import resource
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadakata.core.errors import RunError, UsageError
from nadakata.core.options import SheetOptions
from nadakata.io.results.tables import check_output, write_csv, write_table
from nadakata.io.tables.cells import escape_formula, unescape_formula
from nadakata.io.tables.manifest import read_inputs

SUFFIXES = [".csv", ".jsonl", ".parquet", ".xlsx"]
TEXTS = [
    *(
        "=1+1",
        "'=1+1",
        "@SUM(1)",
        "-2+3",
        " +cmd",
        "{=1+1}",
        "a;=1+1",
        "<b>bold</b>",
        "<r>&</r>",
        "NA",
        "007",
    ),
    *("-5", "'tis", 'say "hi",\nthen go', " café 😡 ", "mailto:someone", "_x000D_", "a\u2028b"),
]


def as_csv(frame):
    stream = io.StringIO()
    write_csv([frame], stream)
    return stream.getvalue()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_output_reads_back_as_the_same_manifest(tmp_path, suffix):
    frame = pd.DataFrame(
        {"text": TEXTS, "=note": TEXTS, "file": tmp_path / "a.wav", "start": 1.234, "label": 1}
    )
    write_table(frame, tmp_path / f"out{suffix}")
    again = read_inputs(tmp_path / f"out{suffix}", SheetOptions())
    assert again.rows == read_inputs(frame, SheetOptions()).rows
    assert again.table["=note"].tolist() == TEXTS


def test_csv_marks_formulas_and_nothing_else():
    cells = ["=1+1", "@x", "- no", "\t=1", "-5", "+62812", "-1,5", "-", "<b>", "'tis", "007"]
    _, *rows = csv.reader(io.StringIO(as_csv(pd.DataFrame({"a": cells}))))
    assert [cell for (cell,) in rows] == ["'" + cell for cell in cells[:4]] + cells[4:]


@given(st.text("'=+-@ \t1.a", max_size=6))
def test_marking_is_undone_exactly(cell):
    assert unescape_formula(escape_formula(cell)) == cell


def test_csv_numbers_are_short_and_exact():
    frame = pd.DataFrame({"a": np.float32([0.1, np.nan]), "b": [-1 / 3, 1e-9], "c": [1, 2], "d": ["x", None]})
    assert as_csv(frame) == "a,b,c,d\n0.1,-0.3333333333333333,1,x\n,1e-9,2,\n"
    assert (as_csv(frame[:0]), as_csv(frame[["d"]])) == ("a,b,c,d\n", 'd\nx\n""\n')


def test_xlsx_holds_no_formula_or_link(tmp_path):
    write_table(pd.DataFrame({"=1": TEXTS}), tmp_path / "a.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}
    assert [cell.value for cell in cells[:10]] == ["=1", *TEXTS[:9]]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_cells_of_any_type(tmp_path, suffix):
    cells = [Path("a"), 12345678901234567, True, np.inf, dt.date(2026, 3, 1), pd.NaT, [1], "caf\udce9"]
    write_table(pd.DataFrame({"text": "x", "any": pd.Series(cells, dtype=object)}), tmp_path / f"a{suffix}")
    again = read_inputs(tmp_path / f"a{suffix}", SheetOptions()).table["any"].astype(object).fillna("")
    assert list(map(str, again)) == [
        "a",
        "12345678901234567",
        "True",
        "inf",
        "2026-03-01",
        "",
        "[1]",
        "caf\\udce9",
    ]


def test_jsonl_has_null_for_missing_values(tmp_path):
    write_table(pd.DataFrame({"p": [np.nan], "n": [1]}), tmp_path / "a.jsonl")
    assert json.loads((tmp_path / "a.jsonl").read_text()) == {"p": None, "n": 1}


def test_what_xlsx_cannot_hold_is_refused_and_the_old_file_stays(tmp_path):
    (tmp_path / "a.xlsx").write_text("old")
    for frame in (pd.DataFrame({"text": ["a" * 40_000]}), pd.DataFrame(np.zeros((1, 17_000)))):
        with pytest.raises(UsageError, match=r"Write \.csv"):
            write_table(frame, tmp_path / "a.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_write_that_the_disk_refuses_is_a_run_error(tmp_path, suffix):
    frame = pd.DataFrame(np.random.default_rng(0).random((500, 4)))
    write_table(frame[:1], tmp_path / f"a{suffix}")
    old, limits = (tmp_path / f"a{suffix}").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
    try:
        with pytest.raises(RunError, match="too large"):
            write_table(frame, tmp_path / f"a{suffix}")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [old]


def test_check_output(tmp_path):
    check_output(tmp_path / "new/a.CSV")
    check_output(tmp_path / "a.textgrid", [".TextGrid"])
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(UsageError, match=r"Did you mean '\.jsonl'"):
        check_output(tmp_path / "a.json")


def test_parquet_keeps_the_digits_of_long_integers_beside_fractions(tmp_path):
    parts = [pd.DataFrame({"id": pd.Series([cell], dtype=object)}) for cell in (2**60 + 1, 0.5)]
    write_table(parts, tmp_path / "ids.parquet")
    assert pd.read_parquet(tmp_path / "ids.parquet").id.tolist() == [str(2**60 + 1), "0.5"]
