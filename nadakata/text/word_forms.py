"""The forms that a listed word takes: inflections, affixes, and disguises such as f***, b4bi and goblog."""

import re
from collections.abc import Iterator
from itertools import islice, product

from nadakata.text import english, indonesian
from nadakata.text.stems import is_indonesian_root
from nadakata.text.word_lists import word_cache, words

# Words that only look like a form of another. Model-labelled.
LOOKALIKES = words("""
    cocked cocking pricked pricking cumin muffin hoed hoeing craps dicing butted butting japed japing spiced
    spices spicing tarted herring earring inning pudding evening morning ceiling during news wicked naked
    sarapan celengan pecahan rampasan cabutan bangkitan kerean cacatan babakan sampahan sialang faks
    kirikan kepler
""")
_DOUBLES_ITS_END = re.compile(r"(?<![aeiou])[aeiou][bdgklmnprt]$")
_DOUBLED = re.compile(r"(.{3,})(?:2|\1)(nya|an|mu|ku)?")
_CLITIC = re.compile(r"(.{3,}?)(nya|mu|ku|lu|lo|lah|kah|pun|ny)")
_SUFFIXES = ("kan", "an", "in", "i")
# A prefix, and the first letter of the root that it swallows.
_PREFIXES = [
    (re.compile(pattern), swallowed)
    for pattern, swallowed in [
        ("di|ter|ber|ke|se|nge|[mp]e(?=[lmnrwy])", ""),
        ("diper|memper", ""),
        ("[mp]em(?=[bf])|[mp]en(?=[cdjz])|[mp]eng(?=[aeioughk])|ng(?=[aeiou])", ""),
        ("(?:[mp]e)?ng(?=[aeiou])", "k"),
        ("(?:[mp]e)?ny(?=[aeiou])", "s"),
        ("(?:[mp]e)?n(?=[aeiou])", "t"),
        ("[mp]em(?=[aeiou])", "p"),
    ]
]
_SHORTEST_ROOT = 4
_LONGEST_WORD = 200  # Looking for a doubling takes quadratic time.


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


def is_ordinary(word: str, language: str | None) -> bool:
    """Whether it is known as a word of its own, and so is no disguise of another."""
    if word in LOOKALIKES or word in english.KNOWN_WORDS:
        return True
    return language == "id" and (word in indonesian.KNOWN_WORDS or is_indonesian_root(word))


def english_forms(word: str) -> set[str]:
    """A word's plural, possessive and verb forms. Not -er or -y, which make other words: butter, cocky."""
    if len(word) < 3 or not word.isalpha():
        return set()
    if re.search("[^aeiou]y$", word):
        forms = {word[:-1] + "ies", word[:-1] + "ied", word + "ing"}
    else:
        stems = [word.removesuffix("e")]
        if _DOUBLES_ITS_END.search(word):  # Always in one syllable, and in a longer word by its stress.
            one_syllable = len(re.findall("[aeiou]+", word)) == 1
            stems = [word + word[-1], *([] if one_syllable else stems)]
        forms = {stem + ending for stem in stems for ending in ("ed", "ing")}
        forms.add(word + ("es" if re.search("(s|x|z|ch|sh)$", word) else "s"))
    forms |= {form[:-1] for form in (word, *forms) if form.endswith("ing") and len(form) > 6}
    return {form for form in forms | {word + "'s"} if not is_ordinary(form, "en")}


@word_cache
def indonesian_bases(word: str) -> tuple[str, ...]:
    """What may remain without the affixes, longest first. A word of its own is not taken apart."""
    if len(word) > _LONGEST_WORD:
        return ()
    bases = [word]
    for strip in (_without_doubling, _without_clitic, _without_clitic, _without_suffix, _without_prefix):
        bases += [rest for base in bases if not is_ordinary(base, "id") for rest in strip(base)]
    return tuple(sorted(set(bases[1:]), key=lambda base: (-len(base), base)))


def _without_doubling(word: str) -> list[str]:
    return [match[1]] if (match := _DOUBLED.fullmatch(word)) else []


def _without_clitic(word: str) -> list[str]:
    return [match[1]] if (match := _CLITIC.fullmatch(word)) else []


def _without_suffix(word: str) -> list[str]:
    rests = (word.removesuffix(suffix) for suffix in _SUFFIXES if word.endswith(suffix))
    return [rest for rest in rests if len(rest) >= _SHORTEST_ROOT]


def _without_prefix(word: str) -> Iterator[str]:
    for prefix, swallowed in _PREFIXES:
        if (match := prefix.match(word)) and len(rest := swallowed + word[match.end() :]) >= _SHORTEST_ROOT:
            # In "perkampungan" and "kemurahan" the -an belongs with the prefix, not to an insult.
            circumfix = word.startswith(("ke", "pe", "ber")) and rest.endswith("an")
            if not (circumfix and len(rest) > 6 and is_indonesian_root(rest[:-2])):
                yield rest


def plain_spellings(word: str, language: str | None) -> list[str]:
    """The word, then what it may be with its digits read as letters and its drawn-out letters shortened."""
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
    """Patterns for the word behind a mask: a letter a sign, then, if it shows enough, one more or less."""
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
    """A phonetic key, equal for spellings that are said alike: goblog and goblok, bangsad and bangsat."""
    for old, new in _INDONESIAN_SOUNDS:
        word = old.sub(new, word)
    return word


def consonants(word: str) -> str:
    """The word without its vowels."""
    return re.sub("[aeiou]", "", word)


def lacks_only_vowels(word: str, full: str) -> bool:
    """Whether `word` is `full` less some vowels, as "bngsat" is "bangsat". A first vowel always stays."""
    pattern = full[0] + re.sub("([aeiou])", r"\1?", re.escape(full[1:]))
    return re.fullmatch(pattern, word) is not None


def shortened(word: str) -> str:
    """The word with no letter more than three times in a row."""
    return _RUN.sub(r"\1\1\1", word)
