"""The cache's files: an entry a file, on 256 shelves. A file's modification time is its last use."""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

FORMAT = "entries-v1"
DRAFTS = "drafts"
_SHELF = re.compile("[0-9a-f]{2}")


def place_of(folder: Path, key: str) -> str:
    """As text, since making a Path takes as long as reading a small entry."""
    name = hashlib.sha256(key.encode()).hexdigest()
    return f"{folder}/{name[:2]}/{name[2:40]}"


def disk_bytes(status: os.stat_result) -> int:
    """What `du` counts. Windows does not tell, and ZFS only later."""
    return max(getattr(status, "st_blocks", 0) * 512, status.st_size)


def shelves(folder: Path) -> list[tuple[Path, int]]:
    """Each with the disk that it takes itself. Never a link, which could lead to the user's own files."""
    return [(Path(path), disk_bytes(status)) for path, status in contents(folder) if _is_shelf(path, status)]


def contents(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Other runs may remove the folder, or any of its files, meanwhile."""
    try:
        listed = list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    for one in listed:
        try:
            status = one.stat(follow_symlinks=False)
        except FileNotFoundError:
            continue
        yield one.path, status


def overhead(folder: Path) -> int:
    """The disk that all but the shelves and their entries take."""
    others = [status for path, status in contents(folder) if not _is_shelf(path, status)]
    others += [status for _, status in contents(folder / DRAFTS)]
    with suppress(FileNotFoundError):
        others.append(folder.stat())
    return sum(map(disk_bytes, others))


def remove(path: str | Path) -> None:
    """Whatever stands there, if anything."""
    try:
        os.unlink(path)  # noqa: PTH108
    except FileNotFoundError:
        pass
    except OSError:
        if not Path(path).is_dir():
            raise
        shutil.rmtree(path)


def remove_drafts(folder: Path) -> None:
    """Those of killed runs. A living run that loses its draft writes it again."""
    if not (folder / DRAFTS).is_symlink():
        for draft, _ in contents(folder / DRAFTS):
            with suppress(OSError):
                remove(draft)


def _is_shelf(path: str, status: os.stat_result) -> bool:
    return stat.S_ISDIR(status.st_mode) and bool(_SHELF.fullmatch(Path(path).name))
