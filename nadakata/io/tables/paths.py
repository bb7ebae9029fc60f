"""The file that a cell names, wherever the sheet was typed."""

# ruff: noqa: PTH110, PTH118, PTH120, PTH208

import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path, PureWindowsPath

from nadakata.core.errors import log
from nadakata.core.labels import visible
from nadakata.io.audio.folders import is_media
from nadakata.io.tables.cells import cell_text, stated

_ADDRESS = re.compile(r"[a-z]+://")
_ON_A_DRIVE = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_QUOTES = ('""', "''", "“”", "‘’")  # "Copy as path" adds them.
_LONGEST_PATH = 4096
_DEEPEST_MOVE = 16
_ENOUGH_TRIES = 1000


class PathResolver:
    """Finds paths relative to `folder`. They are strings, since a `Path` for each of many rows is slow."""

    def __init__(self, folder: Path) -> None:
        self.folder = str(folder)
        self._listings: dict[str, dict[str, str | None]] = {}
        self._stems: dict[str, dict[str, str | None]] = {}
        self._moved: tuple[list[str], str] | None = None  # A folder on a Windows drive, and where it is here.

    def as_given(self, cell: object) -> str | None:
        """The path for a cell that no one typed, in which every space and backslash is meant."""
        return os.path.join(self.folder, str(cell))

    def find(self, cell: object) -> str | None:
        """The path that a typed cell means. A missing file keeps the path as typed. Raises ValueError."""
        if isinstance(cell, Path):
            return self.as_given(cell)
        if stated(cell) is None:
            return None
        typed = str(cell_text(cell))
        text = visible(typed)
        # Some messengers put invisible marks into the names of files themselves.
        for name in dict.fromkeys([text, typed]):
            if os.path.exists(path := os.path.join(self.folder, name)):
                return path
        if len(text) > 2 and text[0] + text[-1] in _QUOTES:
            text = text[1:-1]
        if _ADDRESS.match(text):
            raise ValueError("is an address, and only files on this computer are read")
        if "\0" in text or len(text) > _LONGEST_PATH:
            raise ValueError("is not a path")
        if _ON_A_DRIVE.match(text) and os.name != "nt":
            return self._from_drive(PureWindowsPath(text))
        text = text.replace("\\", "/")
        base, text = (str(Path.home()), text[2:]) if text.startswith("~/") else (self.folder, text)
        return self._on_disk("/" if text.startswith("/") else base, text.split("/")) or os.path.join(
            base, text
        )

    def finds_any(self, cells: Iterable[object]) -> bool:
        """Whether any of the first cells names a file that is there."""
        for cell in islice(filter(stated, cells), _ENOUGH_TRIES):
            with suppress(ValueError):
                if (path := self.find(cell)) and os.path.exists(path):
                    return True
        return False

    def _from_drive(self, path: PureWindowsPath) -> str:
        """The longest end of the path that is found beside the sheet, or in the folder above it.

        The first such path settles it for all, so that `C:\\a\\1.wav` and `C:\\b\\1.wav` are never one file.
        """
        parts = list(path.parts)
        keys = list(map(_key, parts))
        if self._moved is None:
            bases = [(self.folder, 0), (os.path.dirname(os.path.normpath(self.folder)), 1)]
            tries = (
                (cut, base)
                for cut in range(max(len(parts) - _DEEPEST_MOVE, 1), len(parts))
                for base, spare in bases
                if cut + spare < len(parts)
            )
            if found := next(((cut, base) for cut, base in tries if self._on_disk(base, parts[cut:])), None):
                self._moved = keys[: found[0]], found[1]
                log.warning(f"Paths under {PureWindowsPath(*parts[: found[0]])} are read from {found[1]}.")
        if self._moved is None or keys[: len(self._moved[0])] != self._moved[0]:
            raise ValueError("is on a Windows drive: write the path relative to the manifest")
        rest, base = parts[len(self._moved[0]) :], self._moved[1]
        return self._on_disk(base, rest) or os.path.join(base, *rest)

    def _on_disk(self, base: str, parts: list[str]) -> str | None:
        """Windows and macOS ignore letter case and how an accent is stored, and hide a file's extension."""
        if os.path.exists(path := os.path.join(base, *parts)):
            return path
        for depth, part in enumerate(parts, start=1):
            if not os.path.exists(os.path.join(base, part)):
                names, key = self._listing(base), _key(part)
                if key not in names and depth == len(parts) and not is_media(part):
                    names = self._recordings_by_stem(base)
                if key not in names:
                    return None
                if (name := names[key]) is None:
                    raise ValueError(f"could mean several files in {base}: write the name exactly")
                part = name
            base = os.path.join(base, part)
        return base

    def _listing(self, folder: str) -> dict[str, str | None]:
        if folder not in self._listings:
            self._listings[folder] = _index((name, name) for name in _names(folder))
        return self._listings[folder]

    def _recordings_by_stem(self, folder: str) -> dict[str, str | None]:
        if folder not in self._stems:
            recordings = filter(is_media, _names(folder))
            self._stems[folder] = _index((name.rpartition(".")[0], name) for name in recordings)
        return self._stems[folder]


def _names(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _index(spellings: Iterable[tuple[str, str]]) -> dict[str, str | None]:
    """Each name by the key of its spelling. None stands for several."""
    index: dict[str, str | None] = {}
    for spelling, name in spellings:
        key = _key(spelling)
        index[name if key == name else key] = None if key in index else name  # One string serves as both.
    return index


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
