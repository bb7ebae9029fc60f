"""Extraction in this process: each recording is decoded once and encoded once, in rounds."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, groupby, repeat, takewhile

from nadakata.core.clip import ClipFeatures
from nadakata.core.machine import count_cores
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.extraction.alignment import Script
from nadakata.extraction.chunks import PART_SECONDS, Part, decode_parts
from nadakata.extraction.encoding import encode_speech
from nadakata.extraction.job import Job
from nadakata.extraction.measuring import measuring_prosody
from nadakata.extraction.plan import Plan
from nadakata.extraction.progress import Heard
from nadakata.extraction.reading import with_text_measures
from nadakata.extraction.request import ExtractionRequest
from nadakata.extraction.spectra import Spectra
from nadakata.extraction.stages import Listener
from nadakata.io.cache import Cache
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.workers.maps import ordered_map

# Enough to fill batches of like length; little enough to hold in memory, and to lose in a kill.
_ROUND_SECONDS_A_CORE, _SHORTEST_ROUND_SECONDS, _LONGEST_ROUND_SECONDS = 200, 400, 900
_ROUND_PARTS = 384
_PADDED_ROUND_PARTS = 64
_MOST_DECODERS = 8


def extract_here(
    rows: Sequence[Row],
    needs: ExtractionRequest,
    options: Options,
    checkpoint: Checkpoint | None,
    scripts: Sequence[Script | None] | None,
    heard: Heard,
    cache: Cache | None = None,
) -> Generator[ClipFeatures, None, None]:
    plan, cores = Plan(needs, options, checkpoint), count_cores(options.machine.cores)
    if cache is None and options.cache:
        cache = Cache()
    plan.gather(rows)
    jobs = (Job(row, plan, cache, script) for row, script in zip(rows, scripts or repeat(None), strict=False))
    clips = _work(jobs, plan, cores, heard)
    return (
        with_text_measures(clips, plan, Cache(False) if cache is None else cache, cores)
        if plan.text_measures
        else clips
    )


def _work(jobs: Iterable[Job], plan: Plan, cores: int, heard: Heard) -> Generator[ClipFeatures, None, None]:
    """The next round is decoded while the model works on this one."""
    count, listener = min(cores, _MOST_DECODERS), Listener(plan)
    spectra = Spectra(plan.options, cores)
    most_parts = _PADDED_ROUND_PARTS if plan.options.full_padding else _ROUND_PARTS
    seconds = min(max(cores * _ROUND_SECONDS_A_CORE, _SHORTEST_ROUND_SECONDS), _LONGEST_ROUND_SECONDS)
    with ThreadPoolExecutor(count) as decoders, ThreadPoolExecutor(1) as reader:
        next_round = partial(_next_parts, _parts(jobs, decoders, count), seconds, most_parts)
        coming = reader.submit(next_round)
        try:
            while parts := coming.result():
                coming = reader.submit(next_round)
                # Cached rows need not wait.
                ready = list(takewhile(lambda part: not (part.windows or part.pieces), parts))
                yield from (part.job.finish() for part in ready)
                parts = parts[len(ready) :]
                with measuring_prosody(parts, cores):
                    listener.listen(parts)
                    encode_speech(parts, plan, cores)
                    spectra.measure(parts)
                heard.seconds += sum(part.seconds for part in parts)
                yield from (part.job.finish() for part in parts if part.last)
        finally:
            plan.abandoned.set()


def _parts(jobs: Iterable[Job], decoders: ThreadPoolExecutor, count: int) -> Iterator[Part]:
    """Most rows are short, so decoding each row's first minutes ahead spreads nearly all the work."""

    def begin(job: Job) -> Iterator[Part]:
        parts = decode_parts(job)
        return chain(_next_parts(parts, PART_SECONDS, _ROUND_PARTS), parts)

    threaded = partial(ordered_map, decoders, ahead=count)
    for uncached, run in groupby(jobs, key=lambda job: job.needs_audio):
        yield from chain.from_iterable((threaded if uncached else map)(begin, run))


def _next_parts(parts: Iterator[Part], most_seconds: float, most_parts: int) -> list[Part]:
    batch: list[Part] = []
    seconds = 0.0
    for part in parts:
        batch.append(part)
        seconds += part.seconds
        if seconds >= most_seconds or len(batch) >= most_parts:
            break
    return batch
