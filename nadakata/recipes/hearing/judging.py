"""A starter's judgement of transcripts, as one more feature of their clips."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from nadakata.core.clip import Clip
from nadakata.core.options import Options
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.recipes.definition.branch import starter_key
from nadakata.recipes.definition.recipe import Recipe
from nadakata.recipes.features.branch_input import has_branch
from nadakata.recipes.features.protocol import TRANSCRIPT, has_source

# A few words are often taken for another language, and must not leave a whole call unjudged.
_MOST_UNCOVERED = 0.2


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


def uncovered(clip: Clip, recipe: Recipe, learnt: Sequence[str]) -> str | None:
    """A name for the row's speech that no branch can judge, if there is much of it.

    Branches beside a starter judge only the `learnt` languages, where those are known.
    """
    spoken = [part for part in clip.stretches or [clip] if part.evidence and part.transcript]
    if not spoken:
        return None
    scored = np.any([has_branch(spoken, branch) for branch in recipe.branches.values()], axis=0)
    transcripts = [part.transcript for part in spoken if part.transcript]
    for place, (part, said) in enumerate(zip(spoken, transcripts, strict=True)):
        if learnt and said.language not in (None, *learnt):
            scored[place] = any(has_source(part, key) for key in part.evidence)
    lengths = np.array([len(transcript.text) for transcript in transcripts])
    if lengths[~scored].sum() <= _MOST_UNCOVERED * lengths.sum():
        return None
    language = transcripts[int((lengths * ~scored).argmax())].language
    return f"the language '{language}'" if language else "the language of this text"
