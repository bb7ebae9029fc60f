"""From what a row's windows or pieces gave to its results."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nadakata.acoustic.extractors import Contours, Extractor, Layered, Prosody, TextEncoder
from nadakata.acoustic.grid import contour_frames, layer_frames
from nadakata.acoustic.moments import join_moments
from nadakata.acoustic.spectra.frames import join_pieces
from nadakata.core.transcript import Segment, Transcript


def join_segments(heard: Sequence[Segment]) -> Transcript:
    """In order of time, whichever side spoke. The language is the one spoken for longest."""
    segments = sorted((segment for segment in heard if segment.text), key=lambda segment: segment.start)
    seconds: Counter[str] = Counter()
    for segment in heard:
        if segment.text and segment.language:
            seconds[segment.language] += round(1000 * (segment.end - segment.start))
    language = next((code for code, _ in seconds.most_common(1)), None)
    return Transcript(" ".join(segment.text for segment in segments), language, tuple(segments))


def join_measure(extractor: Extractor, given: Sequence[Any], seconds: float) -> NDArray[np.float32]:
    """`seconds` is the length of the audio that the windows were cut from."""
    assert not isinstance(extractor, TextEncoder)
    if isinstance(extractor, Prosody):
        from nadakata.acoustic.prosody import summarise

        return summarise([one.value for one in given])
    if isinstance(extractor, Contours):
        return contour_frames(extractor, given, seconds)
    if not isinstance(extractor, Layered):
        return join_pieces(extractor, given)
    if extractor.step:
        return layer_frames(extractor.step, given, seconds)
    return join_moments([one.value for one in given], [one.seconds for one in given])
