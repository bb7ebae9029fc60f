"""How long a span is, as far as its file's header tells."""

import math

import av

from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.track import open_media


def stated_length(span: Span) -> tuple[float, int]:
    """Seconds, which are infinite where the file does not say, and channels. Both 0 if it cannot be read."""
    try:
        with open_media(span.file) as container:
            streams = [stream for stream in container.streams.audio if stream.codec_context]
            channels = streams[0].codec_context.layout.nb_channels if streams else 0
            whole = container.duration / av.time_base if container.duration else math.inf
    except ClipError:
        return 0.0, 0
    seconds = min(whole, math.inf if span.end is None else span.end) - span.start
    return (max(seconds, 0.0), 1 if span.channel else channels) if channels else (0.0, 0)
