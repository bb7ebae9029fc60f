"""Recordings without speech. The encoder describes them too, but a model of speech has no verdict on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row
from nadakata.model.features.protocol import TRANSCRIPT, has_source


def without_silence(clips: Sequence[ClipFeatures]) -> list[ClipFeatures]:
    """The clips, with no features left in those that hold no speech, nor in such stretches."""
    return [
        replace(clip, segments=tuple(without_silence(clip.segments)))
        if clip.segments
        else replace(clip, features={})
        if _is_silent(clip)
        else clip
        for clip in clips
    ]


def is_a_class(rows: Sequence[Row], clips: Sequence[ClipFeatures]) -> bool:
    """Whether most training rows of some label hold no speech, as with a label "silence" or "music"."""
    training = [(row.label, clip) for row, clip in zip(rows, clips, strict=True) if row.split != "test"]
    totals = Counter(label for label, _ in training)
    silent = Counter(label for label, clip in training if _is_silent(clip))
    return any(2 * count > totals[label] for label, count in silent.items())


def _is_silent(clip: ClipFeatures) -> bool:
    """Words or a voiced sound were listened for, and neither was found."""
    prosody = [key for key in clip.features if key.startswith("prosody")]
    listened = clip.transcript is not None or bool(prosody)
    return listened and not (clip.segments or any(has_source(clip, key) for key in [TRANSCRIPT, *prosody]))
