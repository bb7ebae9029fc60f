"""Ctrl-C, kills and a reader that leaves."""

import os
import signal

import pytest

import nadakata
from nadakata.io.atomic import scratch_folder
from tests.faults.causing import (
    Ended,
    Running,
    contents,
    entries,
    held_at,
    is_gone,
    leftovers,
    run,
    wait_for,
)

QUIETLY_INTERRUPTED = Ended(130, "", "")


def interrupted(tmp_path, event, text, *arguments):
    with Running(*arguments, program=held_at(tmp_path / "held", event, text)) as running:
        running.wait_for((tmp_path / "held").exists)
        running.ctrl_c()
        return running.ended()


@pytest.mark.parametrize("module", ["'typer'", "'numpy."])
def test_ctrl_c_during_the_imports(tmp_path, texts, module):
    ended = interrupted(tmp_path, "import", module, "train", texts[0], "--out", tmp_path / "model")
    assert ended == QUIETLY_INTERRUPTED


def test_ctrl_c_does_not_wait_for_a_models_pass(tmp_path, examples):
    censoring = ("censor", examples / "audio/call-01.opus", "--asr", "openai/whisper-tiny", "--jobs", 1)
    ended = interrupted(tmp_path, "thread", "whisper/encoder.py", *censoring, "--out", tmp_path / "a.wav")
    assert ended == QUIETLY_INTERRUPTED
    assert not (tmp_path / "a.wav").exists()


def test_ctrl_c_does_not_wait_for_a_forest(tmp_path, texts):
    ranking = ("rank", texts[0], "--set", "bow-word-1", "--folds", 2, "--jobs", 1, "--out", tmp_path / "out")
    assert interrupted(tmp_path, "thread", "sklearn/tree", *ranking) == QUIETLY_INTERRUPTED


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_a_stopped_run_leaves_no_worker_and_the_next_continues(tmp_path, cache, much_speech, number, status):
    out, program = tmp_path / "out.csv", held_at(tmp_path / "held", "os.rename", "entries-v1", skip=50)
    with Running(*much_speech.command(out, jobs=2), program=program) as running:
        running.wait_for((tmp_path / "held").exists)
        workers = running.workers()
        workers[0].suspend()  # It can no longer notice by itself.
        os.killpg(running.process.pid, number)
        ended = running.ended()
    assert (ended.status, "Traceback" in ended.err, out.exists()) == (status, False, False)
    wait_for(lambda: all(map(is_gone, workers)), "the workers' end")
    finished = entries(cache)
    assert len(finished) > 20
    assert much_speech.is_right_in(out)
    assert finished.items() <= entries(cache).items()
    assert not any((cache / "entries-v1/drafts").iterdir())


def test_a_kill_while_saving_keeps_the_earlier_model_and_the_next_run_tidies_up(tmp_path, texts):
    (sheet, recipe), out = texts, tmp_path / "model"
    nadakata.train(sheet, recipe=recipe, folds=2, out=out)
    earlier, program = contents(out), held_at(tmp_path / "held", "open", "new/report.html")
    with Running("train", sheet, "--recipe", recipe, "--folds", 3, "--out", out, program=program) as running:
        running.wait_for((tmp_path / "held").exists)
    assert contents(out) == earlier
    assert [stage.stat().st_mode & 0o077 for stage in leftovers(out)] == [0]
    nadakata.train(sheet, recipe=recipe, folds=3, out=out)
    assert (contents(out).keys(), leftovers(tmp_path)) == (earlier.keys(), [])
    assert contents(out) != earlier


def test_a_killed_comparison_keeps_its_finished_fits(tmp_path, cache, texts):
    (sheet, recipe), program = texts, held_at(tmp_path / "held", "os.rename", "entries-v1", skip=4)
    arguments = ("compare", sheet, "--recipe", recipe, "--jobs", 1, "--out", tmp_path / "out")
    with Running(*arguments, program=program) as running:
        running.wait_for((tmp_path / "held").exists)
    finished = entries(cache)
    continued = nadakata.compare(sheet, [recipe], jobs=1)
    assert finished and finished.items() < entries(cache).items()
    assert continued.predictions.equals(nadakata.compare(sheet, [recipe], jobs=1, cache=False).predictions)


def test_temporary_files_stay_while_their_run_lives_and_go_after_its_kill(tmp_path, monkeypatch):
    source = (
        "import time; from nadakata.io.atomic import scratch_folder\n"
        "with scratch_folder() as folder: (folder / 'speech.wav').touch(); time.sleep(600)"
    )
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with Running(program=("-c", source), env={"TMPDIR": tmp_path}) as running:
        (file,) = running.wait_for(lambda: list(tmp_path.rglob("speech.wav")))
        with scratch_folder():
            assert file.exists()
    with scratch_folder():
        assert not file.exists()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [["--help"], ["cache"], ["recipes"]])
def test_a_closed_pipe_ends_quietly(arguments):
    reading, writing = os.pipe()
    os.close(reading)
    ended = run(*arguments, stdout=writing)
    os.close(writing)
    assert ended == Ended(141, "", "")
