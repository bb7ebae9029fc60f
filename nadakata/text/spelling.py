"""The standard spelling of one lower-case word. An answer may hold several words, with spaces between."""

import re

from nadakata.text import english, indonesian
from nadakata.text.stems import is_indonesian_root, stem

_STRETCH = re.compile(r"([a-z])\1{2,}")
_LAUGH = re.compile(r"a?(ha|he|hi|wk)\1+[hw]?")
# English doubles these: good, need, kill, ass, off.
_STRETCH_OF_DOUBLE = re.compile(r"(?<=.)([eo])\1{2,}(?=[^sy])(?!\1)|(?<=[aeiou])([lsfz])\2{2,}$")
_REPEATED = re.compile(r"([a-z]{3,})2([a-z]*)")
_ENCLITIC = re.compile(r"(.{2,}?)-?(nya|ku|mu)")


def unstretch(word: str, language: str | None) -> str:
    """The word without its drawn-out letters: "bego" for "begooo", and "good" for "goood"."""
    if len(set(word)) == 1:  # www, xxx
        return word[:3] if word.isalpha() else word
    single, double = _STRETCH.sub(r"\1", word), _STRETCH.sub(r"\1\1", word)
    if laugh := _LAUGH.fullmatch(single):
        return laugh[1] * 2
    if language == "en":
        guess = _STRETCH.sub(r"\1", _STRETCH_OF_DOUBLE.sub(lambda run: run[0][:2], word))
        return next((known for known in (guess, single, double) if known in english.KNOWN_WORDS), guess)
    if language == "id":
        candidates = (single, double, re.sub(r"(.)\1$", r"\1", single))
        return next(
            (known for known in candidates if known in indonesian.KNOWN_WORDS or is_indonesian_root(known)),
            single,
        )
    return single


def expand_contraction(word: str) -> str:
    """An English contraction in full: "should not have" for "shouldn't've"."""
    endings: list[str] = []
    while word not in english.CONTRACTIONS and len(endings) < 3:
        ending = next(
            (ending for ending in english.ENDINGS if word.endswith(ending) and word != ending), None
        )
        if ending is None:
            break
        word = word.removesuffix(ending)
        endings.insert(0, english.ENDINGS[ending])
    return " ".join([english.CONTRACTIONS.get(word, word), *endings])


def expand_reduplication(word: str) -> str:
    """An Indonesian reduplication in full.

    From "kata2nya" to "kata katanya". A prefix is said once: "berkali2" is "berkali kali".
    """
    match = _REPEATED.fullmatch(word)
    if not match:
        return word
    base, suffix = match.groups()
    root_at = base.find(stem(base, "id")) if base.startswith(("ber", "ter", "me", "di", "se")) else 0
    again = base[max(root_at, 0) :]
    if suffix in ("", "nya", "ku", "mu", "an", "kan", "in", "lah"):
        return f"{base} {again}{suffix}"
    return f"{base} {again} {suffix}"


def standard_spelling(word: str, language: str | None) -> str:
    """The standard word for slang or an abbreviation: "tidak" for "gak", and "okay" for "ok"."""
    if language == "en":
        return english.SPELLINGS.get(word, word)
    if language != "id":
        return word
    if word not in indonesian.SLANG and (match := _ENCLITIC.fullmatch(word)) and not is_indonesian_root(word):
        return indonesian.SLANG.get(match[1], match[1]) + match[2]
    return indonesian.SLANG.get(word, word)
