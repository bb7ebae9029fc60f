"""The sides of a call: which of a recording's channels are one party's, and what each hears of the others.

A few seconds cannot tell either. So both are found from the whole recording, and any part of it goes by them.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from nadakata.core.audio import RATE
from nadakata.io.audio.blocks import MINUTE, Block, gathered
from nadakata.io.audio.channels import ChannelPlan
from nadakata.io.audio.echo import CONTEXT, HOP, Echo, find_echoes, without_echoes

_LOOK_BACK = 625 * HOP  # Ten seconds of the minute before, since the last minute may be very short.


@dataclass(frozen=True, eq=False)
class Sides:
    """Of so many `channels`, the `own` ones hold one party or nobody. They count from 0.

    `echoes` are those that reach them, by the minute of the recording, since a line can change.
    """

    channels: int
    own: frozenset[int]
    echoes: Mapping[int, Sequence[Echo]]

    def has_echo(self, channel: int) -> bool:
        return any(echo.target == channel for echoes in self.echoes.values() for echo in echoes)

    def echoes_at(self, second: float) -> Sequence[Echo]:
        return self.echoes.get(int(second * RATE) // MINUTE, ())

    def cleaned(self, blocks: Iterable[Block], channel: int) -> Iterator[Block]:
        """The blocks without echo on one channel. Their first and last `CONTEXT` samples may keep some."""
        minutes = chain([None], gathered(blocks, on_the_minute=True), [None])
        for (before, block), (_, after) in pairwise(pairwise(minutes)):
            assert block is not None
            echoes = self.echoes.get(block.first // MINUTE)
            if not echoes or len(block.samples) != self.channels:
                yield block
                continue
            head, tail = (self._samples_of(one) for one in (before, after))
            head = head[:, -CONTEXT:]
            # Frames lie on one grid, so that a part is cleaned as the whole is.
            head = np.pad(head, ((0, 0), ((block.first - head.shape[1]) % HOP, 0)))
            own = without_echoes(np.hstack([head, block.samples, tail[:, :CONTEXT]]), channel, echoes)
            samples = block.samples.copy()
            samples[channel] = own[head.shape[1] :][: samples.shape[1]]
            yield replace(block, samples=samples)

    def _samples_of(self, block: Block | None) -> np.ndarray:
        is_alike = block and len(block.samples) == self.channels
        return block.samples if block and is_alike else np.zeros((self.channels, 0), np.float32)


def find_sides(blocks: Iterable[Block], plan: ChannelPlan) -> Sides:
    """The sides of a whole recording. A minute that shows no echo of its own has that of the one before."""
    channels, own = len(plan.weights), frozenset(plan.separate + plan.faint)
    echoes: dict[int, list[Echo]] = {}
    earlier, known = np.zeros((channels, 0), np.float32), list[Echo]()
    for block in gathered(blocks, on_the_minute=True) if own else ():
        if len(block.samples) == channels:
            found = [one for one in find_echoes(np.hstack([earlier, block.samples])) if one.target in own]
            paths = {(one.source, one.target) for one in found}
            known = found + [one for one in known if (one.source, one.target) not in paths]
            echoes[block.first // MINUTE], earlier = known, block.samples[:, -_LOOK_BACK:].copy()
    return Sides(channels, own, echoes)
