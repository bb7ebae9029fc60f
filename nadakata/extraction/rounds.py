"""Extraction in this process: each recording is decoded once and encoded once, in rounds."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, groupby, repeat, takewhile

from nadakata.core.clip import Clip
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.extraction.job import Job
from nadakata.extraction.listening import Listener
from nadakata.extraction.measuring import measuring_prosody
from nadakata.extraction.needs import Needs
from nadakata.extraction.parts import Part, decode_parts
from nadakata.extraction.plan import Plan
from nadakata.extraction.script import Script
from nadakata.io.cache import Cache
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.workers.maps import ordered_map
from nadakata.workers.processes import count_jobs

# Enough to fill batches of like length; little enough to hold in memory, and to lose in a kill.
_ROUND_SECONDS = 900
_ROUND_PARTS = 384
_PADDED_ROUND_PARTS = 64
_MOST_DECODERS = 8


def extract_here(
    rows: Sequence[Row],
    needs: Needs,
    options: Options,
    checkpoint: Checkpoint | None,
    scripts: Sequence[Script | None] | None,
    heard: "Heard",
) -> Generator[Clip, None, None]:
    plan, cache, cores = Plan(needs, options, checkpoint), Cache(options.cache), count_jobs(options.jobs)
    if any(map(plan.uses_model, rows)):
        _ = plan.checkpoint  # Any download comes before the bar and the threads.
    jobs = (Job(row, plan, cache, script) for row, script in zip(rows, scripts or repeat(None), strict=False))
    return _work(jobs, plan, cores, heard)


class Heard:
    """The progress bar's label, which moves on within a long recording too."""

    seconds = 0.0

    def __str__(self) -> str:
        return f"Listening ({self.seconds / 60:.0f} min heard)" if self.seconds else "Listening"


def _work(jobs: Iterable[Job], plan: Plan, cores: int, heard: Heard) -> Generator[Clip, None, None]:
    """The next round is decoded while the model works on this one."""
    count, listener = min(cores, _MOST_DECODERS), Listener(plan)
    most_parts = _PADDED_ROUND_PARTS if plan.options.full_padding else _ROUND_PARTS
    with ThreadPoolExecutor(count) as decoders, ThreadPoolExecutor(1) as reader:
        next_round = partial(_next_round, _parts(jobs, decoders, count), most_parts)
        coming = reader.submit(next_round)
        try:
            while parts := coming.result():
                coming = reader.submit(next_round)
                ready = list(takewhile(lambda part: not part.windows, parts))  # Cached rows need not wait.
                yield from (part.job.finish() for part in ready)
                parts = parts[len(ready) :]
                with measuring_prosody(parts, cores):
                    listener.listen(parts)
                heard.seconds += sum(part.seconds for part in parts)
                yield from (part.job.finish() for part in parts if part.last)
        finally:
            plan.abandoned.set()


def _parts(jobs: Iterable[Job], decoders: ThreadPoolExecutor, count: int) -> Iterator[Part]:
    """Most rows are a single part, so decoding each row's first part ahead spreads nearly all the work."""

    def begin(job: Job) -> Iterator[Part]:
        parts = decode_parts(job)
        return chain([next(parts)], parts)

    threaded = partial(ordered_map, decoders, ahead=count)
    for uncached, run in groupby(jobs, key=lambda job: job.needs_audio):
        yield from chain.from_iterable((threaded if uncached else map)(begin, run))


def _next_round(parts: Iterator[Part], most_parts: int) -> list[Part]:
    batch: list[Part] = []
    seconds = 0.0
    for part in parts:
        batch.append(part)
        seconds += part.seconds
        if seconds >= _ROUND_SECONDS or len(batch) >= most_parts:
            break
    return batch
