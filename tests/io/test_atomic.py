import errno
import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from nadakata.core.errors import RunError, UsageError
from nadakata.io.atomic import atomic_file, atomic_folder

OLD = {"model.json": "old", "sub/weights": "old", "stale.csv": "old", "mine.txt": "mine"}
NEW = {"model.json": "new", "sub/weights": "new", "added.csv": "new", "mine.txt": "mine"}

KILLED_SAVE = """
import os, signal, sys
from nadakata.io.atomic import atomic_folder
left = int(sys.argv[1])
def count(event, _):
    global left
    if event in ("os.rename", "os.link", "os.symlink", "os.remove", "os.rmdir"):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(count)
with atomic_folder(".", replaces=["stale.csv"]) as draft:
    (draft / "sub").mkdir()
    for name in ("model.json", "sub/weights", "added.csv"):
        (draft / name).write_text("new")
"""


def fill(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def view(folder):
    return {name: (folder / name).read_text() for name in OLD | NEW if (folder / name).exists()}


def save(folder):
    with atomic_folder(folder, replaces=["stale.csv"]) as draft:
        fill(draft, {name: text for name, text in NEW.items() if text == "new"})


def assert_only_plain_files(folder, files):
    assert view(folder) == files
    assert {str(path.relative_to(folder)) for path in folder.rglob("*")} == {*files, "sub"}
    assert not any(path.is_symlink() for path in folder.rglob("*"))


def test_a_kill_at_every_step_leaves_all_the_old_files_or_all_the_new(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    seen = []
    for step in itertools.count():
        folder = tmp_path / str(step)
        fill(folder, OLD)
        run = subprocess.run([sys.executable, "-c", KILLED_SAVE, str(step)], cwd=folder, env=environment)
        if run.returncode != -signal.SIGKILL:
            break
        seen.append([OLD, NEW].index(view(folder)))
        save(folder)
        assert_only_plain_files(folder, NEW)
    assert (run.returncode, seen, set(seen)) == (0, sorted(seen), {0, 1})
    assert_only_plain_files(folder, NEW)


@pytest.mark.parametrize("step", range(5))
def test_an_interrupt_while_switching_restores_the_old_files(tmp_path, monkeypatch, step):
    calls, replace = itertools.count(), Path.replace

    def interrupted(*paths):
        if next(calls) == step:
            raise KeyboardInterrupt
        return replace(*paths)

    fill(tmp_path, OLD)
    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save(tmp_path)
    assert_only_plain_files(tmp_path, OLD)


def test_a_file_system_without_links(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    fill(tmp_path, OLD)
    monkeypatch.setattr(Path, "symlink_to", refuse)
    save(tmp_path)
    assert_only_plain_files(tmp_path, NEW)


def test_a_new_folder_appears_only_when_complete(tmp_path):
    with atomic_folder(tmp_path / "a/b") as draft:
        fill(draft, NEW)
        assert not (tmp_path / "a/b").exists()
    assert_only_plain_files(tmp_path / "a/b", NEW)
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["b"]


def test_a_full_disk_is_a_run_error_and_changes_nothing(tmp_path):
    fill(tmp_path, OLD)
    for writing in (atomic_folder(tmp_path), atomic_file(tmp_path / "model.json")):
        with pytest.raises(RunError, match="No space left"), writing as draft:
            (draft / "model.json" if draft.is_dir() else draft).write_text("half")
            raise OSError(errno.ENOSPC, "No space left on device")
    assert_only_plain_files(tmp_path, OLD)


def test_a_replaced_file_stays_as_private_as_it_was(tmp_path):
    (tmp_path / "a.csv").touch(mode=0o600)
    with atomic_file(tmp_path / "a.csv") as draft:
        draft.write_text("new")
    assert ((tmp_path / "a.csv").read_text(), (tmp_path / "a.csv").stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("writer", "name", "cause"),
    [
        (atomic_file, "sub", "is a folder"),
        (atomic_folder, "mine.txt", "is a file"),
        (atomic_file, "mine.txt/a.csv", "not a folder"),
        (atomic_file, "a" * 300, "too long"),
    ],
)
def test_a_wrong_path_is_a_usage_error(tmp_path, writer, name, cause):
    fill(tmp_path, OLD)
    with pytest.raises(UsageError, match=cause), writer(tmp_path / name):
        pytest.fail("The block must not run.")
