"""The hashes of weight files, and the folder in which they and other notes on checkpoints are kept.

Hashing a gigabyte takes longer than a clip does, so it is done once.
"""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from huggingface_hub import constants
from platformdirs import user_cache_path

_DIGEST = re.compile("[0-9a-f]{64}")
_LEAST_BYTES_TO_NOTE = 50_000_000


def file_digest(path: Path) -> str:
    """The file's SHA-256."""
    # In the hub's cache, a snapshot links to a blob of the model that is named by its SHA-256. That may in
    # turn link to a blob that all models share, whose name looks the same but is a Xet hash.
    if path.is_symlink():
        blob = path.parent.resolve() / path.readlink()
        if _DIGEST.fullmatch(blob.name) and blob.parent.resolve().match("models--*/blobs"):
            return blob.name
    return _remembered(path, "digests", _read_digest)


def digest_of_parsed(files: Sequence[Path], digest: Callable[[], str]) -> str:
    """A `digest` that is slow to make from some files' content, and is noted by their bytes."""
    try:
        contents = repr([file.is_file() and _read_digest(file) for file in files])
    except OSError:
        return digest()
    if (folder := notes_folder()) is None:
        return digest()
    note = folder / "parsed" / hashlib.sha256(contents.encode()).hexdigest()
    with suppress(OSError, ValueError):
        if _DIGEST.fullmatch(noted := note.read_text()):
            return noted
    made = digest()
    with suppress(OSError):
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.write_text(made)
    return made


def xet_hash(path: Path) -> str:
    """The hash by which the hub's Xet storage knows the file."""
    shared = path.resolve()
    if _DIGEST.fullmatch(shared.name) and shared.match(f"blobs/{shared.name[:2]}/*"):
        return shared.name
    return _remembered(path, "xet-hashes", _read_xet_hash)


def _remembered(path: Path, kind: str, read: Callable[[Path], str]) -> str:
    status = path.stat()
    # No program can set a file's time of change, as it can its time of modification.
    version = f"{status.st_ino} {status.st_mtime_ns} {status.st_ctime_ns}"
    return _digest(path.resolve(), status.st_size, version, kind, read)


@lru_cache
def _digest(path: Path, size: int, version: str, kind: str, read: Callable[[Path], str]) -> str:
    if size < _LEAST_BYTES_TO_NOTE or (folder := notes_folder()) is None:
        return read(path)
    note, stamp = folder / kind / hashlib.sha256(bytes(path)).hexdigest(), f"{size} {version}"
    with suppress(OSError, ValueError):
        noted_stamp, digest = note.read_text().split("\n")
        if noted_stamp == stamp and _DIGEST.fullmatch(digest):
            return digest
    digest = read(path)
    with suppress(OSError):
        note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        note.write_text(f"{stamp}\n{digest}")
    return digest


def _read_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _read_xet_hash(path: Path) -> str:
    from hf_xet import hash_files

    return hash_files([str(path)])[0].hash


def notes_folder() -> Path | None:
    """The folder for what has been computed from checkpoints, or None if none can be written.

    Nothing in it comes from a user's speech. It lies beside the models if it can, and apart from the cache of
    results, which users move and clear.
    """
    folders = Path(constants.HF_ASSETS_CACHE, "nadakata"), user_cache_path("nadakata-models", appauthor=False)
    return next(filter(_can_be_written, folders), None)


def _can_be_written(folder: Path) -> bool:
    nearest = next(one for one in (folder, *folder.absolute().parents) if os.access(one, os.F_OK))
    return nearest.is_dir() and os.access(nearest, os.W_OK)
