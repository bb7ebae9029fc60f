"""Each input as a sheet, with the roles of its columns."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from nadakata.core.audio import MemoryAudio
from nadakata.core.errors import UsageError
from nadakata.core.options import SheetOptions
from nadakata.io.audio.folders import walk_recordings
from nadakata.io.tables.audio_cells import RowAudio, audio_header, holds_audio, take_audio
from nadakata.io.tables.base import FrameSheet, RecordingSheet, Sheet, pack, sheet_from_frame
from nadakata.io.tables.cells import cell_text, exists, stated
from nadakata.io.tables.columns import expected_headers, find_roles, header_key
from nadakata.io.tables.paths import PathResolver
from nadakata.io.tables.records import Record
from nadakata.io.tables.rows import SPLIT_NAMES
from nadakata.io.tables.sheet import read_sheet

_TRANSCRIPT_NAME = re.compile(r"""\S\.(?:txt|srt|vtt)["'”’]?$""", re.IGNORECASE)
# These are not read, but a row that names one must fail and not have the name scored. A text may mention one.
_DOCUMENT_NAME = re.compile(
    r"\S+\.(?:ass|cha|csv|ctm|docx?|eaf|jsonl?|lab|lrc|md|odt|pdf|rtf|sbv|ssa|stm|sub|text|textgrid|trs|tsv|ttml|xml)",
    re.IGNORECASE,
)
_LONGEST_NAME = 1000


class InputSheet(NamedTuple):
    """One input. The sheet's paths are relative to `folder`, and `audio` is what its rows hold in memory."""

    sheet: Sheet
    roles: Mapping[str, Hashable]
    folder: Path
    audio: RowAudio


class Refused(NamedTuple):
    """An item of a list that is not usable audio. It fails as a row of its own."""

    name: str
    error: str


def from_recordings(recordings: Iterable[Path | MemoryAudio | Refused], folder_labels: bool) -> InputSheet:
    """A sheet that lists the recordings, and those in any folders among them.

    With `folder_labels`, a recording found in a folder is labelled with the subfolder that holds it.
    """
    audio = RowAudio()

    def listed() -> Iterator[Record]:
        found = (
            (one, cells)
            for one in recordings
            for cells in (_recordings(one, folder_labels) if isinstance(one, Path) else [[one.name]])
        )
        for row, (one, cells) in enumerate(found):
            if not isinstance(one, Path):
                audio[row] = one.error if isinstance(one, Refused) else one
            yield 0, cells

    rows = pack(listed())
    width = max(len(cells) for _, cells in rows) if folder_labels else 1
    headers = ["file", "label", "split"][:width]
    sheet = RecordingSheet(headers, "", "", rows, range(width), "")
    return InputSheet(sheet, {role: role for role in headers}, Path.cwd(), audio)


def _recordings(path: Path, labelled: bool) -> Iterator[list[str]]:
    """Each one's path, then its class and its split if folders such as `train/angry` tell them."""
    if not path.is_dir():
        yield [str(path)]
        return
    depth = len(path.parts)
    inner = (
        {folder.parts[depth : depth + 2] for folder, _ in walk_recordings(path, warn=False)}
        if labelled
        else set()
    )
    by_split = all(len(names) == 2 and names[0].lower() in SPLIT_NAMES for names in inner)
    levels = 0 if not labelled else 2 if by_split else 1
    for folder, name in walk_recordings(path):
        yield [str(folder / name), *reversed(folder.parts[depth : depth + levels])]


def from_table(
    table: Path | pd.DataFrame, options: SheetOptions, known_columns: Mapping[str, str]
) -> InputSheet:
    """The sheet of a manifest or a DataFrame, with the roles of its columns. Raises UsageError."""
    if isinstance(table, Path):
        sheet, folder = read_sheet(table, expected_headers(options, known_columns)), table.absolute().parent
    else:
        sheet, folder = sheet_from_frame(table, "The DataFrame"), Path.cwd()
    if isinstance(sheet, FrameSheet) and (header := _audio_instead_of_files(sheet, known_columns, folder)):
        known_columns = {**known_columns, "file": str(header)}
    roles, audio = find_roles(sheet.headers, options, known_columns, sheet.where), RowAudio()
    if not len(sheet):
        raise UsageError(f"{sheet.where}: there is a header but no rows.")
    if "transcript" in roles and _holds_words(sheet.column(roles["transcript"]), folder):
        roles.setdefault("text", roles.pop("transcript"))
    if isinstance(sheet, FrameSheet):
        sheet, audio = take_audio(sheet, roles.get("file"), options.sample_rate)
    return InputSheet(sheet, roles, folder, audio)


def _audio_instead_of_files(sheet: FrameSheet, known: Mapping[str, str], folder: Path) -> Hashable | None:
    """The `audio` column, unless the files can be read. A dataset's `file` often names its maker's disk."""
    if (audio := audio_header(sheet)) is None:
        return None
    keys = {"file", header_key(known.get("file", "file"))} - {"audio"}
    files = (header for header in sheet.headers if header_key(header) in keys)
    usable = (holds_audio(sheet, one) or PathResolver(folder).finds_any(sheet.column(one)) for one in files)
    return None if any(usable) else audio


def joined_headers(sources: list[InputSheet], roles: Mapping[str, Hashable]) -> pd.Index:
    """The headers of all the sheets together. Each role takes its header in `roles`."""
    if len(sources) == 1:
        return _distinct(sources[0].sheet.frame(0, 0)).columns
    return pd.concat([_renamed(source, roles, 0, 0) for source in sources]).columns


def joined_table(
    sources: list[InputSheet], roles: Mapping[str, Hashable], headers: pd.Index, indices: range
) -> pd.DataFrame:
    """The cells of the rows at `indices`, counted through all the sources.

    Joined columns are objects, so that a gap makes no 7 a 7.0.
    """
    if len(sources) == 1:
        return _distinct(sources[0].sheet.frame(indices.start, indices.stop))
    tables, before = [pd.DataFrame(columns=headers, dtype=object)], 0
    for source in sources:
        start, stop = max(indices.start - before, 0), min(indices.stop - before, len(source.sheet))
        if start < stop:
            tables.append(_renamed(source, roles, start, stop))
        before += len(source.sheet)
    return (
        pd.concat(tables, ignore_index=True)
        .astype(object)
        .set_axis(pd.RangeIndex(indices.start, indices.stop))
    )


def _renamed(source: InputSheet, roles: Mapping[str, Hashable], start: int, stop: int) -> pd.DataFrame:
    table = _distinct(source.sheet.frame(start, stop))
    renamed = table.rename(columns={header: roles[role] for role, header in source.roles.items()})
    return _distinct(renamed.astype(object))


def _holds_words(cells: Iterable[object], folder: Path) -> bool:
    """Many sheets call their text `transcript`. Then few of its cells name a file."""

    def names_file(text: str) -> bool:
        if _TRANSCRIPT_NAME.search(text[-12:]):
            return True
        may = len(text) < _LONGEST_NAME and "." in text[-10:-1] and "\0" not in text
        return may and (bool(_DOCUMENT_NAME.fullmatch(text)) or exists(folder / text))

    votes = Counter(names_file(text) for text in map(cell_text, cells) if text and stated(text[:8]))
    return votes[False] > votes[True]


def _distinct(table: pd.DataFrame) -> pd.DataFrame:
    seen: Counter[Hashable] = Counter()
    names = []
    for header in table.columns:
        seen[header] += 1
        names.append(header if seen[header] == 1 else f"{header} ({seen[header]})")
    return table.set_axis(pd.Index(names), axis="columns")
