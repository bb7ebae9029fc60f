"""How long a span is, as far as its file's header tells."""

import math

from nadakata.core.audio import AudioArray, AudioSource
from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio.content import Header


def read_header(source: AudioSource) -> Header:
    """The source's codec, rate, channels and length, without decoding it. Raises ClipError."""
    if isinstance(source, AudioArray):
        codec = "pcm_f32le" if source.samples.dtype.kind == "f" else "pcm_s16le"
        return Header(codec, source.rate, len(source.samples), source.duration)
    from nadakata.io.audio.header import probe_header

    return probe_header(source)


def stated_length(span: Span) -> tuple[float, int]:
    """Seconds, which are infinite where the file does not say, and channels. Both 0 if it cannot be read."""
    try:
        header = read_header(span.source)
    except ClipError:
        return 0.0, 0
    seconds = min(header.seconds, math.inf if span.end is None else span.end) - span.start
    return max(seconds, 0.0), 1 if span.channel else header.channels
