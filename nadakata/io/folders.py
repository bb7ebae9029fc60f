"""The recordings in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from nadakata.core.errors import UsageError

_MEDIA_SUFFIXES = frozenset(
    ".3ga .3gp .3gpp .aac .ac3 .aif .aifc .aiff .amr .ape .asf .au .avi .awb .caf .dss .eac3 .flac .flv .g722 "
    ".g729 .gsm .m2ts .m4a .m4b .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mpga .mts .mxf .oga .ogg .ogv "
    ".opus .qcp .rm .sph .spx .ts .tta .voc .w64 .wav .wave .weba .webm .wma .wmv .wv".split()
)


def find_recordings(folder: Path) -> list[Path]:
    """Audio and video files at any depth, in the order of their paths. Hidden files and folders are left out."""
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
        elif path.suffix.lower() in _MEDIA_SUFFIXES:
            yield path
