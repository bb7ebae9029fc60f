"""Showing how many hours of a job's audio are done, and the time left."""

import math
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from threading import Event
from time import monotonic

import numpy as np

from nadakata.core.clip import ClipFeatures
from nadakata.core.progress import Status, duration_text, reporting
from nadakata.core.row import Row
from nadakata.extraction.plan import Plan
from nadakata.extraction.workload import estimate_seconds

_ROW_SECONDS = 0.5  # What a row costs beside its audio, so that texts count too.
_PACE_SECONDS = 600
_SETTLING_SECONDS = 2.5  # A round's rows end in a burst, and the pace of its first few would be far too low.
_LONG_AUDIO_SECONDS, _LONG_JOB_SECONDS = 600, 60


class Heard:
    """The seconds of audio that have been worked on, which move on within a long recording too."""

    seconds = 0.0


# One for the process: a job's rows can pass through extraction several times, deep below its bar.
HEARD = Heard()


def with_progress(
    clips: Iterable[ClipFeatures], rows: Sequence[Row], plan: Plan
) -> Generator[ClipFeatures, None, None]:
    meter = _Meter(rows, plan)
    with reporting(meter.status, show=plan.options.progress):
        for clip in clips:
            meter.count_row()
            yield clip


class _Meter:
    def __init__(self, rows: Sequence[Row], plan: Plan) -> None:
        self._rows, self._plan, self._began = rows, plan, monotonic()
        self._done, self._heard_by_then = 0, HEARD.seconds
        self._first_rise = math.inf
        self._audio_before: np.ndarray | None = None
        self._marks = deque([(self._began, 0.0)])  # When the work done last rose, and to what.

    def count_row(self) -> None:
        self._done, self._heard_by_then = self._done + 1, HEARD.seconds

    def status(self, stopped: Event) -> Status:
        if self._audio_before is None:
            seconds = estimate_seconds(self._rows, lambda row: bool(self._plan.wanted(row)), stopped)
            self._audio_before = np.concatenate([[0], np.cumsum(seconds)])
        done, rows, before = self._done, len(self._rows), self._audio_before
        audio = min(before[done] + (HEARD.seconds - self._heard_by_then), before[min(done + 1, rows)])
        work, all_work = audio + done * _ROW_SECONDS, before[-1] + rows * _ROW_SECONDS
        said = [f"{done:,} of {rows:,} {'row' if rows == 1 else 'rows'}"]
        if before[-1]:
            said.append(f"{duration_text(audio)} of {duration_text(before[-1])} of audio")
        if (left := self._time_left(work, all_work)) is not None:
            said.append(f"about {duration_text(left)} left")
        has_news = left is not None and before[-1] >= _LONG_AUDIO_SECONDS
        is_long = has_news or monotonic() - self._began >= _LONG_JOB_SECONDS
        return Status(", ".join(said), work / all_work if all_work else 1, is_long)

    def _time_left(self, work: float, all_work: float) -> float | None:
        """At the recent pace, since rows from the cache say nothing of the others."""
        now, marks = monotonic(), self._marks
        if work > marks[-1][1]:
            marks.append((now, work))
        while len(marks) > 2 and now - marks[1][0] > _PACE_SECONDS:
            marks.popleft()
        (first, work_first), (last, work_last) = marks[0], marks[-1]
        self._first_rise = min(self._first_rise, last) if work_last else math.inf
        if now - self._first_rise < _SETTLING_SECONDS:
            return None
        return max((all_work - work_last) * (last - first) / (work_last - work_first) - (now - last), 1)
