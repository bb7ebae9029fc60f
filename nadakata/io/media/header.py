"""What a recording's header says of it."""

import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import av

from nadakata.io.media.opening import open_media, packets_of, readable_tracks
from nadakata.io.media.plain_files import read_plain


class Header(NamedTuple):
    """`seconds` is infinite where the file does not say, and may be wrong where it does."""

    codec: str
    rate: int
    channels: int
    seconds: float


def read_header(file: Path) -> Header:
    """Raises ClipError."""
    if file.suffix.lower() == ".wav" and (frame := read_plain(file)):  # Far quicker than FFmpeg's probe.
        return Header("pcm_s16le", frame.sample_rate, 1, frame.samples / frame.sample_rate)
    with open_media(file) as container:
        track = readable_tracks(container, file)[0].codec_context
        seconds = container.duration / av.time_base if container.duration else math.inf
        return Header(track.codec.canonical_name, track.sample_rate, track.layout.nb_channels, seconds)


def last_timestamp(file: Path) -> float:
    """About the length of a file that states none, as a browser's recording, without decoding it."""
    seconds = 0.0
    with open_media(file) as container, suppress(av.FFmpegError):
        track = readable_tracks(container, file)[0]
        for packet in packets_of(container, track):
            seconds = max(
                seconds, float(((packet.pts or 0) - (track.start_time or 0)) * (track.time_base or 0))
            )
    return seconds
