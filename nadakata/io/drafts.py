"""Hidden, private folders for unfinished files. Those of a killed run are removed by the next."""

import errno
import os
import re
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nadakata.core.errors import RunError
from nadakata.io.locks import Lock, locking
from nadakata.io.switching import NEW, settle

# With a suffix it is a bare file, as version 0.2 left them.
_STAGE = re.compile(r"\.nadakata-[0-9a-f]{12}(\.\w+)?")
_LOCK = "lock"
_WAIT_SECONDS = 10
_FULL_BYTES = 2**20
# Such folders are swept once, or writing many files into one would take quadratic time.
_CROWDED_NAMES = 500
_crowded: set[Path] = set()


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Yield a stage in `folder` that holds an empty folder `NEW`. Its lock shows that its run is alive."""
    sweep(folder)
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


def sweep(folder: Path) -> None:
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
    if stage.is_symlink() or (os.name == "posix" and stage.stat().st_uid != os.geteuid()):
        return
    if not stage.is_dir():
        stage.unlink()
        return
    with locking(stage / _LOCK, wait_seconds=0) as lock:
        if lock is Lock.HELD:
            _remove(stage)


def _remove(stage: Path) -> None:
    """If settling fails the stage stays, since the outputs are links into it."""
    with suppress(OSError):
        settle(stage)
        shutil.rmtree(stage, ignore_errors=True)
