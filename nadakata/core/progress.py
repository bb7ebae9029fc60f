"""Progress bars, on stderr."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from threading import Event, Thread
from time import monotonic
from typing import NamedTuple, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn

T = TypeVar("T")

stderr = Console(stderr=True)

_REDRAW_SECONDS = 0.5
_POLL_SECONDS, _LINE_SECONDS = 3, 60
_LONG_SECONDS = 30


class Status(NamedTuple):
    """The progress of a job. Without a terminal, only a job that `is_long` reports."""

    text: str
    share_done: float
    is_long: bool


def track(
    items: Iterable[T], description: object, *, total: int | None, show: bool, deadline: float | None = None
) -> Iterator[T]:
    """Yield `items`, while `reporting` how many are done and the time left at the pace so far.

    `description` is turned into text anew at each redraw. At `deadline`, by `monotonic`, the items will end.
    """
    began = last = monotonic()
    done = 0

    def status(_: Event) -> Status:
        now, ends = monotonic(), [] if deadline is None else [deadline]
        text = f"{description}: {done:,}" + (f" of {total:,}" if total else " done")
        if total and done:
            ends.append(began + (last - began) * total / done)
        if not ends:
            return Status(text, 0, now - began >= _LONG_SECONDS)
        spent, left = now - began, max(min(ends) - now, 1)
        return Status(
            f"{text}, about {duration_text(left)} left", spent / (spent + left), spent >= _LONG_SECONDS
        )

    with reporting(status, show=show):
        for item in items:
            yield item
            done, last = done + 1, monotonic()


@contextmanager
def reporting(status: Callable[[Event], Status], *, show: bool) -> Iterator[None]:
    """Show `status` as a bar, or in a log file as a line a minute.

    It is asked from another thread, and is handed an event that says when to give up.
    """
    if not show:
        yield
        return
    watched, stopped = _is_watched(), Event()
    columns = (SpinnerColumn(), BarColumn(bar_width=16), "{task.description}")
    bar = Progress(*columns, console=stderr, transient=True, redirect_stdout=False)
    task = bar.add_task("Starting", total=None)

    began, printed = monotonic(), -math.inf

    def report() -> None:
        nonlocal printed
        while not stopped.wait(_REDRAW_SECONDS if watched else _POLL_SECONDS):
            text, share_done, is_long = status(stopped)
            bar.update(task, description=text, total=1, completed=share_done)
            if is_long and not (watched or stopped.is_set()) and monotonic() - printed >= _LINE_SECONDS:
                stderr.print(text, highlight=False, soft_wrap=True)
                printed = monotonic()

    reporter = Thread(target=report, daemon=True)
    with bar if watched else nullcontext():
        reporter.start()
        try:
            yield
        finally:
            stopped.set()
            reporter.join()
    if printed >= began:  # The log would otherwise end like that of a job that died.
        stderr.print(f"Done in {duration_text(monotonic() - began)}.", highlight=False)


def duration_text(seconds: float) -> str:
    """A duration such as "45 s", "12 min" or "1.5 h"."""
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


def _is_watched() -> bool:
    return stderr.is_terminal or stderr.is_jupyter
