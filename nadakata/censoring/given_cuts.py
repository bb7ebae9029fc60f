"""Cuts that the user gives, matched to the recordings that they name."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePath

import pandas as pd

from nadakata.censoring.cuts import Cut, CutsSheet, cuts_file
from nadakata.censoring.outputs import CensorTarget
from nadakata.core.errors import ClipError, UsageError, log
from nadakata.io.tables.cells import exists
from nadakata.io.tables.manifest import check_not_inputs


class GivenCuts:
    """The cuts of `--cuts`, from a table or an earlier run's folder. All are read before any writing."""

    def __init__(
        self,
        source: str | Path | pd.DataFrame,
        targets: Sequence[CensorTarget],
        out: Path,
        file_column: str | None,
    ) -> None:
        self._file_column = file_column
        table = source if isinstance(source, pd.DataFrame) else Path(source).expanduser()
        self._cuts: dict[CensorTarget, list[Cut]] = {}
        self._errors: dict[CensorTarget, str] = {}
        if isinstance(table, Path) and table.is_dir():
            home = out.parent if targets[0].out == out else out
            self._files = {target: cuts_file(table / target.out.relative_to(home)) for target in targets}
            for target, file in self._files.items():
                if exists(file):
                    self._read(file, [target])
                else:
                    self._errors[target] = f"there is no {file}"
        else:
            self._files = dict.fromkeys(targets, table) if isinstance(table, Path) else {}
            self._read(table, targets)
        check_not_inputs([target.out for target in targets], set(self._files.values()))

    def cuts(self, target: CensorTarget) -> list[Cut]:
        """One recording's cuts. Raises ClipError if they are missing or in doubt."""
        if target in self._errors:
            raise ClipError(f"{target.file}: {self._errors[target]}")
        return self._cuts[target]

    def warn_of_other_sheet(self, target: CensorTarget) -> None:
        """Warn if the output's cuts file is not the one that was applied. It stays, as it may hold edits."""
        own = cuts_file(target.out)
        if not (target in self._files and own.samefile(self._files[target])):
            log.warning(f"{own} is left as it was, and does not list the cuts of this run.")

    def _read(self, table: Path | pd.DataFrame, targets: Sequence[CensorTarget]) -> None:
        sheet = CutsSheet(table, self._file_column)
        if not sheet.files:
            if len(targets) > 1 and not sheet.has_file_column:
                raise UsageError(
                    "For several recordings, --cuts names the folder that holds their cuts files, or a table "
                    "with a 'file' column."
                )
            self._cuts |= dict.fromkeys(targets, sheet.cuts())
            return
        folder = table.parent if isinstance(table, Path) else Path()
        names, strays = _match(sheet.files, targets, folder)
        if not names:
            raise UsageError(
                f"{sheet.name}: its 'file' column names '{next(iter(sheet.files))}', and never "
                f"{targets[0].file}. Correct the names, or delete that column to apply every cut."
            )
        for target in targets:
            if error := next(filter(None, map(sheet.error, names[target])), None):
                self._errors[target] = f"{sheet.name} has an error in place of its cuts ({error})"
            elif strays and not names[target]:  # It would pass as clean if that name is a mistyped one.
                self._errors[target] = f"{sheet.name} has no cut for it, and names the unknown '{strays[0]}'"
            else:
                self._cuts[target] = sheet.cuts(names[target])


def _match(
    names: Iterable[str], targets: Sequence[CensorTarget], folder: Path
) -> tuple[dict[CensorTarget, list[str]], list[str]]:
    """The names that stand for each target, and those that stand for no file at all.

    A name is a path from the table's `folder` or the working folder. One that leads to no file may be the end
    of a target's path, or a path on another machine that ends like it.
    """
    by_file = {target.file.resolve(): target for target in targets}
    by_file = {target.out.resolve(): target for target in targets} | by_file
    by_name = defaultdict(list)
    for target in targets:
        by_name[target.file.name.casefold()].append(target)
    matched: dict[CensorTarget, list[str]] = defaultdict(list)
    strays, guesses = [], defaultdict(list)
    for name in names:
        path = os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111
        files = [file.resolve() for file in (Path(name), folder / path, Path(path)) if exists(file)]
        if found := [by_file[file] for file in files if file in by_file]:
            matched[found[0]].append(name)
        elif files:
            continue
        elif alike := by_name[PurePath(path).name.casefold()]:
            shared = {target: _shared_ending(PurePath(path), target.file) for target in alike}
            best = [target for target in alike if shared[target] == max(shared.values())]
            if len(best) > 1:
                raise UsageError(f"--cuts: '{name}' may be {best[0].file} or {best[1].file}. Give its path.")
            guesses[best[0]].append((shared[best[0]], name))
        else:
            strays.append(name)
    for target, options in guesses.items():
        longest = max(options)[0]
        closest = [name for length, name in options if length == longest]
        # Beside a name that is surely the target's, only the very end of its path is another spelling.
        if target in matched:
            closest = [name for length, name in options if length == len(_parts(name))]
        elif len(set(map(_parts, closest))) > 1:
            raise UsageError(f"--cuts: {target.file} may be '{closest[0]}' or '{closest[1]}'. Give its path.")
        matched[target] += closest
    return matched, strays


def _shared_ending(name: PurePath, file: Path) -> int:
    """How many of their last folders and names are the same."""
    same = map(eq, reversed(_parts(name)), reversed(_parts(file.absolute())))
    return sum(takewhile(bool, same))


def _parts(path: str | PurePath) -> tuple[str, ...]:
    return PurePath(str(path).replace("\\", "/").casefold()).parts
