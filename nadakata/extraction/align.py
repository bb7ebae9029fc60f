"""Timing the words of given transcripts."""

from collections.abc import Sequence
from dataclasses import replace

from nadakata.core.clip import Clip
from nadakata.core.letters import letters_of
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.extraction.extract import extract
from nadakata.extraction.needs import Needs
from nadakata.extraction.script import Script


def align_rows(rows: Sequence[Row], options: Options) -> list[Clip]:
    """Each row with word times: for its own text where it has one, else for what is recognised.

    A first pass hears what each window holds, which tells where the given words belong.
    """
    given = [place for place, row in enumerate(rows) if row.text is not None]
    needs, afresh = Needs(transcript=True, word_times=True), replace(options, retranscribe=True)
    heard = extract([rows[place] for place in given], needs, afresh, warn=False)
    rows, scripts = list(rows), list[Script | None]([None] * len(rows))
    for clip, place in zip(heard, given, strict=True):
        row = rows[place]
        if clip.transcript and any(segment.words for segment in clip.transcript.segments):
            scripts[place] = Script(row.text or "", clip.transcript.segments)
            rows[place] = replace(row, language=row.language or clip.transcript.language)
        else:
            silent = f"{row.spans[0].file}: no speech was found to align the text to" if row.spans else None
            rows[place] = replace(row, error=clip.error or silent)
    clips = extract(rows, needs, options, scripts=scripts)
    return [_checked(clip, row) for clip, row in zip(clips, rows, strict=True)]


def _checked(clip: Clip, row: Row) -> Clip:
    if clip.transcript is None or row.text is None:
        return clip
    timed = "".join(word.text for segment in clip.transcript.segments for word in segment.words)
    if len(letters_of(timed)) < len(letters_of(row.text)):
        return Clip(
            error=f"{row.spans[0].file}: the text is far longer than the speech, so it cannot be aligned"
        )
    return clip
