"""Praat's measures of parts, on all cores."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from nadakata.acoustic.contours import Contours
from nadakata.acoustic.grid import Timed
from nadakata.core.audio import Audio
from nadakata.extraction.chunks import Part
from nadakata.workers.pool import WorkerDied
from nadakata.workers.small_tasks import in_processes

# Less audio than this is measured before processes could start.
_WORTH_PROCESSES_SECONDS = 90
_TASKS_A_PROCESS = 8
_FAMILIES = ("prosody", "contours")


@contextmanager
def measuring_prosody(parts: Sequence[Part], jobs: int) -> Iterator[None]:
    """Measure in other processes while the body runs, then add each window's contours to its job."""
    windows = [(part, window) for part in parts if part.wanted(*_FAMILIES) for window in part.windows]
    if not windows:
        yield
        return
    with _measuring([window.audio for _, window in windows], jobs) as measured:
        yield
        for (part, window), contours in zip(windows, measured, strict=True):
            if isinstance(contours, WorkerDied):
                file = part.job.row.span.source
                part.job.error = f"{file}: its prosody could not be measured, at each attempt. {contours}"
                continue
            for one in part.wanted(*_FAMILIES):
                part.job.by_window[one.key].append(Timed.of(contours, window.audio, window.shift))


def _measuring(clips: list[Audio], jobs: int) -> AbstractContextManager[Iterator[Contours | WorkerDied]]:
    from nadakata.acoustic.prosody import measure

    if jobs == 1 or sum(clip.duration for clip in clips) < _WORTH_PROCESSES_SECONDS:
        return nullcontext(map(measure, clips))
    size = len(clips) // (jobs * _TASKS_A_PROCESS) + 1
    return in_processes(measure, [clips[at : at + size] for at in range(0, len(clips), size)], jobs)
