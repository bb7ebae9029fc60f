"""The forms that a listed word takes: English endings, and Indonesian affixes, clitics and doubling."""

import re
from collections.abc import Iterator

from nadakata.text import english, indonesian
from nadakata.text.remembering import remembered
from nadakata.text.stems import is_indonesian_root
from nadakata.text.word_lists import words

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


def is_ordinary(word: str, language: str | None) -> bool:
    """Whether it is known as a word of its own, and so is no disguise of another."""
    if word in LOOKALIKES or word in english.KNOWN_WORDS:
        return True
    return language == "id" and (word in indonesian.KNOWN_WORDS or is_indonesian_root(word))


def english_forms(word: str) -> set[str]:
    """Plural, possessive and verb endings. Not -er or -y, which make other words: butter, cocky."""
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


@remembered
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
