"""How long a span is, as far as its file's header tells."""

import math
from pathlib import Path

import av

from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.media.opening import open_media, readable_tracks
from nadakata.io.media.plain_files import read_plain


def stated_length(span: Span) -> tuple[float, int]:
    """Seconds, which are infinite where the file does not say, and channels. Both 0 if it cannot be read."""
    try:
        whole, channels = _header(span.file)
    except ClipError:
        return 0.0, 0
    seconds = min(whole, math.inf if span.end is None else span.end) - span.start
    return max(seconds, 0.0), 1 if span.channel else channels


def _header(file: Path) -> tuple[float, int]:
    if file.suffix.lower() == ".wav" and (frame := read_plain(file)):  # Far quicker than FFmpeg's probe.
        return frame.samples / frame.sample_rate, 1
    with open_media(file) as container:
        channels = readable_tracks(container, file)[0].codec_context.layout.nb_channels
        return container.duration / av.time_base if container.duration else math.inf, channels
