"""Extraction on several GPUs or a Dask cluster. What the cache here holds is never sent."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import repeat

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError, RunError
from nadakata.core.machine import Machine, choose_precision
from nadakata.core.options import AsrOptions
from nadakata.core.row import Row
from nadakata.extraction.alignment import Reference
from nadakata.extraction.batches import Clips, OnAudio, extract_here
from nadakata.extraction.entries import array_from_bytes
from nadakata.extraction.job import Job
from nadakata.extraction.plan import Plan
from nadakata.extraction.request import ExtractionRequest
from nadakata.extraction.workload import guess_seconds
from nadakata.io.cache import Cache
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint
from nadakata.pretrained.networks import resident_networks
from nadakata.pretrained.pinned import Checkpoints
from nadakata.workers.cluster import Cluster
from nadakata.workers.local import find_gpus, local_pool, place_workers
from nadakata.workers.pool import Pool
from nadakata.workers.worker import own_cores

# Enough for several full batches; little enough to send, and to lose with a worker.
_MOST_ROWS, _MOST_SECONDS = 512, 3600
_FEWEST_ROWS, _FEWEST_SECONDS = 12, 120
_TASKS_A_WORKER = 2
_SAME_PATHS = (
    "Every worker must read the same files under the same paths as the machine that runs the command."
)


@dataclass(frozen=True)
class _Pending:
    """A row, with its clip if the cache held all of it."""

    row: Row
    reference: Reference | None
    clip: ClipFeatures | None


@dataclass(frozen=True)
class _Assignment:
    """The rows that one worker is sent, and all that it needs to plan their extraction as the sender did.

    `keys` are the rows' cache keys as the sender found them, which cover files' bytes and models. `precision`
    is the number type in those keys. A worker that chooses another keys its results by its own.
    """

    rows: Sequence[Row]
    references: Sequence[Reference | None]
    keys: Sequence[Mapping[str, str]]
    precision: str
    request: ExtractionRequest
    options: AsrOptions
    machine: Machine
    asr: Checkpoint | None
    encoders: Mapping[str, Checkpoint]
    aligns: bool
    caches: bool


@dataclass(frozen=True)
class _Answer:
    """A worker's clips, and the `entries` for the sender's cache."""

    clips: Sequence[ClipFeatures]
    entries: Mapping[str, bytes]


def pool_for(rows: Sequence[Row], plan: Plan) -> Pool | None:
    """The cluster, or a process for each of several GPUs. One GPU, or the cores, are served from here.

    A pipeline keeps to one GPU, since processes would have to load its networks at every call.
    """
    machine = plan.networks.machine
    if machine.cluster is not None:
        return Cluster(machine.cluster)
    if plan.networks.resident and len(rows) > 1 and _runs_network(rows, plan):
        gpus = find_gpus(machine.device)
        if len(gpus) > 1:
            return local_pool(place_workers(gpus, plan.networks.cores, most_per_gpu=1))
    return None


def _runs_network(rows: Sequence[Row], plan: Plan) -> bool:
    return any(spec.model for spec in plan.request.features) or any(map(plan.uses_recognizer, rows))


def extract_on(
    pool: Pool, rows: Sequence[Row], plan: Plan, references: Sequence[Reference | None], on_audio: OnAudio
) -> Clips:
    """As `extract_here`, on a pool that is then shut down. Memory holds two tasks for each worker."""
    pairs = zip(rows, references or repeat(None), strict=False)
    pending = (_Pending(row, reference, _cached(row, plan)) for row, reference in pairs)
    sent: deque[tuple[list[_Pending], Future[_Answer] | None]] = deque()

    def finish_first() -> Iterator[ClipFeatures]:
        task, future = sent.popleft()
        answer = future.result() if future else _Answer([], {})
        for key, entry in answer.entries.items():
            if plan.cache.get(key) is None:
                plan.cache.put(key, entry)
        on_audio(sum(clip.duration for clip in answer.clips))
        made = iter(answer.clips)
        for one in task:
            clip = one.clip or next(made)
            yield replace(clip, span=one.row.span) if clip.span else clip

    with pool:
        machine = plan.networks.machine
        if machine.cluster and machine.precision == "auto" and _runs_network(rows, plan):
            plan.precision = pool.submit(choose_precision, machine.cluster_device).result()
        plan.find_models(rows)
        for task in _tasks(pending, len(rows), pool):
            undone = [one for one in task if one.clip is None]
            sent.append((task, pool.submit(_work, _assignment(undone, plan)) if undone else None))
            while sent and (len(sent) > _TASKS_A_WORKER * pool.size or sent[0][1] is None):
                yield from finish_first()
        while sent:
            yield from finish_first()


def _cached(row: Row, plan: Plan) -> ClipFeatures | None:
    try:
        plan.keys(row)  # Even without a cache: what cannot be read here fails alone, and is not sent.
    except ClipError as error:
        return ClipFeatures(error=str(error))
    job, specs = Job(row, plan), plan.request.text_features
    if job.needs_audio:
        return None
    clip = job.finish()
    if not (clip.transcript and specs):
        return clip
    stored = {spec.key: plan.cache.get(plan.text_key(spec, clip.transcript.text)) for spec in specs}
    vectors = {key: array_from_bytes(entry) for key, entry in stored.items() if entry}
    return replace(clip, features={**clip.features, **vectors}) if len(vectors) == len(stored) else None


def _tasks(pending: Iterator[_Pending], left: int, pool: Pool) -> Iterator[list[_Pending]]:
    """The rows of each task. Tasks shrink towards the end, so that the workers finish together."""
    task: list[_Pending] = []
    seconds = 0.0
    for one in pending:
        task.append(one)
        seconds += guess_seconds(one.row.span) if one.row.span and not one.clip else 0
        worth_sending = len(task) >= _FEWEST_ROWS or seconds >= _FEWEST_SECONDS
        fair_share = len(task) * _TASKS_A_WORKER * pool.size >= left
        if (worth_sending and fair_share) or len(task) >= _MOST_ROWS or seconds >= _MOST_SECONDS:
            yield task
            left, task, seconds = left - len(task), [], 0.0
    if task:
        yield task


def _assignment(pending: Sequence[_Pending], plan: Plan) -> _Assignment:
    rows = [one.row for one in pending]
    return _Assignment(
        rows,
        [one.reference for one in pending],
        [plan.keys(row) for row in rows],
        plan.precision,
        plan.request,
        plan.options,
        plan.networks.machine.of_workers,
        plan.checkpoints.asr if any(map(plan.uses_recognizer, rows)) else None,
        {spec.model: plan.checkpoint_of(spec) for spec in plan.request.features if spec.model},
        plan.aligns,
        plan.cache.enabled and not plan.cache.is_read_only,
    )


def _work(given: _Assignment) -> _Answer:
    """What a worker does. It may be on another machine, with other files."""
    encoders = {name: _own_copy(one) for name, one in given.encoders.items()}
    checkpoints = Checkpoints.of(given.asr and _own_copy(given.asr), encoders)
    networks, cache = resident_networks(replace(given.machine, cores=own_cores())), _NotingCache(given.caches)
    plan = Plan(given.request, given.options, checkpoints, networks, cache, given.aligns)
    as_sent = replace(plan)
    as_sent.precision = given.precision
    for row, keys in zip(given.rows, given.keys, strict=True):
        _check_same(row, keys, as_sent)
    clips = list(extract_here(given.rows, plan, given.references, lambda _: None))
    return _Answer(clips, cache.entries)


class _NotingCache(Cache):
    """A worker's cache, which notes every entry that passes, whether or not it can keep any."""

    def __init__(self, enabled: bool) -> None:
        self._store, self.enabled, self.is_read_only = Cache(enabled), enabled, False
        self.entries: dict[str, bytes] = {}

    def get(self, key: str) -> bytes | None:
        if (value := self._store.get(key)) is not None:
            self.entries[key] = value
        return value

    def put(self, key: str, value: bytes) -> None:
        self.entries[key] = value
        self._store.put(key, value)


def _own_copy(checkpoint: Checkpoint) -> Checkpoint:
    if not (checkpoint.revision or checkpoint.folder.is_dir()):
        raise RunError(f"The model's folder {checkpoint.folder} is not there. {_SAME_PATHS}")
    found = find_checkpoint(checkpoint.name, checkpoint.revision or None)
    if found.digest != checkpoint.digest:
        raise RunError(f"The model {checkpoint.name} has other weights there. {_SAME_PATHS}")
    return found


def _check_same(row: Row, keys: Mapping[str, str], plan: Plan) -> None:
    """The sender could read the row, so a failure here is the cluster's, and would recur in every row."""
    try:
        same = plan.keys(row) == keys
    except ClipError as error:
        raise RunError(f"{error}. {_SAME_PATHS}") from None
    if not same:
        what = f"{row.source}, or a model that reads it," if row.span else "A model"
        raise RunError(f"{what} has other content there. {_SAME_PATHS}")
