"""The program's entry. Ctrl-C is taken care of before anything slow is imported."""

import os

from nadakata.cli.shutdown import exit_if_stopped, quick_exit, stop_on_signals
from nadakata.core.runtime import collector_paused


def main() -> None:
    """Run the command line, and exit with its status."""
    stop_on_signals()
    # Arrow's own allocator keeps what it has freed, so a long job's memory would grow.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        with collector_paused():
            from nadakata.cli.app import run_command

        quick_exit(run_command())
    finally:
        exit_if_stopped()
