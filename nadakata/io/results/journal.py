"""The journal: each row's result on disk at once, so that memory stays flat and a killed job resumes."""

import json
import os
import sqlite3
import weakref
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from nadakata.core.errors import RunError, UsageError, log
from nadakata.io.locks import can_lock


class RowResult(NamedTuple):
    """One row's result: `cells`, and `notes` that no table shows, are anything that JSON holds."""

    cells: Any
    error: str | None = None
    numbers: bytes = b""
    notes: Any = None


class Journal:
    """An SQLite file of results by line, from 1. Without a `file` it is nameless, and cannot be resumed."""

    def __init__(self, file: Path | None) -> None:
        self.file = file
        with self._explained():
            try:
                self._base = _open(file)
            except sqlite3.DatabaseError as error:
                if file is None or isinstance(error, sqlite3.OperationalError):
                    raise
                log.warning(f"{file} is damaged, so the job starts afresh.")
                file.unlink()
                self._base = _open(file)
            self._lines = self._base.execute("SELECT coalesce(max(line), 0) FROM rows").fetchone()[0]
        self._close = weakref.finalize(self, self._base.close)

    def earlier(self) -> Iterator[tuple[int, int]]:
        """The key and line of each row that a run finished without an error, and that is undamaged."""
        with self._explained():
            query = "SELECT line, key, checksum, cells, numbers FROM rows WHERE NOT failed"
            for line, key, checksum, cells, numbers in self._base.execute(query):
                if checksum == _checksum(key, cells, numbers):
                    yield key, line

    def add(self, keys: Sequence[int], row_results: Sequence[RowResult]) -> range:
        """Append the results under their rows' keys, and return their lines."""
        lines, records = range(self._lines + 1, self._lines + 1 + len(keys)), []
        for line, key, result in zip(lines, keys, row_results, strict=True):
            cells = json.dumps([result.cells, result.error, result.notes]).encode()
            failed = result.error is not None
            records.append((line, key, failed, _checksum(key, cells, result.numbers), cells, result.numbers))
        with self._explained(), self._base:
            self._base.executemany("INSERT INTO rows VALUES (?, ?, ?, ?, ?, ?)", records)
        self._lines += len(keys)
        return lines

    def note_outputs(self, names: Iterable[str]) -> None:
        """Record which files the job writes, where the journal's own name does not tell."""
        with self._explained(), self._base:
            self._base.executemany(
                "INSERT OR IGNORE INTO outputs VALUES (?)", ([os.fsencode(name)] for name in names)
            )

    def outputs(self) -> set[str]:
        """The names that `note_outputs` recorded."""
        with self._explained():
            return {os.fsdecode(name) for (name,) in self._base.execute("SELECT name FROM outputs")}

    def read(self, line: int) -> tuple[RowResult, int]:
        """A line's result, with the size of its cells in bytes."""
        cells, numbers = self._base.execute(
            "SELECT cells, numbers FROM rows WHERE line = ?", [line]
        ).fetchone()
        content, error, *notes = json.loads(cells)
        return RowResult(content, error, numbers, *notes), len(cells)

    def forget(self) -> None:
        """Take the file away, since the job is done. It can still be read."""
        if self.file is None:
            return
        with self._explained():
            self._base.execute("PRAGMA journal_mode = MEMORY")
            try:
                self.file.unlink(missing_ok=True)
            except PermissionError:  # Windows deletes no open file.
                self._close.detach()
                weakref.finalize(self, _delete, self._base, self.file)

    def leave(self) -> None:
        """Let go of an unfinished job. Its file stays if there is anything in it."""
        self._close()
        if self.file is not None and not self._lines:
            with suppress(OSError):
                self.file.unlink()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise UsageError(
                    f"Another run is writing the same output, and holds {self.file}. Wait for it, or choose "
                    "another name."
                ) from None
            where, cause = self.file or "a temporary file", getattr(error, "strerror", None) or error
            raise RunError(f"Cannot keep the finished rows in {where}: {cause}. Is the disk full?") from error


def _open(file: Path | None) -> sqlite3.Connection:
    address = ""
    if file is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        address = file.as_uri() + ("" if can_lock(file.parent) else "?vfs=unix-none")
        file.touch(mode=0o600)
    base = sqlite3.connect(address, timeout=0.5, check_same_thread=False, uri=True)
    try:
        # An exclusive lock keeps a second run out, and lets the log work on a network drive.
        base.executescript("""
            PRAGMA locking_mode = EXCLUSIVE;
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS rows (line INTEGER PRIMARY KEY, key, failed, checksum, cells, numbers);
            CREATE TABLE IF NOT EXISTS outputs (name PRIMARY KEY);
        """)
        if file is not None and base.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("its pages do not add up")
    except sqlite3.Error:
        base.close()
        raise
    return base


def _checksum(key: int, cells: bytes, numbers: bytes) -> int:
    return key ^ zlib.crc32(numbers, zlib.crc32(cells))


def _delete(base: sqlite3.Connection, file: Path) -> None:
    base.close()
    file.unlink(missing_ok=True)
