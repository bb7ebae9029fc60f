"""Lists of words and phrases that users give."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from nadakata.core.errors import UsageError
from nadakata.core.letters import letters_of
from nadakata.core.limits import MOST_WORD_LIST_MEGABYTES
from nadakata.io.tables.cells import cell_text, exists, tidy
from nadakata.io.tables.columns import header_key
from nadakata.io.tables.sheet import read_sheet
from nadakata.io.tables.workbooks import WORKBOOK_SUFFIXES, filled_rows
from nadakata.io.text_files import check_size, read_text

_TABLE_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)
_HEADERS = frozenset({"word", "words", "phrase", "phrases", "term", "terms", "hint", "hints", "kata"})
_SEPARATOR = re.compile(r"[\r\n,;\t|，；、]")
_COMMENT = re.compile(r"^ *#.*|[ \t]#[ \t].*", re.MULTILINE)
_BULLET = re.compile(r"^(?:[-•]|\d{1,5}[.)]) ")


def read_word_list(
    source: str | Path | Sequence[str], option: str, *, comments: bool = False
) -> tuple[str, ...]:
    """The entries of a file, or of the text itself, parted by lines, commas, semicolons, bars or tabs.

    With `comments`, a file's lines that begin with # are left out, and the ends of lines from " # " on.
    """
    if isinstance(source, str | Path):
        path = Path(os.path.expanduser(source))  # noqa: PTH111
        if exists(path) and path.is_file():
            source = _COMMENT.sub("", _listed_text(path)) if comments else _listed_text(path)
        elif isinstance(source, Path) or path.suffix.lower() in (".txt", *_TABLE_SUFFIXES):
            raise UsageError(f"{option}: there is no file '{source}'.")
        source = _SEPARATOR.split(source)
    return tuple(dict.fromkeys(filter(None, map(_entry, source))))


def read_list(source: str | Path | Sequence[str]) -> tuple[str, ...]:
    """The words of `--list`. A string is always a file: a mistyped name must not become a word to find."""
    source = Path(source).expanduser() if isinstance(source, str | Path) else source
    if not (entries := tuple(filter(letters_of, read_word_list(source, "--list", comments=True)))):
        raise UsageError("--list: there are no words in it.")
    return entries


def _listed_text(path: Path) -> str:
    """A table whose first row has a header such as `word` gives only that column."""
    check_size(path, MOST_WORD_LIST_MEGABYTES)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        text = "\n".join(_joined(cells, "\t") for cells in filled_rows(path))
    else:
        text = read_text(path, MOST_WORD_LIST_MEGABYTES)
    first, _, rest = text.strip().partition("\n")
    names = {header_key(_entry(cell)) for cell in _SEPARATOR.split(first)}
    if rest and path.suffix.lower() in _TABLE_SUFFIXES and len(names & _HEADERS) == 1:
        sheet = read_sheet(path, frozenset(names - {""}))
        for header in sheet.headers:
            if header_key(header) in _HEADERS:
                return _joined(sheet.column(header), "\n")
    return text


def _joined(cells: Iterable[object], separator: str) -> str:
    return separator.join(filter(None, map(cell_text, cells)))


def _entry(typed: str) -> str:
    """Without the quotes around it, or the bullet of a pasted list."""
    entry = _BULLET.sub("", tidy(typed) or "").strip('"“”„').strip()
    return entry[1:-1] if len(entry) > 2 and entry[0] + entry[-1] in ("''", "‘’") else entry
