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
from nadakata.io.audio.parts import Part, parts_of
from nadakata.io.cache import cache_key

_OGG = (".ogg", ".oga", ".opus")


def content_key(span: Span) -> str:
    """A hash of the file's bytes and of the span's channel, start and end. Raises ClipError."""
    found = stat_recording(span.source)
    with _explained(span.source):
        digest = _digest(span.source, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
        parts = parts_of(span.source)
    # The same bytes are other sound under another telephone extension. Results for a file that was once read
    # only as far as its header states are not to be found again either.
    if parts[0].rate or (parts[0].pieces and span.source.suffix.lower() not in _OGG):
        digest = cache_key(digest, parts[0].format, parts[0].rate)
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


def recording_parts(file: Path) -> tuple[Part, ...]:
    """`parts_of` a file that may not be there. Raises ClipError."""
    stat_recording(file)
    with _explained(file):
        return parts_of(file)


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
