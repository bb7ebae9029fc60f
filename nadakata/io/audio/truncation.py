"""Telling a file that was cut off, as by a broken download, from one that merely ends."""

import av
from av.container import InputContainer

from nadakata.core.audio import EncodedSource
from nadakata.io.audio.byte_ranges import open_bytes, size_of
from nadakata.io.audio.ogg import ends_within_page

_SLACK_SECONDS = 0.25
_SLACK_BYTES = 64
# Their length is guessed from the bit rate or read from the end, so it promises nothing.
_NO_STATED_LENGTH = {"aac", "ac3", "amr", "amrnb", "amrwb", "dts", "eac3", "loas", "mpeg", "mpegts"}


def is_cut_short(
    file: EncodedSource, container: InputContainer, stream: av.AudioStream, decoded: float
) -> bool:
    """Whether the file promises more than the `decoded` seconds that it gave."""
    kind = container.format.name.split(",")[0]
    size = size_of(file)
    if kind == "wav":
        return _riff_is_cut(file, size)
    if kind == "ogg":
        return ends_within_page(file)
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
