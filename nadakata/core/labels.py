"""What the name of a class says about it."""

import re

YES = frozenset({"yes", "y", "ya", "iya", "true", "benar", "1"})
NO = frozenset({"no", "n", "tidak", "tdk", "false", "salah", "0"})

_WHOLE_NUMBER = re.compile(r"([+-]?\d+)\.0+")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"))
_HARMLESS = re.compile(
    r"clean|normal|neutral|harmless|benign|safe|ok|other|genuine|legit(imate)?|ham|calm|sober|label_0"
    r"|aman|bersih|biasa|netral|non.+|not(hate|toxic)|(not|no|tidak|bukan)[ _-].+",
    re.IGNORECASE,
)


def label_name(text: str) -> str:
    """A label with single spaces and without invisible characters. 1.0 is 1, but 01 is not."""
    text = " ".join(visible(text).split())
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def visible(text: str) -> str:
    """The text without zero-width characters and marks of direction."""
    return text if text.isascii() else text.translate(_INVISIBLE)


def names_no_harm(name: str) -> bool:
    """Whether a class is named as the harmless one, such as "clean" or "not toxic".

    A bare "no" or "negative" tells only beside the question it answers.
    """
    return bool(_HARMLESS.fullmatch(name))
