"""Full and read-only disks."""

import shutil
from pathlib import Path

import optuna
import pytest

import nadakata
from tests.faults.causing import Running, contents, held_at, leftovers, run, small_disk

FULL = "No space left on device"


@pytest.fixture
def disk(tmp_path):
    with small_disk(tmp_path / "disk") as disk:
        yield disk


def test_a_full_disk_under_the_output_keeps_the_earlier_result(tmp_path, disk, texts):
    sheet, recipe = texts
    nadakata.train(sheet, recipe=recipe, folds=2, out=tmp_path / "model")
    shutil.copytree(tmp_path / "model", disk.seen / "model")
    disk.fill(leave=20_000)
    ended = run("train", sheet, "--recipe", recipe, "--folds", 3, "--out", disk.path / "model", disk=disk)
    assert ended.status == 3
    assert ended.err.startswith(f"Error: Cannot write {disk.path / 'model'}") and FULL in ended.err
    assert ".nadakata" not in ended.err
    assert (contents(disk.seen / "model"), leftovers(disk.seen)) == (contents(tmp_path / "model"), [])


def test_a_full_disk_under_a_censored_recording(tmp_path, disk, examples):
    (tmp_path / "cuts.csv").write_text("word,start,end\nx,0.2,0.5\n")
    (disk.seen / "clean.wav").write_text("earlier")
    disk.fill(leave=20_000)
    recording, out = examples / "audio/call-01.opus", disk.path / "clean.wav"
    ended = run("censor", recording, "--cuts", tmp_path / "cuts.csv", "--out", out, disk=disk)
    assert (ended.status, ended.err) == (3, f"Error: Cannot write {out}: {FULL}.\n")
    assert (contents(disk.seen)["clean.wav"], leftovers(disk.seen)) == (b"earlier", [])


def test_a_full_disk_under_stdout():
    with Path("/dev/full").open("w") as full:
        ended = run("cache", stdout=full)
    assert (ended.status, ended.err) == (3, f"Error: Cannot write the output: {FULL}.\n")


def test_a_full_disk_under_temporary_files(tmp_path, disk, texts):
    """A workbook's rows wait in a temporary file."""
    source = (
        "import nadakata, sys\n"
        "try: nadakata.score(sys.argv[1], model='scam-id', out=sys.argv[2], jobs=1)\n"
        "except nadakata.RunError as error: print(error)"
    )
    disk.fill(leave=8_192)
    ended = run(texts[0], tmp_path / "out.xlsx", program=("-c", source), env={"TMPDIR": disk.path}, disk=disk)
    assert f"{disk.path}: {FULL}. Set TMPDIR" in ended.out, ended
    assert not leftovers(disk.seen)


def test_a_disk_that_fills_under_a_study_loses_no_trial(tmp_path, disk, texts):
    sheet, recipe = texts
    options = {"recipe": recipe, "trials": 6, "folds": 2, "jobs": 1, "sampler": "random"}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    # The worker is sent its features, and then each trial, as a pickle whose answer is loaded here.
    program = held_at(tmp_path / "held", "pickle.find_class", "'TrialResult'", skip=3)
    with Running(
        "tune", sheet, *arguments, "--out", disk.path / "study", disk=disk, program=program
    ) as running:
        running.wait_for((tmp_path / "held").exists)
        disk.fill()
        (tmp_path / "held").unlink()
        ended = running.ended()
    assert (ended.status, "study.db: database or disk is full" in ended.err) == (3, True), ended
    moved = shutil.copytree(disk.seen / "study", tmp_path / "study")

    def finished():
        trials = optuna.load_study(study_name="nadakata", storage=f"sqlite:///{moved}/study.db").trials
        return {(one.number, one.datetime_complete) for one in trials if one.state.is_finished()}

    before = finished()
    nadakata.tune(sheet, out=moved, **options)
    assert (len(before), len(finished()), before < finished()) == (3, 6, True)


def test_a_full_disk_under_the_cache_gives_one_warning_and_the_right_result(tmp_path, disk, speech):
    disk.fill(leave=60_000)
    ended = run(*speech.command(tmp_path / "out.csv"), env={"NADAKATA_CACHE": disk.path / "c"}, disk=disk)
    assert (ended.status, ended.err.count(FULL), ended.err.count("\n")) == (0, 1, 1)
    assert (tmp_path / "out.csv").read_bytes() == speech.right
    assert not any((disk.seen / "c/entries-v1/drafts").iterdir())


def test_a_read_only_cache_is_read_and_gives_one_warning_when_it_lacks_something(
    tmp_path, cache, disk, speech
):
    assert speech.is_right_in(tmp_path / "first.csv")
    shutil.copytree(cache, disk.seen / "whole")
    shutil.copytree(cache, disk.seen / "partial", ignore=shutil.ignore_patterns("[0-7]?"))
    disk.make_read_only()
    for name, warnings in [("whole", 0), ("partial", 1)]:
        out = tmp_path / f"{name}.csv"
        ended = run(*speech.command(out), env={"NADAKATA_CACHE": disk.path / name}, disk=disk)
        assert (ended.status, ended.err.count("Read-only file system")) == (0, warnings)
        assert out.read_bytes() == speech.right
    ended = run("cache", "--clear", env={"NADAKATA_CACHE": disk.path / "whole"}, disk=disk)
    assert (ended.status, "Read-only file system" in ended.err) == (3, True)
