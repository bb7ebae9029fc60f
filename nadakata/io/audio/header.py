"""What a recording's header says of it."""

import math
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from nadakata.core.audio import EncodedSource
from nadakata.core.errors import ClipError
from nadakata.io.audio.content import Header, recording_parts
from nadakata.io.audio.opening import open_media, packets_of, readable_tracks
from nadakata.io.audio.plain_files import read_plain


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
