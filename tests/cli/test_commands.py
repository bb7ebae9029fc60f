import io
import json
import os
import pty
import subprocess
import sys

import pandas as pd
import pytest

import nadakata
from tests.faults.causing import run_here

TINY = ("--asr", "openai/whisper-tiny")


def run(*arguments, flags=(), **keywords):
    command = [sys.executable, *flags, "-m", "nadakata", *map(str, arguments)]
    return subprocess.run(
        command, text=True, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | keywords
    )


def imported(*arguments):
    result = run(*arguments, flags=["-X", "importtime"])
    assert result.returncode == 0
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


@pytest.fixture(scope="module")
def model(examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli") / "model"
    ended = run_here("train", examples / "manifest.csv", "--out", folder, *TINY)
    assert ended.status == 0, ended.err
    assert "report.html" in ended.out
    return folder


def test_help_imports_neither_torch_nor_pandas():
    modules = imported("--help")
    assert "typer" in modules
    assert not {"torch", "pandas"} & modules


def test_train_writes_its_files_and_a_repeat_needs_no_torch(model, examples):
    names = {"model.json", "weights.safetensors", "metrics.json", "report.html", "predictions.csv", "plots"}
    names.add("training_rows.json")
    assert {file.name for file in model.glob("[!.]*")} == names
    assert json.loads((model / "metrics.json").read_text())["validation"]["speakers_apart"]
    assert "torch" not in imported("train", examples / "manifest.csv", "--out", model, *TINY)


def test_a_pipe_gets_csv_and_a_failed_row_gives_status_1(model, examples, tmp_path):
    (tmp_path / "empty.wav").touch()
    ended = run_here("score", examples / "new", tmp_path / "empty.wav", "--model", model)
    scores = pd.read_csv(io.StringIO(ended.out))
    assert ended.status == 1
    assert scores.p_toxic.notna().tolist() == [True] * 5 + [False]
    assert "empty.wav" in scores.error[5]
    assert "1 row failed" in ended.err


def test_a_model_listens_for_the_languages_that_it_was_trained_on(model, examples):
    assert nadakata.load(model).description.languages == ["id", "en"]
    given = pd.DataFrame({"file": sorted((examples / "new").iterdir())}, index=[9, 2, 5, 4, 7])
    scores = nadakata.score(given, model=model)
    assert scores.text.equals(nadakata.transcribe(given, asr=TINY[1], language="id,en").text)


def test_a_terminal_gets_a_table_in_which_text_stays_text(model, tmp_path):
    (tmp_path / "texts.csv").write_text("text\n[/bold] \x1b]0;x\x07 pay\n")
    screen, terminal = pty.openpty()
    result = run(
        "score",
        tmp_path / "texts.csv",
        "--model",
        model,
        stdout=terminal,
        env=os.environ | {"COLUMNS": "200"},
    )
    shown = os.read(screen, 65_536).decode()
    assert result.returncode == 0
    assert "│ [/bold]" in shown
    assert "\x1b]" not in shown


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["transcribe", "nowhere.wav"], "nowhere.wav"),
        (["transcribe", "new", "--out", "x.docx"], ".docx"),
        (["transcribe", "new", "--hints", "missing.txt"], "missing.txt"),
        (["transcribe", "new", "--device", "cuda:99"], "cuda:99"),
        (["transcribe", "new", "--jobs", "0"], "--jobs"),
        (["transcribe", "manifest.csv", "--out", "manifest.csv"], "is an input"),
        (["features", "new", "--set", "prosdy"], "Did you mean 'prosody'"),
        (["train", "manifest.csv", "--out", "model", "--recipe", "defalt"], "Did you mean 'default'"),
        (["score", "new", "--model", "new"], "model"),
    ],
)
def test_a_mistake_gives_status_2_and_no_traceback(examples, tmp_path, monkeypatch, arguments, named):
    (tmp_path / "new").symlink_to(examples / "new")
    (tmp_path / "manifest.csv").write_bytes((examples / "manifest.csv").read_bytes())
    monkeypatch.chdir(tmp_path)
    ended = run_here(*arguments)
    assert ended.status == 2
    assert named in ended.err
    assert "Traceback" not in ended.err
