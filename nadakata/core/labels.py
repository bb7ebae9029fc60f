"""What the name of a class says about it."""

import re

YES = frozenset({"yes", "y", "ya", "iya", "true", "benar", "1"})
NO = frozenset({"no", "n", "tidak", "tdk", "false", "salah", "0"})

_HARMLESS = re.compile(
    r"clean|normal|neutral|harmless|benign|safe|ok|other|genuine|legit(imate)?|ham|calm|sober|label_0"
    r"|aman|bersih|biasa|netral|non.+|not(hate|toxic)|(not|no|tidak|bukan)[ _-].+",
    re.IGNORECASE,
)


def names_no_harm(name: str) -> bool:
    """Such as "clean" or "not toxic". A bare "no" or "negative" tells only beside the question it answers."""
    return bool(_HARMLESS.fullmatch(name))
