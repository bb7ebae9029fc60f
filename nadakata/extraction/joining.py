"""From what a row's windows or pieces gave to its results."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nadakata.acoustic.extractors import Contours, FeatureSettings, Layered, Prosody, TextEncoder
from nadakata.acoustic.grid import contour_frames, layer_frames
from nadakata.acoustic.moments import join_moments
from nadakata.acoustic.spectra.frames import join_pieces
from nadakata.core.transcript import Segment, Transcript

UNWRITTEN = "speech was heard but could not be transcribed"


def join_segments(heard: Sequence[Segment]) -> Transcript:
    """In order of time, whichever side spoke."""
    segments = sorted((segment for segment in heard if segment.text), key=lambda segment: segment.start)
    unwritten = sorted((segment for segment in heard if not segment.text), key=lambda segment: segment.start)
    text = " ".join(segment.text for segment in segments)
    return Transcript(text, main_language(segments), tuple(segments), tuple(unwritten))


def main_language(segments: Sequence[Segment]) -> str | None:
    """The one that is spoken for longest."""
    seconds: Counter[str] = Counter()
    for segment in segments:
        if segment.language:
            seconds[segment.language] += round(1000 * (segment.end - segment.start))
    return next((code for code, _ in seconds.most_common(1)), None)


def unwritten_warning(file: str, unwritten: Sequence[Segment]) -> str:
    """Says where to listen for the speech that has no words."""
    places = [
        f"{one.start:.1f}–{one.end:.1f} s" + (f" on channel {one.channel}" if one.channel else "")
        for one in unwritten
    ]
    return f"{file}: {UNWRITTEN} at {', '.join(places)}"


def join_measure(extractor: FeatureSettings, given: Sequence[Any], seconds: float) -> NDArray[np.float32]:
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
