"""Which earlier files `censor` replaces, and whose cuts it applies."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata import UsageError
from nadakata.censoring.cuts import Cut
from nadakata.io.provenance import RECORD
from nadakata.workflows import censor

CUTS = [Cut("damn", 0.2, 0.6, heard="damn", confidence=1.0), Cut("shit", 1.2, 1.7, None, None, "ship", 0.8)]


@pytest.fixture
def found(monkeypatch):
    """The cuts that are found in every recording. `found.runs` counts how often speech was recognised."""

    class Finder:
        cuts_, runs = CUTS, 0

        def __init__(self, *_, **__):
            Finder.runs += 1

        def cuts(self, _):
            return self.cuts_

        def read_whole(self, _):
            return True

    monkeypatch.setattr(censor, "CutFinder", Finder)
    return Finder


@pytest.fixture
def calls(tmp_path, write_wav, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, pitch in {"jan/001": 300, "jan/002": 400, "feb/001": 500}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_wav(tmp_path / f"{name}.wav", 0.3 * np.sin(2 * np.pi * pitch * np.arange(48_000) / 16_000))
    return tmp_path


@pytest.fixture(params=["recorded", "of 0.3"])
def earlier(request, calls, found):
    """The folder of an earlier run. Release 0.3 wrote the same files, and no record."""
    nadakata.censor("jan", out="clean")
    if request.param == "of 0.3":
        (calls / "clean" / RECORD).unlink()
    return calls / "clean"


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def refused(folder, message, *arguments, **options):
    before = contents(folder)
    with pytest.raises(UsageError, match=message):
        nadakata.censor(*arguments, **options)
    assert contents(folder) == before


def test_originals_in_the_output_folder_are_refused_before_any_work(calls, found):
    refused(calls, r"feb.001\.wav .*--overwrite", "jan", out="feb")
    assert found.runs == 0
    assert len(nadakata.censor("jan", out="feb", overwrite=True)) == 4
    refused(calls, "is an input", "jan", out="jan", overwrite=True)


def test_the_result_of_another_recording_of_the_same_name_stays(earlier):
    refused(earlier, r"clean.001\.wav", "feb", out="clean")
    refused(earlier, r"clean.001\.wav", "feb/001.wav", out="clean", cuts="clean")


def test_a_run_replaces_its_own_results_whatever_the_options_and_wherever_they_moved(earlier, found):
    before = contents(earlier)
    nadakata.censor("jan", out="clean")
    assert contents(earlier).items() >= before.items()
    os.rename("jan", "january")  # noqa: PTH104
    shutil.copytree("clean", "copy", copy_function=shutil.copy)
    found.cuts_ = CUTS[:1]
    nadakata.censor("january", out="copy", with_="beep")
    assert len(pd.read_csv("copy/001.wav.cuts.csv")) == 1


def test_other_cuts_replace_an_unedited_cuts_file(earlier, found):
    found.cuts_ = []
    assert nadakata.censor("jan", out="clean").empty


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text + "name,2.2,2.6,,,,\n",
        lambda text: text + "name,2.2,2.8,,,name,1\n",
        lambda text: text.rpartition("shit")[0],
        lambda text: text.replace("1.7", "2.5"),
        lambda text: text.replace(",", ";"),
    ],
    ids=["added", "copied", "deleted", "moved", "saved by Excel"],
)
def test_an_edited_cuts_file_stops_the_run_before_any_audio_is_written(earlier, edit):
    sheet = earlier / "002.wav.cuts.csv"
    sheet.write_text(edited := edit(original := sheet.read_text()))
    refused(earlier, "002.wav.cuts.csv was edited.*--cuts", "jan", out="clean", with_="beep")
    refused(earlier, "was edited", "jan/002.wav", out="clean/002.wav")
    nadakata.censor("jan", out="clean", cuts="clean")
    assert sheet.read_text() == edited
    os.utime(sheet, (0, sheet.stat().st_mtime - 30))
    refused(earlier, "was edited", "jan", out="clean")
    nadakata.censor("jan", out="clean", overwrite=True)
    assert sheet.read_text() == original


def test_a_recording_that_the_user_names_is_replaced_with_its_cuts_file(calls, found):
    for source in ("jan/001.wav", "jan/002.wav"):
        nadakata.censor(source, out="feb/001.wav")
    assert (calls / "feb/001.wav").read_bytes()[-999:] == (calls / "jan/002.wav").read_bytes()[-999:]


def starts(table):
    return {
        os.path.relpath(name): list(rows.start.dropna()) or rows.error.iloc[0]
        for name, rows in table.groupby("file")
    }


@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("001.wav", "002.wav"),
        ("jan/001.wav", "feb/001.wav"),
        ("D:\\calls\\jan\\001.WAV", "D:\\calls\\feb\\001.WAV"),
        ("jan/001.wav", "gone/001.wav"),
    ],
)
def test_of_a_table_for_several_files_a_recording_gets_its_own_cuts(calls, own, other):
    (calls / "cuts.csv").write_text(f"File,start,end\n{other},0.1,0.4\n{own},1,2\n{other},50,60\n")
    assert starts(nadakata.censor("jan/001.wav", out="a.wav", cuts="cuts.csv")) == {"jan/001.wav": [1]}


def test_the_table_that_censor_returns_can_be_applied_again(calls, found):
    table = nadakata.censor(["jan", "feb"], out="clean").drop([0, 2, 3, 5])
    table.loc[4, ["start", "end", "error"]] = None, None, "damaged"
    again = starts(nadakata.censor(["jan", "feb"], out="again", cuts=table))
    assert again["jan/001.wav"] == [1.2] and "damaged" in again["feb/001.wav"]
    assert (calls / "again/jan/002.wav").read_bytes() == (calls / "jan/002.wav").read_bytes()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("other.wav,1,2", "names 'other.wav', and never"),
        ("001.wav,1,2", "may be .*jan.001.wav or .*feb.001.wav"),
        ("002.wav,1,2\nfeb/001.wav,1,2\n,2,3", "line 4: the cut names no file"),
    ],
)
def test_a_table_that_leaves_it_open_whose_cuts_they_are_is_refused(calls, rows, message):
    (calls / "cuts.csv").write_text(f"file,start,end\n{rows}\n")
    refused(calls, message, ["jan", "feb"], out="clean", cuts="cuts.csv")


def test_a_mistyped_name_passes_no_recording_as_clean(calls):
    table = pd.DataFrame({"file": ["001.wav", "02.wav"], "start": 1, "end": 2})
    assert "unknown '02.wav'" in starts(nadakata.censor("jan", out="clean", cuts=table))["jan/002.wav"]
