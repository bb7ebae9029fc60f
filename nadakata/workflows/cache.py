"""`nadakata cache`: look at the cache, trim it or clear it."""

import math
import tempfile
import time
from bisect import bisect
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import chain
from pathlib import Path

from rich.filesize import decimal

from nadakata.core.errors import RunError, UsageError
from nadakata.io.atomic import remove_abandoned
from nadakata.io.cache import cache_folder, cache_limit, shards
from nadakata.io.cache.store import parse_size
from nadakata.tuning.options import parse_duration

_DAY = 86_400
_AGES = {"within a day": _DAY, "within a week": 7 * _DAY, "within 30 days": 30 * _DAY, "earlier": math.inf}


@dataclass(frozen=True, repr=False)
class CacheState:
    """What the cache holds.

    Sizes are bytes of disk, and `limit` is 0 if the cache is off. `by_age` has entries and their size.
    """

    folder: Path
    size: int
    limit: int
    entries: int
    oldest: datetime | None
    newest: datetime | None
    by_age: dict[str, tuple[int, int]]
    freed: int = 0

    def __repr__(self) -> str:
        lines = {
            "folder": str(self.folder),
            "size": decimal(self.size),
            "limit": decimal(self.limit) if self.limit else "the cache is turned off",
            "entries": f"{self.entries:,}",
        }
        if self.oldest and self.newest:
            lines["last used"] = f"from {self.oldest:%Y-%m-%d %H:%M} to {self.newest:%Y-%m-%d %H:%M}"
        lines |= {f"  {age}": f"{count:,} ({decimal(size)})" for age, (count, size) in self.by_age.items()}
        if self.freed:
            lines["freed"] = decimal(self.freed)
        return "\n".join(f"{name:<18}{value}" for name, value in lines.items())


def cache(
    *, clear: bool = False, trim: str | int | None = None, older_than: str | float | timedelta | None = None
) -> CacheState:
    """The cache's state, after any removal. It is safe while other runs use the cache.

    `trim` ("2GB", or bytes) removes the entries used longest ago until the rest fit. `older_than` ("30d", or
    seconds) removes those not used for so long.
    """
    folder, limit = cache_folder().absolute() / shards.FORMAT, cache_limit()
    most = 0 if clear else math.inf if trim is None else parse_size(trim, "--trim")
    since = 0.0 if older_than is None else _time_ago(older_than)
    try:
        freed = _remove(folder, most, since) if most < math.inf or since else 0
        return _state(folder, limit, freed)
    except OSError as error:
        raise RunError(f"Cannot use the cache in {folder.parent}: {error.strerror or error}.") from error


def _time_ago(age: str | float | timedelta) -> float:
    try:
        return time.time() - parse_duration(age)
    except UsageError:
        raise UsageError(
            f"--older-than must be a time with its unit, such as 12h or 30d, not '{age}'."
        ) from None


def _remove(folder: Path, most_bytes: float, used_before: float) -> int:
    """Remove entries and temporary files, and return the bytes freed."""
    remove_abandoned(Path(tempfile.gettempdir()))
    if not folder.is_dir():
        return 0
    shards.remove_drafts(folder)
    return shards.trim(folder, most_bytes, used_before=used_before).size


def _state(folder: Path, limit: int, freed: int) -> CacheState:
    now, oldest, newest = time.time(), math.inf, -math.inf
    borders, counts, sizes = list(_AGES.values()), [0] * len(_AGES), [0] * len(_AGES)
    found = dict(shards.list_shards(folder))
    for _, status in chain.from_iterable(map(shards.contents, found)):
        oldest, newest = min(oldest, status.st_mtime), max(newest, status.st_mtime)
        age = bisect(borders, now - status.st_mtime)
        counts[age] += 1
        sizes[age] += shards.disk_bytes(status)
    return CacheState(
        folder=folder.parent,
        size=sum(sizes) + sum(found.values()) + shards.overhead(folder),
        limit=limit,
        entries=sum(counts),
        oldest=datetime.fromtimestamp(oldest) if any(counts) else None,
        newest=datetime.fromtimestamp(newest) if any(counts) else None,
        by_age={age: (count, size) for age, count, size in zip(_AGES, counts, sizes, strict=True) if count},
        freed=freed,
    )
