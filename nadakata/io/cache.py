"""Results kept between runs: one checksummed file an entry, so that no lock is needed."""

import hashlib
import json
import os
import tempfile
import threading
import zlib
from pathlib import Path

from platformdirs import user_cache_path

from nadakata.core.progress import log

_FORMAT = "entries-v1"
_CHECKSUM_BYTES = 4


def cache_key(*parts: object) -> str:
    """A key that is equal for equal JSON-able parts, whatever the order of their dictionaries."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def cache_folder() -> Path:
    return Path(os.environ.get("NADAKATA_CACHE") or user_cache_path("nadakata", appauthor=False)).expanduser()


class Cache:
    """Bytes by key, readable by their owner alone. Threads and processes may share it.

    A damaged entry is a miss. When the folder cannot be written, the run goes on after one warning.
    """

    def __init__(self, enabled: bool = True, folder: Path | None = None) -> None:
        self._folder = (folder or cache_folder()).absolute() / _FORMAT if enabled else None

    def get(self, key: str) -> bytes | None:
        if self._folder is None:
            return None
        try:
            entry = _place(self._folder, key).read_bytes()
        except OSError:
            return None
        value = entry[_CHECKSUM_BYTES:]
        return value if entry[:_CHECKSUM_BYTES] == _checksum(key, value) else None

    def put(self, key: str, value: bytes) -> None:
        if self._folder is None:
            return
        try:
            _write(_place(self._folder, key), _checksum(key, value) + value)
        except OSError as error:
            _warn_once(self._folder, error)


def _place(folder: Path, key: str) -> Path:
    name = hashlib.sha256(key.encode()).hexdigest()
    return folder.joinpath(name[:2], name[2:40])


def _checksum(key: str, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES)


def _write(place: Path, entry: bytes) -> None:
    shelf = place.parent
    if not shelf.is_dir():
        for folder in (shelf.parent.parent, shelf.parent, shelf):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix=".", dir=shelf)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(entry)
        Path(draft).replace(place)
    except BaseException:
        Path(draft).unlink(missing_ok=True)
        raise


_warned: set[Path] = set()
_warning = threading.Lock()


def _warn_once(folder: Path, error: OSError) -> None:
    with _warning:
        if folder not in _warned:
            _warned.add(folder)
            log.warning(
                f"Cannot write to the cache in {folder.parent}: {error.strerror}. The run goes on, but its "
                "work will not be kept. Set NADAKATA_CACHE to another folder."
            )
