"""The cache's files, an entry each in 256 shards, and the eviction of those least recently used.

A file's modification time is its last use.
"""

import hashlib
import math
import os
import re
import shutil
import stat
import struct
import time
import zlib
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from nadakata.io.locks import locking

FORMAT = "entries-v1"
DRAFTS = "drafts"
_SHARD = re.compile("[0-9a-f]{2}")

# The room above the first is for what the tally misses: shards that grow, and entries being written.
# The gap between the two sets how often a full cache is scanned.
_FULL, _AFTER_TRIMMING = 0.95, 0.8
# So much of the limit can go unnoticed if the tally loses its end.
_UNCHECKED = 0.02
_WAIT_SECONDS = 60

_TALLY = "tally"
_BLOCK = 4096
_COUNT = struct.Struct("<Qd")  # bytes, and when they were counted
_HEAD_BYTES = _COUNT.size + 4
# Files that were added or deleted behind its back are noticed after so long.
_TRUSTED_SECONDS = 86_400
BINARY = getattr(os, "O_BINARY", 0)


def entry_path(folder: Path, key: str) -> str:
    """The path of a key's entry, as text, since making a Path takes as long as reading a small entry."""
    name = hashlib.sha256(key.encode()).hexdigest()
    return f"{folder}/{name[:2]}/{name[2:40]}"


def disk_bytes(status: os.stat_result) -> int:
    """A file's size as `du` counts it. Windows does not tell, and ZFS only later."""
    return max(getattr(status, "st_blocks", 0) * 512, status.st_size)


def list_shards(folder: Path) -> list[tuple[Path, int]]:
    """The shards, each with the disk that it takes itself. Never a link, which could lead to users' files."""
    return [(Path(path), disk_bytes(status)) for path, status in contents(folder) if _is_shard(path, status)]


def contents(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """The path and status of each item in a folder.

    Other runs may remove the folder, or any of its files, meanwhile.
    """
    try:
        listed = list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    for one in listed:
        try:
            status = one.stat(follow_symlinks=False)
        except FileNotFoundError:
            continue
        yield one.path, status


def overhead(folder: Path) -> int:
    """The disk that all but the shards and their entries take."""
    others = [status for path, status in contents(folder) if not _is_shard(path, status)]
    others += [status for _, status in contents(folder / DRAFTS)]
    with suppress(FileNotFoundError):
        others.append(folder.stat())
    return sum(map(disk_bytes, others))


def remove(path: str | Path) -> None:
    """Delete whatever stands at `path`, if anything."""
    try:
        os.unlink(path)  # noqa: PTH108
    except FileNotFoundError:
        pass
    except OSError:
        if not Path(path).is_dir():
            raise
        shutil.rmtree(path)


def remove_drafts(folder: Path) -> None:
    """Delete the temporary files of killed runs. A living run that loses one writes it again."""
    if not (folder / DRAFTS).is_symlink():
        for draft, _ in contents(folder / DRAFTS):
            with suppress(OSError):
                remove(draft)


def _is_shard(path: str, status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode) and bool(_SHARD.fullmatch(Path(path).name))


@dataclass(frozen=True)
class Removed:
    """What an eviction freed, in bytes, and when the most recent entry that went was last used."""

    size: int = 0
    latest_use: float = 0.0


def hold_to_limit(folder: Path, added: int, limit: int) -> Removed:
    """Note `added` bytes, and trim if that fills the cache."""
    known = _add_to_tally(folder, added)
    if known and known.total <= _FULL * limit and known.appended <= _UNCHECKED * limit:
        return Removed()
    with locking(folder / "lock", wait_seconds=_WAIT_SECONDS):
        known = _add_to_tally(folder, 0)  # Another run may just have trimmed it.
        if known is None or known.total > _FULL * limit:
            return trim(folder, _AFTER_TRIMMING * limit)
        _reset_tally(folder, known.total, known.counted_at, known.mark)
    return Removed()


def trim(folder: Path, most_bytes: float, *, used_before: float = 0.0) -> Removed:
    """Count the cache anew, and remove the entries used longest ago until it fits."""
    mark, (times, sizes) = _tally_mark(folder), _survey(folder)
    total, removed = sum(sizes) + overhead(folder), Removed()
    if total > most_bytes or used_before:
        border = _border(times, sizes, total - most_bytes)
        removed = _remove_before(folder, *max(border, (used_before, 0)))
    _reset_tally(folder, max(total - removed.size, 0), time.time(), mark)
    return removed


def _survey(folder: Path) -> tuple["array[float]", "array[int]"]:
    """When each entry was used, and its size. Names are left out: millions would take hundreds of MB."""
    times, sizes = array("d"), array("q")
    for shard, room in list_shards(folder):
        latest = 0.0
        for _, status in contents(shard):
            times.append(status.st_mtime)
            sizes.append(disk_bytes(status))
            latest = max(latest, status.st_mtime)
        # The shard itself is freed with the last of its entries.
        times.append(latest)
        sizes.append(room)
    return times, sizes


def _remove_before(folder: Path, border: float, of_ties: float) -> Removed:
    freed, latest = 0, 0.0
    for shard, room in list_shards(folder):
        for path, status in contents(shard):
            used, size = status.st_mtime, disk_bytes(status)
            if used < border or (used == border and of_ties > 0):
                remove(path)
                freed, latest = freed + size, max(latest, used)
                of_ties -= size if used == border else 0
        with suppress(OSError):
            shard.rmdir()  # Only an empty one goes.
            freed += room
    return Removed(freed, latest)


def _border(times: "array[float]", sizes: "array[int]", excess: float) -> tuple[float, float]:
    """The time before which all entries go, and how many bytes must go of those used at that very time."""
    if excess <= 0 or not times:
        return -math.inf, 0
    import numpy as np

    moments, moment_of = np.unique(times, return_inverse=True)
    freed = np.cumsum(np.bincount(moment_of, sizes))
    last = min(int(np.searchsorted(freed, excess)), len(moments) - 1)
    return float(moments[last]), excess - (float(freed[last - 1]) if last else 0)


class Tally(NamedTuple):
    """How much disk the cache takes, known to all runs without a scan or a lock.

    Its file holds the last count, and after it one byte for each block written since. Appending is atomic, so
    its length is the sum over all runs. It only says when to count again, so losing it costs a scan and no
    more. `appended` is the part of `total` that no checksum covers, and `mark` is the file's length.
    """

    total: int
    appended: int
    counted_at: float
    mark: int


def _add_to_tally(folder: Path, size: int) -> Tally | None:
    """The tally with `size` bytes more, or None if it must be counted."""
    try:
        file = os.open(f"{folder}/{_TALLY}", os.O_RDWR | os.O_APPEND | BINARY)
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


def _tally_mark(folder: Path) -> int:
    """The tally's length before a count, so that `_reset_tally` keeps what others add during it."""
    with suppress(OSError):
        return max((folder / _TALLY).stat().st_size, _HEAD_BYTES)
    return _HEAD_BYTES


def _reset_tally(folder: Path, total: int, counted_at: float, since: int) -> None:
    path = folder / _TALLY
    if path.is_dir():
        remove(path)
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT | BINARY, 0o600), "r+b", buffering=0) as file:
        file.write(_checked(_COUNT.pack(total, counted_at)))
        file.truncate(_HEAD_BYTES + max(_tally_mark(folder) - since, 0))


def _checked(count: bytes) -> bytes:
    return count + zlib.crc32(count).to_bytes(4)
