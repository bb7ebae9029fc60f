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


def find_recordings(folder: Path) -> list[Path]:
    """Audio and video files at any depth, in the order of their paths. Hidden ones are left out."""
    if not (files := list(_walk(folder, frozenset()))):
        raise UsageError(f"There are no audio or video files in {folder}.")
    return files


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link that leads back up.
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(
                (entry.name, entry.is_dir()) for entry in listing if not entry.name.startswith(".")
            )
    except OSError as error:
        raise UsageError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    for name, is_folder in entries:
        path = folder / name
        if is_folder:
            yield from _walk(path, above | {real})
        elif _MEDIA.fullmatch(path.suffix):
            yield path
