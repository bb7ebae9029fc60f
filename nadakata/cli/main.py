"""The program's entry. Ctrl-C is taken care of before anything slow is imported."""

import sys

from nadakata.cli.stopping import leave_if_stopped, stop_on_signals


def main() -> None:
    stop_on_signals()
    try:
        from nadakata.cli.status import run_command

        sys.exit(run_command())
    finally:
        leave_if_stopped()
