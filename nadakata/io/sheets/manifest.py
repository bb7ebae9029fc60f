"""Files, folders, manifests and DataFrames, as one table and its rows."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from nadakata.core.errors import UsageError, unknown_choice
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.io.sheets.cells import cell_name, cell_text, exists
from nadakata.io.sheets.columns import expected_headers, find_roles, header_key
from nadakata.io.sheets.folders import find_recordings
from nadakata.io.sheets.rows import read_rows
from nadakata.io.sheets.sheet import SHEET_SUFFIXES, Sheet, read_sheet, sheet_from_frame

Input = str | os.PathLike[str] | pd.DataFrame
Inputs = Input | Sequence[Input]


@dataclass(frozen=True, eq=False)
class Manifest:
    """The user's own columns with their cells unchanged, and what each line means, in the same order."""

    table: pd.DataFrame
    rows: list[Row]
    roles: Mapping[str, Any]

    def column(self, role: str) -> str | None:
        """The table's header for "file", "text", "label", "speaker" and so on, if it has one."""
        return self.roles.get(role)

    def header(self, name: str, option: str) -> Any:
        """The header of the column that the user gave to `option`, whatever its letter case and spaces."""
        similar = [header for header in self.table.columns if header_key(header) == header_key(name)]
        if found := [header for header in similar if header == name] or similar:
            return found[0]
        if header_key(name) in self.roles:
            return self.roles[header_key(name)]
        raise unknown_choice(f"{option} column", str(name), map(str, self.table.columns))

    def categories(self, header: Any) -> list[str | None]:
        """A column's cells as names, each in one spelling. None is an empty cell."""
        names = [cell_name(cell) for cell in self.table[header].array]
        spellings = _spellings(names)
        return [spellings.get(name, name) for name in names]

    @property
    def files(self) -> list[str | None]:
        """Each row's `file` cell as the user wrote it."""
        cells = self.table[self.roles["file"]] if "file" in self.roles else [None] * len(self.rows)
        return [cell_text(cell) for cell in cells]


def read_inputs(
    inputs: Inputs, options: Options, *, folder_labels: bool = False, out: str | Path | None = None
) -> Manifest:
    """Join the inputs in order. A bad cell sets its row's `error`; a bad sheet raises UsageError.

    With `folder_labels`, a recording found in a folder is labelled with the subfolder that holds it.
    `out` is the file that the results will go to, which must not be one of the inputs.
    """
    if options.channel is not None and options.channel < 1:
        raise UsageError(f"--channel {options.channel} is not a channel: they count 1, 2, …")
    sources, parts = list(_sources(inputs)), []
    if out is not None:
        hints = [Path(options.hints)] if isinstance(options.hints, str | Path) else []
        check_not_inputs([out], [*input_paths(sources), *hints])
    for are_recordings, run in groupby(sources, key=_is_recording):
        if are_recordings:
            parts.append(_from_recordings(list(run), options, folder_labels))
        else:
            parts.extend(_from_table(source, options) for source in run)
    if not parts:
        raise UsageError("No input was given. Name a recording, a folder or a manifest.")
    joined = parts[0] if len(parts) == 1 else _join(parts)
    return replace(joined, rows=_one_spelling(joined.rows))


def input_paths(inputs: Inputs) -> list[Path]:
    return [source for source in _sources(inputs) if isinstance(source, Path)]


def check_not_inputs(outputs: Iterable[str | Path], inputs: Iterable[Path]) -> None:
    """Raise UsageError if writing any of `outputs` would replace one of `inputs`."""

    def identity(path: Path) -> tuple[int, int]:
        return path.stat().st_dev, path.stat().st_ino

    targets = (Path(os.path.realpath(Path(output).expanduser())) for output in outputs)
    replaced = {identity(path) for path in targets if exists(path)}
    for source in inputs if replaced else ():
        if exists(source) and identity(source) in replaced:
            raise UsageError(
                f"{source} is an input, and would be overwritten. Choose another name for the output."
            )


