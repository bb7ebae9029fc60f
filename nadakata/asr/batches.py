"""Grouping clips into batches, and halving a batch that does not fit in memory."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import torch

from nadakata.core.errors import RunError

T = TypeVar("T")


def in_order(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Runs of consecutive clips whose lengths add up to `budget` at most."""
    batch: list[int] = []
    total = 0
    for clip, length in enumerate(lengths):
        if batch and total + length > budget:
            yield batch
            batch, total = [], 0
        batch.append(clip)
        total += length
    if batch:
        yield batch


def of_like_length(lengths: Sequence[int], budget: int, most_rows: int, threads: int) -> list[list[int]]:
    """Batches that stay within `budget` once padded to their longest clip, longest first.

    Their number is a multiple of `threads` and their totals are alike, so that the threads end together.
    """
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    totals = np.cumsum([max(lengths[clip], budget // most_rows) for clip in order])
    for count in range(threads, len(order), threads):
        cuts = np.searchsorted(totals, totals[-1] * np.arange(1, count) / count) + 1
        batches = [part.tolist() for part in np.split(np.array(order), cuts) if len(part)]
        if all(len(batch) <= min(most_rows, max(1, budget // lengths[batch[0]])) for batch in batches):
            return batches
    return [[clip] for clip in order]


def halving(run: Callable[[list[int]], list[T]], batch: list[int]) -> list[T]:
    """`run(batch)`, in halves where the GPU runs out of memory."""
    try:
        return run(batch)
    except torch.OutOfMemoryError:
        if len(batch) == 1:
            raise RunError(
                "The GPU has no room for even one clip. Use a smaller model or --device cpu."
            ) from None
    # Outside the handler, whose traceback would keep the failed attempt's tensors alive.
    torch.cuda.empty_cache()
    middle = len(batch) // 2
    return halving(run, batch[:middle]) + halving(run, batch[middle:])
