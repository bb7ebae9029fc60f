"""Telling the subtitles of releases up to 0.3, which are in no record, from those of others."""

import re
from pathlib import Path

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


def has_own_layout(file: Path) -> bool:
    """Editors and other programs mostly differ in line ends, byte order marks, spaces or notes."""
    text, suffix = _read(file), file.suffix.lower()
    head, cue = _LAYOUTS[suffix]
    if not text.startswith(head):
        return False
    return suffix == ".textgrid" or re.sub(cue, "", text) in ("", head)


def is_same_transcript(file: Path, text: str) -> bool:
    """Whether `file` is an unedited transcript of what the subtitles `text` say, by this or another model.

    Recognising speech anew moves the times of whatever it changes, while a person corrects words in place.
    """
    old, new = (_cues(one, file.suffix.lower()) for one in (_read(file), text))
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


def _cues(text: str, suffix: str) -> Cues:
    return [cue for cue in re.findall(_LAYOUTS[suffix][1], text) if cue[2]]


def _words(cues: Cues) -> list[str]:
    return [word for cue in cues for word in cue[2].split()]


def _read(file: Path) -> str:
    return file.read_bytes().decode(errors="replace")
