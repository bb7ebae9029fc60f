"""Timing the words of given transcripts."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from rapidfuzz.distance import LCSseq

from nadakata.core.clip import ClipFeatures
from nadakata.core.errors import log
from nadakata.core.letters import letters_of
from nadakata.core.options import Options
from nadakata.core.row import Row
from nadakata.extraction.alignment import Script
from nadakata.extraction.extractor import extract
from nadakata.extraction.plan import Plan
from nadakata.extraction.progress import with_progress
from nadakata.extraction.request import ExtractionRequest
from nadakata.extraction.workload import in_chunks, stated_length_of

MISFIT = "the text does not fit the speech"

_TIMED_WORDS = ExtractionRequest(transcript=True, word_times=True)
# Whisper mishears, drops and invents words, so only a gap of a long sentence or more counts.
_SHORT_SECONDS = 10
_SENTENCE_LETTERS = 60
_LEAST_LENGTH_RATIO = 0.75
_LEAST_SHARED = 0.5  # Unrelated texts share about 0.4 of their letters, in order.


def align_rows(rows: Sequence[Row], options: Options, *, must_fit: bool = False) -> list[ClipFeatures]:
    """Each row with word times: for its own text where it has one, else for what is recognised.

    A first pass hears what each window holds, which tells where the given words belong. A text that is
    far from what was heard gets a warning, or with `must_fit` fails its row.
    """
    given = [place for place, row in enumerate(rows) if row.text is not None]
    afresh = replace(options, retranscribe=True)
    heard = extract([rows[place] for place in given], _TIMED_WORDS, afresh, warn=False)
    rows, scripts = list(rows), list[Script | None]([None] * len(rows))
    for clip, place in zip(heard, given, strict=True):
        row = rows[place]
        if clip.transcript and any(segment.words for segment in clip.transcript.segments):
            scripts[place] = Script(row.text or "", clip.transcript.segments)
            rows[place] = replace(row, language=row.language or clip.transcript.language)
            if cause := misfit(row.text or "", clip.transcript.text, clip.duration):
                problem = f"{row.span.source}: {MISFIT}: {cause}"
                if must_fit:
                    rows[place], scripts[place] = replace(row, error=problem), None
                else:
                    log.warning(f"{problem}. Its word times may be wrong.")
        else:
            silent = f"{row.span.source}: no speech was found to align the text to" if row.span else None
            rows[place] = replace(row, error=clip.error or silent)
    clips = extract(rows, _TIMED_WORDS, options, scripts=scripts)
    return [_checked(clip, row) for clip, row in zip(clips, rows, strict=True)]


def align_in_chunks(rows: Sequence[Row], options: Options) -> Generator[ClipFeatures, None, None]:
    """As `align_rows`, for any number of rows."""
    quiet = replace(options, progress=False)
    clips = (
        clip
        for chunk in in_chunks(rows, options, lambda row: stated_length_of(row)[0])
        for clip in align_rows([row if row.span else Row() for row, _ in chunk], quiet)
    )
    return with_progress(clips, rows, Plan(_TIMED_WORDS, options, None))


def misfit(text: str, heard: str, seconds: float) -> str | None:
    """Why `text` cannot be the transcript of so many `seconds` in which `heard` was recognised."""
    given, spoken = letters_of(text), letters_of(heard)
    shorter, longer = sorted((len(given), len(spoken)))
    if seconds <= _SHORT_SECONDS:
        return None
    if longer - shorter >= _SENTENCE_LETTERS and shorter < _LEAST_LENGTH_RATIO * longer:
        guess = "only an excerpt" if len(given) == shorter else "the words of another channel or part too"
        return f"it has {len(given)} letters where {len(spoken)} were heard, so it may hold {guess}"
    shared = LCSseq.similarity(given, spoken)
    if longer - shared >= _SENTENCE_LETTERS and shared < _LEAST_SHARED * longer:
        return "other words were heard, so it may belong to another recording"
    return None


def _checked(clip: ClipFeatures, row: Row) -> ClipFeatures:
    if clip.transcript is None or row.text is None:
        return clip
    timed = "".join(word.text for segment in clip.transcript.segments for word in segment.words)
    if len(letters_of(timed)) < len(letters_of(row.text)):
        return ClipFeatures(
            error=f"{row.span.source}: the text is far longer than the speech, so it cannot be aligned"
        )
    return clip
