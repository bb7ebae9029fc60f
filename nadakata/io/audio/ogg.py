"""What an Ogg file's last page tells, and FFmpeg does not (RFC 3533, section 6)."""

from nadakata.core.audio import EncodedSource
from nadakata.io.audio.byte_ranges import open_bytes, size_of

_LONGEST_PAGE = 65_307
_HEADER = 27


def ends_within_page(file: EncodedSource) -> bool:
    """The sign of a cut file. Many recorders never mark their last page as the end, so that is none."""
    page = _last_page(file)
    if len(page) < _HEADER:
        return True
    body = _HEADER + page[_HEADER - 1]
    return len(page) < body + sum(page[_HEADER:body])


def _last_page(file: EncodedSource) -> bytes:
    with open_bytes(file) as stream:
        stream.seek(max(size_of(file) - _LONGEST_PAGE, 0))
        tail = stream.read()
    return tail[max(tail.rfind(b"OggS\0"), 0) :]
