"""Two runs on one cache, or on one output."""

import time
from contextlib import ExitStack

import pandas as pd
import pytest

import nadakata
from nadakata.io.atomic import atomic_folder
from tests.faults.causing import Ended, Running, contents, disk_use, held_at, leftovers, run

FILLING = """
import sys
from nadakata.io.cache import Cache
cache = Cache()
for number in range(1500):
    value = number.to_bytes(2) * 5000
    cache.put(f"{sys.argv[1]}{number}", value)
    assert {cache.get(f"{run}{number}") for run in "ab"} <= {value, None}
"""
SAVING = """
import sys
from nadakata.io.atomic import atomic_folder
for _ in range(40):
    with atomic_folder(sys.argv[1]) as draft:
        for name in "abcdef":
            (draft / name).write_text(sys.argv[2])
"""


def test_two_runs_on_one_cache_are_both_right_even_if_it_is_cleared(tmp_path, speech):
    program = held_at(tmp_path / "held", "os.rename", "entries-v1", skip=15)
    with Running(*speech.command(tmp_path / "a.csv"), program=program) as first:
        first.wait_for((tmp_path / "held").exists)
        assert speech.is_right_in(tmp_path / "b.csv")
        assert nadakata.cache(clear=True).entries == 0
        (tmp_path / "held").unlink()
        assert first.ended() == Ended(0, "", "")
    assert (tmp_path / "a.csv").read_bytes() == speech.right


def test_two_runs_hold_one_limit(cache):
    with ExitStack() as stack:
        env = {"NADAKATA_CACHE_SIZE": "5MB"}
        runs = [stack.enter_context(Running(name, program=("-c", FILLING), env=env)) for name in "ab"]
        while any(one.process.poll() is None for one in runs):
            assert paused_use(cache, runs) <= 5e6
        assert [(one.ended().status, "cannot" in one.ended().err) for one in runs] == [(0, False)] * 2
    assert 3e6 < disk_use(cache) <= 5e6


def paused_use(cache, runs):
    """`du` would add files that never stood there together."""
    living = [one.process for one in runs if one.process.poll() is None]
    for process in living:
        process.suspend()
    used = disk_use(cache)
    for process in living:
        process.resume()
    time.sleep(0.03)
    return used


def test_two_runs_never_mix_their_files_in_one_folder(tmp_path):
    out = tmp_path / "out"
    with Running(out, "1", program=("-c", SAVING)) as first:
        assert run(out, "2", program=("-c", SAVING)) == first.ended() == Ended(0, "", "")
    assert (len(contents(out)), len(set(contents(out).values())), leftovers(tmp_path)) == (6, 1, [])
    assert not any(file.is_symlink() for file in out.iterdir())


def test_the_later_of_two_runs_that_create_one_folder_replaces_the_earlier(tmp_path):
    with atomic_folder(tmp_path / "out") as later:
        (later / "plots").mkdir()
        (later / "plots/a").write_text("later")
        with atomic_folder(tmp_path / "out") as earlier:
            (earlier / "plots").mkdir()
            (earlier / "plots/a").write_text("earlier")
    assert (contents(tmp_path / "out"), leftovers(tmp_path)) == ({"plots/a": b"later"}, [])


def test_a_run_waits_for_its_turn_while_another_switches_the_folder(tmp_path, texts, monkeypatch):
    (sheet, recipe), out = texts, tmp_path / "model"
    nadakata.train(sheet, recipe=recipe, folds=2, out=out)
    earlier, program = contents(out), held_at(tmp_path / "held", "os.symlink", "current", skip=2)
    monkeypatch.setattr("nadakata.io.atomic._FOLDER_LOCK_SECONDS", 0.1)
    with Running("train", sheet, "--recipe", recipe, "--folds", 3, "--out", out, program=program) as first:
        first.wait_for((tmp_path / "held").exists)
        with pytest.raises(nadakata.RunError, match="another run is writing there"):
            nadakata.train(sheet, recipe=recipe, folds=4, out=out)
        assert contents(out) == earlier
        nadakata.load(out)
        (tmp_path / "held").unlink()
        assert first.ended().status == 0
    assert (pd.read_csv(out / "predictions.csv")["fold"].max(), leftovers(out)) == (3, [])
