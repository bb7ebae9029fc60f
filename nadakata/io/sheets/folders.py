"""The recordings in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from nadakata.core.errors import UsageError

_MEDIA = re.compile(
    r"\.(3ga|3gpp?|aac|e?ac3|aif[cf]?|amr|ape|asf|au|avi|awb|caf|dss|flac|flv|g722|g729|gsm|m2?ts|m4[abv]"
    r"|mk[av]|mov|mp[234]|mpe?g|mpga|mxf|og[agv]|opus|qcp|rm|sph|spx|ts|tta|voc|w64|wave?|web[am]|wmv|wma|wv)",
    re.IGNORECASE,
)


def is_media(name: str) -> bool:
    return bool(_MEDIA.fullmatch(name, max(name.rfind("."), 0)))


def find_recordings(folder: Path) -> list[Path]:
    """Audio and video files at any depth, in the order of their paths. Hidden ones are left out."""
    return [inner / name for inner, name in walk_recordings(folder)]


def walk_recordings(folder: Path) -> Iterator[tuple[Path, str]]:
    """Like `find_recordings`, one by one, each as its folder and its name."""
    found = _walk(folder, frozenset())
    if (first := next(found, None)) is None:
        raise UsageError(f"There are no audio or video files in {folder}.")
    yield first
    yield from found


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[tuple[Path, str]]:
    if (real := folder.resolve()) in above:  # A link that leads back up.
        return
    names, subfolders = [], set()
    try:
        with os.scandir(folder) as listing:
            for entry in listing:
                if not entry.name.startswith("."):
                    names.append(entry.name)
                    if entry.is_dir():
                        subfolders.add(entry.name)
    except OSError as error:
        raise UsageError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    for name in sorted(names):
        if name in subfolders:
            yield from _walk(folder / name, above | {real})
        elif is_media(name):
            yield folder, name
