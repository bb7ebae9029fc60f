"""Running the command: its errors become messages and exit statuses."""

import errno
import io
import logging
import os
import sys
import traceback
from contextlib import suppress

from nadakata.cli.app import app
from nadakata.cli.printing import say
from nadakata.cli.stopping import leave_if_stopped
from nadakata.core.errors import NadakataError, RunError, log

_WRONG_CALL, _FAILED = 2, 3
_CLOSED_PIPE = 141  # As a shell reports any program whose reader has left.


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _tell(record.getMessage(), "yellow")


def run_command() -> int | str | None:
    log.addHandler(_Warnings())
    log.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        status = _run()
    except Exception as error:
        leave_if_stopped()  # A library may turn the interrupt into an error of its own.
        status = _report(error)
    _drop_unwritten()
    return status


def _run() -> int | str | None:
    try:
        app(prog_name="nadakata")
    except SystemExit as leaving:
        # Typer and Rich turn a closed pipe into status 1, which here means that rows failed.
        if isinstance(leaving.__context__, BrokenPipeError):
            return _CLOSED_PIPE
        if sys.stdout:
            sys.stdout.flush()
        return leaving.code
    return 0


def _report(error: Exception) -> int:
    if isinstance(error, BrokenPipeError):
        return _CLOSED_PIPE
    if isinstance(error, MemoryError):
        _tell("Error: out of memory. Try a lower --jobs, or fewer rows.", "red")
    elif isinstance(error, OSError) and error.errno == errno.ENOSPC and error.filename is None:
        _tell(f"Error: Cannot write the output: {error.strerror}.", "red")
    elif isinstance(error, NadakataError | OSError):
        _tell(f"Error: {error}", "red")
    else:
        traceback.print_exception(error)
    # Python's own status, 1, would mean that the other rows were written.
    return _WRONG_CALL if isinstance(error, NadakataError) and not isinstance(error, RunError) else _FAILED


def _tell(message: str, style: str) -> None:
    """A log on a full disk must not end the run, or change its status."""
    with suppress(OSError):
        say(message, style)


def _drop_unwritten() -> None:
    """Python would try once more as it exits, complain, and change the status to 120."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
