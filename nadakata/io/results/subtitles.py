"""Writing a timed transcript as .srt, .vtt or .TextGrid, and recognising such files of earlier releases."""

import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from nadakata.core.errors import unknown_choice
from nadakata.core.transcript import Segment, Transcript, Word

SUBTITLE_SUFFIXES = (".srt", ".vtt", ".TextGrid", ".rttm")

_SHORTEST_SECONDS = 0.7
# SubRip has no escapes. An invisible word joiner keeps players from seeing a tag, an entity or an arrow.
_SUBRIP_MARKUP = re.compile(r"[<{\\]|&(?=[\w#])|-(?=>)")
_JOINER = "\u2060"

_NUMBERED = re.compile(r"(speaker|channel) \d")

LINE = 42
_LONGEST_SECONDS = 7.0
_PAUSE_SECONDS = 0.3
_LONG_PAUSE_SECONDS = 1.5
_CLOSERS = "\"'”’)]»"

_SHORTEST_INTERVAL = (
    1  # in milliseconds, as are all times of a TextGrid; Praat drops an interval of no length
)

Interval = tuple[int, int, str]

_CLOCK = r"\d\d+:\d\d:\d\d{0}\d\d\d"
_CUE = rf"({_CLOCK}) --> ({_CLOCK})\n((?:[^\r\n]+\n)+)\n"
_INTERVAL = r' {12}xmin = ([\d.]+)\n {12}xmax = ([\d.]+)\n {12}text = "(.*)"\n'
# For each format: how a file begins, and one cue with its start, end and text.
_LAYOUTS = {
    ".srt": ("1\n", r"\d+\n" + _CUE.format(",")),
    ".vtt": ("WEBVTT\n\n", _CUE.format(r"\.")),
    ".textgrid": ('File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\n', _INTERVAL),
}

Cues = list[tuple[str, str, str]]


def format_subtitles(transcript: Transcript, duration: float, suffix: str) -> str:
    """The text of a subtitle file in the format of `suffix`. The audio ends at `duration`."""
    formats = {".srt": _format_subrip, ".vtt": _format_webvtt, ".textgrid": format_textgrid}
    if suffix.lower() not in formats:
        raise unknown_choice("subtitle format", suffix, SUBTITLE_SUFFIXES)
    return formats[suffix.lower()](transcript, duration)


def _format_subrip(transcript: Transcript, duration: float) -> str:
    blocks = []
    for number, cue in enumerate(_cues(transcript, duration), start=1):
        text = _SUBRIP_MARKUP.sub(rf"\g<0>{_JOINER}", cue.text)
        blocks.append(f"{number}\n{_timing(cue, ',')}\n{text}\n\n")
    # ffmpeg refuses a SubRip file without a cue, so silence gets one that shows nothing.
    return "".join(blocks) or f"1\n{_timing(Segment('', 0, 0.001), ',')}\n{_JOINER}\n\n"


def _format_webvtt(transcript: Transcript, duration: float) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_timing(cue, '.')}\n{html.escape(cue.text, quote=False)}\n\n"
        for cue in _cues(transcript, duration)
    )


