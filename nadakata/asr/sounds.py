"""How alike two spellings sound, roughly, in languages that use the Latin alphabet."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import regex
from rapidfuzz import process
from rapidfuzz.distance import Indel

from nadakata.core.letters import letters_of

# Spellings of one sound, in the order of their use. C stands for "ch" and its like.
_SPELLINGS = [
    (regex.compile(pattern), sound)
    for pattern, sound in [
        (r"t?ch|sh|sy|dg|j", "C"),
        (r"ph", "f"),
        (r"wh(?=o)", "h"),
        (r"wh", "w"),
        (r"(?<=[aeiou])gh|(?<=m)[bn]$|^k(?=n)", ""),
        (r"c(?=[eiy])", "s"),
        (r"x", "ks"),
        (r"[cq]", "k"),
        (r"(?<=[aeiou][^aeiou]+)e$", ""),
        (r"[aeiouy]+(?:[rwh](?![aeiouy]))?", "a"),
        (r"(.)\1+", r"\1"),
    ]
]
_VOICELESS = str.maketrans("bdgvzm", "ptkfsn")


def likeness(these: Sequence[str], those: Sequence[str]) -> np.ndarray:
    """From 0 to 1, for every pair. Vowels all count as one, and a consonant's twin counts as half of it."""
    sounds = [[_sounds(text) for text in texts] for texts in (these, those)]
    return process.cdist(*sounds, scorer=Indel.normalized_similarity)


@lru_cache(maxsize=1 << 15)
def _sounds(text: str) -> str:
    sounds = letters_of(text)
    for pattern, sound in _SPELLINGS:
        sounds = pattern.sub(sound, sounds)
    return "".join(sound + sound.translate(_VOICELESS).swapcase() for sound in sounds.lower())
