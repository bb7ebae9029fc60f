"""Telling whether an interrupted run's result for a row still holds."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

import nadakata
from nadakata.core.options import Options
from nadakata.core.row import Row


def row_keys(
    rows: Sequence[Row], settings: Options, asked: object, models: Iterable[str | Path]
) -> np.ndarray:
    """Equal for the same row of the same job, wherever it stands. The `repr` of `asked` tells jobs apart.

    A file goes by what the file system says of it, since reading all the finished ones again could take
    hours. So do those of `models` that are folders.
    """
    deciding = settings.sheet, settings.asr, settings.machine.cluster_device, settings.machine.precision
    folders = sorted(map(str, filter(None, [settings.asr.model, *models])))
    weights = [file for folder in folders for file in sorted(Path(folder).expanduser().glob("*"))]
    job = repr([nadakata.__version__, asked, str(deciding), list(map(_edition, weights))]).encode()
    common = hashlib.blake2b(job, digest_size=8)

    def key(row: Row) -> int:
        audio = (span := row.span) and (_edition(span.source), span.channel, span.start, span.end)
        digest = common.copy()
        digest.update(repr([audio, row.text, row.language, row.error]).encode())
        return int.from_bytes(digest.digest(), signed=True)

    return np.fromiter(map(key, rows), np.int64, len(rows))


def _edition(file: Path) -> tuple[object, ...] | None:
    """A copy can keep a file's size and modification time, but not its inode and its time of change."""
    try:
        found = file.stat()
    except (OSError, ValueError):
        return None
    return str(file.absolute()), found.st_size, found.st_mtime_ns, found.st_ino, found.st_ctime_ns
