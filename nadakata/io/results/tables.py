"""Writing results as .csv, .jsonl, .parquet or .xlsx, so that text stays text."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from nadakata.core.errors import unknown_choice
from nadakata.io.atomic import atomic_file, check_writable
from nadakata.io.results import xlsx
from nadakata.io.results.cells import Parts, plain, rows_of
from nadakata.io.results.csv import write_csv
from nadakata.io.results.parquet import write_parquet

_PART_CELLS, _FEWEST_PART_ROWS, _MOST_PART_ROWS = 200_000, 64, 1000


def check_output(path: str | Path, extra_suffixes: Iterable[str] = (), *, rows: int = 0) -> None:
    """Raise UsageError, before any work starts, unless so many `rows` can be written to `path`."""
    known, suffix = [*_WRITERS, *extra_suffixes], Path(path).suffix
    if suffix.lower() not in map(str.lower, known):
        raise unknown_choice("output format", suffix or str(path), known)
    if suffix.lower() == ".xlsx":
        xlsx.check_fits(rows)
    check_writable(path)


def write_table(table: pd.DataFrame | Parts, path: str | Path) -> None:
    """Write `table`, without its index, in the format of the extension. It appears only when complete."""
    check_output(path, rows=len(table) if isinstance(table, pd.DataFrame) else 0)
    with atomic_file(path) as draft:
        _WRITERS[Path(path).suffix.lower()](_in_parts(table), draft)


def rows_a_part(columns: int) -> int:
    """Few enough to take little memory as text."""
    return min(max(_PART_CELLS // max(columns, 1), _FEWEST_PART_ROWS), _MOST_PART_ROWS)


def _in_parts(table: pd.DataFrame | Parts) -> Parts:
    if not isinstance(table, pd.DataFrame):
        return table
    step = rows_a_part(table.shape[1])
    return [table.iloc[first : first + step] for first in range(0, max(len(table), 1), step)]


def _write_csv(parts: Parts, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        write_csv(parts, stream)


def _write_jsonl(parts: Parts, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        for part in parts:
            names = [str(name) for name in part.columns]
            for row in rows_of(part):
                record = dict(zip(names, map(plain, row), strict=True))
                stream.write(json.dumps(record, ensure_ascii=False) + "\n")


_WRITERS: dict[str, Callable[[Parts, Path], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_jsonl,
    ".parquet": write_parquet,
    ".xlsx": xlsx.write_xlsx,
}
