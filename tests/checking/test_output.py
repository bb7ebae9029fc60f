import io
import os
import pty
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest
from typer.testing import CliRunner

import nadakata
from nadakata.cli.app import app

READERS = {
    "csv": pd.read_csv,
    "jsonl": partial(pd.read_json, lines=True),
    "parquet": pd.read_parquet,
    "xlsx": partial(pd.read_excel, engine="calamine"),
}


@pytest.fixture
def saved(sheet, tmp_path):
    """With a title and an empty line above the header, and a missing file on line 6."""
    sheet.loc[2, "file"] = "<b>[red]\x1b[2J=gone.wav"
    (tmp_path / "calls.csv").write_text("Calls of May\n\n" + sheet.to_csv(index=False))
    return tmp_path / "calls.csv"


def run(*arguments):
    return CliRunner().invoke(app, ["check", "--jobs", "1", *map(str, arguments)])


def test_a_clean_sheet_gets_a_short_account_and_no_model_is_loaded(examples):
    command = [sys.executable, "-X", "importtime", "-m", "nadakata", "check", examples / "manifest.csv"]
    reader, writer = pty.openpty()
    result = subprocess.run([*command, "--no-cache"], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    lines = os.read(reader, 9999).decode().splitlines()
    os.close(reader)
    assert result.returncode == 0
    assert lines[:2] == ["40 rows, 2 min of audio, 6 speakers.", "2 classes: 'clean' 20, 'toxic' 20."]
    assert len(lines) == 3 and "No problems found." in lines[2]
    modules = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "av" in modules and not modules & {"torch", "onnxruntime", "sklearn", "scipy"}


def test_a_pipe_gets_csv_with_the_sheets_own_line_numbers(saved):
    result = run(saved)
    table = pd.read_csv(io.StringIO(result.stdout))
    assert result.exit_code == 1
    assert table[["severity", "kind", "sheet", "row"]].values.tolist() == [
        ["error", "missing-file", str(saved), 6]
    ]
    assert "line 6 (" in result.stderr and "1 row would fail" in result.stderr and "\x1b" not in result.stderr


def test_a_terminal_shows_users_text_as_text(saved, monkeypatch, tmp_path):
    monkeypatch.setenv("FORCE_COLOR", "1")
    shown = run(saved, "--out", tmp_path / "found.csv").stdout
    assert "<b>[red]" in shown and "\x1b[2J" not in shown and "\x1b[1" in shown


def test_warnings_fail_only_a_strict_check(sheet, tmp_path):
    sheet.drop(columns="speaker").to_csv(tmp_path / "a.csv", index=False)
    assert [run(tmp_path / "a.csv", *strict).exit_code for strict in ([], ["--strict"])] == [0, 1]


@pytest.mark.parametrize("suffix", READERS)
def test_out_takes_every_format_with_and_without_findings(suffix, saved, examples, tmp_path):
    read, out = READERS[suffix], tmp_path / f"found.{suffix}"
    nadakata.check(saved, out=out, jobs=1)
    assert read(out).row.tolist() == [6]
    nadakata.check(examples / "manifest.csv", out=out, jobs=1)
    assert read(out).empty


def test_out_may_not_be_the_sheet(saved):
    with pytest.raises(nadakata.UsageError, match="would be overwritten"):
        nadakata.check(saved, out=saved)


def test_a_notebook_shows_users_text_as_text(saved):
    page = nadakata.check(saved, jobs=1)._repr_html_()
    assert "&lt;b&gt;[red]" in page and "The file is missing in 1 row." in page


def test_rows_of_several_sheets_and_of_class_folders_are_named(sheet, saved, tmp_path):
    sheet[:1].to_excel(tmp_path / "more.xlsx", index=False)
    assert f"{tmp_path / 'more.xlsx'}, row 2 (" in str(
        nadakata.check([saved, tmp_path / "more.xlsx"], jobs=1)
    )
    for row, (file, label) in enumerate(zip(sheet.file[3:], sheet.label[3:], strict=True)):
        (tmp_path / "all" / label).mkdir(parents=True, exist_ok=True)
        (tmp_path / "all" / label / f"{row}.flac").symlink_to(file)
    (empty := tmp_path / "all" / "anger" / "empty.wav").touch()
    checkup = nadakata.check(tmp_path / "all", jobs=1)
    assert set(checkup.summary["classes"]) == {"anger", "neutral"}
    assert checkup.findings.rows[0] == [str(empty)]
    assert f"{empty}: the file is empty" in str(checkup)


def test_every_awkward_table_gives_the_clean_ones_findings(awkward):
    def findings(name):
        return nadakata.check(awkward / "tables" / name, jobs=1).findings[["kind", "message", "count"]]

    for name in {file.name for file in (awkward / "tables").iterdir()} - {"refuse-extra-comma.csv"}:
        pd.testing.assert_frame_equal(findings(name), findings("clean.csv"), obj=name)
    with pytest.raises(nadakata.UsageError, match="line 2"):
        findings("refuse-extra-comma.csv")
