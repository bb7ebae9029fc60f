"""The errors and warnings that users see. Each message names the cause and, where there is one, the fix."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches

log = logging.getLogger("nadakata")


class NadakataError(Exception):
    """Base of the errors that are shown without a traceback."""


class UsageError(NadakataError):
    """The call, the manifest or the recipe is wrong. Exit status 2."""


class RunError(NadakataError):
    """The run could not finish, as when a disk is full or a download fails. Exit status 3."""


class ClipError(NadakataError):
    """One row cannot be processed. It goes into that row's `error`, and the others finish."""


def unknown_choice(kind: str, given: str, choices: Iterable[str]) -> UsageError:
    """The error for a name that is not among `choices`, with the nearest one."""
    names = list(choices)
    hint = "".join(f" Did you mean '{near}'?" for near in get_close_matches(given, names, n=1))
    return UsageError(f"Unknown {kind} '{given}'.{hint} Choose from: {', '.join(names)}.")


def explain_failure(error: Exception) -> str:
    """Why some work failed, in one line, whichever library raised `error`."""
    if isinstance(error, NadakataError):
        return str(error)
    # torch's own class for a GPU is no MemoryError.
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return "It ran out of memory."
    return f"{type(error).__name__}: {error}".partition("\n")[0]
