"""Extraction in other processes, here or on a Dask cluster. What the cache here holds is never sent."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from itertools import repeat
from time import monotonic

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import ClipError, RunError
from nadakata.core.machine import Machine, choose_precision
from nadakata.core.options import AsrOptions
from nadakata.core.row import Row
from nadakata.extraction.alignment import Reference
from nadakata.extraction.batch_progress import OnAudio
from nadakata.extraction.batches import Clips, extract_here
from nadakata.extraction.entries import array_from_bytes
from nadakata.extraction.job import Job
from nadakata.extraction.placement import runs_network
from nadakata.extraction.plan import Plan
from nadakata.extraction.request import ExtractionRequest
from nadakata.extraction.workload import guess_seconds
from nadakata.io.cache import Cache
from nadakata.pretrained.checkpoint import Checkpoint, find_checkpoint
from nadakata.pretrained.networks import resident_networks
from nadakata.pretrained.pinned import Checkpoints
from nadakata.workers.pool import Listener, Pool
from nadakata.workers.worker import own_cores

# Enough for several full batches; little enough to send, and to lose with a worker.
_MOST_ROWS, _MOST_SECONDS = 512, 3600
_FEWEST_ROWS, _FEWEST_SECONDS = 12, 120
_TASKS_A_WORKER = 2
_REPORT_SECONDS = 0.5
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
    is the number type in those keys. A worker that chooses another keys its results by its own. One that
    `shares_cache` is on the sender's machine.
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
    reads_cache: bool
    writes_cache: bool
    shares_cache: bool


@dataclass(frozen=True)
class _Answer:
    """A worker's clips, the `entries` for the sender's cache, and the `seconds` not yet reported."""

    clips: Sequence[ClipFeatures]
    entries: Mapping[str, bytes]
    seconds: float = 0.0


def extract_on(
    pool: Pool, rows: Sequence[Row], plan: Plan, references: Sequence[Reference | None], on_audio: OnAudio
) -> Clips:
    """As `extract_here`, on a pool that is shut down unless it lasts. Memory holds two tasks a worker."""
    pairs = zip(rows, references or repeat(None), strict=False)
    pending = (_Pending(row, reference, _cached(row, plan)) for row, reference in pairs)
    sent: deque[tuple[list[_Pending], Future[_Answer] | None]] = deque()

    def finish_first() -> Iterator[ClipFeatures]:
        task, future = sent[0]
        answer = future.result() if future else _Answer([], {})
        sent.popleft()
        for key, entry in answer.entries.items():
            if plan.cache.get(key) is None:
                plan.cache.put(key, entry)
        on_audio(answer.seconds)
        made = iter(answer.clips)
        for one in task:
            clip = one.clip or next(made)
            yield replace(clip, span=one.row.span) if clip.span else clip

    machine = plan.networks.machine
    listener = None if machine.cluster else Listener(on_audio)
    try:
        if machine.cluster and machine.precision == "auto" and runs_network(rows, plan):
            plan.precision = pool.submit(choose_precision, machine.cluster_device).result()
        plan.find_models(rows)
        for task in _tasks(pending, len(rows), pool):
            undone = [one for one in task if one.clip is None]
            sent.append((task, pool.submit(_work, _assignment(undone, plan), listener) if undone else None))
            while sent and (len(sent) > _TASKS_A_WORKER * pool.size or sent[0][1] is None):
                yield from finish_first()
        while sent:
            yield from finish_first()
    finally:
        if sent or not pool.lasts:
            pool.shutdown()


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
        plan.cache.enabled,
        not plan.cache.is_read_only,
        plan.networks.machine.cluster is None,
    )


def _work(given: _Assignment, report: OnAudio | None) -> _Answer:
    """What a worker does. It may be on another machine, with other files."""
    encoders = {name: _own_copy(one) for name, one in given.encoders.items()}
    checkpoints = Checkpoints.of(given.asr and _own_copy(given.asr), encoders)
    networks = resident_networks(replace(given.machine, cores=own_cores()))
    noting = _NotingCache(given.reads_cache and given.writes_cache and not given.shares_cache)
    cache = Cache(given.reads_cache) if given.shares_cache else noting
    cache = cache if given.writes_cache else cache.read_only()
    plan = Plan(given.request, given.options, checkpoints, networks, cache, given.aligns)
    as_sent = replace(plan)
    as_sent.precision = given.precision
    for row, keys in zip(given.rows, given.keys, strict=True):
        _check_same(row, keys, as_sent)
    unreported, reported_at = 0.0, monotonic()

    def on_audio(seconds: float) -> None:
        nonlocal unreported, reported_at
        unreported += seconds
        if report and monotonic() - reported_at >= _REPORT_SECONDS:
            report(unreported)
            unreported, reported_at = 0.0, monotonic()

    clips = list(extract_here(given.rows, plan, given.references, on_audio))
    return _Answer(clips, noting.entries, unreported)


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
