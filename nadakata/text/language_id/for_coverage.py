"""Whether a text is in another language than a model's, by words and scripts. It errs towards not knowing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping
from dataclasses import dataclass

from nadakata.text.language_id.for_starters import without_addresses, word_language
from nadakata.text.word_lists import word_cache, words

# Beside language codes, a text may be labelled by its writing system, as "Cyrillic", or by this.
UNLISTED = "Latin"
# The commonest words of other languages in Latin letters. Model-labelled.
_FUNCTION_WORDS = {
    "de": words("""
        der die das den dem des und ist ich sie es nicht ein eine einen einem einer auf wir zu mit sich sind
        wird habe haben hat du er von bist dich mich mir dir aber auch noch sehr bitte danke kein keine wie
        wenn oder nur schon wo bei aus nach für ihr ihre ihnen wurde werden uns im in an am was so war will
    """),
    "nl": words("""
        de het een niet ik je van zijn dat jij bent wij voor maar naar heb hebt heeft mijn jouw uw en met op
        ook wordt te is in we was of
    """),
    "fr": words("""
        le la les et est un une pas vous nous que qui de des du il elle ne je suis tu au avec dans moi toi
        merci bonjour votre pour sur ce cette en à été mais on a
    """),
    "es": words("""
        el la los las y en por con un una del de que es eres muy pero como esta está este tu tus su sus te yo
        gracias hola para usted se le lo al ha no me a
    """),
    "pt": words("""
        o os um uma com em de da que não você voce sou meu seu sua muito para por foi é obrigado a do as no
    """),
    "it": words("""
        il lo la le gli un una che non sono sei molto di del della questo grazie per con è suo tuo e a in
    """),
    "tl": words("ang ng mga sa ako ikaw ka ko mo hindi naman talaga kang po siya niya na ay at"),
    "tr": words("bir ve bu sen seni benim senin bana için çok değil ile lütfen"),
}
LISTED = frozenset({"id", "en", *_FUNCTION_WORDS})
_WORD = re.compile(r"(?<![\w\\#&])[^\W\d_]+(?:'[a-z]+)?(?!\w)|[^\x00-\u0dff\W\d_]+")
_SCRIPTS = {"CJK": "Chinese", "HIRAGANA": "Japanese", "KATAKANA": "Japanese", "HANGUL": "Korean"}
_UNSPACED = {"Chinese", "Japanese", "Thai", "Lao", "Khmer", "Myanmar"}
_MOST_LETTERS = 2000
# A listed word has a whole vote, and one of two letters or of several languages has half. A word that
# only looks right, or that the model met in training, gives a hint.
_HINT = 0.3
_FEWEST_VOTES = 1.3
_LEAST_SHARE = 0.12
_FEWEST_UNLISTED_WORDS = 6


@dataclass(frozen=True)
class Votes:
    """What a text's distinct `words` say of its language.

    `familiar` of them gave the `own` votes, for the languages that were asked about. The rest gave `others`.
    """

    words: float
    familiar: float
    own: float
    others: Mapping[str, float]

    @property
    def rival(self) -> str | None:
        """The other language that the text is plainly in, if there is one."""
        best = max(self.others, key=self.others.__getitem__, default=None)
        if best is not None:
            fewest = max(1 if is_script(best) else _FEWEST_VOTES, _LEAST_SHARE * self.words)
            if self.others[best] >= fewest and self.others[best] > 2 * self.own:
                return best
        is_strange = self.familiar <= _LEAST_SHARE * self.words
        return UNLISTED if is_strange and self.words >= _FEWEST_UNLISTED_WORDS else None


def is_script(label: str) -> bool:
    """Whether a label names a writing system, such as "Cyrillic", and not a language."""
    return label != UNLISTED and not label.islower()


def count_votes(text: str, own: Collection[str] = (), vocabulary: Container[str] = ()) -> Votes:
    """A text's votes for the `own` languages and for others. `vocabulary` holds words met in the `own`."""
    count, familiar, for_own, others = 0.0, 0.0, 0.0, Counter[str]()
    for word in dict.fromkeys(_WORD.findall(without_addresses(text[:_MOST_LETTERS]).casefold())):
        size, labels = _labels(word)
        vote = max((weight for label, weight in labels.items() if label in own), default=0)
        if not vote and word in vocabulary and (UNLISTED in labels or max([0, *labels.values()]) <= _HINT):
            vote = _HINT
        count, familiar, for_own = count + size, familiar + size * bool(vote), for_own + vote
        others.update({label: weight for label, weight in labels.items() if weight > vote})
    return Votes(count, familiar, for_own, others)


def language_shares(frequencies: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Each label's share of a corpus, from the frequencies of its words that have a whole vote."""
    votes, total = Counter[str](), 0.0
    for word, frequency in frequencies:
        if _WORD.fullmatch(word):
            total += frequency
            labels = _labels(word)[1]
            votes.update({label: frequency for label in labels if labels[label] == 1 or is_script(label)})
    return {label: count / total for label, count in votes.items()}


@word_cache
def _labels(word: str) -> tuple[float, dict[str, float]]:
    """How many words it stands for, and its votes."""
    script = unicodedata.name(word[0], "LATIN").partition(" ")[0]
    if (script := _SCRIPTS.get(script, script.title())) != UNLISTED:
        size = len(word) / 2 if script in _UNSPACED else 1
        return size, {script: size if len(word) > 1 else 0.5}
    language, weight = word_language(word)
    codes = [code for code, listed in _FUNCTION_WORDS.items() if word in listed]
    if language and weight in (0.5, 1):
        codes.append(language)
    if codes:
        return 1, dict.fromkeys(codes, 1 if len(word) > 2 and len(codes) == 1 else 0.5)
    return 1, {language: _HINT} if language else {UNLISTED: 0.5} if weight else {}
