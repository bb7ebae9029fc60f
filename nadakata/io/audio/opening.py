"""Opening a media file, and no other file that it may name."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Stream

from nadakata.core.audio import EncodedSource
from nadakata.core.errors import ClipError
from nadakata.io.audio.byte_ranges import SplicedFile, size_of
from nadakata.io.audio.content import recording_parts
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


def open_media(file: EncodedSource, part: Part | None = None) -> InputContainer:
    """One of the file's parts: the first, and nearly always the only one, unless told. Raises ClipError."""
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
    """At least one. Raises ClipError."""
    if not (tracks := container.streams.audio):
        raise ClipError(f"{file}: the file has no audio track")
    if not (readable := [track for track in tracks if track.codec_context and track.time_base]):
        raise ClipError(f"{file}: the audio is in a codec that cannot be decoded")
    return readable


def packets_of(container: InputContainer, *streams: Stream) -> Iterator[av.Packet]:
    """Those of `streams`, or of all. The last of each stream is empty, and flushes its decoder."""
    try:
        yield from container.demux(*streams)
    except IndexError:  # PyAV raises it after the last packet, when a stream has appeared midway.
        return
