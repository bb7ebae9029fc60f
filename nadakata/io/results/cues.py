"""Cutting speech into cues that can be read at a glance."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

from nadakata.core.transcript import Segment, Transcript, Word

LINE = 42
_LONGEST_SECONDS = 7.0
_PAUSE_SECONDS = 0.3
_LONG_PAUSE_SECONDS = 1.5
_CLOSERS = "\"'”’)]»"


def timed_segments(transcript: Transcript, duration: float) -> list[Segment]:
    """The segments that hold text, in order of time. A transcript without times spans the recording."""
    segments = transcript.segments or (Segment(transcript.text, 0.0, duration),)
    return sorted(
        (segment for segment in segments if segment.text.strip()), key=lambda segment: segment.start
    )


def cut_cues(segment: Segment, indent: int) -> Iterator[Segment]:
    """Cues of two lines and 7 s at most, with room for `indent` characters before the first line."""
    words = [word for word in segment.words if word.text.strip()] or _spread_words(segment)
    spaced = " " in segment.text.strip() or segment.text.isascii()  # Chinese and Thai have no spaces.
    joint = " " if spaced else ""
    first = 0
    while first < len(words):
        last = first + _cue_length(words[first : first + 2 * LINE + 1], joint, indent)
        text = "\n".join(_lines(words[first:last], joint, indent))
        yield Segment(text, words[first].start, words[last - 1].end, segment.channel)
        first = last


def _spread_words(segment: Segment) -> list[Word]:
    """Without word times, each word gets a share of the segment by its length."""
    texts = segment.text.split()
    edges = [0, *accumulate(len(text) + 1 for text in texts)]
    times = [segment.start + (segment.end - segment.start) * edge / edges[-1] for edge in edges]
    return [Word(text, times[n], times[n + 1], 0.0) for n, text in enumerate(texts)]


def _cue_length(words: Sequence[Word], joint: str, indent: int) -> int:
    fit = 1
    while fit < len(words) and words[fit].end - words[0].start <= _LONGEST_SECONDS:
        if words[fit].start - words[fit - 1].end >= _LONG_PAUSE_SECONDS:
            return fit
        if _width(_lines(words[: fit + 1], joint, indent), indent) > LINE:
            break
        fit += 1
    if fit == len(words):
        return fit
    # Failing a better place, leave the next cue more than a stray word or two.
    even = min(fit, (len(words) + 1) // 2)
    places = range((fit + 3) // 4, fit + 1)
    return max(places, key=lambda n: (_break_strength(words[n - 1], words[n]), -abs(n - even)))


def _break_strength(before: Word, after: Word) -> int:
    ending = before.text.strip().rstrip(_CLOSERS)
    if ending.endswith((".", "?", "!", "…", "。", "？", "！")):
        return 3
    return (after.start - before.end >= _PAUSE_SECONDS) + ending.endswith((",", ";", ":", "，", "、"))


def _lines(words: Sequence[Word], joint: str, indent: int) -> list[str]:
    """One line if that fits, else the two that are most even."""
    texts = [" ".join(word.text.split()) for word in words]
    whole = [joint.join(texts)]
    if len(texts) == 1 or _width(whole, indent) <= LINE:
        return whole
    pairs = ([joint.join(texts[:n]), joint.join(texts[n:])] for n in range(1, len(texts)))
    return min(pairs, key=lambda lines: _width(lines, indent))


def _width(lines: list[str], indent: int) -> int:
    return max(indent + len(lines[0]), len(lines[-1]))
