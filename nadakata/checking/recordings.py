"""Rows that fail, files that are read only in part, and audio that would mislead a model."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from nadakata.acoustic.fingerprints import SILENT_DB, STEADY_DB
from nadakata.checking.finding import Finding, Severity, about_rows
from nadakata.checking.survey import Survey
from nadakata.io.audio.track import CUT_SHORT, DAMAGED, FIRST_TRACK

_NOT_FOUND = "file not found"
# By words in the reader's own message: the kind, the sentence and the advice. The last takes the rest.
_ERRORS = {
    _NOT_FOUND: (
        "missing-file",
        "The file is missing in {rows}.",
        "Correct the paths, which count from the sheet's folder, or remove the rows.",
    ),
    "start is ": (
        "start-past-end",
        "The start lies past the end of the file in {rows}.",
        "Give start and end in seconds from the beginning of the row's file.",
    ),
    "there is no channel": (
        "missing-channel",
        "The file lacks the chosen channel in {rows}.",
        "Count channels from 1, or leave the channel empty.",
    ),
    "the limit": (
        "over-limit",
        "The recording is past a limit in {rows}.",
        "Split or convert these files, or remove the rows.",
    ),
    "": (
        "unreadable-file",
        "The file cannot be read as audio in {rows}.",
        "Copy or export these files again, or remove the rows.",
    ),
}
_COPY_AGAIN = "What can be read is used. Copy or export these files again."
_WARNINGS = {
    CUT_SHORT: ("cut-short", "The file is cut short in {rows}.", _COPY_AGAIN),
    DAMAGED: ("damaged-audio", "Part of the audio is damaged in {rows}.", _COPY_AGAIN),
    FIRST_TRACK: (
        "several-tracks",
        "The file has several audio tracks in {rows}, and only the first is used.",
        "If the speech is on another track, export that one.",
    ),
    "": ("odd-audio", "The audio is read with a warning in {rows}.", _COPY_AGAIN),
}


_SHORTEST_SECONDS = 0.2
_MOST_CLIPPED = 0.01
_END_SLACK_SECONDS = 0.25
# The fastest talkers reach about 25 letters a second.
_MOST_LETTERS_A_SECOND, _SPARE_LETTERS = 40, 20
_NO_SPEECH = re.compile(r"silen|noise|background|non.?speech|no.?speech|sunyi|hening|derau", re.IGNORECASE)


def find_failures(survey: Survey) -> Iterator[Finding]:
    """The findings on cells that cannot be used, and on files that cannot be read or are read in part."""
    yield from about_rows(
        "error",
        "bad-cell",
        survey.rows.cell_error.dropna().map(lambda error: error.partition(": ")[2]),
        "A cell cannot be used in {rows}.",
        "Correct these cells, or remove the rows.",
    )
    namesakes = cache(_namesakes)
    errors = [
        (index, _not_found(Path(survey.rows.file[index]), namesakes) if error == _NOT_FOUND else error)
        for index, error in survey.probes.errors.items()
    ]
    warnings = [(index, one) for index, warnings in survey.probes.warnings.items() for one in warnings]
    yield from _by_kind("error", errors, _ERRORS)
    yield from _by_kind("warning", warnings, _WARNINGS)


def _not_found(file: Path, namesakes: Callable[[Path], dict[str, str] | None]) -> str:
    if (names := namesakes(file.parent)) is None:
        return f"{_NOT_FOUND}, nor the folder {file.parent}"
    near = names.get(file.stem.casefold()) or names.get(file.name.casefold())
    return f"{_NOT_FOUND}, but there is {near}" if near and near != file.name else _NOT_FOUND


def _namesakes(folder: Path) -> dict[str, str] | None:
    """A folder's files, by their names without letter case and extension."""
    try:
        return {file.stem.casefold(): file.name for file in sorted(folder.iterdir(), reverse=True)}
    except OSError:
        return None


def _by_kind(
    severity: Severity, messages: list[tuple[int, str]], kinds: dict[str, tuple[str, str, str]]
) -> Iterator[Finding]:
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for index, message in messages:
        found[next(words for words in kinds if words in message)][index] = message
    for words, (kind, sentence, advice) in kinds.items():
        yield from about_rows(severity, kind, pd.Series(found[words], dtype=object), sentence, advice)


def find_poor_audio(survey: Survey) -> Iterator[Finding]:
    """The findings on audio that is silent, steady noise, clipped, too short or at odds with its row."""
    rows = survey.with_audio
    short = rows.seconds < _SHORTEST_SECONDS
    expected = rows.label.isin([name for name in rows.label.dropna().unique() if _NO_SPEECH.search(name)])
    silent = rows.level_db < SILENT_DB
    steady = ~silent & (rows.range_db < STEADY_DB)
    yield from about_rows(
        "warning",
        "silent-audio",
        rows.level_db[silent & ~short & ~expected].map(_loudest),
        "The audio is silent, or nearly so, in {rows}.",
        "Check the export and the channel, or remove the rows. Training leaves out rows without speech.",
    )
    yield from about_rows(
        "warning",
        "steady-noise",
        rows.range_db[steady & ~short & ~expected].map("its level varies by {:.1f} dB".format),
        "The audio is one steady sound, such as hiss, hum or a tone, in {rows}.",
        "Listen to them, and remove those that hold no speech.",
    )
    yield from about_rows(
        "warning",
        "clipped-audio",
        rows.clipped[(rows.clipped >= _MOST_CLIPPED) & ~silent & ~steady].map(
            "{:.0%} of its samples are clipped".format
        ),
        "The audio is clipped in {rows}.",
        "Clipping distorts loudness and voice quality. Use the originals if they are better, or remove the "
        "worst rows.",
    )
    yield from about_rows(
        "warning",
        "short-audio",
        rows.seconds[short].map("{:.2f} s".format),
        f"The audio lasts under {_SHORTEST_SECONDS} s, which is too short for a word, in {{rows}}.",
        "Check the files and their start and end, or remove the rows.",
    )
    yield from _misfits(rows[~short])


def _misfits(rows: pd.DataFrame) -> Iterator[Finding]:
    ends = rows.start + rows.seconds
    late = np.isfinite(rows.end) & (rows.end > ends + _END_SLACK_SECONDS)
    yield from about_rows(
        "warning",
        "end-past-end",
        rows.end[late].combine(ends[late], "end is {:g} s, but the audio ends at {:.2f} s".format),
        "The end lies past the end of the file in {rows}.",
        "The audio is used as far as it goes. Check that the times are seconds, and belong to these files.",
    )
    wordy = rows[rows.letters > _MOST_LETTERS_A_SECOND * rows.seconds + _SPARE_LETTERS]
    yield from about_rows(
        "warning",
        "text-too-long",
        wordy.letters.combine(wordy.seconds, "{:,} characters in {:.1f} s".format),
        "The text is too long to be said in its audio in {rows}.",
        "Check that each text belongs to its file, and to the part between start and end.",
    )


def _loudest(level_db: float) -> str:
    return "no sound at all" if level_db < -110 else f"{level_db:.0f} dB at its loudest"
