"""Finding all the samples of a WAV, AIFF, Wave64 or CAF file, whatever length its header states.

A recorder that is killed, or that appends, leaves the length too small or zero, and FFmpeg stops there. But
what follows the stated length may as well be tags, or another file's header, and must not become noise.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from nadakata.io.audio.byte_ranges import FileBytes, Piece


class Dialect(NamedTuple):
    """How a format lays out its chunks. `lead` bytes of the `data` chunk come before the samples."""

    magic: re.Pattern[bytes]
    first: int
    order: Literal["little", "big"]
    form: bytes = b"fmt "
    data: bytes = b"data"
    lead: int = 0
    id_bytes: int = 4
    size_bytes: int = 4
    align: int = 2
    counts_header: bool = False


_WAV = Dialect(re.compile(rb"(?:RIFF|RF64|BW64)....WAVE", re.DOTALL), 12, "little")
_RIFX = Dialect(re.compile(rb"RIFX....WAVE", re.DOTALL), 12, "big")
_AIFF = Dialect(re.compile(rb"FORM....AIF[FC]", re.DOTALL), 12, "big", b"COMM", b"SSND", lead=8)
_W64 = Dialect(
    re.compile(rb"riff\.\x91\xcf\x11"), 40, "little", id_bytes=16, size_bytes=8, align=8, counts_header=True
)
_CAF = Dialect(re.compile(rb"caff\0\x01\0\0"), 8, "big", b"desc", lead=4, size_bytes=8, align=1)
_DIALECTS = (_WAV, _RIFX, _AIFF, _W64, _CAF)
# What to search for to find the next file's header, and how far into that it lies.
_MARKS = {
    _WAV: (b"WAVE", 8),
    _RIFX: (b"WAVE", 8),
    _AIFF: (b"FORM", 0),
    _W64: (b"riff", 0),
    _CAF: (b"caff", 0),
}

_OTHER_FILE = re.compile(rb"fLaC[\0\x80]\0\0\x22|OggS\0\x02|#!AMR")
_CHUNK_ID = re.compile(rb"[A-Za-z_][ -~]{3}")
_TAG_IDS = (
    rb"LIST|list|id3 |ID3 |bext|iXML|axml|_PMX|cue |smpl|cart|JUNK|junk|PAD |DISP|fact|PEAK|levl|afsp"
    rb"|COMM|COMT|NAME|AUTH|ANNO|MARK|INST|APPL|\(c\) |info|free"
)
_KNOWN_TAG = re.compile(_TAG_IDS)
_TAG_START = re.compile(_TAG_IDS + rb"|ID3[\2-\4]|APETAGEX|TAG")
_XML_OR_JSON = re.compile(rb'[\0\s\xef\xbb\xbf]*+(?:<[?\w]|\{\s*")[^\0-\x08]*[>}][\0\s]{0,4096}')
_TEXT_BYTES = bytes([0, 9, 10, 13, *range(32, 127)])
_ID3V1_BYTES, _APE_HEADER_BYTES = 128, 32
_MOST_CHUNKS, _MOST_HEADER_BYTES, _MOST_TAG_BYTES = 1000, 2**24, 2**21
_STRAY_BYTES = 16


class RiffChunk(NamedTuple):
    """A chunk's name, the offsets of its header and of its body, and the size that it states."""

    name: bytes
    start: int
    body: int
    size: int


