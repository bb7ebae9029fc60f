"""The order of things. A copy stands for another recording, so it is prepared like any other."""

from nadakata.acoustic.altering import cutting
from nadakata.acoustic.altering.augmenting import Copy
from nadakata.acoustic.altering.cutting import Blocks
from nadakata.acoustic.altering.denoising import reduce_noise
from nadakata.acoustic.preparation import Preparation
from nadakata.acoustic.telephone import filtered
from nadakata.core.audio import RATE

_PASSED = 0.9  # of the band that a rate can hold, as in a resampler


def altered(blocks: Blocks, preparation: Preparation | None, copy: Copy | None) -> Blocks:
    """At least one block, and none empty. The shift comes last, since trimming would undo it."""
    if copy:
        blocks = map(copy.alter, blocks)
    if preparation:
        blocks = _prepared(blocks, preparation)
    return map(copy.shift, blocks) if copy else blocks


def _prepared(blocks: Blocks, settings: Preparation) -> Blocks:
    if (rate := settings.rate) and rate < RATE:
        blocks = (filtered(block, [_PASSED * rate / 2, rate / 2], [1, 0]) for block in blocks)
    if settings.reduce_noise:
        blocks = map(reduce_noise, blocks)
    if settings.speech_only:
        blocks = cutting.speech_only(blocks)
    if settings.trim:
        blocks = cutting.trim(blocks, settings.silence_db)
    if settings.onset:
        blocks = cutting.from_onset(blocks)
    return cutting.to_length(blocks, settings.seconds) if settings.seconds else blocks
