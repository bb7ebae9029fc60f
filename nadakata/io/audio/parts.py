"""What to hand FFmpeg so that it reads all of a file: one with no header, a wrong one, or several."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, pairwise
from pathlib import Path
from weakref import WeakKeyDictionary

from nadakata.core.audio import AudioBytes, EncodedSource
from nadakata.io.audio.byte_ranges import FileBytes, Piece, open_bytes
from nadakata.io.audio.riff import ChunkedAudio, id3_bytes, read_chunked


@dataclass(frozen=True)
class Part:
    """What one demuxer reads: the `pieces`, or without any the whole file.

    A file without a header needs its `format` named, and may need its sample `rate`.
    """

    pieces: tuple[Piece, ...] = ()
    format: str | None = None
    rate: int | None = None


AS_IT_IS = (Part(),)

# Telephone audio without a header, by the extensions that Asterisk, FreeSWITCH and SoX give it.
_LINEAR_RATES = {"": 8000, "44": 44_100} | {str(k): k * 1000 for k in (8, 12, 16, 24, 32, 48, 96, 192)}
HEADERLESS = {
    **dict.fromkeys((".ulaw", ".ul", ".ulw", ".mu", ".mulaw", ".pcmu", ".g711u"), Part((), "mulaw", 8000)),
    **dict.fromkeys((".alaw", ".al", ".alw", ".pcma", ".g711a"), Part((), "alaw", 8000)),
    **{
        f".{name}{k}": Part((), "s16le", rate)
        for name in ("sln", "slin")
        for k, rate in _LINEAR_RATES.items()
    },
    ".r8": Part((), "s16le", 8000),
    ".r16": Part((), "s16le", 16_000),
    ".vox": Part((), "wav", 8000),
    **{f".{name}": Part((), name) for name in ("gsm", "g722", "g729")},
}
_HAS_HEADER = re.compile(
    rb"(?:RIF[FX]|RF64)....WAVE|FORM....AIF|\.snd\0\0|fLaC|OggS\0|ID3[\2-\4]\0|#!AMR|NIST_1A|....ftyp",
    re.DOTALL,
)
_OKI_ADPCM = 0x10
_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
# Formats in which only a search finds the next file: what to search for, and all that must be there.
_SEARCHED = {
    b"fLaC": re.compile(rb"fLaC[\0\x80]\0\0\x22"),
    b"#!AMR": re.compile(rb"#!AMR(?:-WB)?\n"),
    b".snd": re.compile(rb"\.snd\0\0.{6}\0\0\0[\1-\x1b]\0", re.DOTALL),
    b"NIST_1A": re.compile(rb"NIST_1A\n +\d+\n"),
    _MATROSKA: re.compile(_MATROSKA + rb".{1,40}\x42\x82.{1,8}(?:webm|matroska)", re.DOTALL),
}
_OGG_FIRST_PAGE, _OGG_HEADER = b"OggS\0\x02" + bytes(8), 27
_MOST_BOXES = 1_000_000

_parts_in_memory = WeakKeyDictionary[AudioBytes, tuple[Part, ...]]()  # It keeps no bytes alive.


def parts_of(file: EncodedSource) -> tuple[Part, ...]:
    """The file's parts, in the order in which they play: at least one. Raises OSError."""
    if isinstance(file, AudioBytes):
        return _parts_in_memory.get(file) or _parts_in_memory.setdefault(file, _find_parts(file))
    found = file.stat()
    return _parts(file.absolute(), (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))


@lru_cache(maxsize=1024)
def _parts(file: Path, _version: tuple[int, ...]) -> tuple[Part, ...]:
    return _find_parts(file)


def _find_parts(file: EncodedSource) -> tuple[Part, ...]:
    with open_bytes(file) as stream:
        content = FileBytes(stream)
        if (bare := HEADERLESS.get(file.suffix.lower())) and not _HAS_HEADER.match(content.read(0, 12)):
            return (_as_wav(content.size, bare) if bare.format == "wav" else bare,)
        found = list(_joined_files(content))
        if len(found) == 1 and (isinstance(found[0], range) or found[0].as_stated):
            return AS_IT_IS
        return tuple(Part((one,) if isinstance(one, range) else tuple(one.pieces(content))) for one in found)


