"""Text files, in the encodings that editors and spreadsheets save."""

from pathlib import Path

from charset_normalizer import from_bytes

from nadakata.core.errors import UsageError


def read_text(path: str | Path) -> str:
    """The file's text, with every line ending as a line feed. Raises UsageError."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
    # Emoji, masks and mixed scripts are ordinary here, so how odd a reading looks must not count against it.
    readings = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=float("inf"))
    text = min(readings, key=lambda reading: "utf_8" not in reading.could_be_from_charset, default=None)
    if text is None:
        raise UsageError(f"Cannot read {path}: it is not text. Save it as UTF-8.")
    return str(text).removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
