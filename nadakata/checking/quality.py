"""Audio that can be read, but that a model would learn little or the wrong thing from."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from nadakata.acoustic.fingerprints import SILENT_DB, STEADY_DB
from nadakata.checking.finding import Finding, about_rows
from nadakata.checking.survey import Survey

_SHORTEST_SECONDS = 0.2
_MOST_CLIPPED = 0.01
_END_SLACK_SECONDS = 0.25
# The fastest talkers reach about 25 letters a second.
_MOST_LETTERS_A_SECOND, _SPARE_LETTERS = 40, 20
_NO_SPEECH = re.compile(r"silen|noise|background|non.?speech|no.?speech|sunyi|hening|derau", re.IGNORECASE)


def find_poor_audio(survey: Survey) -> Iterator[Finding]:
    rows = survey.heard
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
