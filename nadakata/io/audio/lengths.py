"""How long a span is, as far as its file's header tells."""

import math

from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio.header import read_header


def stated_length(span: Span) -> tuple[float, int]:
    """Seconds, which are infinite where the file does not say, and channels. Both 0 if it cannot be read."""
    try:
        header = read_header(span.source)
    except ClipError:
        return 0.0, 0
    seconds = min(header.seconds, math.inf if span.end is None else span.end) - span.start
    return max(seconds, 0.0), 1 if span.channel else header.channels
