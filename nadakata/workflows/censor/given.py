"""Cuts that the user gives."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from nadakata.censoring.cuts import Cut
from nadakata.censoring.sheet import cuts_file, read_cuts
from nadakata.core.errors import ClipError, UsageError
from nadakata.core.progress import log
from nadakata.io.sheets.cells import exists
from nadakata.io.sheets.manifest import check_not_inputs
from nadakata.workflows.censor.targets import Target


class GivenCuts:
    """From one table, or from the folder of an earlier run. All are read before anything is written."""

    def __init__(self, source: str | Path | pd.DataFrame, targets: Sequence[Target], out: Path) -> None:
        table = source if isinstance(source, pd.DataFrame) else Path(source).expanduser()
        if isinstance(table, Path) and table.is_dir():
            home = out.parent if targets[0].out == out else out
            self._files = {target: cuts_file(table / target.out.relative_to(home)) for target in targets}
            self._cuts = {target: read_cuts(file) for target, file in self._files.items() if exists(file)}
        elif len(targets) > 1:
            raise UsageError("For several recordings, --cuts names the folder that holds their cuts files.")
        else:
            self._files = {targets[0]: table} if isinstance(table, Path) else {}
            self._cuts = {targets[0]: read_cuts(table)}
        check_not_inputs([target.out for target in targets], self._files.values())

    def cuts(self, target: Target) -> list[Cut]:
        if target not in self._cuts:
            raise ClipError(f"{target.file}: there is no {self._files[target]}")
        return self._cuts[target]

    def warn_of_other_sheet(self, target: Target) -> None:
        """The output's own cuts file may have been edited, so it stays even if other cuts were applied."""
        own = cuts_file(target.out)
        if not (target in self._files and own.samefile(self._files[target])):
            log.warning(f"{own} is left as it was, and does not list the cuts of this run.")
