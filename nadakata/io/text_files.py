"""Text files, in the encodings that editors and spreadsheets save."""

import json
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from nadakata.core.errors import UsageError
from nadakata.core.limits import MOST_LINE_CHARACTERS

_TELLING_LINES = 8


def read_text(path: str | Path, most_megabytes: int) -> str:
    """The file's text, with every line ending as a line feed. Raises UsageError."""
    check_size(Path(path), most_megabytes)
    with _opened(Path(path)) as stream:
        text = stream.read()
    if text.startswith("{\\rtf"):  # TextEdit saves it by default.
        raise UsageError(f"Cannot read {path}: it is rich text (RTF). Save it as plain text.")
    return text


def read_lines(path: Path) -> Iterator[str]:
    """The file's lines one by one, each with a line feed at its end. Raises UsageError."""
    with _opened(path) as stream:
        for number, line in enumerate(iter(lambda: stream.readline(MOST_LINE_CHARACTERS + 1), ""), start=1):
            line = line.removesuffix("\n")
            if len(line) > MOST_LINE_CHARACTERS:
                raise UsageError(f"{path}, line {number}: it has over {MOST_LINE_CHARACTERS:,} characters.")
            yield line + "\n"


def count_lines(path: Path) -> int:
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
        with path.open(encoding=_encoding(path)) as stream:
            yield stream
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    except UnicodeError:
        raise UsageError(
            f"Cannot read {path}: it is not text, or not all in one encoding. Save it as UTF-8."
        ) from None


def _encoding(path: Path) -> str:
    """Judged by a few lines, so that a long file need not be held in memory."""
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
