"""The kinds of media file that can be written, and what each can hold."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import av
from av.container import OutputContainer

from nadakata.core.errors import unknown_choice
from nadakata.io.audio.opening import KEEP_TAG_BYTES


@dataclass(frozen=True)
class Kind:
    """`reader` is the name under which FFmpeg reads it. In `codecs`, PCM takes the source's bit depth.

    A `timed` file gives each packet a time; the others are one unbroken run of samples.
    """

    muxer: str
    reader: str
    codecs: tuple[str, ...]
    timed: bool = False
    video: bool = False
    many_tracks: bool = False


def _film(muxer: str, reader: str, *codecs: str, video: bool = True, many_tracks: bool = True) -> Kind:
    return Kind(muxer, reader, codecs, timed=True, video=video, many_tracks=many_tracks)


_SUFFIXES = {
    "wav wave": Kind("wav", "wav", ("pcm_le",)),
    "w64": Kind("w64", "w64", ("pcm_le",)),
    "caf": Kind("caf", "caf", ("pcm_le",)),
    "aiff aif aifc": Kind("aiff", "aiff", ("pcm_be",)),
    "au": Kind("au", "au", ("pcm_be",)),
    "flac": Kind("flac", "flac", ("flac",)),
    "wv": Kind("wv", "wv", ("wavpack",)),
    "mp3 mpga": Kind("mp3", "mp3", ("libmp3lame",)),
    "mp2": Kind("mp2", "mp3", ("mp2",)),
    "aac": Kind("adts", "aac", ("aac",)),
    "ac3": Kind("ac3", "ac3", ("ac3",)),
    "opus": Kind("opus", "ogg", ("libopus",)),
    "ogg oga": Kind("ogg", "ogg", ("libvorbis", "libopus", "flac")),
    "ogv": _film("ogv", "ogg", "libvorbis", "libopus", "flac"),
    "m4a m4b": _film("mp4", "mov", "aac", "alac", video=False),
    "mp4 m4v": _film("mp4", "mov", "aac", "libmp3lame", "ac3", "eac3"),
    "mov": _film("mov", "mov", "aac", "alac"),
    "3gp 3gpp": _film("3gp", "mov", "aac"),
    "mka": _film("matroska", "matroska", "flac", "pcm_le", video=False),
    "mkv": _film("matroska", "matroska", "flac", "pcm_le"),
    "webm": _film("webm", "matroska", "libopus"),
    "weba": _film("webm", "matroska", "libopus", video=False),
    "wma": _film("asf", "asf", "wmav2", video=False),
    "wmv asf": _film("asf", "asf", "wmav2"),
    "avi": _film("avi", "avi", "libmp3lame", "pcm_le"),
    "flv": _film("flv", "flv", "aac", many_tracks=False),
    "ts mts m2ts": _film("mpegts", "mpegts", "aac", "ac3"),
    "mpg mpeg": _film("mpeg", "mpeg", "mp2", "ac3"),
}
KINDS = {f".{suffix}": kind for suffixes, kind in _SUFFIXES.items() for suffix in suffixes.split()}


def kind_of(path: Path) -> Kind:
    if (kind := KINDS.get(path.suffix.lower())) is None:
        raise unknown_choice("output format", path.suffix or str(path), KINDS)
    return kind


def accepts(kind: Kind, add_streams: Callable[[OutputContainer], object]) -> bool:
    """Found by writing a header to memory, since many muxers do not say beforehand."""
    try:
        with av.open(io.BytesIO(), "w", kind.muxer, **KEEP_TAG_BYTES) as trial:
            add_streams(trial)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True
