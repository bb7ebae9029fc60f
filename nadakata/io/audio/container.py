"""A media file's container: opening it safely, and what it tells of its length without being decoded."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

from nadakata.core import limits
from nadakata.core.audio import EncodedSource
from nadakata.core.errors import ClipError
from nadakata.io.audio.byte_ranges import SplicedFile, open_bytes, size_of
from nadakata.io.audio.content import MOST_SECONDS, Header, recording_parts, too_long
from nadakata.io.audio.frames import read_plain
from nadakata.io.audio.parts import Part

# Formats that hold their own sound. Playlists and the like, which open other files or hosts, are left out.
_FORMATS = (
    "aac,ac3,aiff,amr,amrnb,amrwb,ape,asf,au,avi,caf,dss,dts,eac3,flac,flv,g722,g729,gsm,ilbc,loas,matroska,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,ogg,qcp,rm,shn,tta,voc,w64,wav,wv"
)
# For `av.open`: tags that are not UTF-8 keep their bytes. PyAV 19 always does so, and takes no such option.
KEEP_TAG_BYTES: dict[str, Any] = (
    {"metadata_errors": "surrogateescape"} if av.__version__.startswith("18.") else {}
)


JITTER_SECONDS = 0.06  # Timestamps that stray less than this from the count of samples mark no gap.
_DECODED_ONE_IN = 1000
_FAIR_SAMPLE_PACKETS = 50_000
_SLACK_SECONDS = 0.25
_SLACK_BYTES = 64
# Their length is guessed from the bit rate or read from the end, so it promises nothing.
_NO_STATED_LENGTH = {"aac", "ac3", "amr", "amrnb", "amrwb", "dts", "eac3", "loas", "mpeg", "mpegts"}
_LONGEST_PAGE = 65_307
_OGG_HEADER = 27


def open_media(file: EncodedSource, part: Part | None = None) -> InputContainer:
    """Open one of the file's parts: unless told, the first, which is nearly always all. Raises ClipError."""
    part = part or recording_parts(file)[0]
    source: Any
    if isinstance(file, Path) and not part.pieces:
        source = str(file.absolute())
    else:
        source = SplicedFile(file, part.pieces or [range(size_of(file))])
    options = {"format_whitelist": part.format or _FORMATS}
    options |= {"sample_rate": str(part.rate)} if part.rate else {}
    try:
        return av.open(source, "r", part.format, container_options=options, **KEEP_TAG_BYTES)
    except PermissionError as error:
        raise ClipError(f"{file}: the file cannot be read ({error.strerror})") from error
    except av.FFmpegError as error:
        if file.suffix.lower() in (".raw", ".pcm"):
            raise ClipError(
                f"{file}: it has no header, and its name does not tell its encoding. Rename it to end in "
                ".ulaw, .alaw, .sln (16 bits, 8 kHz) or .sln16 (16 kHz)"
            ) from error
        raise ClipError(f"{file}: not audio or video in a known format, or damaged or cut short") from error


def readable_tracks(container: InputContainer, file: EncodedSource) -> list[av.AudioStream]:
    """The audio tracks that can be decoded: at least one. Raises ClipError."""
    if not (tracks := container.streams.audio):
        raise ClipError(f"{file}: the file has no audio track")
    if not (readable := [track for track in tracks if track.codec_context and track.time_base]):
        raise ClipError(f"{file}: the audio is in a codec that cannot be decoded")
    return readable


def packets_of(container: InputContainer, *streams: Stream) -> Iterator[av.Packet]:
    """The packets of `streams`, or of all. The last of each stream is empty, and flushes its decoder."""
    try:
        yield from container.demux(*streams)
    except IndexError:  # PyAV raises it after the last packet, when a stream has appeared midway.
        return


def probe_header(file: EncodedSource) -> Header:
    """What the file's container says of its first track. Raises ClipError."""
    is_wav = file.suffix.lower() == ".wav" if isinstance(file, Path) else file.content.startswith(b"RIFF")
    if is_wav and (frame := read_plain(file)):  # Far quicker than FFmpeg's probe.
        return Header("pcm_s16le", frame.sample_rate, 1, frame.samples / frame.sample_rate)
    with open_media(file) as container:
        track = readable_tracks(container, file)[0].codec_context
        header = Header(
            track.codec.canonical_name, track.sample_rate, track.layout.nb_channels, _seconds(container)
        )
    for part in recording_parts(file)[1:]:
        with suppress(ClipError), open_media(file, part) as container:
            header = header._replace(seconds=header.seconds + _seconds(container))
    return header


def _seconds(container: InputContainer) -> float:
    return container.duration / av.time_base if container.duration else math.inf


