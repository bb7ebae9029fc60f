"""Keeping a spreadsheet from running a CSV cell as a formula, in a way that reading undoes exactly."""

import re

# Cells that already begin with apostrophes are marked too, or reading could not tell them from marked ones.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_HARMLESS = re.compile(r"'*\s*(?:[+-](?:\d+(?:[.,]\d+)*|[.,]\d+)(?:[eE][+-]?\d+)?%?|-+|[=+@])\s*")


def guard(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would compute. Signed numbers need none."""
    return "'" + cell if _needs_guard(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell) else cell


def _needs_guard(cell: str) -> bool:
    return bool(_FORMULA.match(cell)) and not _HARMLESS.fullmatch(cell)