def _sources(inputs: Inputs) -> Iterable[Any]:
    for source in [inputs] if isinstance(inputs, str | os.PathLike | pd.DataFrame) else inputs:
        if isinstance(source, pd.DataFrame):
            yield source
        elif not isinstance(source, str | os.PathLike):
            raise UsageError(f"An input must be a path or a DataFrame, not {type(source).__name__}.")
        elif source == "" or not exists(path := Path(os.path.expanduser(source))):  # noqa: PTH111
            raise UsageError(f"There is no file or folder '{source}'.")
        else:
            yield path


def _is_recording(source: Path | pd.DataFrame) -> bool:
    return isinstance(source, Path) and (source.suffix.lower() not in SHEET_SUFFIXES or source.is_dir())


def _from_recordings(paths: list[Path], options: Options, folder_labels: bool) -> Manifest:
    files, labels = [], []
    for path in paths:
        for file in find_recordings(path) if path.is_dir() else [path]:
            subfolders = file.parts[len(path.parts) : -1]
            files.append(file)
            labels.append(subfolders[0] if folder_labels and subfolders else None)
    columns: dict[str, list[Any]] = {"file": files, "label": labels} if any(labels) else {"file": files}
    sheet = Sheet(pd.DataFrame(columns, dtype=object), "", [str(file) for file in files])
    roles = {role: role for role in columns}
    rows = read_rows(sheet, roles, Path.cwd(), options)
    return Manifest(pd.DataFrame(columns | {"file": list(map(str, files))}, dtype=object), rows, roles)


def _from_table(source: Path | pd.DataFrame, options: Options) -> Manifest:
    if isinstance(source, Path):
        sheet, folder = read_sheet(source, expected_headers(options)), source.absolute().parent
    else:
        sheet, folder = sheet_from_frame(source, "The DataFrame"), Path.cwd()
    roles = find_roles(list(sheet.table.columns), options, sheet.where)
    if not len(sheet.table):
        raise UsageError(f"{sheet.where}: there is a header but no rows.")
    if "transcript" in roles and _holds_words(sheet.table[roles["transcript"]]):
        roles.setdefault("text", roles.pop("transcript"))
    sheet.table.columns = pd.Index(_distinct(sheet.table.columns))
    return Manifest(sheet.table, read_rows(sheet, roles, folder, options), roles)


def _holds_words(cells: pd.Series) -> bool:
    """Many sheets call their text `transcript`. Then few of its cells end like a file's name."""
    texts = [text for text in map(cell_text, cells) if text]
    return 2 * sum(bool(re.search(r'\w\.[A-Za-z]{3,8}"?$', text)) for text in texts) < len(texts)


def _distinct(headers: Iterable[Hashable]) -> list[Hashable]:
    seen: Counter[Hashable] = Counter()
    names = []
    for header in headers:
        seen[header] += 1
        names.append(header if seen[header] == 1 else f"{header} ({seen[header]})")
    return names


def _join(parts: list[Manifest]) -> Manifest:
    """Each role takes the header that it has first. Columns are objects, so that a gap makes no 7 a 7.0."""
    roles: dict[str, Any] = {}
    tables = []
    for part in parts:
        renamed = {header: roles.setdefault(role, header) for role, header in part.roles.items()}
        table = part.table.rename(columns=renamed).astype(object)
        tables.append(table.set_axis(_distinct(table.columns), axis="columns"))
    return Manifest(pd.concat(tables, ignore_index=True), [row for part in parts for row in part.rows], roles)


def _one_spelling(rows: list[Row]) -> list[Row]:
    labels, speakers = _spellings(row.label for row in rows), _spellings(row.speaker for row in rows)
    if not (labels or speakers):
        return rows
    return [
        replace(row, label=labels.get(row.label, row.label), speaker=speakers.get(row.speaker, row.speaker))
        for row in rows
    ]


def _spellings(names: Iterable[str | None]) -> dict[str | None, str]:
    """One spelling for a name typed in several ways: the plain lower-case one, else the commonest."""
    variants = defaultdict(list)
    for name, _ in Counter(filter(None, names)).most_common():
        variants[unicodedata.normalize("NFKC", name).casefold().removesuffix(".")].append(name)
    return {
        name: plain if plain in same else same[0]
        for plain, same in variants.items()
        if len(same) > 1
        for name in same
    }
