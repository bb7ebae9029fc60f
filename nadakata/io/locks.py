"""Locks between processes. The system lifts them when their holder ends, in whatever way."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from pathlib import Path


class Lock(Enum):
    """The outcome of an attempt to take a lock."""

    HELD = auto()
    BUSY = auto()
    IMPOSSIBLE = auto()  # Some network file systems have no locks.


@contextmanager
def locking(file: Path, *, wait_seconds: float) -> Iterator[Lock]:
    """Try to hold a lock on `file`. The block runs whether or not the lock was had, and is told which."""
    from filelock import FileLock, Timeout

    lock, state = FileLock(file, mode=0o600), Lock.HELD
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        state = Lock.BUSY
    except (OSError, NotImplementedError):
        state = Lock.IMPOSSIBLE
    try:
        yield state
    finally:
        lock.release()


def can_lock(folder: Path) -> bool:
    """Whether the folder's file system has the kind of lock that SQLite takes."""
    if os.name != "posix":
        return True
    import fcntl

    with tempfile.TemporaryFile(dir=folder) as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return False
    return True
