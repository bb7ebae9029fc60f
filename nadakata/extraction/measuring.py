"""Praat's measures of parts, on all cores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from nadakata.acoustic.grid import Timed
from nadakata.core.errors import RunError
from nadakata.extraction.parts import Part
from nadakata.workers.processes import process_pool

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
    from nadakata.acoustic.prosody import measure

    clips = [window.audio for _, window in windows]
    try:
        if jobs == 1 or sum(clip.duration for clip in clips) < _WORTH_PROCESSES_SECONDS:
            measured: Iterator = map(measure, clips)
        else:
            measured = process_pool(jobs).map(
                measure, clips, chunksize=len(clips) // (jobs * _TASKS_A_PROCESS) + 1
            )
        yield
        for (part, window), contours in zip(windows, measured, strict=True):
            for one in part.wanted(*_FAMILIES):
                part.job.by_window[one.key].append(Timed.of(contours, window.audio, window.shift))
    except BrokenExecutor as error:
        raise RunError(
            "A worker process died, perhaps for want of memory. Run the command again to continue; "
            "--jobs 1 needs no workers."
        ) from error
