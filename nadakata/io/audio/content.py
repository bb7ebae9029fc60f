"""What is known of a recording without a decoder: its content key, its parts, and the limits on it."""

import hashlib
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from nadakata.core import limits
from nadakata.core.audio import AudioArray, AudioBytes, AudioSource, EncodedSource
from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio.parts import Part, parts_of
from nadakata.io.cache import cache_key

MOST_SECONDS = 3600 * limits.MOST_HOURS
_OGG = (".ogg", ".oga", ".opus")


class Header(NamedTuple):
    """What a recording says of itself. `seconds` is infinite if it does not say, and may be wrong."""

    codec: str
    rate: int
    channels: int
    seconds: float


def content_key(span: Span) -> str:
    """A hash of the source's content and of which part of it the span is. Raises ClipError."""
    digest = _source_digest(span.source)
    if span.track:
        digest = cache_key(digest, "track", span.track)
    if span.only:
        digest = cache_key(digest, "only", span.only)
    return cache_key(digest, span.channel, float(span.start), None if span.end is None else float(span.end))


def _source_digest(source: AudioSource) -> str:
    if isinstance(source, AudioArray):
        return source.digest
    parts = recording_parts(source)
    if isinstance(source, AudioBytes):
        digest = source.digest
    else:
        with _explained(source):
            found = source.stat()
            digest = _digest(source, (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
    # The same bytes are other sound under another telephone extension. Results for a file that was once read
    # only as far as its header states are not to be found again either.
    if parts[0].rate or (parts[0].pieces and source.suffix.lower() not in _OGG):
        return cache_key(digest, parts[0].format, parts[0].rate)
    return digest


def checked_size(file: EncodedSource) -> int:
    """The size in bytes. Raises ClipError unless it is an ordinary file, or bytes, with something in it."""
    if isinstance(file, AudioBytes):
        size = len(file.content)
    else:
        with _explained(file):
            found = file.stat()
        if not stat.S_ISREG(found.st_mode):
            raise ClipError(f"{file}: it is {'a folder, ' if stat.S_ISDIR(found.st_mode) else ''}not a file")
        size = found.st_size
    if not size:
        raise ClipError(f"{file}: the file is empty")
    return size


def recording_parts(file: EncodedSource) -> tuple[Part, ...]:
    """The parts of a file that may be missing, empty or unreadable. Raises ClipError."""
    checked_size(file)
    with _explained(file):
        return parts_of(file)


def check_rate_and_channels(file: AudioSource, rate: int, channels: int) -> None:
    """Raise ClipError if either is past the limits. A rate of 0 is one that is not known yet."""
    if channels > limits.MOST_CHANNELS:
        raise ClipError(f"{file}: it has {channels:,} channels, and the limit is {limits.MOST_CHANNELS}")
    if rate and not limits.LOWEST_RATE_HZ <= rate <= limits.HIGHEST_RATE_HZ:
        raise ClipError(
            f"{file}: its sample rate is {rate:,} Hz, and the limits are "
            f"{limits.LOWEST_RATE_HZ:,} and {limits.HIGHEST_RATE_HZ:,} Hz"
        )


def too_long(file: AudioSource) -> ClipError:
    """The error for a recording that is past the limit on length."""
    return ClipError(
        f"{file}: it lasts longer than the limit of {limits.MOST_HOURS} hours. Split it into several files"
    )


@lru_cache(maxsize=16_384)
def _digest(file: Path, _version: tuple[int, ...]) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def _explained(file: EncodedSource) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise ClipError(f"{file}: file not found") from None
    except OSError as error:
        raise ClipError(f"{file}: the file cannot be read ({error.strerror})") from error
