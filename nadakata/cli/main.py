"""The program's entry. Ctrl-C is taken care of before anything slow is imported."""

import os

from nadakata.cli.leaving import leave
from nadakata.cli.stopping import leave_if_stopped, stop_on_signals
from nadakata.core.runtime import collector_paused


def main() -> None:
    stop_on_signals()
    # Arrow's own allocator keeps what it has freed, so a long job's memory would grow.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        with collector_paused():
            from nadakata.cli.status import run_command

        leave(run_command())
    finally:
        leave_if_stopped()
