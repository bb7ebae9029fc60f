"""Keyword spotting for phrases that Whisper is reluctant to write, such as swear words.

Each phrase is tried in place of the written words that sound like it, and is followed by the same next word.
Where the sentence explains what was written, as "the ship sailed" does, the phrase is far less likely. Where
Whisper could hardly tell, the phrase gets the benefit of the doubt.

The rivals that were kept for each written token rule out nearly every trial, so that few windows of an
earlier transcription have to be encoded again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import regex
from rapidfuzz import process
from rapidfuzz.distance import Indel

from nadakata.asr.recognizer import Decoding
from nadakata.asr.whisper.token_tree import Tokens, TokenTree
from nadakata.asr.whisper.vocabulary import WhisperVocabulary
from nadakata.core.letters import letters_of
from nadakata.core.transcript import Keyword, KeywordHit, Segment

_LEAST_LIKENESS = 0.6
_MORE_WORDS = 2  # Than its own, that a phrase may have been transcribed as.
# In nats: what a phrase is granted if it sounds just like the written words, and loses if not at all.
_BENEFIT, _UNLIKE = 5.0, 6.0
# The rivals' log probabilities are rounded, and the token tree's differ a little from them.
_SLACK = 0.25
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
class Trial:
    """A keyword's `spelling` for the `words`, whose tokens are `replaced`. The tokens `after` them stay."""

    keyword: Keyword
    spelling: Tokens
    words: slice
    replaced: slice
    after: slice
    benefit: float

    def odds(self, log_prob: float, written: Sequence[float]) -> float:
        """Its odds against the `written` tokens' log probabilities, if it has this one with those `after`."""
        own = max(sum(written[self.replaced]), -_NATS_A_LETTER * len(self.keyword.text))
        return log_prob - own - sum(written[self.after]) + self.benefit


def open_trials(
    vocabulary: WhisperVocabulary, decoding: Decoding, language: str | None, keywords: Sequence[Keyword]
) -> list[Trial]:
    """The trials that their first token does not rule out. Further tokens can only lower the odds."""

    def most_odds(trial: Trial) -> float:
        at = trial.replaced.start
        ranks = np.flatnonzero(decoding.rivals[at] == trial.spelling[0])
        first = float(decoding.rival_log_probs[at, ranks[0] if len(ranks) else -1])
        return trial.odds(first + _SLACK, decoding.log_probs)

    own = [one for one in keywords if one.language in ("", language)]
    trials = _trials(vocabulary, decoding.tokens, own) if own else ()
    return [trial for trial in trials if decoding.was_padded or most_odds(trial) >= trial.keyword.least_odds]


def keyword_hits(
    tree: TokenTree,
    vocabulary: WhisperVocabulary,
    segment: Segment,
    tokens: Sequence[int],
    trials: Sequence[Trial],
) -> tuple[KeywordHit, ...]:
    """The keywords that may have been said, among the words of a segment that was written with `tokens`.

    Hits may overlap, since whoever asked may rule some out.
    """
    prompt, text = tuple(vocabulary.prompt(segment.language or "")), (*tokens, vocabulary.end)
    trials = [one for one in trials if len(prompt) + one.after.stop + len(one.spelling) <= tree.longest]
    if not trials:
        return ()
    reach = max(one.after.stop for one in trials)
    openings = [(prompt + text[: one.replaced.start], one.spelling[:1]) for one in trials]
    written, *opened = tree.log_probs([(prompt, text[:reach]), *openings])
    trials = [
        one
        for one, (first,) in zip(trials, opened, strict=True)
        if one.odds(first, written) >= one.keyword.least_odds
    ]
    wholes = tree.log_probs(
        [(prompt + text[: one.replaced.start], one.spelling + text[one.after]) for one in trials]
    )
    scored = [(one.odds(sum(whole), written), one) for one, whole in zip(trials, wholes, strict=True)]
    best = {}
    for odds, one in sorted(scored, key=lambda pair: pair[0]):
        run, phrase = segment.words[one.words], one.keyword.text
        if odds >= one.keyword.least_odds:
            heard = " ".join(word.text for word in run)
            key = (one.words.start, one.words.stop, phrase)
            best[key] = KeywordHit(phrase, heard, run[0].start, run[-1].end, odds)
    return tuple(best[key] for key in sorted(best))


def _trials(
    vocabulary: WhisperVocabulary, tokens: Sequence[int], keywords: Sequence[Keyword]
) -> Iterator[Trial]:
    words, phrases = vocabulary.words(tokens), [one.text for one in keywords]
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
        for spelling in _spellings(vocabulary, phrase):
            yield Trial(keywords[column], spelling, run, slice(first, end), slice(end, after), benefit)


@lru_cache(maxsize=1 << 12)
def _spellings(vocabulary: WhisperVocabulary, phrase: str) -> list[Tokens]:
    cases = dict.fromkeys([phrase, phrase.lower(), phrase.capitalize()])
    return [tuple(vocabulary.encode(one)) for one in cases]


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
