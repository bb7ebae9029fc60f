"""Preparing a stream of blocks: band limit, noise reduction, trimming and a fixed length.

Where a step finds nothing to keep, the stream keeps its beginning.
"""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from nadakata.acoustic.transforms.augmentation import Augmenter
from nadakata.acoustic.transforms.filters import filtered, reduce_noise
from nadakata.acoustic.transforms.settings import AudioPreparation
from nadakata.core.audio import RATE, Samples
from nadakata.pretrained.vad import FRAME, SpeechDetector, audible

Blocks = Iterator[Samples]

_HOP = RATE // 100
_SILENT_DB = -120
_BLOCKS_AHEAD = 5
_SPEECH = 0.35
_SPEECH_MARGIN = 2  # of the detector's frames
_RISE_FRAMES = 5
_LEAST_RISE_DB = 6.0
_ONSET_DEPTH_DB = 35.0
_LONGEST_BLOCK = 60 * RATE

_PASSED = 0.9  # of the band that a rate can hold, as in a resampler


def transform_blocks(
    blocks: Blocks, preparation: AudioPreparation | None, augmenter: Augmenter | None
) -> Blocks:
    """The stream augmented and then prepared: at least one block, and none empty.

    An augmented copy stands for another recording, so it is prepared like any other. The shift comes last,
    since trimming would undo it.
    """
    if augmenter:
        blocks = map(augmenter.augment, blocks)
    if preparation:
        blocks = _prepared(blocks, preparation)
    return map(augmenter.shift, blocks) if augmenter else blocks


def _prepared(blocks: Blocks, settings: AudioPreparation) -> Blocks:
    if (rate := settings.rate) and rate < RATE:
        blocks = (filtered(block, [_PASSED * rate / 2, rate / 2], [1, 0]) for block in blocks)
    if settings.reduce_noise:
        blocks = map(reduce_noise, blocks)
    if settings.speech_only:
        blocks = speech_only(blocks)
    if settings.trim:
        blocks = trim(blocks, settings.silence_db)
    if settings.onset:
        blocks = from_onset(blocks)
    return to_length(blocks, settings.seconds) if settings.seconds else blocks


def speech_only(blocks: Blocks) -> Blocks:
    """The stream without what the voice detector does not take for speech."""
    detect, beginning, found = SpeechDetector(), next(blocks), False
    for block in chain([beginning], blocks):
        near = np.convolve(detect(audible(block)) >= _SPEECH, np.ones(2 * _SPEECH_MARGIN + 1)) > 0
        if len(speech := block[near[_SPEECH_MARGIN:].repeat(FRAME)[: len(block)]]):
            found = True
            yield speech
    if not found:
        yield beginning


def trim(blocks: Blocks, silence_db: float) -> Blocks:
    """The stream without the silence at both ends. The loudest sound is looked for a few minutes ahead."""
    head = list(islice(blocks, _BLOCKS_AHEAD))
    loudest = max(_levels(block).max() for block in head)
    pause: list[Samples] | None = None
    for block in chain(head, blocks):
        levels = _levels(block)
        loudest = max(loudest, levels.max())
        sounding = np.flatnonzero(levels > loudest - silence_db)
        end = (sounding[-1] + 1) * _HOP if len(sounding) else 0
        if end:
            yield from filter(len, pause or ())
            yield block[sounding[0] * _HOP if pause is None else 0 : end]
            pause = []
        if pause is not None:
            pause.append(block[end:])


def from_onset(blocks: Blocks) -> Blocks:
    """The stream from just before the first sharp rise in level. Unlike `trim`, it skips steady noise."""
    block = next(blocks)
    levels = _levels(block)
    levels = np.maximum(levels, levels.max() - _ONSET_DEPTH_DB)
    # A clip that begins in mid-word rises from its own quiet parts.
    padded = np.concatenate(
        [[np.quantile(levels, 0.1)] * 2 * _RISE_FRAMES, levels, [levels.min()] * _RISE_FRAMES]
    )
    means = np.convolve(padded, np.full(_RISE_FRAMES, 1 / _RISE_FRAMES), "valid")
    rises = means[2 * _RISE_FRAMES :] - means[: -2 * _RISE_FRAMES]
    onset = int(np.argmax(rises >= max(rises.max() / 2, _LEAST_RISE_DB)))
    yield block[max(min(onset, len(levels) - 1) - _RISE_FRAMES, 0) * _HOP :]
    yield from blocks


def to_length(blocks: Blocks, seconds: float) -> Blocks:
    """The stream cut at `seconds`, or filled up to them with silence."""
    left = round(seconds * RATE)
    for block in blocks:
        yield block[:left]
        if (left := left - len(block)) <= 0:
            return
    for done in range(0, left, _LONGEST_BLOCK):
        yield np.zeros(min(left - done, _LONGEST_BLOCK), np.float32)


def _levels(samples: Samples) -> Samples:
    """Decibels of every 10 ms, without any constant offset."""
    frames = np.pad(samples, (0, -len(samples) % _HOP), "edge").reshape(-1, _HOP)
    return 10 * np.log10(frames.var(axis=1) + 10 ** (_SILENT_DB / 10))
