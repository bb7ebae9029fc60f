"""Short tasks that hold the GIL, run in processes that all calls share."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from nadakata.workers.local import local_pool
from nadakata.workers.placement import Place
from nadakata.workers.pool import Pool, WorkerDied
from nadakata.workers.watch import Patience

T = TypeVar("T")
R = TypeVar("R")

# A batch should take about a second.
_PATIENCE = Patience(cpu_seconds=30, idle_seconds=20)


@contextmanager
def in_processes(
    work: Callable[[T], R], batches: Sequence[Sequence[T]], jobs: int
) -> Iterator[Iterator[R | WorkerDied]]:
    """Begin at once, and yield the items' results in order. An item that kills every worker fails alone."""
    pool = _shared_pool(jobs, os.getpid())
    futures = [pool.submit(_each, work, batch) for batch in batches]

    def results(batch: Sequence[T], future: Future[list[R]]) -> Iterator[R | WorkerDied]:
        try:
            yield from future.result()
        except WorkerDied as death:
            if len(batch) == 1:
                yield death
            else:
                for item in batch:
                    yield from results([item], pool.submit(_each, work, [item]))

    try:
        yield (one for pair in zip(batches, futures, strict=True) for one in results(*pair))
    finally:
        for future in futures:
            future.cancel()


@cache
def _shared_pool(jobs: int, process: int) -> Pool:
    """By `process` too, since a forked one has none of its parent's threads."""
    return local_pool([Place()] * jobs, _PATIENCE)


def _each(work: Callable[[T], R], batch: Sequence[T]) -> list[R]:
    return [work(item) for item in batch]
