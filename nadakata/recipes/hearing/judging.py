"""A starter's judgement of transcripts, as one more feature of their clips."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nadakata.core.clip import ClipFeatures
from nadakata.core.options import Options
from nadakata.model.features.protocol import TRANSCRIPT, has_source
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.recipes.branch import starter_key
from nadakata.recipes.recipe import Recipe


def judged(
    clips: Sequence[ClipFeatures], recipe: Recipe, options: Options, pinned: Mapping[str, Checkpoint]
) -> list[ClipFeatures]:
    """The feature is NaN where the starter does not cover the language."""
    clips = list(clips)
    said = {
        place: clip.transcript
        for place, clip in enumerate(clips)
        if clip.transcript and has_source(clip, TRANSCRIPT)
    }
    for starter in recipe.starters if said else ():
        key = starter_key(starter)
        for place, found in zip(said, starter.judge(list(said.values()), options, pinned), strict=True):
            clip, log_odds = clips[place], np.nan if found.log_odds is None else found.log_odds
            clips[place] = replace(
                clip,
                transcript=replace(said[place], language=said[place].language or found.language)
                if found.log_odds is None
                else clip.transcript,
                features={**clip.features, key: np.array([log_odds], np.float32)},
                evidence={**clip.attributions, key: dict(found.effects)},
            )
    return clips
