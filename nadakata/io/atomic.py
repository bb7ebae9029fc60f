"""Outputs that appear whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nadakata.core.errors import NadakataError, RunError, UsageError
from nadakata.io.drafts import staging, sweep
from nadakata.io.locks import Lock, locking
from nadakata.io.switching import NEW, files_in, settle, switch

_TURN, _TURN_SECONDS = ".nadakata-turn", 60
_WRONG_PATH = {
    errno.EACCES,
    errno.EEXIST,
    errno.EISDIR,
    errno.ENAMETOOLONG,
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EPERM,
    errno.EROFS,
}


def check_writable(path: str | Path, *, folder: bool = False) -> None:
    """Raise UsageError unless a file, or a folder, can be written at `path`. Creates nothing."""
    target = Path(path).expanduser().absolute()
    with _explained(path):
        if target.exists() and target.is_dir() != folder:
            found, wanted = ("file", "folder") if folder else ("folder", "file")
            raise UsageError(f"Cannot write {path}: it is a {found}. Name a {wanted}.")
        home = target if folder else target.parent
        nearest = next(parent for parent in (home, *home.parents) if parent.exists())
        if not nearest.is_dir():
            raise UsageError(f"Cannot write {path}: {nearest} is a file, not a folder.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise UsageError(f"Cannot write {path}: no permission to write in {nearest}.")


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path with the same extension, which becomes `path` if the block succeeds."""
    check_writable(path)
    target = Path(path).expanduser().resolve()
    with _explained(path), staging(target.parent) as stage:
        draft = stage / NEW / f"draft{Path(path).suffix}"
        with _named(draft, path):
            yield draft
        _seal(draft, target)
        draft.replace(target)


@contextmanager
def atomic_folder(path: str | Path, *, replaces: Iterable[str] = ()) -> Iterator[Path]:
    """Yield an empty folder, whose files all appear in `path` at one instant if the block succeeds.

    `path` may exist, even as the working folder: it is never swapped or emptied, and its other files stay.
    `replaces` names files of an earlier output that must go even if the block writes no new version.
    Readers need do nothing: after a kill they find all the old files or all the new. Only on a file system
    without links (FAT, or Windows outside developer mode) are the finished files renamed one by one.
    """
    check_writable(path, folder=True)
    target = Path(path).expanduser().resolve()
    sweep(target.parent)
    with _explained(path), staging(target if target.exists() else target.parent) as stage:
        with _named(stage / NEW, path):
            yield stage / NEW
        for name in files_in(stage / NEW):
            check_writable(target / name)
            _seal(stage / NEW / name, target / name)
        if stage.parent == target:
            _switch_in_turn(stage, replaces)
        elif not _became(stage / NEW, target):
            with staging(target) as inside:
                shutil.copytree(stage / NEW, inside / NEW, copy_function=shutil.move, dirs_exist_ok=True)
                _switch_in_turn(inside, replaces)


@contextmanager
def taking_turns(folder: Path) -> Iterator[None]:
    """Run the block while no other run is in such a block for `folder`."""
    with locking(folder / _TURN, wait_seconds=_TURN_SECONDS) as lock:
        if lock is Lock.BUSY:
            raise RunError(f"Cannot write {folder}: another run is writing there, and seems to be stopped.")
        try:
            yield
        finally:
            with suppress(OSError):
                (folder / _TURN).unlink()


def _became(draft: Path, target: Path) -> bool:
    """False if another run has made `target` meanwhile."""
    try:
        draft.rename(target)
    except OSError:
        if not target.is_dir():
            raise
        return False
    return True


def _switch_in_turn(stage: Path, replaces: Iterable[str]) -> None:
    """Two runs that switched at once would mix their files."""
    with taking_turns(stage.parent):
        try:
            earlier = [Path(name) for name in replaces if (stage.parent / name).is_file()]
            switch(stage, {*files_in(stage / NEW), *earlier})
        finally:
            settle(stage)


def _seal(draft: Path, target: Path) -> None:
    """Get the draft onto the disk, and keep it as private as the file that it replaces."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    with suppress(OSError):
        shutil.copymode(target, draft)


@contextmanager
def _named(draft: Path, path: str | Path) -> Iterator[None]:
    """Errors name `path`, since users know no drafts."""
    try:
        yield
    except NadakataError as error:
        error.args = (str(error).replace(str(draft), str(Path(path))),)
        raise


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = UsageError if error.errno in _WRONG_PATH else RunError
        raise kind(f"Cannot write {path}: {error.strerror or error}.") from error
