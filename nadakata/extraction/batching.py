"""Gathering clips for work that is quicker on many at once."""

import time
from collections.abc import Iterable, Iterator

from nadakata.core.clip import ClipFeatures

_FEWEST_CLIPS, _FEWEST_SECONDS = 64, 240
_WORTH_KEEPING_SECONDS = 1.0


def in_batches(clips: Iterable[ClipFeatures], most: int) -> Iterator[list[ClipFeatures]]:
    """Of about `most` stretches, so that long rows take no more memory than short ones.

    Clips that come slowly go in smaller batches, so that a kill loses little.
    """
    batch: list[ClipFeatures] = []
    stretches, seconds, waited = 0, 0.0, 0.0
    since = time.monotonic()
    for count, clip in enumerate(clips, start=1):
        waited += time.monotonic() - since
        batch.append(clip)
        stretches, seconds = stretches + (len(clip.segments) or 1), seconds + clip.duration
        worth_batching = len(batch) >= _FEWEST_CLIPS or seconds >= _FEWEST_SECONDS
        if stretches >= most or (worth_batching and len(batch) * waited / count >= _WORTH_KEEPING_SECONDS):
            yield batch
            batch, stretches, seconds = [], 0, 0.0
        since = time.monotonic()
    if batch:
        yield batch
