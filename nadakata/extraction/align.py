"""Timing the words of given transcripts."""

from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz.distance import Levenshtein

from nadakata.core.clip import Clip
from nadakata.core.letters import letters_of
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.core.transcript import Segment
from nadakata.extraction.extract import extract
from nadakata.extraction.job import Script
from nadakata.extraction.needs import Needs


def align_rows(rows: Sequence[Row], options: Options) -> list[Clip]:
    """Each row with word times: for its own text where it has one, else for what is recognised.

    A first pass hears what each window holds, which tells where the given words belong.
    """
    given = [place for place, row in enumerate(rows) if row.text is not None]
    heard = extract(
        [rows[place] for place in given], Needs(transcript=True), replace(options, retranscribe=True)
    )
    rows, scripts = list(rows), list[Script | None]([None] * len(rows))
    for clip, place in zip(heard, given, strict=True):
        row = rows[place]
        if clip.transcript and clip.transcript.segments:
            scripts[place] = share_out(row.text or "", clip.transcript.segments)
            rows[place] = replace(row, language=row.language or clip.transcript.language)
        else:
            silent = f"{row.spans[0].file}: no speech was found to align the text to" if row.spans else None
            rows[place] = replace(row, error=clip.error or silent)
    clips = extract(rows, Needs(transcript=True, word_times=True), options, scripts=scripts)
    return [_checked(clip, row) for clip, row in zip(clips, rows, strict=True)]


def share_out(text: str, segments: Sequence[Segment]) -> Script:
    """Give each word of `text` to the segment that holds the recognised letters most like its own."""
    words = text.split()
    letters = [letters_of(word) for word in words]
    heard = [letters_of(segment.text) for segment in segments]
    heard_in = [number for number, spoken in enumerate(heard) for _ in spoken]
    given_in = [number for number, word in enumerate(letters) for _ in word]
    owners: dict[int, list[int]] = {}
    for block in Levenshtein.opcodes("".join(letters), "".join(heard)):
        if block.tag in ("equal", "replace"):
            places = zip(
                range(block.src_start, block.src_end), range(block.dest_start, block.dest_end), strict=False
            )
            for source, destination in places:
                owners.setdefault(given_in[source], []).append(heard_in[destination])
    shares: dict[int, list[str]] = {}
    owner = 0
    for number, word in enumerate(words):
        if found := owners.get(number):
            owner = found[len(found) // 2]
        shares.setdefault(owner, []).append(word)
    return {(segments[n].channel, segments[n].start): " ".join(share) for n, share in shares.items()}


def _checked(clip: Clip, row: Row) -> Clip:
    if clip.transcript is None or row.text is None:
        return clip
    timed = "".join(word.text for segment in clip.transcript.segments for word in segment.words)
    if len(letters_of(timed)) < len(letters_of(row.text)):
        return Clip(
            error=f"{row.spans[0].file}: the text is far longer than the speech, so it cannot be aligned"
        )
    return clip
