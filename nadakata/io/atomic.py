"""Outputs that appear whole or not at all, and temporary files that never outlive the next run.

Unfinished files lie in a stage: a hidden, private folder that is locked while its run lives.
"""

import errno
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nadakata.core.errors import NadakataError, RunError, UsageError
from nadakata.io.locks import Lock, locking

_FOLDER_LOCK, _FOLDER_LOCK_SECONDS = ".nadakata-turn", 60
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

_STAGE = re.compile(r"\.nadakata-[0-9a-f]{12}")
_LOCK = "lock"
_WAIT_SECONDS = 10
_FULL_BYTES = 2**20
# Such folders are swept once, or writing many files into one would take quadratic time.
_CROWDED_NAMES = 500
_crowded: set[Path] = set()

NEW, _OLD, _CURRENT = "new", "old", "current"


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
    remove_abandoned(target.parent)
    with _explained(path), staging(target if target.exists() else target.parent) as stage:
        with _named(stage / NEW, path):
            yield stage / NEW
        for name in files_in(stage / NEW):
            check_writable(target / name)
            _seal(stage / NEW / name, target / name)
        if stage.parent == target:
            _swap_under_lock(stage, replaces)
        elif not _renamed_to(stage / NEW, target):
            with staging(target) as inside:
                shutil.copytree(stage / NEW, inside / NEW, copy_function=shutil.move, dirs_exist_ok=True)
                _swap_under_lock(inside, replaces)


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
def folder_lock(folder: Path) -> Iterator[None]:
    """Hold the lock of `folder` during the block, so that runs take turns to write there."""
    with locking(folder / _FOLDER_LOCK, wait_seconds=_FOLDER_LOCK_SECONDS) as lock:
        if lock is Lock.BUSY:
            raise RunError(f"Cannot write {folder}: another run is writing there, and seems to be stopped.")
        try:
            yield
        finally:
            with suppress(OSError):
                (folder / _FOLDER_LOCK).unlink()


def _renamed_to(draft: Path, target: Path) -> bool:
    """Rename the draft. False if another run has made `target` meanwhile."""
    try:
        draft.rename(target)
    except OSError:
        if not target.is_dir():
            raise
        return False
    return True


def _swap_under_lock(stage: Path, replaces: Iterable[str]) -> None:
    """Swap the staged files in. Two runs that swapped at once would mix their files."""
    with folder_lock(stage.parent):
        try:
            earlier = [Path(name) for name in replaces if (stage.parent / name).is_file()]
            swap(stage, {*files_in(stage / NEW), *earlier})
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
    """Make errors name `path`, since users know no drafts."""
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


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Yield a stage in `folder` that holds an empty folder `NEW`. Its lock shows that its run is alive."""
    remove_abandoned(folder)
    stage = folder / f".nadakata-{secrets.token_hex(6)}"
    try:
        stage.mkdir(mode=0o700, parents=True)
        with locking(stage / _LOCK, wait_seconds=_WAIT_SECONDS):
            (stage / NEW).mkdir(parents=True)
            yield stage
    finally:
        _remove(stage)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield an empty folder in the system's temporary folder."""
    home = Path(tempfile.gettempdir())
    with _naming_if_full(home), staging(home) as stage, _naming_if_full(home):
        yield stage / NEW


@contextmanager
def _naming_if_full(home: Path) -> Iterator[None]:
    """The block may write to other disks too, so this looks before the stage's room is given back."""
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOSPC or shutil.disk_usage(home).free > _FULL_BYTES:
            raise
        raise RunError(
            f"Cannot write temporary files in {home}: {error.strerror}. Set TMPDIR to another folder."
        ) from error


def remove_abandoned(folder: Path) -> None:
    """Remove the stages that this user's killed runs left in `folder`."""
    if folder in _crowded:
        return
    try:
        names = os.listdir(folder)  # noqa: PTH208
    except OSError:
        return
    if len(names) > _CROWDED_NAMES:
        _crowded.add(folder)
    for name in filter(_STAGE.fullmatch, names):
        with suppress(OSError):
            _remove_if_abandoned(folder / name)


def _remove_if_abandoned(stage: Path) -> None:
    if (
        stage.is_symlink()
        or not stage.is_dir()
        or (os.name == "posix" and stage.stat().st_uid != os.geteuid())
    ):
        return
    with locking(stage / _LOCK, wait_seconds=0) as lock:
        if lock is Lock.HELD:
            _remove(stage)


def _remove(stage: Path) -> None:
    """Delete a stage. If settling fails the stage stays, since the outputs are links into it."""
    with suppress(OSError):
        settle(stage)
        shutil.rmtree(stage, ignore_errors=True)


def files_in(folder: Path) -> list[Path]:
    """The relative paths of all the files under `folder`."""
    return [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]


def swap(stage: Path, names: Iterable[Path]) -> None:
    """Replace `names` in the stage's parent at one instant. Call `settle` afterwards.

    Each name is first made a link that runs through the stage's link `current`, which shows the old files.
    One rename then turns that to the new ones. A name without a new file goes.
    """
    target, names = stage.parent, sorted(names)
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
    try:
        (stage / _CURRENT).symlink_to(_OLD, target_is_directory=True)
        for name in names:
            if (target / name).exists():
                (stage / _OLD / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / _OLD / name).hardlink_to((target / name).resolve())
        stage.chmod(0o711)  # Other users may read the outputs, and will do so through the stage.
    except OSError:
        for name in names:
            _move(stage / NEW / name, target / name)
        return
    for name in names:
        _put_link(stage, target / name, _route(stage, name))
    _put_link(stage, stage / _CURRENT, Path(NEW))


def settle(stage: Path) -> None:
    """Put in place of each link the file that it shows, however far the swap got."""
    if not (stage / _CURRENT).is_symlink():
        return
    for name in {*files_in(stage / _OLD), *files_in(stage / NEW)}:
        link = stage.parent / name
        if link.is_symlink() and link.readlink() == _route(stage, name):
            _move(stage / _CURRENT / name, link)


def _move(source: Path, path: Path) -> None:
    if source.exists():
        source.replace(path)
    else:
        path.unlink()


def _route(stage: Path, name: Path) -> Path:
    return Path(os.path.relpath(stage / _CURRENT / name, (stage.parent / name).parent.resolve()))


def _put_link(stage: Path, path: Path, destination: Path) -> None:
    (stage / "link").symlink_to(destination)
    (stage / "link").replace(path)
