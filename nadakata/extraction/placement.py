"""Where rows are extracted: in this process, in others on this machine, or on a cluster."""

from collections.abc import Sequence
from itertools import accumulate

from nadakata.core.machine import memory_bytes, uses_gpu
from nadakata.core.row import Row
from nadakata.extraction.plan import Plan
from nadakata.extraction.workload import guess_seconds
from nadakata.pretrained.checkpoint import weight_files
from nadakata.pretrained.networks import Networks
from nadakata.workers.cluster import Cluster
from nadakata.workers.local import find_gpus, lasting_pool, local_pool, place_workers
from nadakata.workers.pool import Pool

# One process keeps about so many cores busy, since its threads share the GIL.
_CORES_A_PROCESS = 4
# Less audio than this is done before the processes have loaded their networks.
_WORTH_PROCESSES_SECONDS = 600
# What a worker takes beside its weights, and the share of the memory that all may take.
_WORKER_BYTES, _LIGHT_WORKER_BYTES, _MEMORY_SHARE = 1.5e9, 0.4e9, 0.6


def pool_for(rows: Sequence[Row], plan: Plan) -> Pool | None:
    """The cluster, a process for each of several GPUs, or processes that share many cores. None for here.

    A pipeline keeps to its own process, in which its networks are loaded.
    """
    networks, machine = plan.networks, plan.networks.machine
    if machine.cluster is not None:
        return Cluster(machine.cluster)
    if not networks.resident or len(rows) < 2:
        return None
    has_network = runs_network(rows, plan)
    if has_network and len(gpus := find_gpus(machine.device)) > 1:
        return local_pool(place_workers(gpus, networks.cores, most_per_gpu=1))
    if not (has_network or plan.request.diarization or any(one.is_spectral for one in plan.request.features)):
        return pool_without_networks(rows, networks) if plan.request.audio_features else None
    if not _is_large(rows, networks) or uses_gpu(machine.device):
        return None
    checkpoints = {plan.checkpoint_of(one) for one in plan.request.features if one.model}
    checkpoints.update([plan.checkpoints.asr] if any(map(plan.uses_recognizer, rows)) else [])
    weights = sum(file.stat().st_size for one in checkpoints for file in weight_files(one.folder))
    return _sharing_cores(rows, networks.cores, _CORES_A_PROCESS, _WORKER_BYTES + weights)


def pool_without_networks(rows: Sequence[Row], networks: Networks) -> Pool | None:
    """Processes of one core for decoding, the voice detector and Praat, if they are worth starting."""
    if not (networks.resident and _is_large(rows, networks)):
        return None
    return _sharing_cores(rows, networks.cores, 1, _LIGHT_WORKER_BYTES)


def runs_network(rows: Sequence[Row], plan: Plan) -> bool:
    """Whether the rows need the speech model or another encoder."""
    return any(spec.model for spec in plan.request.features) or any(map(plan.uses_recognizer, rows))


def _is_large(rows: Sequence[Row], networks: Networks) -> bool:
    if networks.cores < 2 * _CORES_A_PROCESS:
        return False
    totals = accumulate(guess_seconds(row.span) for row in rows if row.span)
    return any(total >= _WORTH_PROCESSES_SECONDS for total in totals)


def _sharing_cores(rows: Sequence[Row], cores: int, cores_each: int, bytes_each: float) -> Pool | None:
    """A row is never shared among processes, so too few rows are better served by this one's threads."""
    workers = min(cores // cores_each, int(_MEMORY_SHARE * memory_bytes() / bytes_each))
    return lasting_pool(workers, cores // workers) if 1 < workers <= 2 * len(rows) else None
