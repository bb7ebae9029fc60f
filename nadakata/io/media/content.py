"""Recognising a recording by its bytes, wherever it lies and whatever it is called."""

import hashlib
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.cache import cache_key


def content_key(span: Span) -> str:
    """A hash of the file's bytes and of the span's channel, start and end. Raises ClipError."""
    found = stat_recording(span.file)
    with _explained(span.file):
        digest = _digest(span.file, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    return cache_key(digest, span.channel, float(span.start), None if span.end is None else float(span.end))


def stat_recording(file: Path) -> os.stat_result:
    """The file's size and times. Raises ClipError unless it is an ordinary file with something in it."""
    with _explained(file):
        found = file.stat()
    if not stat.S_ISREG(found.st_mode):
        raise ClipError(f"{file}: it is {'a folder, ' if stat.S_ISDIR(found.st_mode) else ''}not a file")
    if not found.st_size:
        raise ClipError(f"{file}: the file is empty")
    return found


@lru_cache(maxsize=16_384)
def _digest(file: Path, _version: tuple[int, ...]) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ClipError(f"{file}: file not found") from None
    except OSError as error:
        raise ClipError(f"{file}: the file cannot be read ({error.strerror})") from error