def _as_wav(size: int, bare: Part) -> Part:
    """FFmpeg decodes Dialogic's ADPCM, but has no demuxer for it."""
    rate, stated = bare.rate or 0, min(size, 2**32 - 37)
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, _OKI_ADPCM, 1, rate, rate // 2, 1, 4)
    header = struct.pack("<4sI4s24s4sI", b"RIFF", 36 + stated, b"WAVE", form, b"data", stated)
    return Part((header, range(size)), bare.format)


def _joined_files(content: FileBytes) -> Iterator[ChunkedAudio | range]:
    """Chunked files of one encoding become one, in which a span can be sought."""
    start, held = 0, None
    while start < content.size:
        after_tag = start + id3_bytes(content.read(start, 10))
        audio = read_chunked(content, after_tag)
        if audio and held and (audio.dialect, audio.encoding) == (held.dialect, held.encoding):
            held.samples += audio.samples
            held.as_stated = False
        else:
            yield from [held] if held else []
            held = audio
        if not audio:
            edges = [start, *_later_starts(content, after_tag), content.size]
            yield from (range(*pair) for pair in pairwise(edges))
            return
        start = audio.end
    yield from [held] if held else [range(0)]


def _later_starts(content: FileBytes, start: int) -> Iterator[int]:
    """Where further files of the same format begin. MP3, AAC and MPEG streams need no such help."""
    head = content.read(start, 64)
    if head[4:8] == b"ftyp":
        yield from _mp4_starts(content, start)
    elif head.startswith(_OGG_FIRST_PAGE):
        yield from _ogg_starts(content, start)
    for mark, header in _SEARCHED.items():
        if header.match(head):
            at = start
            while (at := _next_header(content, mark, at)) < content.size:
                yield at


def _next_header(content: FileBytes, mark: bytes, start: int) -> int:
    after = _matroska_end(content, start) if mark == _MATROSKA else start + 1
    offsets = content.find_all(mark, after)
    return next((at for at in offsets if _SEARCHED[mark].match(content.read(at, 64))), content.size)


def _matroska_end(content: FileBytes, start: int) -> int:
    """No later than its end. A browser's recording states none (RFC 8794, section 6.2)."""
    head = content.read(start, 128)
    if (at := head.find(_SEGMENT) + 4) < 4 or not head[at : at + 1].strip(b"\0"):
        return start + 1
    width = 9 - head[at].bit_length()
    unknown = 2 ** (7 * width) - 1
    size = int.from_bytes(head[at : at + width]) & unknown
    return start + at + width + (0 if size == unknown or start + size > content.size else size)


def _mp4_starts(content: FileBytes, start: int) -> Iterator[int]:
    def boxes(at: int) -> Iterator[tuple[bytes, int]]:
        while len(head := content.read(at, 16)) == 16:
            size, name, long_size = struct.unpack(">I4sQ", head)
            yield name, at
            if (size := long_size if size == 1 else size) < 8:
                return
            at += size

    # A file with no `moov` of its own is a fragment of the one before it.
    latest = start
    for name, at in islice(boxes(start), _MOST_BOXES):
        if name == b"ftyp":
            latest = at
        elif name == b"moov" and latest > start:
            yield (start := latest)


def _ogg_starts(content: FileBytes, start: int) -> Iterator[int]:
    """The first pages of streams that play together follow each other directly (RFC 3533, section 4)."""
    end = start
    for at in content.find_all(_OGG_FIRST_PAGE, start):
        if at != end:
            yield at
        sizes = content.read(at + _OGG_HEADER, sum(content.read(at + _OGG_HEADER - 1, 1)))
        end = at + _OGG_HEADER + len(sizes) + sum(sizes)
