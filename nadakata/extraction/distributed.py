"""Per-clip work spread over workers in chunks of rows. What the cache here holds is never sent."""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import repeat

from nadakata.acoustic.extractors import SpeechEncoder, TextEncoder
from nadakata.core.clip import ClipFeatures
from nadakata.core.machine import choose_precision, count_cores
from nadakata.core.row import Row
from nadakata.extraction.alignment import Script
from nadakata.extraction.job import Job
from nadakata.extraction.plan import Plan
from nadakata.extraction.progress import Heard
from nadakata.extraction.results import array_from
from nadakata.extraction.spread_chunk import Chunk, Done, extract_chunk
from nadakata.extraction.workload import guess_seconds
from nadakata.io.cache import Cache
from nadakata.pretrained.checkpoint import Checkpoint
from nadakata.workers.cluster import Cluster
from nadakata.workers.local import local_pool
from nadakata.workers.placement import find_gpus, share_out
from nadakata.workers.pool import Pool

# Enough for several rounds of full batches; little enough to send, and to lose with a worker.
_MOST_ROWS, _MOST_SECONDS = 512, 3600
_FEWEST_ROWS, _FEWEST_SECONDS = 12, 120
_CHUNKS_A_WORKER = 2


@dataclass(frozen=True)
class _Item:
    """A row, with its clip if the cache held all of it."""

    row: Row
    script: Script | None
    clip: ClipFeatures | None


def extract_on(
    pool: Pool, rows: Sequence[Row], plan: Plan, scripts: Sequence[Script | None] | None, heard: Heard
) -> Generator[ClipFeatures, None, None]:
    """As `extract_here`, and then shuts the pool down. Memory holds two chunks for each worker."""
    cache = Cache(plan.options.cache)
    pairs = zip(rows, scripts or repeat(None), strict=False)
    items = (_Item(row, script, _cached(row, plan, cache)) for row, script in pairs)
    sent: deque[tuple[list[_Item], Future[Done] | None]] = deque()

    def finish_first() -> Iterator[ClipFeatures]:
        batch, future = sent.popleft()
        done = future.result() if future else Done([], {})
        for key, entry in done.entries.items():
            if cache.get(key) is None:
                cache.put(key, entry)
        heard.seconds += sum(clip.duration for clip in done.clips)
        made = iter(done.clips)
        return (item.clip or next(made) for item in batch)

    with pool:
        if plan.options.machine.cluster and plan.options.precision == "auto" and _runs_network(rows, plan):
            plan.precision = pool.submit(choose_precision, plan.options.device).result()
        plan.gather(rows)
        for batch in _batches(items, len(rows), pool):
            undone = [item for item in batch if item.clip is None]
            sent.append((batch, pool.submit(extract_chunk, _chunk(undone, plan)) if undone else None))
            while sent and (len(sent) > _CHUNKS_A_WORKER * pool.size or sent[0][1] is None):
                yield from finish_first()
        while sent:
            yield from finish_first()


def pool_for(rows: Sequence[Row], plan: Plan) -> Pool | None:
    """The cluster, or a process for each of several GPUs. One GPU, or the cores, are served from here."""
    if plan.options.machine.cluster is not None:
        return Cluster(plan.options.machine.cluster)
    if len(rows) > 1 and _runs_network(rows, plan):
        gpus = find_gpus(plan.options.device)
        if len(gpus) > 1:
            return local_pool(share_out(gpus, count_cores(plan.options.machine.cores), most_to_a_gpu=1))
    return None


def _runs_network(rows: Sequence[Row], plan: Plan) -> bool:
    has_model = any(isinstance(one.settings, SpeechEncoder | TextEncoder) for one in plan.needs.features)
    return has_model or any(map(plan.uses_model, rows))


def _own_models(plan: Plan) -> dict[str, Checkpoint]:
    """The checkpoints that extractors name."""
    return {
        measure.settings.model: plan.checkpoint_of(measure)
        for measure in plan.needs.features
        if isinstance(measure.settings, SpeechEncoder | TextEncoder)
    }


def _cached(row: Row, plan: Plan, cache: Cache) -> ClipFeatures | None:
    job = Job(row, plan, cache)
    if job.needs_audio:
        return None
    clip = job.finish()
    if not (clip.transcript and plan.text_measures):
        return clip
    stored = {one.key: cache.get(plan.text_key(one, clip.transcript.text)) for one in plan.text_measures}
    vectors = {key: array_from(entry) for key, entry in stored.items() if entry}
    return replace(clip, features={**clip.features, **vectors}) if len(vectors) == len(stored) else None


def _batches(items: Iterator[_Item], left: int, pool: Pool) -> Iterator[list[_Item]]:
    """They shrink towards the end, so that the workers finish together."""
    batch: list[_Item] = []
    seconds = 0.0
    for item in items:
        batch.append(item)
        seconds += 0 if item.clip else sum(map(guess_seconds, item.row.span))
        worth_sending = len(batch) >= _FEWEST_ROWS or seconds >= _FEWEST_SECONDS
        fair_share = len(batch) * _CHUNKS_A_WORKER * pool.size >= left
        if (worth_sending and fair_share) or len(batch) >= _MOST_ROWS or seconds >= _MOST_SECONDS:
            yield batch
            left, batch, seconds = left - len(batch), [], 0.0
    if batch:
        yield batch


def _chunk(items: Sequence[_Item], plan: Plan) -> Chunk:
    rows = [item.row for item in items]
    return Chunk(
        rows,
        [item.script for item in items],
        [plan.keys(row) for row in rows],
        plan.precision,
        replace(plan.needs, checkpoints=_own_models(plan)),
        replace(plan.options, cluster=None, progress=False, hints=plan.hints or None),
        plan.checkpoint if any(map(plan.uses_model, rows)) else None,
    )
