"""The `conversation` feature set of a diarised row, which all its segments share."""

from dataclasses import replace

import numpy as np

from nadakata.acoustic.conversation import DESCRIPTIONS, measure_call
from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row
from nadakata.extraction.request import CONVERSATION

# What one side alone does not show.
_OF_BOTH_SIDES = ("talk_fraction", "longest_monologue_s", "answer_delay_s", "interruptions")


def with_conversation(row: Row, clip: ClipFeatures) -> ClipFeatures:
    """The clip with the figures of its call. A text, or one that could not be timed, has none."""
    said = clip.transcript
    if not (row.span and said) or (clip.has_words and not said.turns):
        return clip
    call = measure_call(said, row.span.start, row.span.start + clip.duration)
    values = call.columns()
    if row.span.channel and clip.span and clip.span.channel:  # The other side was never heard.
        heard = tuple(f"{side.role or 'side1'}_" for side in call.sides)
        known = (name for name in values if name.startswith(heard) and not name.endswith(_OF_BOTH_SIDES))
        values = {name: values[name] for name in [*known, "call_duration_s"]}
    figures = {CONVERSATION.key: np.array([values.get(name, np.nan) for name in DESCRIPTIONS], np.float32)}
    segments = tuple(replace(one, features={**one.features, **figures}) for one in clip.segments)
    return replace(clip, features={**clip.features, **figures}, segments=segments)
