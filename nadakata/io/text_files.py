"""Text files, in the encodings that editors and spreadsheets save."""

import json
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_LINE_CHARACTERS

BOM = "\ufeff"
_TELLING_LINES = 8
# UTF-8 as it looks in Latin-1. The sequences that Windows-1252 makes by chance, as in JOSÉ’S, are left out.
_SURELY_UTF_8 = re.compile(
    r"[\xc2-\xc5][\x80-\xbf]|[\xe2\xef][\x80-\xbf]{2}|\xf0\x9f[\x80-\xbf]{2}"
    r"|(?:[\xc6-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}){2}"
)
_UTF_16 = re.compile(r"(?:[^\0]\0){3}")  # As PowerShell's >> appends it.


def read_text(path: str | Path, most_megabytes: int) -> str:
    """The file's text, with every line ending as a line feed. Raises UsageError."""
    check_size(Path(path), most_megabytes)
    with _opened(Path(path)) as stream:
        text = stream.read().replace(f"\n{BOM}", "\n")
    if text.startswith("{\\rtf"):  # TextEdit saves it by default.
        raise UsageError(f"Cannot read {path}: it is rich text (RTF). Save it as plain text.")
    return text


def read_lines(path: Path) -> Iterator[str]:
    """The file's lines one by one, each with a line feed at its end. Raises UsageError.

    Where files were joined, a line may begin with a `BOM`.
    """
    with _opened(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MOST_LINE_CHARACTERS + 1), ""), start=1):
            line = line.removesuffix("\n")
            if len(line) > MOST_LINE_CHARACTERS:
                raise UsageError(f"{path}, line {number}: it has over {MOST_LINE_CHARACTERS:,} characters.")
            if "\0" in line and _UTF_16.search(line):
                raise _mixed(path, number, "is UTF-16, unlike the lines above it")
            yield line + "\n"


def count_lines(path: Path) -> int:
    """How many line endings the file has. Raises UsageError."""
    with _opened(path) as stream:
        return sum(block.count("\n") for block in iter(lambda: stream.read(2**16), ""))


def check_size(path: Path, most_megabytes: int) -> None:
    """Raise UsageError unless `path` is a file within the limit. A pipe or a device may never end."""
    try:
        status = path.stat()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    if not stat.S_ISREG(status.st_mode):
        raise UsageError(f"Cannot read {path}: it is not a file.")
    if status.st_size > most_megabytes * 10**6:
        raise UsageError(
            f"Cannot read {path}: it has {status.st_size / 10**6:,.1f} MB, and the limit for such a file "
            f"is {most_megabytes:,} MB."
        )


@contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    try:
        encoding = _encoding(path)
        if encoding == "cp1252":  # It reads almost any bytes, so no error would tell.
            _check_one_encoding(path)
        try:
            with path.open(encoding=encoding) as stream:
                yield stream
        except UnicodeError:
            if encoding.startswith("utf-8"):
                _check_one_encoding(path)
            raise
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError:
        raise UsageError(
            f"Cannot read {path}: it is not text, or not all in one encoding. Save it as UTF-8."
        ) from None


def _encoding(path: Path) -> str:
    """The file's encoding. Judged by a few lines, so that a long file need not be held in memory."""
    with path.open("rb") as stream:
        if (marked := json.detect_encoding(stream.read(4))) != "utf-8":
            return marked
        stream.seek(0)
        # No line within the limit is cut, which could split a character.
        lines = iter(lambda: stream.readline(4 * MOST_LINE_CHARACTERS), b"")
        sample = b"".join(islice((line for line in lines if not line.isascii()), _TELLING_LINES))
    # Emoji, masks and mixed scripts are ordinary here, so how odd a reading looks must not count against it.
    readings = from_bytes(sample, cp_isolation=["utf_8", "cp1252"], threshold=float("inf"))
    return "utf-8" if any("utf_8" in one.could_be_from_charset for one in readings) else "cp1252"


def _check_one_encoding(path: Path) -> None:
    """Raise UsageError, naming the first line of the rarer kind, if only some of the text is UTF-8."""
    firsts: dict[bool, int] = {}
    lead = 0  # of UTF-8 lines over the others
    with path.open(encoding="latin-1") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(4 * MOST_LINE_CHARACTERS), ""), start=1):
            if line.isascii():
                continue
            if _SURELY_UTF_8.search(line):
                firsts.setdefault(True, number)
                lead += 1
            try:
                line.encode("latin-1").decode()
            except UnicodeError:
                firsts.setdefault(False, number)
                lead -= 1
    if len(firsts) < 2:
        return
    if firsts[True] == firsts[False]:
        raise _mixed(path, firsts[True], "is only partly UTF-8")
    if lead >= 0:
        raise _mixed(path, firsts[False], f"is not UTF-8, though line {firsts[True]} is")
    raise _mixed(path, firsts[True], f"is UTF-8, though line {firsts[False]} is not")


def _mixed(path: Path, line: int, how: str) -> UsageError:
    return UsageError(
        f"{path}, line {line}: it {how}, so the file is not all in one encoding. "
        "Retype that line, or save each part as UTF-8 before joining them."
    )
