"""Taking a manifest's rows through some work, with their outcomes kept on disk."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import takewhile
from pathlib import Path

import numpy as np
import pandas as pd

from nadakata.core.errors import UsageError
from nadakata.core.options import Options
from nadakata.core.progress import log
from nadakata.core.row import Row
from nadakata.core.selection import Selection
from nadakata.io.cache import cache_key
from nadakata.io.results.journal import Journal, Outcome
from nadakata.io.sheets.manifest import Manifest
from nadakata.workflows.streaming.keys import row_keys

# Gives the outcomes of the rows in order, a few at a time.
Work = Callable[[Sequence[Row]], Generator[list[Outcome], None, None]]

_PART_BYTES = 1 << 20
_LONGEST_NAME = 200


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
) -> Iterator[Finished]:
    """Do the rows that no earlier run finished for `out`. They are kept beside it until the block succeeds.

    `asked` is all that decides the outcomes, beside the rows, the `settings` and the named `models`.
    """
    rows = manifest.rows
    file = _journal_file(out, manifest) if out is not None and len(rows) > 1 else None
    keys = row_keys(rows, settings, asked, models) if file else np.zeros(len(rows), np.int64)
    journal = Journal(file)
    try:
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


def _earlier_lines(journal: Journal, keys: np.ndarray) -> np.ndarray:
    """0 for a row that is still to do."""
    earlier = np.fromiter(journal.earlier(), np.dtype((np.int64, 2)))
    lines = pd.Series(earlier[:, 1], earlier[:, 0])
    return lines[~lines.index.duplicated()].reindex(keys, fill_value=0).to_numpy(copy=True)


def _journal_file(out: str | Path, manifest: Manifest) -> Path:
    """Beside `out`, or above those of its folders that are named for each recording."""
    path = Path(out).expanduser().absolute()
    folder = Path(*takewhile(lambda part: "{name}" not in part, path.parent.parts))
    name = path.name if len(os.fsencode(path.name)) < _LONGEST_NAME else cache_key(path.name)
    if "{name}" in str(path):  # Jobs that share such an `out` write different files.
        first = next((span.file for row in manifest.rows for span in row.spans), "")
        name += f".{cache_key(str(first))[:8]}"
    return folder / f".{name}.unfinished"
