"""A starter's judgement of transcripts, as one more feature of their clips."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nadakata.core.clip import Clip
from nadakata.core.options import Options
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.recipes.definition.branch import starter_key
from nadakata.recipes.definition.recipe import Recipe
from nadakata.recipes.features.protocol import TRANSCRIPT, has_source


def judged(
    clips: Sequence[Clip], recipe: Recipe, options: Options, pinned: Mapping[str, Checkpoint]
) -> list[Clip]:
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
                evidence={**clip.evidence, key: dict(found.effects)},
            )
    return clips
