"""Holding the cache to its limit, by removing what was used longest ago."""

import math
import time
from array import array
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nadakata.io.cache import shelves, tally
from nadakata.io.locks import locking

# The room above the first is for what the tally misses: shelves that grow, and entries being written.
# The gap between the two sets how often a full cache is scanned.
_FULL, _AFTER_TRIMMING = 0.95, 0.8
# So much of the limit can go unnoticed if the tally loses its end.
_UNCHECKED = 0.02
_WAIT_SECONDS = 60
_OLD_DRAFT_SECONDS = 3600


@dataclass(frozen=True)
class Removed:
    """`latest_use` is of the most recent entry that went."""

    size: int = 0
    latest_use: float = 0.0


def hold_to_limit(folder: Path, added: int, limit: int) -> Removed:
    """Note `added` bytes, and trim if that fills the cache."""
    known = tally.add(folder, added)
    if known and known.total <= _FULL * limit and known.appended <= _UNCHECKED * limit:
        return Removed()
    with locking(folder / "lock", wait_seconds=_WAIT_SECONDS):
        known = tally.add(folder, 0)  # Another run may just have trimmed it.
        if known is None or known.total > _FULL * limit:
            return trim(folder, _AFTER_TRIMMING * limit)
        tally.reset(folder, known.total, known.counted_at, known.mark)
    return Removed()


def trim(folder: Path, most_bytes: float, *, used_before: float = 0.0) -> Removed:
    """Count the cache anew, and remove the entries used longest ago until it fits."""
    mark, (times, sizes) = tally.mark(folder), _survey(folder)
    total, removed = sum(sizes) + shelves.overhead(folder), Removed()
    if total > most_bytes or used_before:
        border = _border(times, sizes, total - most_bytes)
        removed = _remove_before(folder, *max(border, (used_before, 0)))
    tally.reset(folder, max(total - removed.size, 0), time.time(), mark)
    return removed


def _survey(folder: Path) -> tuple["array[float]", "array[int]"]:
    """When each entry was used, and its size. Names are left out: millions would take hundreds of MB."""
    times, sizes = array("d"), array("q")
    for shelf, room in shelves.shelves(folder):
        latest = 0.0
        for path, status in shelves.contents(shelf):
            if _is_old_draft(path, status.st_mtime):
                shelves.remove(path)
                continue
            times.append(status.st_mtime)
            sizes.append(shelves.disk_bytes(status))
            latest = max(latest, status.st_mtime)
        # The shelf itself is freed with the last of its entries.
        times.append(latest)
        sizes.append(room)
    return times, sizes


def _remove_before(folder: Path, border: float, of_ties: float) -> Removed:
    freed, latest = 0, 0.0
    for shelf, room in shelves.shelves(folder):
        for path, status in shelves.contents(shelf):
            used, size = status.st_mtime, shelves.disk_bytes(status)
            if used < border or (used == border and of_ties > 0):
                shelves.remove(path)
                freed, latest = freed + size, max(latest, used)
                of_ties -= size if used == border else 0
        with suppress(OSError):
            shelf.rmdir()  # Only an empty one goes.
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


def _is_old_draft(path: str, written: float) -> bool:
    """Version 0.2 kept its drafts on the shelves, under a dot and eight characters."""
    return path[-9] == "." and time.time() - written > _OLD_DRAFT_SECONDS