@dataclass
class ChunkedAudio:
    """One file of perhaps several that were joined. The next begins at `end`."""

    dialect: Dialect
    start: int
    header: list[RiffChunk]  # The last is the data chunk.
    form: RiffChunk
    encoding: bytes  # Equal where two files' samples can simply follow each other.
    frame_bytes: int
    samples: list[range]
    tags: range
    end: int
    as_stated: bool

    def pieces(self, content: FileBytes) -> list[Piece]:
        """A file with the same samples and tags, whose header is right."""
        dialect, data = self.dialect, self.header[-1]
        whole = [run[: len(run) - len(run) % self.frame_bytes] for run in self.samples]
        count, lead = sum(map(len, whole)), self.samples[0].start - data.body
        head = bytearray(content.read(self.start, self.samples[0].start - self.start))
        form = bytearray(
            content.read(self.form.start, min(self.form.body + self.form.size - self.form.start, 256))
        )
        if dialect is _AIFF:
            form[10:14] = min(count // self.frame_bytes, 2**32 - 1).to_bytes(4)
        most = 256**dialect.size_bytes - 1  # It stands for "up to the end".
        size = min(lead + count + dialect.counts_header * (data.body - data.start), most)
        at = data.start - self.start + dialect.id_bytes
        head[at : at + dialect.size_bytes] = size.to_bytes(dialect.size_bytes, dialect.order)
        for chunk in self.header:
            at = chunk.start - self.start
            if chunk.name in (b"fact", b"ds64"):  # They repeat the wrong length.
                head[at : at + 4] = b"JUNK"
            elif chunk == self.form:
                head[at : at + len(form)] = form
        if self.form not in self.header:
            head[data.start - self.start : data.start - self.start] = form
        if dialect is _WAV:
            head[:4] = b"RIFF"
        tags: list[Piece] = [bytes(-(lead + count) % dialect.align), self.tags]
        return [bytes(head), *whole, *(tags if size < most and self.form in self.header else [])]


def read_chunked(content: FileBytes, start: int) -> ChunkedAudio | None:
    """The chunked file that begins at `start`. None if there is none, or if its header makes no sense."""
    if not (dialect := _dialect_at(content, start)):
        return None
    header = []
    for chunk in _chunks(content, dialect, start + dialect.first):
        header.append(chunk)
        if chunk.name == dialect.data:
            break
    if not header or (data := header[-1]).name != dialect.data or data.body - start > _MOST_HEADER_BYTES:
        return None
    stated = data.size
    if header[0].name == b"ds64":
        stated = int.from_bytes(content.read(header[0].body + 8, 8), "little")
    later = _chunks(content, dialect, _after(dialect, data))
    form = next((one for one in header if one.name == dialect.form), None)
    form = form or next((one for one in later if one.name == dialect.form), None)
    lead = dialect.lead + (int.from_bytes(content.read(data.body, 4)) if dialect is _AIFF else 0)
    if not form or lead > _MOST_HEADER_BYTES:
        return None
    encoding, frame_bytes = _encoding(dialect, content.read(form.body, min(form.size, 256)))
    first = data.body + lead
    samples, tags, end = _find_samples(content, dialect, range(first, max(data.body + stated, first)))
    as_stated = len(samples) == 1 and samples[0].stop == min(data.body + stated, content.size)
    if not frame_bytes:  # Packets of varying size are listed in a table, which has no more of them.
        return None
    return ChunkedAudio(dialect, start, header, form, encoding, frame_bytes, samples, tags, end, as_stated)


def id3_bytes(head: bytes) -> int:
    """The length of the ID3v2 tag with which `head` begins, or 0."""
    if len(head) < 10 or not re.match(rb"ID3[\2-\4]\0.[\0-\x7f]{4}", head, re.DOTALL):
        return 0
    return sum(byte << 7 * at for at, byte in enumerate(head[9:5:-1])) + (20 if head[5] & 16 else 10)


def _dialect_at(content: FileBytes, start: int) -> Dialect | None:
    head = content.read(start, 12)
    return next((dialect for dialect in _DIALECTS if dialect.magic.match(head)), None)


def _begins_file(content: FileBytes, at: int) -> bool:
    return bool(_dialect_at(content, at) or _OTHER_FILE.match(content.read(at, 8)))


def _chunk_at(content: FileBytes, dialect: Dialect, start: int) -> RiffChunk | None:
    length = dialect.id_bytes + dialect.size_bytes
    head = content.read(start, length)
    if len(head) < length or not (_CHUNK_ID.match(head) or _KNOWN_TAG.match(head)):
        return None
    size = int.from_bytes(head[dialect.id_bytes :], dialect.order) - dialect.counts_header * length
    return RiffChunk(head[:4], start, start + length, max(size, 0))


def _after(dialect: Dialect, chunk: RiffChunk) -> int:
    return chunk.body + chunk.size + -chunk.size % dialect.align


def _chunks(content: FileBytes, dialect: Dialect, start: int) -> Iterator[RiffChunk]:
    for _ in range(_MOST_CHUNKS):
        if not (chunk := _chunk_at(content, dialect, start)):
            return
        yield chunk
        start = _after(dialect, chunk)


def _encoding(dialect: Dialect, form: bytes) -> tuple[bytes, int]:
    """The format chunk less any length, and the bytes in a frame or a block."""
    form = form.ljust(24, b"\0")
    if dialect is _CAF:
        return form, int.from_bytes(form[16:20])
    if dialect is _AIFF:
        channels, _, bits = struct.unpack_from(">HIH", form)
        coded = {b"ulaw": 1, b"alaw": 1, b"ima4": 34, b"gsm ": 33}.get(form[18:22].lower())
        return form[:2] + form[6:22], channels * (coded or -(-bits // 8))
    return form, max(int.from_bytes(form[12:14], dialect.order), 1)


def _find_samples(content: FileBytes, dialect: Dialect, stated: range) -> tuple[list[range], range, int]:
    """The runs of samples, the tags after them, and where this file ends."""
    runs, tags = [stated], range(0)
    while (stop := runs[-1].stop) <= content.size:
        tags = _tags_from(content, dialect, stop)
        if _is_end(content, tags.stop):
            return runs, tags, tags.stop
        chunk = _chunk_at(content, dialect, tags.stop)
        if not chunk or chunk.name != dialect.data:
            break
        runs.append(range(chunk.body + dialect.lead, max(chunk.body + chunk.size, chunk.body + dialect.lead)))
    # The stated length leads nowhere. The samples end where another file begins, or the closing tags.
    mark, within = _MARKS[dialect]
    heads = (at - within for at in content.find_all(mark, runs[-1].start + within))
    end = next((at for at in heads if _dialect_at(content, at)), content.size)
    if stop > end:
        rest = runs.pop().start
    elif len(tags) > dialect.align and tags.stop <= end:
        rest = tags.stop  # Samples were appended to a finished file.
    else:
        rest, tags = stop, range(0)
    closing = _closing_tags(content, dialect, rest, end)
    if stop <= end and _is_padding(content, rest, closing.start):
        return runs, tags or closing, end
    first = runs.pop().start if rest == stop <= end else rest
    return [*runs, range(first, closing.start)], closing or tags, end


def _is_end(content: FileBytes, at: int) -> bool:
    return at >= content.size or _begins_file(content, at)


def _tags_from(content: FileBytes, dialect: Dialect, start: int) -> range:
    """The chunks and tags that follow each other from `start`, with the padding between them."""
    at = start
    for _ in range(_MOST_CHUNKS):
        if _is_end(content, at):
            break
        # Many writers leave out the padding after a chunk of odd size.
        padded = at + len(pad := content.read(at, dialect.align - 1)) - len(pad.lstrip(b"\0"))
        if padded > at and (_is_end(content, padded) or content.read(padded, 4) == dialect.data):
            return range(start, padded)
        if not (end := _tag_end(content, dialect, padded)):
            break
        at = end
    return range(start, min(at, content.size))


def _tag_end(content: FileBytes, dialect: Dialect, start: int) -> int | None:
    """Where the tag at `start` ends, if there is one. Samples may look like a chunk's name by chance."""
    head = content.read(start, _APE_HEADER_BYTES)
    if length := id3_bytes(head):
        return start + length
    if head.startswith(b"APETAGEX") and len(head) == _APE_HEADER_BYTES:
        return start + _APE_HEADER_BYTES + (int.from_bytes(head[12:16], "little") if head[23] & 32 else 0)
    if head.startswith(b"TAG") and _is_end(content, start + _ID3V1_BYTES):
        return start + _ID3V1_BYTES if start + _ID3V1_BYTES <= content.size else None
    if not (chunk := _chunk_at(content, dialect, start)) or chunk.name == dialect.data:
        return None
    end, padded = chunk.body + chunk.size, _after(dialect, chunk)
    if _KNOWN_TAG.match(chunk.name):
        return end if end <= content.size or chunk.size < _MOST_TAG_BYTES else None
    small = chunk.size < _MOST_TAG_BYTES
    leads_on = (
        _is_end(content, at) or (small and (_chunk_at(content, dialect, at) or not any(content.read(at, 8))))
        for at in (end, padded)
    )
    return end if end <= content.size and chunk.size and any(leads_on) else None


def _closing_tags(content: FileBytes, dialect: Dialect, start: int, end: int) -> range:
    """The tags, no earlier than `start`, that run right up to `end`. Empty if there are none."""
    first = max(start, end - _MOST_TAG_BYTES)
    for found in islice(_TAG_START.finditer(content.read(first, max(end - first, 0))), _MOST_CHUNKS):
        if (tags := _tags_from(content, dialect, first + found.start())).stop == end:
            return tags
    return range(end, end)


def _is_padding(content: FileBytes, start: int, end: int) -> bool:
    """Zeros, a few stray bytes, or a note in text such as call recorders append."""
    if end - start < _STRAY_BYTES:
        return True
    if end - start < _MOST_TAG_BYTES and _XML_OR_JSON.fullmatch(content.read(start, end - start)):
        return True
    return not any(block.translate(None, _TEXT_BYTES) for block in content.blocks(start, end))
