"""Praat's measures of parts, on all cores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from nadakata.core.errors import RunError
from nadakata.extraction.parts import Part
from nadakata.workers.processes import process_pool

# Less audio than this is measured before processes could start.
_WORTH_PROCESSES_SECONDS = 90
_TASKS_A_PROCESS = 8


@contextmanager
def measuring_prosody(parts: Sequence[Part], jobs: int) -> Iterator[None]:
    """Measure in other processes while the body runs, then add each window's contours to its job."""
    windows = [
        (part.job, window.audio) for part in parts if part.job.wants("prosody") for window in part.windows
    ]
    if not windows:
        yield
        return
    from nadakata.acoustic.prosody import measure

    clips = [audio for _, audio in windows]
    try:
        if jobs == 1 or sum(clip.duration for clip in clips) < _WORTH_PROCESSES_SECONDS:
            measured: Iterator = map(measure, clips)
        else:
            measured = process_pool(jobs).map(
                measure, clips, chunksize=len(clips) // (jobs * _TASKS_A_PROCESS) + 1
            )
        yield
        for (job, _), contours in zip(windows, measured, strict=True):
            job.by_window["prosody"].append(contours)
    except BrokenExecutor as error:
        raise RunError(
            "A worker process died, perhaps for want of memory. Run the command again to continue; "
            "--jobs 1 needs no workers."
        ) from error