def _cues(transcript: Transcript, duration: float) -> Iterator[Segment]:
    """Cues in order of time, each under its speaker or one of several channels. Only channels may overlap."""
    segments, cues = timed_segments(transcript, duration), []
    is_told = bool(transcript.speakers) or len({segment.channel for segment in segments}) > 1
    for segment in segments:
        tag = _tag(transcript.source_of(segment)) if is_told else ""
        cues += [replace(cue, text=tag + cue.text) for cue in cut_cues(segment, min(len(tag), LINE // 2))]
    cues.sort(key=lambda cue: cue.start)
    following: dict[int | None, float] = {}
    shown = []
    for cue in reversed(cues):
        end = min(
            max(cue.end, cue.start + _SHORTEST_SECONDS), following.get(cue.channel, max(duration, cue.end))
        )
        following[cue.channel] = cue.start
        shown.append(Segment(cue.text, cue.start, max(end, cue.start + 0.002)))
    return reversed(shown)


def _tag(source: str | None) -> str:
    """What begins a cue. The colon after a given name tells a reader of transcripts that it is no speech."""
    if source is None:
        return ""
    return f"[{source.capitalize()}] " if _NUMBERED.match(source) else f"[{source}]: "


def _timing(cue: Segment, mark: str) -> str:
    return " --> ".join(_clock(seconds, mark) for seconds in (cue.start, cue.end))


def _clock(seconds: float, mark: str) -> str:
    whole, milliseconds = divmod(max(round(seconds * 1000), 0), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{mark}{milliseconds:03}"


def timed_segments(transcript: Transcript, duration: float) -> list[Segment]:
    """The segments that hold text, in order of time. A transcript without times spans the recording."""
    segments = transcript.segments or (Segment(transcript.text, 0.0, duration),)
    return sorted(
        (segment for segment in segments if segment.text.strip()), key=lambda segment: segment.start
    )


def cut_cues(segment: Segment, indent: int) -> Iterator[Segment]:
    """Cut a segment into cues of two lines and 7 s at most, with room for `indent` characters in front."""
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
    # Failing a better break, leave the next cue more than a stray word or two.
    even = min(fit, (len(words) + 1) // 2)
    breaks = range((fit + 3) // 4, fit + 1)
    return max(breaks, key=lambda n: (_break_strength(words[n - 1], words[n]), -abs(n - even)))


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


def format_textgrid(transcript: Transcript, duration: float) -> str:
    """Praat's long TextGrid: for each speaker or channel a tier of segments, and one of any timed words."""
    sources: dict[str | None, list[Segment]] = {}
    for segment in sorted(timed_segments(transcript, duration), key=lambda s: s.speaker or s.channel or 0):
        sources.setdefault(transcript.source_of(segment), []).append(segment)
    tiers: dict[str, list[Interval]] = {}
    for source, own in (sources or {None: []}).items():
        name = source and source.replace('"', '""')
        tiers[name or "speech"] = _intervals(own)
        if words := [word for segment in own for word in segment.words]:
            tiers[f"{name} words" if name else "words"] = _intervals(words)
    end = max(duration, _SHORTEST_INTERVAL / 1000, *(tier[-1][1] / 1000 for tier in tiers.values() if tier))
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {float(end)}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, tier) in enumerate(tiers.items(), start=1):
        lines += [f"    item [{number}]:", *(" " * 8 + line for line in _tier(name, tier, float(end)))]
    return "\n".join(lines) + "\n"


def _intervals(items: Sequence[Segment | Word]) -> list[Interval]:
    """Intervals that neither overlap nor vanish, with empty ones between them."""
    intervals: list[Interval] = []
    reached = 0
    for item in items:
        start = max(round(item.start * 1000), reached)
        if start > reached:
            intervals.append((reached, start, ""))
        reached = max(round(item.end * 1000), start + _SHORTEST_INTERVAL)
        intervals.append((start, reached, " ".join(item.text.split())))
    return intervals


def _tier(name: str, tier: list[Interval], end: float) -> Iterator[str]:
    intervals = [(start / 1000, stop / 1000, text) for start, stop, text in tier]
    if (reached := intervals[-1][1] if intervals else 0.0) < end:
        intervals.append((reached, end, ""))
    yield from ('class = "IntervalTier"', f'name = "{name}"', "xmin = 0", f"xmax = {end}")
    yield f"intervals: size = {len(intervals)}"
    for number, (start, stop, text) in enumerate(intervals, start=1):
        quoted = text.replace('"', '""')
        yield from (
            f"intervals [{number}]:",
            f"    xmin = {start}",
            f"    xmax = {stop}",
            f'    text = "{quoted}"',
        )


def has_own_layout(file: Path) -> bool:
    """Whether a file is laid out as by releases up to 0.3, which kept no record of their outputs.

    Editors and other programs mostly differ in line ends, byte order marks, spaces or notes.
    """
    if (suffix := file.suffix.lower()) not in _LAYOUTS:
        return False
    text, (head, cue) = _read(file), _LAYOUTS[suffix]
    if not text.startswith(head):
        return False
    return suffix == ".textgrid" or re.sub(cue, "", text) in ("", head)


def is_same_transcript(file: Path, text: str) -> bool:
    """Whether `file` is an unedited transcript of what the subtitles `text` say, by this or another model.

    Recognising speech anew moves the times of whatever it changes, while a person corrects words in place.
    """
    old, new = (_parsed_cues(one, file.suffix.lower()) for one in (_read(file), text))
    if _words(old) == _words(new):
        return True
    now = {(start, end): words for start, end, words in new}
    was = {(start, end): words for start, end, words in old}
    if any(now.get(times, words) != words for times, words in was.items()):
        return False
    if set(new) < set(old):  # A person added cues. The reverse is speech that the old release lost.
        return False
    known = {time for times in now for time in times}
    return bool(was) and sum(time in known for times in was for time in times) >= len(was)


def _parsed_cues(text: str, suffix: str) -> Cues:
    return [cue for cue in re.findall(_LAYOUTS[suffix][1], text) if cue[2]]


def _words(cues: Cues) -> list[str]:
    return [word for cue in cues for word in cue[2].split()]


def _read(file: Path) -> str:
    return file.read_bytes().decode(errors="replace")
