"""The program's entry: errors become messages and exit statuses."""

import io
import logging
import sys
import traceback

from nadakata.cli.app import app
from nadakata.cli.printing import say
from nadakata.core.errors import NadakataError, RunError
from nadakata.core.progress import log


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "yellow")


def main() -> None:
    log.addHandler(_Warnings())
    log.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="nadakata")
    except (NadakataError, OSError, MemoryError) as error:
        say(f"Error: {str(error) or 'out of memory'}", "red")
        sys.exit(3 if isinstance(error, RunError | OSError | MemoryError) else 2)
    except Exception:
        # Python's own status, 1, would mean that the other rows were written.
        traceback.print_exc()
        sys.exit(3)
