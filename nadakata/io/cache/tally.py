"""How much disk the cache takes, known to all runs without a scan or a lock.

The file holds the last count, and after it one byte for each block written since. Appending is atomic, so
its length is the sum over all runs. It only says when to count again, so losing it costs a scan and no more.
"""

import os
import struct
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nadakata.io.cache.shelves import remove

_NAME = "tally"
_BLOCK = 4096
_COUNT = struct.Struct("<Qd")  # bytes, and when they were counted
_HEAD_BYTES = _COUNT.size + 4
# Files that were added or deleted behind its back are noticed after so long.
_TRUSTED_SECONDS = 86_400
BINARY = getattr(os, "O_BINARY", 0)


class Tally(NamedTuple):
    """`appended` is the part of `total` that no checksum covers. `mark` is the file's length."""

    total: int
    appended: int
    counted_at: float
    mark: int


def add(folder: Path, size: int) -> Tally | None:
    """The tally with `size` bytes more, or None if it must be counted."""
    try:
        file = os.open(f"{folder}/{_NAME}", os.O_RDWR | os.O_APPEND | BINARY)
    except (FileNotFoundError, IsADirectoryError):
        return None
    try:
        head = os.read(file, _HEAD_BYTES)
        os.write(file, bytes(-(-size // _BLOCK)))
        length = os.lseek(file, 0, os.SEEK_END)
    finally:
        os.close(file)
    if len(head) < _HEAD_BYTES or head != _checked(head[: _COUNT.size]):
        return None
    counted, when = _COUNT.unpack_from(head)
    if abs(time.time() - when) > _TRUSTED_SECONDS:
        return None
    appended = (length - _HEAD_BYTES) * _BLOCK
    return Tally(counted + appended, appended, when, length)


def mark(folder: Path) -> int:
    """Taken before a count, so that `reset` keeps what others add during it."""
    with suppress(OSError):
        return max((folder / _NAME).stat().st_size, _HEAD_BYTES)
    return _HEAD_BYTES


def reset(folder: Path, total: int, counted_at: float, since: int) -> None:
    path = folder / _NAME
    if path.is_dir():
        remove(path)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | BINARY, 0o600), "r+b", buffering=0) as file:
        file.write(_checked(_COUNT.pack(total, counted_at)))
        file.truncate(_HEAD_BYTES + max(mark(folder) - since, 0))


def _checked(count: bytes) -> bytes:
    return count + zlib.crc32(count).to_bytes(4)
