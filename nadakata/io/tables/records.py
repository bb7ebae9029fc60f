"""Finding the header among the first lines of a sheet."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from nadakata.core.limits import MOST_SHEET_COLUMNS
from nadakata.io.tables.cells import cell_text
from nadakata.io.tables.columns import CONTENT_ROLES, ROLES, header_key

HEADER_WITHIN = 50
DETAIL_ROLES = frozenset(ROLES) - frozenset(CONTENT_ROLES)

Record = tuple[int, list[Any]]  # the line's number, from 1, and its cells


class Header(NamedTuple):
    """The likelier header is the greater in `known` (expected names), then in `filled` (cells)."""

    known: int
    filled: int
    line: int


def find_header(records: Iterable[Record], expected: frozenset[str]) -> Header | None:
    """The first line with the most expected names or, without any, the most cells. None if all are blank."""
    candidates = []
    for line, cells in records:
        if keys := [key for key in map(header_key, cells[:MOST_SHEET_COLUMNS]) if key]:
            known = expected.intersection(keys)
            # A header that names the content counts once more than a text such as "Time, please".
            candidates.append(Header(len(known) + (not known <= DETAIL_ROLES), len(keys), line))
    return max(candidates, key=lambda found: (found.known, found.filled), default=None)


def is_blank(cells: Sequence[object]) -> bool:
    return not any(map(cell_text, cells))
