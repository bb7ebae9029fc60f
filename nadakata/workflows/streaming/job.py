"""Taking a manifest's rows through some work, with their outcomes kept on disk."""

import glob
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from nadakata.core.errors import NadakataError, UsageError, log
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.core.selection import Selection
from nadakata.io.cache import cache_key
from nadakata.io.results.journal import Journal, Outcome
from nadakata.io.tables.manifest import Manifest
from nadakata.workflows.streaming.keys import row_keys

# Gives the outcomes of the rows in order, a few at a time.
Work = Callable[[Sequence[Row]], Generator[list[Outcome], None, None]]

_PART_BYTES = 1 << 20
_LONGEST_NAME = 200
_NAME, _SUFFIX = "{name}", ".unfinished"


class Finished:
    """Every row's outcome, read from disk when it is asked for."""

    def __init__(self, manifest: Manifest, journal: Journal, lines: np.ndarray, failed: np.ndarray) -> None:
        self.manifest, self._journal, self._lines = manifest, journal, lines
        self.failed_places = np.flatnonzero(failed)

    def __getitem__(self, place: int) -> Outcome:
        return self._journal.read(int(self._lines[place]))[0]

    def __iter__(self) -> Iterator[Outcome]:
        return map(self.__getitem__, range(len(self._lines)))

    def parts(self, most_rows: int) -> Iterator[tuple[Manifest, list[Outcome]]]:
        """Neighbouring rows with their outcomes: fewer than `most_rows` where those hold many words."""
        outcomes: list[Outcome] = []
        size = 0
        for end, line in enumerate(self._lines, start=1):
            outcome, own_size = self._journal.read(int(line))
            outcomes.append(outcome)
            size += own_size
            if len(outcomes) >= most_rows or size >= _PART_BYTES or end == len(self._lines):
                yield self.manifest.part(end - len(outcomes), end), outcomes
                outcomes, size = [], 0


@contextmanager
def finishing(
    manifest: Manifest,
    work: Work,
    settings: Options,
    *,
    out: str | Path | None,
    asked: object,
    models: Iterable[str | Path] = (),
    resume: bool = True,
) -> Iterator[Finished]:
    """Do the rows that no earlier run finished for `out`. They are kept beside it until the block succeeds.

    `asked` is all that decides the outcomes, beside the rows, the `settings` and the named `models`. Without
    `resume`, no row is kept or taken over. Success deletes what any earlier run kept for the same output.
    """
    rows, names = manifest.rows, _output_names(out, manifest)
    file = _journal_file(out, names) if out is not None and resume and len(rows) > 1 else None
    keys = row_keys(rows, settings, asked, models) if file else np.zeros(len(rows), np.int64)
    journal = Journal(file)
    try:
        journal.note_outputs(names if file else ())
        lines, failed = _earlier_lines(journal, keys), np.zeros(len(rows), bool)
        left = np.flatnonzero(lines == 0)
        if len(left) < len(rows):
            log.warning(
                f"Continuing: an earlier run finished {len(rows) - len(left):,} of {len(rows):,} rows."
            )
        with closing(work(Selection(rows, left))) as working:
            for outcomes in working if len(left) else ():
                places, left = left[: len(outcomes)], left[len(outcomes) :]
                lines[places] = journal.add(keys[places].tolist(), outcomes)
                failed[places] = [outcome.error is not None for outcome in outcomes]
        try:
            yield Finished(manifest, journal, lines, failed)
        except UsageError as error:
            if journal.file is None:
                raise
            raise UsageError(
                f"{error} The finished rows stay in {journal.file}: delete it if you choose another name."
            ) from error
        journal.forget()
    except BaseException:
        journal.leave()
        raise
    for left_over in () if out is None else _abandoned(out, names, spare=file):
        left_over.forget()


def _earlier_lines(journal: Journal, keys: np.ndarray) -> np.ndarray:
    """0 for a row that is still to do."""
    earlier = np.fromiter(journal.earlier(), np.dtype((np.int64, 2)))
    lines = pd.Series(earlier[:, 1], earlier[:, 0])
    return lines[~lines.index.duplicated()].reindex(keys, fill_value=0).to_numpy(copy=True)


def _output_names(out: str | Path | None, manifest: Manifest) -> set[str]:
    """What stands for `{name}` in `out`. Jobs that share such an `out` may write different files."""
    return {row.span.source.stem for row in manifest.rows if row.span} if _NAME in str(out) else set()


def _journal_file(out: str | Path, names: set[str]) -> Path:
    """An interrupted run's, if it wrote to any of the same files."""
    folder, start = _journal_place(out)
    if not names:
        return folder / f"{start}{_SUFFIX}"
    if (earlier := next(_abandoned(out, names), None)) and earlier.file:
        earlier.leave()
        return earlier.file
    return folder / f"{start}.{cache_key(min(names))[:8]}{_SUFFIX}"


def _journal_place(out: str | Path) -> tuple[Path, str]:
    """The folder and the start of the name: beside `out`, or above its folders that are named by `{name}`."""
    path = Path(out).expanduser().absolute()
    folder = Path(*takewhile(lambda part: _NAME not in part, path.parent.parts))
    return folder, f".{path.name if len(os.fsencode(path.name)) < _LONGEST_NAME else cache_key(path.name)}"


def _abandoned(out: str | Path, names: set[str], spare: Path | None = None) -> Iterator[Journal]:
    """The journals of this output that no run holds, opened."""
    folder, start = _journal_place(out)
    for file in sorted(folder.glob(glob.escape(start) + (".????????" if names else "") + _SUFFIX)):
        if file == spare:  # Windows deletes it only once it is closed.
            continue
        try:
            journal = Journal(file)
        except NadakataError:  # Another run holds it, or it is another user's.
            continue
        if (theirs := journal.outputs()) and theirs.isdisjoint(names):
            journal.leave()
        else:
            yield journal
