"""Writing a transcript with its times: .srt, .vtt or .TextGrid."""

import html
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from nadakata.core.errors import unknown_choice
from nadakata.core.transcript import Segment, Transcript
from nadakata.io.atomic import atomic_file
from nadakata.io.results.cues import cut_cues, timed_segments
from nadakata.io.results.textgrid import format_textgrid

SUBTITLE_SUFFIXES = (".srt", ".vtt", ".TextGrid")

_SHORTEST_SECONDS = 0.7
# SubRip has no escapes. An invisible word joiner keeps players from seeing a tag, an entity or an arrow.
_SUBRIP_MARKUP = re.compile(r"[<{\\]|&(?=[\w#])|-(?=>)")
_JOINER = "\u2060"


def write_subtitles(transcript: Transcript, duration: float, path: str | Path) -> None:
    """Write in the format of the extension. `duration` is where the audio ends, in the file's time."""
    text = format_subtitles(transcript, duration, Path(path).suffix)
    with atomic_file(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def format_subtitles(transcript: Transcript, duration: float, suffix: str) -> str:
    formats = {".srt": _format_subrip, ".vtt": _format_webvtt, ".textgrid": format_textgrid}
    if suffix.lower() not in formats:
        raise unknown_choice("subtitle format", suffix, SUBTITLE_SUFFIXES)
    return formats[suffix.lower()](timed_segments(transcript, duration), duration)


def _format_subrip(segments: Sequence[Segment], duration: float) -> str:
    blocks = []
    for number, (cue, side) in enumerate(_cues(segments, duration), start=1):
        text = _SUBRIP_MARKUP.sub(rf"\g<0>{_JOINER}", cue.text)
        blocks.append(f"{number}\n{_timing(cue, ',')}\n{f'[{side}] ' if side else ''}{text}\n\n")
    # ffmpeg refuses a SubRip file without a cue, so silence gets one that shows nothing.
    return "".join(blocks) or f"1\n{_timing(Segment('', 0, 0.001), ',')}\n{_JOINER}\n\n"


def _format_webvtt(segments: Sequence[Segment], duration: float) -> str:
    return "WEBVTT\n\n" + "".join(
        f"{_timing(cue, '.')}\n{f'[{side}] ' if side else ''}{html.escape(cue.text, quote=False)}\n\n"
        for cue, side in _cues(segments, duration)
    )


def _cues(segments: Sequence[Segment], duration: float) -> Iterator[tuple[Segment, str]]:
    """Cues in order of time, each with its side's name if there are several. Only sides may overlap."""
    several = len({segment.channel for segment in segments}) > 1
    cues = [cue for segment in segments for cue in cut_cues(segment, len("[Channel 1] ") if several else 0)]
    cues.sort(key=lambda cue: cue.start)
    following: dict[int | None, float] = {}
    shown = []
    for cue in reversed(cues):
        end = min(
            max(cue.end, cue.start + _SHORTEST_SECONDS), following.get(cue.channel, max(duration, cue.end))
        )
        following[cue.channel] = cue.start
        side = f"Channel {cue.channel}" if several and cue.channel else ""
        shown.append((Segment(cue.text, cue.start, max(end, cue.start + 0.002)), side))
    return reversed(shown)


def _timing(cue: Segment, mark: str) -> str:
    return " --> ".join(_clock(seconds, mark) for seconds in (cue.start, cue.end))


def _clock(seconds: float, mark: str) -> str:
    whole, milliseconds = divmod(max(round(seconds * 1000), 0), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{mark}{milliseconds:03}"
