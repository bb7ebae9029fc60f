"""Keyword spotting for phrases that Whisper is reluctant to write, such as swear words.

Each phrase is tried in place of the written words that sound like it, and is followed by the same next word.
Where the sentence explains what was written, as "the ship sailed" does, the phrase is far less likely. Where
Whisper could hardly tell, the phrase gets the benefit of the doubt.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex
from rapidfuzz import process
from rapidfuzz.distance import Indel

from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper.decoding import Hypothesis
from nadakata.asr.whisper.token_tree import Tokens, TokenTree
from nadakata.asr.whisper.vocabulary import WhisperVocabulary
from nadakata.core.letters import letters_of
from nadakata.core.transcript import KeywordHit, Word

_LEAST_LIKENESS = 0.6
_MORE_WORDS = 2  # Than its own, that a phrase may have been transcribed as.
# In nats: what a phrase is granted if it sounds just like the written words, and loses if not at all.
_BENEFIT, _UNLIKE = 5.0, 6.0
_LEAST_ODDS = -3.0
# A strange name is unlikely however it is spelt, which is no evidence for a phrase that is unlikely too.
_NATS_A_LETTER = 1.0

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


@dataclass(frozen=True)
class _Substitution:
    """`spelling` for the `words`, whose tokens are `replaced`. The tokens `after` them stay."""

    phrase: str
    spelling: Tokens
    words: slice
    replaced: slice
    after: slice
    benefit: float


def spot_keywords(
    tree: TokenTree,
    vocabulary: WhisperVocabulary,
    request: AsrRequest,
    hypothesis: Hypothesis,
    words: Sequence[Word],
) -> tuple[KeywordHit, ...]:
    """The request's keywords that may have been said, among the hypothesis's own `words`.

    Hits may overlap, since whoever asked may rule some out.
    """
    prompt, text = tuple(vocabulary.prompt(hypothesis.language)), (*hypothesis.tokens, vocabulary.end)
    room = tree.longest - len(prompt)
    changes = [
        change
        for change in _substitutions(vocabulary, hypothesis.tokens, request.keywords)
        if change.after.stop + len(change.spelling) <= room
    ]
    if not changes:
        return ()
    reach = max(change.after.stop for change in changes)
    openings = [(prompt + text[: change.replaced.start], change.spelling[:1]) for change in changes]
    written, *opened = tree.log_probs([(prompt, text[:reach]), *openings])

    def odds(change: _Substitution, log_probs: Sequence[float]) -> float:
        own = max(sum(written[change.replaced]), -_NATS_A_LETTER * len(change.phrase))
        return sum(log_probs) - own - sum(written[change.after]) + change.benefit

    # Further tokens can only lower the odds, and the first rules out nearly every trial.
    changes = [
        change for change, first in zip(changes, opened, strict=True) if odds(change, first) >= _LEAST_ODDS
    ]
    wholes = [
        (prompt + text[: change.replaced.start], change.spelling + text[change.after]) for change in changes
    ]
    scored = [(odds(*pair), pair[0]) for pair in zip(changes, tree.log_probs(wholes), strict=True)]
    best = {}
    for score, change in sorted(scored, key=lambda pair: pair[0]):
        run = words[change.words]
        if score >= _LEAST_ODDS:
            heard = " ".join(word.text for word in run)
            key = (change.words.start, change.words.stop, change.phrase)
            best[key] = KeywordHit(change.phrase, heard, run[0].start, run[-1].end, score)
    return tuple(best[key] for key in sorted(best))


def _substitutions(
    vocabulary: WhisperVocabulary, tokens: Sequence[int], phrases: Sequence[str]
) -> Iterator[_Substitution]:
    words = vocabulary.words(tokens)
    longest = max(len(phrase.split()) for phrase in phrases) + _MORE_WORDS
    runs = [slice(a, b) for a in range(len(words)) for b in range(a + 1, min(a + longest, len(words)) + 1)]
    texts = [" ".join(text for text, _, _ in words[run]) for run in runs]
    alike = phonetic_similarity(texts, phrases)
    for row, column in np.argwhere(alike >= _LEAST_LIKENESS).tolist():
        run, phrase = runs[row], phrases[column]
        if letters_of(phrase) in letters_of(texts[row]):
            continue  # It was written already, or is only a part of what was: "pass".
        first, end = words[run][0][1], words[run][-1][2]
        after = end + 1
        while end > first + 1 and not letters_of(vocabulary.decode(tokens[end - 1 : end])):
            end -= 1
        benefit = _BENEFIT - _UNLIKE * (1 - float(alike[row, column]))
        for spelling in dict.fromkeys([phrase, phrase.lower(), phrase.capitalize()]):
            spelt = tuple(vocabulary.encode(spelling))
            yield _Substitution(phrase, spelt, run, slice(first, end), slice(end, after), benefit)


def phonetic_similarity(these: Sequence[str], those: Sequence[str]) -> np.ndarray:
    """How alike every pair of spellings sounds, from 0 to 1, in languages of the Latin alphabet.

    Vowels all count as one, and a consonant's voiced or voiceless twin counts as half of it.
    """
    sounds = [[_phonetic_key(text) for text in texts] for texts in (these, those)]
    return process.cdist(*sounds, scorer=Indel.normalized_similarity)


@lru_cache(maxsize=1 << 15)
def _phonetic_key(text: str) -> str:
    sounds = letters_of(text)
    for pattern, sound in _SPELLINGS:
        sounds = pattern.sub(sound, sounds)
    return "".join(sound + sound.translate(_VOICELESS).swapcase() for sound in sounds.lower())
