"""The one door for all audio."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import chain, islice

import numpy as np

from nadakata.core.audio import RATE, Audio, Samples
from nadakata.core.errors import ClipError
from nadakata.core.row import Span
from nadakata.io.audio.channels import ChannelPlan, plan_channels
from nadakata.io.audio.decoding import Block, decode

_HELD_BLOCKS = 5  # A stereo recording of up to so many minutes is decoded once, whatever its channels hold.


def stream_audio(span: Span, warn: Callable[[str], None]) -> Iterator[Audio]:
    """The span as consecutive blocks of 60 s at most, with `start` in the file's time.

    Channels that hold different speech come as sides: all blocks of one, then all of the next, with
    `Audio.channel` set. Otherwise there is one mix. Each warning is given once. Raises ClipError.
    """
    warn = cache(warn)
    blocks = decode(span, warn)
    head = next(blocks)
    if span.channel is not None:
        yield from _chosen(chain([head], blocks), span, span.channel, len(head.samples))
    elif len(head.samples) == 1:
        yield from _mixed(chain([head], blocks), None)
    else:
        most = max(1, 2 * _HELD_BLOCKS // len(head.samples))
        held = [head, *islice(blocks, most)]
        alike = (block.samples for block in chain(held, blocks) if len(block.samples) == len(head.samples))
        plan = plan_channels(alike, surround=head.surround)

        def again() -> Iterable[Block]:
            return held if len(held) <= most else decode(span, warn)

        for side in plan.sides:
            yield from _side(again(), side, first=side == plan.sides[0], channels=len(head.samples))
        if not plan.sides:
            yield from _mixed(again(), plan)


def _chosen(blocks: Iterable[Block], span: Span, channel: int, channels: int) -> Iterator[Audio]:
    if not 1 <= channel <= channels:
        raise ClipError(f"{span.source}: there is no channel {channel}; the file has {channels}")
    for block in blocks:
        yield Audio(block.samples[min(channel, len(block.samples)) - 1].copy(), block.first / RATE, channel)


def _side(blocks: Iterable[Block], side: int, *, first: bool, channels: int) -> Iterator[Audio]:
    """A stretch in another layout, such as a mono announcement, is heard once: on the first side."""
    for block in blocks:
        if len(block.samples) == channels:
            samples = block.samples[side].copy()
        else:
            samples = _mix(block, None) if first else np.zeros_like(block.samples[0])
        yield Audio(samples, block.first / RATE, side + 1)


def _mixed(blocks: Iterable[Block], plan: ChannelPlan | None) -> Iterator[Audio]:
    for block in blocks:
        yield Audio(_mix(block, plan), block.first / RATE)


def _mix(block: Block, plan: ChannelPlan | None) -> Samples:
    if len(block.samples) == 1:
        return block.samples[0]
    if plan is None or len(plan.weights) != len(block.samples):
        plan = plan_channels([block.samples], surround=True)
    return plan.weights @ block.samples
