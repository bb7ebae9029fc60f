"""Outputs that appear whole or not at all."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nadakata.core.errors import RunError, UsageError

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
# The files that together show which command filled a folder. One common name alone may be the user's own.
_RESULT_MARKS = (
    ("train", ("model.json", "weights.safetensors")),
    ("compare", ("comparison.json", "results.csv")),
    ("rank", ("summary.json", "features.csv", "report.html")),
    ("tune", ("best.toml", "trials.csv")),
    ("tune", ("study.db",)),
)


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


def check_result_folder(path: str | Path, command: str) -> None:
    """Raise UsageError unless `command` can write its report to `path` without replacing another's."""
    check_writable(path, folder=True)
    with _explained(path):
        for owner, marks in _RESULT_MARKS:
            if owner != command and all(Path(path, mark).expanduser().is_file() for mark in marks):
                raise UsageError(
                    f"Cannot write {path}: it holds a result of `{owner}` ({marks[0]}), whose report and "
                    "other files would be replaced. Name another folder."
                )


@contextmanager
def atomic_file(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path with the same extension, which becomes `path` if the block succeeds."""
    check_writable(path)
    target = Path(path).expanduser().resolve()
    draft = target.with_name(_hidden_name() + Path(path).suffix)
    with _explained(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            _seal(draft, target)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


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
    with _explained(path):
        stage = (target if target.exists() else target.parent) / _hidden_name()
        draft = stage / "new"
        draft.mkdir(parents=True)
        names: list[Path] = []
        try:
            yield draft
            written = [file.relative_to(draft) for file in draft.rglob("*") if file.is_file()]
            for name in written:
                check_writable(target / name)
                _seal(draft / name, target / name)
            if target.exists():
                names = sorted({*written, *(Path(name) for name in replaces if (target / name).is_file())})
                _switch(stage, target, names)
            else:
                draft.rename(target)
        finally:
            _settle(stage, target, names)
            shutil.rmtree(stage, ignore_errors=True)


def _switch(stage: Path, target: Path, names: list[Path]) -> None:
    """Route every name through the link `current`, then turn that link from the old files to the new."""
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
    try:
        (stage / "current").symlink_to("old", target_is_directory=True)
        for name in names:
            if (target / name).exists():
                (stage / "old" / name).parent.mkdir(parents=True, exist_ok=True)
                (stage / "old" / name).hardlink_to((target / name).resolve())
    except OSError:
        _rename_each(stage / "new", target, names)
        return
    for name in names:
        _put_link(stage, target / name, _route(stage, target, name))
    _put_link(stage, stage / "current", Path("new"))


def _settle(stage: Path, target: Path, names: list[Path]) -> None:
    """Put in place of each link the file that it shows, whether or not the switch was reached."""
    for name in names:
        link = target / name
        if link.is_symlink() and link.readlink() == _route(stage, target, name):
            _rename_each(stage / "current", target, [name])


def _rename_each(source: Path, target: Path, names: list[Path]) -> None:
    for name in names:
        if (source / name).exists():
            (source / name).replace(target / name)
        else:
            (target / name).unlink()


def _route(stage: Path, target: Path, name: Path) -> Path:
    return Path(os.path.relpath(stage / "current" / name, (target / name).parent.resolve()))


def _put_link(stage: Path, place: Path, destination: Path) -> None:
    (stage / "link").symlink_to(destination)
    (stage / "link").replace(place)


def _seal(draft: Path, target: Path) -> None:
    """Get the draft onto the disk, and keep it as private as the file that it replaces."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    with suppress(OSError):
        shutil.copymode(target, draft)


def _hidden_name() -> str:
    return f".nadakata-{secrets.token_hex(6)}"


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        kind = UsageError if error.errno in _WRONG_PATH else RunError
        raise kind(f"Cannot write {path}: {error.strerror or error}.") from error
