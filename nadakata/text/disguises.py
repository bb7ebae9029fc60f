"""The ways in which a word is hidden or misspelt: f***, b4bi, begooo, goblog, bngst."""

import re
from itertools import islice, product

from nadakata.text.affixes import is_ordinary

MASK = "*"
_LEET = [str.maketrans("4@31!05$7968", f"aae{one}iosstggb") for one in "il"]
_HAS_LEET = re.compile(r"[4@31!05$7968]")
_SYMBOLS = re.compile(r"[*#%&_?@$!-]")
_CENSORED_F = re.compile(r"f-+(ing?|ed|ers?)?")
_RUN = re.compile(r"([^\W\d])\1{2,}")
_MOST_RUNS_TRIED = 16
_ENGLISH_SWAPS = [
    (re.compile(old), new)
    for old, new in [
        *(("ck", new) for new in ("k", "kk", "cc", "q")),
        ("^f(?=u)", "ph"),
        ("(?<=[^aeiou])u(?=[^aeiou])", "v"),
        ("(?<=[^aeiou])i(?=t)", "y"),
        ("(?<=...)s$|(?<=^a)s(?=s)|(?<=^as)s", "z"),
    ]
]
_INDONESIAN_SOUNDS = [
    (re.compile(old), new)
    for old, new in [
        ("oe", "u"),
        ("dj", "j"),
        ("tj", "c"),
        ("sy|sh|z", "s"),
        ("kh|q|ck", "k"),
        ("v|ph", "f"),
        (r"(.)\1", r"\1"),
        ("(?<=^[^aeiou])u(?=[ao])", ""),  # Javanese emphasis: guoblok, juancuk.
        ("nk$", "ng"),
        ("(?<!n)g$", "k"),
        ("d$", "t"),
        ("b$", "p"),
    ]
]


def plain_spellings(word: str, language: str | None) -> list[str]:
    """What it may be with its digits read as letters and its stretched letters shortened."""
    spellings = [word]
    # One letter among digits is a product's name, as in A55.
    if _HAS_LEET.search(word) and sum(not sign.isdigit() for sign in word) >= 2:
        spellings += [word.translate(table) for table in _LEET]
    for spelling in spellings[:]:
        parts = _RUN.split(spelling)
        if len(parts) > 1:
            choices = [(part, part * 2) if at % 2 else (part,) for at, part in enumerate(parts)]
            spellings += map("".join, islice(product(*choices), _MOST_RUNS_TRIED))
    never_doubled = "aeioubcdghjklmnpqrstuwy" if language == "id" else "achikuy"
    spellings += [s[:-1] for s in spellings if len(s) > 3 and s[-1] == s[-2] and s[-1] in never_doubled]
    return list(dict.fromkeys(spellings))


def mask_patterns(word: str, language: str | None) -> list[re.Pattern[str]]:
    """For a masked word: a letter for each sign, and then, where it shows enough, any number of them."""
    if language == "en" and (cut_off := _CENSORED_F.fullmatch(word)):
        word = "f***" + (cut_off[1] or "")
    if language == "id":
        word = re.sub("(?<=[a-z])x+(?=[a-z])|xx+$", lambda run: MASK * len(run[0]), word)
    masked = _SYMBOLS.sub(MASK, word)
    shown = masked.replace(MASK, "")
    if shown == masked or not shown.isalpha() or (word.endswith("-") and is_ordinary(shown, language)):
        return []
    patterns = [masked.replace(MASK, ".")]
    if masked.count(MASK) > 1 and masked[0] != MASK and MASK in word and len(re.findall(r"\*+", masked)) < 4:
        patterns.append(re.sub(r"\*+", lambda run: f".{{{len(run[0]) - 1},{len(run[0]) + 1}}}", masked))
    return [re.compile(pattern) for pattern in patterns]


def english_misspellings(word: str) -> set[str]:
    """Spellings with the same sound: fuk, phuck, shyt, azz."""
    found = {word}
    for old, new in _ENGLISH_SWAPS:
        found |= {old.sub(new, spelling) for spelling in found}
    return {spelling for spelling in found - {word} if not is_ordinary(spelling, "en")}


def indonesian_sound(word: str) -> str:
    """Equal for spellings that are said alike: goblog and goblok, bangsad and bangsat."""
    for old, new in _INDONESIAN_SOUNDS:
        word = old.sub(new, word)
    return word


def consonants(word: str) -> str:
    return re.sub("[aeiou]", "", word)


def lacks_only_vowels(word: str, full: str) -> bool:
    """As "bngsat" does of "bangsat". A first vowel is never left out."""
    pattern = full[0] + re.sub("([aeiou])", r"\1?", re.escape(full[1:]))
    return re.fullmatch(pattern, word) is not None


def shortened(word: str) -> str:
    """With no letter more than three times in a row."""
    return _RUN.sub(r"\1\1\1", word)
