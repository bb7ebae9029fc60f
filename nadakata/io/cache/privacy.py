"""Keeping the cache's folder closed to other users."""

import errno
import os
import stat
from contextlib import suppress
from pathlib import Path

_OTHERS, _OTHERS_WRITE = 0o077, 0o022


def make_private(folder: Path) -> None:
    """Create or close the entries' folder. Raises OSError if others can still enter it."""
    home = folder.parent
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    # A folder that holds anything else, or is meant for sharing as /tmp is, stays as its owner set it.
    with suppress(OSError):
        if not home.stat().st_mode & stat.S_ISVTX and all(one == folder for one in home.iterdir()):
            _close(home)
    if not _close(folder):
        raise OSError(errno.EPERM, "it cannot be closed to other users")


def is_trusted(folder: Path) -> bool:
    """False if it stays open to others' writing, for then anyone could have made up its entries."""
    with suppress(OSError):
        return _close(folder) or not folder.stat().st_mode & _OTHERS_WRITE
    return True


def _close(folder: Path) -> bool:
    """Whether it is closed. On Windows the user's own folders already are."""
    if os.name != "posix" or not (mode := folder.stat().st_mode) & _OTHERS:
        return True
    with suppress(OSError):
        folder.chmod(mode & 0o700)
    return not folder.stat().st_mode & _OTHERS
