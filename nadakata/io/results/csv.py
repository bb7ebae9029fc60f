"""CSV in which a cell that a spreadsheet would compute begins with an apostrophe."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from nadakata.io.formulas import guard
from nadakata.io.results.cells import Parts, as_text

_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')  # A spreadsheet set to split at semicolons must not split a cell.


def write_csv(parts: Parts, stream: TextIO) -> None:
    for place, part in enumerate(parts):
        if not place:
            stream.write(",".join(map(_cell, part.columns)) + "\n")
        if part.size:
            stream.writelines((",".join(runs) or '""') + "\n" for runs in zip(*_runs(part), strict=True))


def _runs(part: pd.DataFrame) -> Iterator[list[str]]:
    """Each line's text for one column, or for neighbouring columns of numbers."""
    first = 0
    for kind, same in groupby(part.dtypes):
        columns = part.iloc[:, first : (first := first + len(list(same)))]
        if isinstance(kind, np.dtype) and kind in (np.float32, np.float64, np.int64):
            yield _numbers(columns.to_numpy())
        else:
            yield from (list(map(_cell, column.tolist())) for _, column in columns.items())


def _numbers(values: np.ndarray) -> list[str]:
    # Arrow prints numbers many times faster than pandas, and a table of features holds millions.
    cells = pa.array(values.ravel(), from_pandas=True).cast(pa.string()).fill_null("")
    lines = pa.ListArray.from_arrays(np.arange(len(values) + 1) * values.shape[1], cells)
    return pc.binary_join(lines, ",").to_pylist()


def _cell(cell: object) -> str:
    text = guard(as_text(cell) or "")
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
