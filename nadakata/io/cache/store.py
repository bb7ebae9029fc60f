"""The cache's interface, settings and privacy. An entry is one checksummed file, so it needs no lock."""

import copy
import errno
import hashlib
import json
import os
import re
import stat
import threading
import time
import zlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path
from rich.filesize import decimal

from nadakata.core.errors import UsageError, log
from nadakata.io.cache import shards
from nadakata.io.cache.shards import BINARY, hold_to_limit

_CHECKSUM_BYTES = 4
_ATTEMPTS = 4

_warned: set[str] = set()
_warning = threading.Lock()

# The voice features and transcripts of 100,000 clips take about 6.5 GB.
DEFAULT_LIMIT = 10**10
_OFF = {"0", "false", "no", "none", "off"}
_UNITS = "kmgt"
# "1,500 MB" is left out: it could be 1.5 or 1500.
_SIZE = re.compile(rf"(\d+(?:\.\d+|,\d\d?)?|\.\d+)\s*(?:([{_UNITS}])(i)?)?b?", re.IGNORECASE)
_LEAST_BARE_NUMBER = 10_000

_OTHERS, _OTHERS_WRITE = 0o077, 0o022


class Cache:
    """A store of bytes by key, readable by their owner alone. Threads and processes may share it.

    Any entry may be gone at any time, and a damaged one is a miss. When the folder cannot be written, the run
    goes on after one warning. The environment's settings apply unless a `folder` is given.
    """

    def __init__(self, enabled: bool = True, folder: Path | None = None) -> None:
        self._limit = 0 if not enabled else DEFAULT_LIMIT if folder else cache_limit()
        self._folder = (folder or cache_folder()).absolute() / shards.FORMAT
        self._begun, self._prepared = time.time(), False
        self.enabled, self.is_read_only = self._limit > 0, False
        if self.enabled and not is_trusted(self._folder):
            self.enabled = False
            self._warn("cannot be used, since other users can write to it")

    def read_only(self) -> "Cache":
        """A view that gives what is there, and keeps nothing new."""
        view = copy.copy(self)
        view.is_read_only = True
        return view

    def get(self, key: str) -> bytes | None:
        """The value under `key`, or None. A hit counts as a use."""
        if not self.enabled:
            return None
        path = shards.entry_path(self._folder, key)
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                entry = file.read()
        except OSError:
            return None
        value = entry[_CHECKSUM_BYTES:]
        if entry[:_CHECKSUM_BYTES] != _checksum(key, value):
            return None
        with suppress(OSError):
            os.utime(path)
        return value

    def put(self, key: str, value: bytes) -> None:
        """Store a value, and evict the least recently used if the cache is then full."""
        if not self.enabled or self.is_read_only:
            return
        if len(value) > self._limit / 2:
            self._warn_of_size()
            return
        try:
            added = self._write(shards.entry_path(self._folder, key), _checksum(key, value) + value)
            if hold_to_limit(self._folder, added, self._limit).latest_use > self._begun:
                self._warn_of_size()
        except OSError as error:
            self._warn(f"cannot be written: {error.strerror or error}")

    def _write(self, path: str, entry: bytes) -> int:
        """Write an entry, and return the disk added. Another run may clear the folders at any step."""
        if not self._prepared:
            make_private(self._folder)
            shards.remove_drafts(self._folder)
            self._prepared = True
        added = 0
        for _ in range(_ATTEMPTS - 1):
            try:
                return added + _write_whole(self._folder, path, entry)
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                with suppress(FileNotFoundError):
                    added += _make_way(self._folder, Path(path))
        return added + _write_whole(self._folder, path, entry)

    def _warn_of_size(self) -> None:
        _warn_once(
            f"The cache's limit of {decimal(self._limit)} is too small to keep all of this run's work. The "
            "results are the same, but a second run will repeat some of it. Raise NADAKATA_CACHE_SIZE."
        )

    def _warn(self, trouble: str) -> None:
        _warn_once(
            f"The cache in {self._folder.parent} {trouble}. The run goes on, but its work will not be kept. "
            "Set NADAKATA_CACHE to another folder."
        )


def cache_key(*parts: object) -> str:
    """A key that is equal for equal JSON-able parts, whatever the order of their dictionaries."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def cache_folder() -> Path:
    """The folder that NADAKATA_CACHE names, or else the user's own cache folder."""
    given = _setting("NADAKATA_CACHE")
    if not given or given.lower() in _OFF:
        return user_cache_path("nadakata", appauthor=False)
    return Path(os.environ["NADAKATA_CACHE"]).expanduser()


def cache_limit() -> int:
    """The cache's limit in bytes of disk, or 0 if the environment turns the cache off."""
    size = _setting("NADAKATA_CACHE_SIZE")
    if _OFF & {size.lower(), _setting("NADAKATA_CACHE").lower()}:
        return 0
    return parse_size(size, "NADAKATA_CACHE_SIZE") if size else DEFAULT_LIMIT


def parse_size(given: str | int, name: str) -> int:
    """The bytes in a size such as "2GB". A small bare number is refused: `5` more likely means 5 GB."""
    text = str(given).strip()
    if match := _SIZE.fullmatch(text):
        number, unit, binary = match.groups()
        power = _UNITS.index(unit.lower()) + 1 if unit else 0
        size = round(float(number.replace(",", ".")) * (1024 if binary else 1000) ** power)
        if text[-1].isalpha() or not 0 < size < _LEAST_BARE_NUMBER:
            return size
    raise UsageError(f"{name} must be a size with its unit, such as 500MB or 2GB, not '{given}'.")


def _checksum(key: str, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES)


def _write_whole(folder: Path, path: str, entry: bytes) -> int:
    draft = f"{folder}/{shards.DRAFTS}/{os.urandom(8).hex()}"
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL | BINARY, 0o600), "wb") as file:
            file.write(entry)
            file.flush()
            size = shards.disk_bytes(os.fstat(file.fileno()))
        os.replace(draft, path)  # noqa: PTH105
    except BaseException:
        with suppress(OSError):
            shards.remove(draft)
        raise
    return size


def _make_way(folder: Path, path: Path) -> int:
    """Make the folders that an entry needs, and remove what stands in its way. Returns the disk added."""
    make_private(folder)
    added = 0
    for needed in (folder / shards.DRAFTS, path.parent):
        if not needed.is_dir():
            with suppress(OSError):
                needed.unlink()
            needed.mkdir(mode=0o700, exist_ok=True)
            added += shards.disk_bytes(needed.stat())
    if path.is_dir():
        shards.remove(path)
    return added


def _warn_once(message: str) -> None:
    with _warning:
        if message not in _warned:
            _warned.add(message)
            log.warning(message)


def _setting(name: str) -> str:
    return os.environ.get(name, "").strip()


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
    """Whether the folder is closed to others' writing. If not, anyone could have made up its entries."""
    with suppress(OSError):
        return _close(folder) or not folder.stat().st_mode & _OTHERS_WRITE
    return True


def _close(folder: Path) -> bool:
    """Close a folder to other users, and tell whether that worked. On Windows the user's own already are."""
    if os.name != "posix" or not (mode := folder.stat().st_mode) & _OTHERS:
        return True
    with suppress(OSError):
        folder.chmod(mode & 0o700)
    return not folder.stat().st_mode & _OTHERS
