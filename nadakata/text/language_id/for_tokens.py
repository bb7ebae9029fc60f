"""Which language's stems and stop words a text gets: Indonesian, English or neither."""

import re
from collections.abc import Iterable

from nadakata.text import english, indonesian
from nadakata.text.number_words import NUMBER_WORDS
from nadakata.text.pretokens import normalise, pretokenize
from nadakata.text.spelling import expand_contraction, expand_reduplication, unstretch
from nadakata.text.stems import is_indonesian_root
from nadakata.text.word_lists import word_cache, words

# Whisper takes short Indonesian clips for Malay; "in" is Indonesian's former code.
_ALIASES = {"ms": "id", "in": "id"}
_LEAST_SHARE = 0.2
_INDONESIAN = {
    *indonesian.STOP_WORDS,
    *indonesian.COMMON_WORDS,
    *(word for word in indonesian.SLANG if len(word) > 2 or word in ("yg", "gk", "ga", "gw", "lo", "sy")),
    *NUMBER_WORDS["id"].values,
    *NUMBER_WORDS["id"].multipliers,
} - {"okay", "dollar", "hallo", "hub"}
_ENGLISH = {
    *english.KNOWN_WORDS,
    *NUMBER_WORDS["en"].values,
    *NUMBER_WORDS["en"].multipliers,
}
# Function words of German, Dutch, French, Spanish, Portuguese, Italian and Tagalog. Model-labelled.
_NEITHER = words("""
    der das den dem und ist ich sie es nicht ein eine auf wir zu mit sich sind wird habe haben du er von bist
    het een niet ik je van zijn dat le la les et est un une pas vous nous que qui de des il ne suis
    el los las y en por con una del eres muy yo não você uma com os em che non sono gli ang ng mga sa ako
""")
_INDONESIAN_SHAPE = re.compile(r"^(meng|meny|peng|ber|ng)...|...(nya|kan|lah)$")
_PLAIN_AFFIX = re.compile(r"^(di|ter)|(an|mu|ku)$")
_ENGLISH_SHAPE = re.compile(r"th|wh|sh|ck|gh|ee|oo|ea|..(ing|ed|ly|tion|'s|[^aeiou]s|[^aeiou]y)$")


def language_code(language: str | None) -> str | None:
    """The language whose rules apply: "en" for "en-US", "id" for "ms"."""
    code = (language or "").strip().lower().replace("_", "-").partition("-")[0]
    return _ALIASES.get(code, code) or None


def guess_language(text: str) -> str | None:
    """The language of a text: "id", "en", or None for another one and for a text too short to tell."""
    return language_of_words(pretoken.text for pretoken in pretokenize(normalise(text)[0]))


def language_of_words(pretokens: Iterable[str]) -> str | None:
    """As `guess_language`, from the text's pre-tokens. Each distinct word votes once."""
    votes = {"id": 0.0, "en": 0.0, None: 0.0}
    count = 0
    for pretoken in set(pretokens):
        if pretoken[0].isalpha():
            language, weight = _vote(pretoken)
            votes[language] += weight
            count += 1
    best, second = sorted(votes, key=votes.__getitem__, reverse=True)[:2]
    return best if votes[best] > votes[second] and votes[best] >= _LEAST_SHARE * count else None


@word_cache
def _vote(pretoken: str) -> tuple[str | None, float]:
    """A listed word has a whole vote, and a word that only looks right has half."""
    word = pretoken.casefold().rstrip(".")
    if word in _NEITHER or not word.isascii():
        return None, 1
    if unstretch(word, "en") in _ENGLISH or expand_contraction(word) != word:
        return "en", 1
    word = unstretch(word, "id")
    if word in _INDONESIAN or expand_reduplication(word) != word:
        return "id", 1
    roots = (word, _PLAIN_AFFIX.sub("", word))
    if any(len(root) > 3 and is_indonesian_root(root) for root in roots) or _INDONESIAN_SHAPE.search(word):
        return "id", 0.5
    return ("en", 0.5) if _ENGLISH_SHAPE.search(pretoken.casefold()) else (None, 0)
