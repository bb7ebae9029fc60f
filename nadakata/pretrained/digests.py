"""The SHA-256 of weight files. Hashing a gigabyte takes longer than a clip does, so it is done once."""

import hashlib
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from nadakata.pretrained.notes import notes_folder

_DIGEST = re.compile("[0-9a-f]{64}")
_LEAST_BYTES_TO_NOTE = 50_000_000


def file_digest(path: Path) -> str:
    path = path.resolve()
    if _DIGEST.fullmatch(path.name):  # The hub's cache names large files by their hash.
        return path.name
    status = path.stat()
    # No program can set a file's time of change, as it can its time of modification.
    return _digest(path, status.st_size, f"{status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}")


@lru_cache
def _digest(path: Path, size: int, version: str) -> str:
    if size < _LEAST_BYTES_TO_NOTE or (folder := notes_folder()) is None:
        return _read_digest(path)
    note, stamp = folder / "digests" / hashlib.sha256(bytes(path)).hexdigest(), f"{size} {version}"
    with suppress(OSError, ValueError):
        noted_stamp, digest = note.read_text().split("\n")
        if noted_stamp == stamp and _DIGEST.fullmatch(digest):
            return digest
    digest = _read_digest(path)
    with suppress(OSError):
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.write_text(f"{stamp}\n{digest}")
    return digest


def _read_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
