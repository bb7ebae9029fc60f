"""The rows of totals that spreadsheets end with."""

import math
import re
from collections.abc import Collection, Sequence
from contextlib import suppress

from nadakata.core.progress import log
from nadakata.io.sheets.cells import Notation, looks_numeric, stated
from nadakata.io.sheets.records import Record

_MOST_TOTALS = 4
_NAME = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|count|average|mean|jumlah|rata-rata)(?: [\w ()]{1,30})? ?:?",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"=.*|(?:Rp\.? ?)?[\W\d]*(?: [^\W\d]+)?")


def without_totals(records: Sequence[Record], free_text: Collection[int], where: str) -> Sequence[Record]:
    """In the columns at `free_text`, "total" may be what someone said. Then the figures must add up."""
    for _ in range(min(_MOST_TOTALS, len(records) - 1)):
        line, cells = records[-1]
        filled = [(at, text) for at, cell in enumerate(cells) if (text := stated(cell))]
        if not (filled and _NAME.fullmatch(filled[0][1])):
            break
        (named_at, name), *figures = filled
        if not all(len(text) < 100 and _FIGURE.fullmatch(text) for _, text in figures):
            break
        if named_at in free_text and not any(_adds_up(records, at) for at, _ in figures):
            break
        log.warning(f"{where} {line} was left out as a row of totals ('{name}').")
        records = records[:-1]
    return records


def _adds_up(records: Sequence[Record], at: int) -> bool:
    """Whether a column's last cell is the sum or the count of the others, and unlike each of them."""
    cells = [cells[at] for _, cells in records if at < len(cells) and stated(cells[at])]
    notation = Notation.of(cells)
    with suppress(ValueError):
        if len(cells) > 2 and stated(cells[-1]) == str(len(cells) - 1) and cells[-1] not in cells[:-1]:
            return True
        *above, last = (_amount(cell, notation) for cell in cells)
        return len(above) > 1 and last not in above and math.isclose(last, sum(above), rel_tol=1e-4)
    return False


def _amount(cell: object, notation: Notation) -> float:
    text = stated(cell) or ""
    return notation.number(text) if looks_numeric(text) else notation.seconds(cell) or 0
