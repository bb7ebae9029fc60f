"""Progress bars and warnings, on stderr."""

import logging
from collections.abc import Iterable, Iterator
from typing import TypeVar, cast

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

T = TypeVar("T")

log = logging.getLogger("nadakata")
stderr = Console(stderr=True)


def track(items: Iterable[T], description: object, *, total: int | None, show: bool) -> Iterator[T]:
    """Yield `items` under a bar that is drawn only in a terminal or a notebook.

    `description` is turned into text anew at each redraw.
    """
    if not (show and (stderr.is_terminal or stderr.is_jupyter)):
        yield from items
        return
    columns = (SpinnerColumn(), *Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=stderr, transient=True, redirect_stdout=False) as bar:
        yield from bar.track(items, total=total, description=cast(str, description))
