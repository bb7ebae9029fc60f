"""A wheel built from the sdist, and a git URL. test_walkthrough.py runs a whole study from that wheel."""

import shutil

import pandas as pd
import pytest

from tests.manual.pages import ROOT, shell


def package_files(folder):
    files = (file for file in (folder / "nadakata").rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix() for file in files if "__pycache__" not in file.parts}


@pytest.mark.parametrize("installed", ["from_wheel", "from_git"])
def test_every_file_of_the_package_ships(installed, request):
    assert package_files(request.getfixturevalue(installed)) == package_files(ROOT)


def test_the_git_copy_reads_its_probes_and_word_lists(from_git, examples, tmp_path):
    shutil.copy(examples / "new" / "new-3.opus", tmp_path / "call.opus")
    (tmp_path / "call.txt").write_text("Pay the money now, you stupid asshole!")
    run = shell(from_git, tmp_path, HF_ASSETS_CACHE=str(tmp_path / "tails"))
    run("nadakata censor call.opus --out clean.wav --align --language en --no-cache")
    assert pd.read_csv(tmp_path / "clean.wav.cuts.csv").word.tolist() == ["asshole"]
    assert any((tmp_path / "tails").iterdir())
