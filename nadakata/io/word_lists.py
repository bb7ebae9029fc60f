"""Lists of words and phrases that users give."""

import re
from collections.abc import Sequence
from pathlib import Path

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_WORD_LIST_MEGABYTES
from nadakata.io.sheets.cells import exists
from nadakata.io.text_files import read_text


def read_word_list(
    source: str | Path | Sequence[str], option: str, *, comments: bool = False
) -> tuple[str, ...]:
    """The entries of a file, or of the text itself, parted by lines, commas, semicolons or tabs.

    With `comments`, a file's lines that begin with # are left out.
    """
    if isinstance(source, str | Path):
        path = Path(source)
        if exists(path) and path.is_file():
            text = read_text(path, MOST_WORD_LIST_MEGABYTES)
            source = re.sub(r"(?m)^ *#.*", "", text) if comments else text
        elif isinstance(source, Path) or path.suffix.lower() in (".txt", ".csv", ".tsv"):
            raise UsageError(f"{option}: there is no file '{source}'.")
        source = re.split(r"[\r\n,;\t]", str(source))
    entries = (" ".join(entry.strip().strip('"').split()) for entry in source)
    return tuple(dict.fromkeys(filter(None, entries)))
