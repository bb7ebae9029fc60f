"""The records of a sheet: which of them is the header, and which are totals."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from nadakata.core.errors import log
from nadakata.core.limits import MOST_SHEET_COLUMNS
from nadakata.io.tables.cells import Notation, cell_text, looks_numeric, stated
from nadakata.io.tables.columns import CONTENT_ROLES, ROLES, header_key

HEADER_WITHIN = 50
DETAIL_ROLES = frozenset(ROLES) - frozenset(CONTENT_ROLES)

Record = tuple[int, list[Any]]  # the line's number, from 1, and its cells

_MOST_TOTALS = 4
_NAME = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|count|average|mean|jumlah|rata-rata)(?P<more> [\w ()]{1,30})? ?:?",
    re.IGNORECASE,
)
# Roles whose cells are numbers, so that a total may stand under them.
_COUNTED = {"label", "speaker", "start", "end", "channel", "track", "time", "split", "language"}
_FIGURE = re.compile(r"=.*|(?:Rp\.? ?)?[\W\d]*(?: [^\W\d]+)?")


class HeaderCandidate(NamedTuple):
    """A line that may be the header. The likelier has more `known` names, and then more `filled` cells."""

    known: int
    filled: int
    line: int


def find_header(records: Iterable[Record], expected: frozenset[str]) -> HeaderCandidate | None:
    """The first line with the most expected names or, without any, the most cells. None if all are blank."""
    candidates = []
    for line, cells in records:
        if keys := [key for key in map(header_key, cells[:MOST_SHEET_COLUMNS]) if key]:
            known = expected.intersection(keys)
            # A header that names the content counts once more than a text such as "Time, please".
            candidates.append(HeaderCandidate(len(known) + (not known <= DETAIL_ROLES), len(keys), line))
    return max(candidates, key=lambda found: (found.known, found.filled), default=None)


def is_blank(cells: Sequence[object]) -> bool:
    """Whether no cell holds anything."""
    return not any(map(cell_text, cells))


def without_totals(records: Sequence[Record], roles: Mapping[int, str], where: str) -> Sequence[Record]:
    """The records without the rows of totals that spreadsheets end with.

    `roles` are the known headers by index. A row that could be scored is a total only if it has the bare
    word, and its figures add up.
    """
    for _ in range(min(_MOST_TOTALS, len(records) - 1)):
        line, cells = records[-1]
        filled = [(at, text) for at, cell in enumerate(cells) if (text := stated(cell))]
        if not (filled and (named := _NAME.fullmatch(filled[0][1]))):
            break
        (named_at, name), *figures = filled
        if not all(len(text) < 100 and _FIGURE.fullmatch(text) for _, text in figures):
            break
        # Where the files have no extensions, "mean" may be one of them.
        cannot_be_file = roles.get(named_at) == "file" and "." in str(records[0][1][named_at : named_at + 1])
        has_words = any(at in roles and roles[at] not in _COUNTED for at, _ in figures)
        may_be_row = has_words or (named_at in roles and not cannot_be_file)
        if may_be_row and (named["more"] or not any(_adds_up(records, at) for at, _ in figures)):
            break
        log.warning(f"{where} {line} was left out as a row of totals ('{name}').")
        records = records[:-1]
    return records


def _adds_up(records: Sequence[Record], at: int) -> bool:
    """Whether a column's last cell is the sum or the count of the others, and unlike each of them."""
    cells = [cells[at] for _, cells in records if at < len(cells) and stated(cells[at])]
    notation = Notation.of(cells)
    with suppress(ValueError):
        # Only names are counted, since a column of ids ends in its own count.
        counts_names = stated(cells[-1]) == str(len(cells) - 1) and not looks_numeric(stated(cells[0]) or "")
        if len(cells) > 2 and counts_names:
            return True
        *above, last = (_amount(cell, notation) for cell in cells)
        counts_on = bool(above) and last == above[-1] + 1
        return (
            len(above) > 1
            and last not in above
            and not counts_on
            and math.isclose(last, sum(above), rel_tol=1e-4)
        )
    return False


def _amount(cell: object, notation: Notation) -> float:
    text = stated(cell) or ""
    return notation.number(text) if looks_numeric(text) else notation.seconds(cell) or 0
