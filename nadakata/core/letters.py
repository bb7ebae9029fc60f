"""Comparing spellings."""

import re


def letters_of(text: str) -> str:
    """Its letters and digits alone, in one case."""
    return re.sub(r"[\W_]", "", text.casefold())
