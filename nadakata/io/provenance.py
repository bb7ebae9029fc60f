"""The rule for files whose names nadakata chooses: each replaces only an unedited result of its own kind.

A hidden record in the folder holds the digest of every such file, one line of JSON each. Releases up to 0.3
kept no record, so a file without an entry is judged by its content.
"""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self

from nadakata.core.errors import ClipError, NadakataError, UsageError
from nadakata.core.row import Span
from nadakata.io.atomic import atomic_file, check_writable, folder_lock
from nadakata.io.audio.content import content_key

RECORD = ".nadakata.outputs"
UNKNOWN = "was edited, or is not an earlier result of this command"
_EDITED = "was edited after nadakata wrote it"
_ADVICE = "Name another --out, or pass --overwrite."
_OTHER_SOURCE = "was made from another recording"
_DIGITS = 32

Version = tuple[int, ...]


@dataclass(frozen=True)
class Output:
    """A file that a command of some `kind` writes: `name` in `folder`, which holds the record.

    One that is made from a `source` recording replaces only a result of the same recording. `looks_own` tells
    whether a file that is in no record is an earlier result all the same.
    """

    folder: Path
    name: str
    kind: str
    source: Path | None = None
    looks_own: Callable[[Path], bool] = field(default=lambda _: False, compare=False)

    @property
    def path(self) -> Path:
        """Where the file lies."""
        return self.folder / self.name


class Entry(NamedTuple):
    """A line of a record. The source's location and content are digests too, so that they tell no secret."""

    name: str
    kind: str
    digest: str
    source_location: str = ""
    source_content: str = ""


class OutputGuard:
    """Checks a run's outputs before the work starts, and again as it writes and records each.

    Write inside a `with` block, at whose end the records are tidied.
    """

    def __init__(self, *, overwrite: bool) -> None:
        self._overwrite = overwrite
        self._passed: dict[Path, Version] = {}
        self._written: set[Path] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for folder in self._written:
            with suppress(OSError, NadakataError):  # An untidy record is still true.
                _compact(folder)

    def check(self, outputs: Iterable[Output], *, advice: str = _ADVICE) -> set[Path]:
        """Raise UsageError if any of `outputs` may not be written. Returns those passed on looks alone."""
        faults, unrecorded = [], set()
        for output in outputs:
            check_writable(path := output.path)
            version = _version(path)
            if self._overwrite or version is None or self._passed.get(path) == version:
                continue
            fault = _fault(output)
            if fault and _version(path) != version:  # Another run has just replaced it.
                fault = _fault(output)
            if output.name not in read_record(output.folder):
                unrecorded.add(path)
            if fault:
                faults.append((path, fault))
            else:
                self._passed[path] = version
        refuse(faults, advice=advice)
        return unrecorded

    @contextmanager
    def writing(self, output: Output, *, named: bool = False) -> Iterator[Path]:
        """Like `atomic_file`. A file that the user `named` is recorded, and replaces whatever is there."""
        with ExitStack() as turn, atomic_file(output.path) as draft:
            yield draft
            self.check([] if named else [output])
            entry = Entry(output.name, output.kind, file_digest(draft), *_source_marks(output))
            # The entry comes first, so that after a kill both the old file and the new are known.
            turn.enter_context(folder_lock(output.folder))
            _append(output.folder, entry)
            self._written.add(output.folder)

    def remove(self, folder: Path, kind: str, *, keep: Container[Path]) -> None:
        """Delete the recorded, unedited results of that `kind` in `folder`, except those to `keep`."""
        for output in [Output(folder, name, kind) for name in read_record(folder) if Path(name).name == name]:
            if output.path not in keep and not _fault(output):
                output.path.unlink()
                self._written.add(folder)


def refuse(faults: Sequence[tuple[Path, str]], *, advice: str = _ADVICE) -> None:
    """Raise UsageError if there is any file that may not be replaced. Each comes with the reason."""
    if faults:
        path, fault = faults[0]
        more = f" So would {len(faults) - 1:,} more, such as {faults[1][0]}." if faults[1:] else ""
        raise UsageError(f"{path} {fault}, and would be overwritten.{more} {advice}")


def read_record(folder: Path) -> dict[str, list[Entry]]:
    """The entries of `folder` by file name, oldest first."""
    version = _version(folder / RECORD)
    return {} if version is None else _parse((folder / RECORD).absolute(), version)


def record_text(entries: Iterable[Entry]) -> str:
    """The entries as the lines of a record."""
    return "".join(json.dumps(entry) + "\n" for entry in entries)


def file_digest(file: Path) -> str:
    """The start of the file's SHA-256, in hexadecimal."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:_DIGITS]


def _fault(output: Output) -> str | None:
    """Why the file that is there may not be replaced."""
    try:
        if not (entries := read_record(output.folder).get(output.name)):
            return None if output.looks_own(output.path) else UNKNOWN
        digest = file_digest(output.path)
    except OSError as error:
        return f"cannot be read ({error.strerror})"
    if not (same := [entry for entry in entries if entry.digest == digest]):
        return _EDITED
    if (entry := same[-1]).kind != output.kind:
        return f"is a result of `{entry.kind}`"
    location, content = _source_marks(output)
    # A recording is still the same one after it is moved, or after it is edited where it lies.
    return (
        _OTHER_SOURCE
        if content and location != entry.source_location and content != entry.source_content
        else None
    )


def _source_marks(output: Output) -> tuple[str, str]:
    if output.source is None:
        return "", ""
    try:
        content = content_key(Span(output.source))
    except ClipError:  # Its row will fail, and write nothing.
        return "", ""
    location = str(output.source.resolve())
    with suppress(ValueError):  # There is no relative path to another drive.
        location = os.path.relpath(location, output.folder.resolve())
    return hashlib.sha256(os.fsencode(location)).hexdigest()[:_DIGITS], content[:_DIGITS]


def _version(file: Path) -> Version | None:
    try:
        found = file.stat()
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


@lru_cache(maxsize=8)
def _parse(record: Path, _version: Version) -> dict[str, list[Entry]]:
    """Read a record. A line that a kill or a full disk cut short is passed over."""
    entries = defaultdict(list)
    with suppress(OSError), record.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, TypeError, KeyError):
                entry = Entry(*map(str, json.loads(line)[: len(Entry._fields)]))
                entries[entry.name].append(entry)
    return dict(entries)


def _append(folder: Path, entry: Entry) -> None:
    """Add a line. Writing the whole record for each of many files would take quadratic time."""
    try:
        with (folder / RECORD).open("a", encoding="ascii") as record:
            record.write("\n" + record_text([entry]))
    except PermissionError:  # It is a colleague's, in a shared folder.
        _replace(folder, [*(one for entries in read_record(folder).values() for one in entries), entry])


def _compact(folder: Path) -> None:
    """Keep one entry for each file that is there."""
    with folder_lock(folder):
        kept = []
        for name, entries in sorted(read_record(folder).items()):
            if (folder / name).is_file():
                digest = file_digest(folder / name) if len({one.digest for one in entries}) > 1 else None
                kept.append(next((one for one in reversed(entries) if one.digest == digest), entries[-1]))
        if kept:
            _replace(folder, kept)
        else:
            (folder / RECORD).unlink()


def _replace(folder: Path, entries: Iterable[Entry]) -> None:
    with atomic_file(folder / RECORD) as draft:
        draft.write_text(record_text(entries), encoding="ascii")
