"""The recordings in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from nadakata.core.errors import UsageError, log
from nadakata.io.audio.parts import HEADERLESS

_MEDIA = re.compile(
    r"\.(3g[a2]|3gpp?|aac|adts|e?ac3|aif[cf]?|amr|ape|asf|au|avi|awb|bwf|caf|dss|dts|f4[av]|flac|flv|lbc|m2?ts"
    r"|m4[abrv]|mk[av]|mov|mp[234ac]|mpe?g|mpga|mxf|nist|og[agvx]|opus|qcp|r[am]|rf64|shn|snd|sph|spx|ts|tta|vo[bc]"
    r"|w64|wav(e|16|49)?|web[am]|wmv|wma|wv)",
    re.IGNORECASE,
)
# Transcripts, cuts files and what Windows leaves about, which no one expects to be audio.
_COMPANION = re.compile(r"(\.(txt|srt|vtt|textgrid|cuts\.csv)|^thumbs\.db|^desktop\.ini)$", re.IGNORECASE)
_MOST_NAMED = 5


def is_media(name: str) -> bool:
    """Whether the name ends in an audio or video extension."""
    suffix = name[max(name.rfind("."), 0) :]
    return bool(_MEDIA.fullmatch(suffix)) or suffix.lower() in HEADERLESS


def find_recordings(folder: Path) -> list[Path]:
    """Audio and video files at any depth, in the order of their paths. Hidden ones are left out."""
    return [inner / name for inner, name in walk_recordings(folder)]


def walk_recordings(folder: Path, *, warn: bool = True) -> Iterator[tuple[Path, str]]:
    """Like `find_recordings`, one by one, each as its folder and its name. Other files get one warning."""
    found, skipped = False, 0
    examples: dict[str, str] = {}  # One of each extension, so that many pictures hide no odd recording.
    for inner, name in _walk(folder, frozenset()):
        if is_media(name):
            found = True
            yield inner, name
        elif not _COMPANION.search(name):
            skipped += 1
            if len(examples) < _MOST_NAMED:
                examples.setdefault(Path(name).suffix.lower(), str((inner / name).relative_to(folder)))
    names = ", ".join([*examples.values(), *["…"] * (skipped > len(examples))])
    count = "1 file was" if skipped == 1 else f"{skipped:,} files were"
    told = f"{count} skipped for lack of an audio or video extension: {names}"
    if not found:
        raise UsageError(f"There are no audio or video files in {folder}." + (f" {told}" if skipped else ""))
    if skipped and warn:
        log.warning(f"{folder}: {told}")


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
        else:
            yield folder, name
