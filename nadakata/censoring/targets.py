"""Which file each recording is written to."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from nadakata.censoring.sheet import cuts_file
from nadakata.core.errors import UsageError
from nadakata.core.row import Row
from nadakata.io.atomic import check_writable
from nadakata.io.rewriting.containers import KINDS, kind_of
from nadakata.io.tables.cells import exists
from nadakata.io.tables.folders import find_recordings
from nadakata.io.tables.manifest import Input, Manifest, check_not_inputs


@dataclass(eq=False)
class Target:
    """One recording, and the rows that name it or parts of it. `name` is as the user wrote it.

    `named` says that the user gave the very name of `out`, and not only its folder.
    """

    name: str
    file: Path
    out: Path
    rows: list[Row] = field(default_factory=list)
    named: bool = True

    def tracks(self, count: int, *, one_track: bool) -> int:
        """How many of the recording's audio tracks the output gets."""
        return count if kind_of(self.out).many_tracks and not one_track else 1


def without_outputs(sources: Iterable[Input], out: Path) -> Iterator[Input]:
    """A folder that holds `out` gives way to its recordings, less those that an earlier run wrote there.

    Those are known by their cuts files. Any other recording in `out` stays an input, and so is safe.
    """
    home = out.resolve()
    for source in sources:
        folder = Path(source).expanduser() if isinstance(source, str | os.PathLike) and source else None
        if folder and home.is_dir() and folder.resolve() in home.parents:
            for file in find_recordings(folder):
                if not (home in file.resolve().parents and exists(cuts_file(file))):
                    yield file
        else:
            yield source


def plan_targets(manifest: Manifest, out: Path, *, many: bool, inputs: Iterable[Path]) -> list[Target]:
    """`out` is a folder if the input could name `many` recordings, unless it is named like a media file.

    Nothing that is written may replace a recording, a transcript or one of the other `inputs`.
    """
    targets: dict[Path, Target] = {}
    for name, row in zip(manifest.files, manifest.rows, strict=True):
        if not row.span:  # Whose file it meant is unknown, so any output might lack its cuts.
            raise UsageError(row.error or "Every row must name a recording to censor.")
        file = row.span.source
        targets.setdefault(file.resolve(), Target(name or str(file), file, out)).rows.append(row)
    if out.is_dir() or (many and out.suffix.lower() not in KINDS):
        _spread(list(targets.values()), out)
    elif len(targets) > 1:
        raise UsageError(f"There are {len(targets)} recordings, so --out must name a folder.")
    written = [path for target in targets.values() for path in (target.out, cuts_file(target.out))]
    transcripts = (row.transcript_file for row in manifest.rows if row.transcript_file)
    check_not_inputs([path.resolve() for path in written], [*targets, *transcripts, *inputs])
    for target in targets.values():
        kind_of(target.out)
    for path in written:
        check_writable(path)
    return list(targets.values())


def _spread(targets: list[Target], folder: Path) -> None:
    """Under `folder` as they lie under the folder that holds them all. Unwritable formats become WAV."""
    files = [Path(os.path.normpath(target.file.absolute())) for target in targets]
    root = os.path.commonpath([file.parent for file in files])
    taken: dict[str, Target] = {}
    for target, file in zip(targets, files, strict=True):
        path, target.named = folder / file.relative_to(root), False
        target.out = path if path.suffix.lower() in KINDS else path.with_name(path.name + ".wav")
        if (other := taken.setdefault(str(target.out).casefold(), target)) is not target:
            raise UsageError(f"{other.file} and {target.file} would both be written to {target.out}.")