def last_timestamp(file: EncodedSource) -> float:
    """About the length of a file that states none, as a browser's recording, without decoding it."""
    total = 0.0
    for part in recording_parts(file):
        last = 0.0
        with suppress(ClipError, av.FFmpegError), open_media(file, part) as container:
            track = readable_tracks(container, file)[0]
            for packet in packets_of(container, track):
                last = max(
                    last, float(((packet.pts or 0) - (track.start_time or 0)) * (track.time_base or 0))
                )
        total += last
    return total


def check_length(file: EncodedSource, index: int, start: float) -> None:
    """Raises ClipError if the stream `index` is too long from the second `start` on.

    A header may overstate the length, understate it or leave it out, so the packets are counted.
    """
    most, size = start + MOST_SECONDS, size_of(file)
    with open_media(file) as container, suppress(av.FFmpegError):
        stated = (container.duration or 0) / av.time_base
        for count, (seconds, read) in enumerate(_clock(container, container.streams[index])):
            # Where the header and the beginning agree, the rest need not be read.
            foreseen = (
                count == _FAIR_SAMPLE_PACKETS and read > 0 and min(stated, seconds * size / read) > most
            )
            if foreseen or seconds > most:
                raise too_long(file)


def _clock(container: InputContainer, stream: Stream) -> Iterator[tuple[float, int]]:
    """After each packet, the seconds so far with the gaps that decoding fills, and the place in the file."""
    tick, seconds, due, least = float(stream.time_base or 0), 0.0, None, 0.0
    for count, packet in enumerate(packets_of(container, stream)):
        length = (packet.duration or 0) * tick
        if count % _DECODED_ONE_IN == 1:  # Packets, too, may understate their length or leave it out.
            decoded = _decoded_seconds(packet)
            least = decoded if decoded > 2 * length else 0.0
        length = max(length, least)
        if packet.pts is not None:
            time = packet.pts * tick
            if due is not None and JITTER_SECONDS < time - due < limits.LONGEST_GAP_SECONDS:
                seconds += time - due
            due = time + length
        seconds += length
        yield seconds, packet.pos or 0


def _decoded_seconds(packet: av.Packet) -> float:
    try:
        return sum(frame.samples / frame.sample_rate for frame in packet.decode())
    except av.FFmpegError:
        return 0.0


def is_cut_short(
    file: EncodedSource, container: InputContainer, stream: av.AudioStream, decoded: float
) -> bool:
    """Whether the file promises more than the `decoded` seconds that it gave."""
    kind = container.format.name.split(",")[0]
    size = size_of(file)
    if kind == "wav":
        return _riff_is_cut(file, size)
    if kind == "ogg":
        return _ends_within_page(file)
    stated = _stated_seconds(kind, container, stream)
    if kind == "mp3" and stated * (stream.codec_context.bit_rate or 0) / 8 <= size:
        return False  # The length was guessed from the file's size.
    return kind not in _NO_STATED_LENGTH and stated > decoded + _SLACK_SECONDS


def _stated_seconds(kind: str, container: InputContainer, stream: av.AudioStream) -> float:
    alone = len(container.streams) == 1
    # In other containers the length is the longest track's, and the picture may outlast the sound.
    if stream.duration and stream.time_base and (alone or kind in {"flac", "mov", "mp3"}):
        return float(stream.duration * stream.time_base)
    return ((container.duration or 0) - (container.start_time or 0)) / av.time_base if alone else 0.0


def _riff_is_cut(file: EncodedSource, size: int) -> bool:
    with open_bytes(file) as stream:
        header = stream.read(8)
    stated = int.from_bytes(header[4:], "little")
    # Recorders that write to a pipe leave a length close to 2 or 4 GiB.
    placeholder = min(abs(stated - 2**31), 2**32 - stated) < 2**17
    return header[:4] == b"RIFF" and not placeholder and stated > size + _SLACK_BYTES


def _ends_within_page(file: EncodedSource) -> bool:
    """Whether an Ogg file's last page is incomplete (RFC 3533, section 6).

    Many recorders never mark their last page as the end, so the lack of that mark is no sign of a cut.
    """
    page = _last_page(file)
    if len(page) < _OGG_HEADER:
        return True
    body = _OGG_HEADER + page[_OGG_HEADER - 1]
    return len(page) < body + sum(page[_OGG_HEADER:body])


def _last_page(file: EncodedSource) -> bytes:
    with open_bytes(file) as stream:
        stream.seek(max(size_of(file) - _LONGEST_PAGE, 0))
        tail = stream.read()
    return tail[max(tail.rfind(b"OggS\0"), 0) :]
