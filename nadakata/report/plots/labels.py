"""Fitting text into a space, without knowing the reader's font."""

import unicodedata

FONT_SIZE = 14


def width_of(text: str, size: float = FONT_SIZE) -> float:
    """A little more than Helvetica needs, so that a wider font that stands in for it fits too."""
    return size * sum(map(_letter_width, text))


def shorten(text: str, room: float, size: float = FONT_SIZE) -> str:
    """Cuts from the middle, since long names tend to differ at their ends."""
    text = " ".join(text.split())
    if width_of(text, size) <= room:
        return text
    half = (room - size) / 2
    return f"{text[: _fitting(text, half, size)]}…{text[len(text) - _fitting(text[::-1], half, size) :]}"


def wrap(text: str, room: float, size: float = FONT_SIZE) -> list[str]:
    """One line or two."""
    text = " ".join(text.split())
    end = _fitting(text, room, size)
    if end == len(text):
        return [text]
    gap = text.rfind(" ", end // 3, end + 1)
    end = gap if gap > 0 else end
    return [text[:end], shorten(text[end:], room, size)]


def _fitting(text: str, room: float, size: float) -> int:
    for count, letter in enumerate(text):
        room -= size * _letter_width(letter)
        if room < -1e-6:
            return count
    return len(text)


def _letter_width(letter: str) -> float:
    if letter in "iljtfI.,:;'|!()[]-/ ":
        return 0.34
    if letter in "mwMW@%…—":
        return 0.98
    if letter in "<>=+#&^~":
        return 0.84
    if letter.isascii():
        return 0.75 if letter.isupper() else 0.6
    if unicodedata.combining(letter):
        return 0.0
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.25
    return 0.8 if letter.isupper() else 0.7
