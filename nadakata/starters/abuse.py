"""Score Indonesian text by the abuse in it, and by what stands around each word."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from nadakata.starters.starter import Judgement
from nadakata.text import abuse_words as listed
from nadakata.text.matching import Match, Matcher, MatchKind, split_words
from nadakata.text.word_forms import indonesian_bases

# In log-odds, set by judgement and fitted to nothing. A word flags a text when it outweighs `_PLAIN_TEXT`.
_PLAIN_TEXT = -3.0
_GRAVE, _INSULT, _CURSE, _RUDE = 7.5, 6.5, 6.0, 1.5
_AIMED = 1.0
# Each further word counts for this much less, so that mild words never add up to a flag.
_FURTHER = 0.4
_NEARBY = 8
_CLAUSE_END = re.compile(r"(?<![,;:.!?])[,;:.!?]++(?:\s|$)")  # A long run is tried once, from its start.
_KINDS = {
    "grave": (*listed.OBSCENE, *listed.THREATS),
    "insult": (*listed.INSULTS, *listed.SLURS),
    "two-faced": listed.TWO_FACED,
    "if aimed": listed.IF_AIMED,
    "rude": listed.RUDE,
}
_KIND_OF = {entry: kind for kind, entries in reversed(_KINDS.items()) for entry in entries}
_ALWAYS_RUDE = frozenset(listed.RUDE)
_THREATS = frozenset(listed.THREATS)


def judge_abuse(text: str) -> Judgement:
    """The judgement of an Indonesian text, with each abusive word's share of the log-odds."""
    return _total(weigh_words(text), "id")


def abuse_in_other_language(text: str, language: str | None) -> Judgement:
    """A judgement by the words that can be nothing but Indonesian abuse, as in "you are so goblok"."""
    loosest = MatchKind.EXACT if language else MatchKind.MASKED
    sure = (found for found in weigh_words(text) if found[0].entry in listed.UNMISTAKABLE)
    return _total((found for found in sure if found[0].how <= loosest), language)


def unmask_english(word: str) -> str:
    """The swear word behind "f***" or "sh1t", which a classifier may not know. Others stay as they are."""
    found = _english().find([word])
    hidden = len(found) == 1 and found[0].how >= MatchKind.RESPELT and len(split_words(word)) == 1
    return found[0].entry + ("ing" if found[0].said.endswith(("ing", "in")) else "") if hidden else word


def _total(weighed: Iterable[tuple[Match, float]], language: str | None) -> Judgement:
    weights: dict[str, float] = {}
    for match, weight in weighed:
        weights[match.said] = max(weight, weights.get(match.said, 0))
    ranked = sorted(filter(weights.get, weights), key=lambda said: -weights[said])
    attributions = {f'"{said}"': weights[said] * _FURTHER**rank for rank, said in enumerate(ranked)}
    return Judgement(_PLAIN_TEXT + sum(attributions.values()), language, attributions)


def weigh_words(text: str) -> Iterator[tuple[Match, float]]:
    """Each listed word of an Indonesian text, with its log-odds there: 0 where it is harmless."""
    clauses = [split_words(clause) for clause in _CLAUSE_END.split(text)]
    everything, start = [word for words in clauses for word in words], 0
    for words in clauses:
        for match in _indonesian().find(words):
            nearby = everything[max(0, start + match.first - _NEARBY) : start + match.end + _NEARBY]
            yield match, _weigh(match, words, nearby)
        for match in _borrowed().find(words):
            yield match, _INSULT
        start += len(words)


def _weigh(match: Match, clause: list[str], nearby: list[str]) -> float:
    kind = _KIND_OF[match.entry]
    before, after = clause[max(0, match.first - 4) : match.first], clause[match.end : match.end + 2]
    if (kind != "grave" or match.entry in _THREATS) and _is_negated(before):
        return 0
    if kind == "insult" and _is_self_blame(before, after):
        return _RUDE
    aimed = _is_aimed(before, after) or match.entry.rpartition(" ")[2] in listed.YOU
    if kind in ("grave", "insult"):
        return (_GRAVE if kind == "grave" else _INSULT) + _AIMED * aimed
    if kind == "two-faced":
        # Nobody masks or respells the name of a pet.
        called = (
            match.how > MatchKind.INFLECTED or len(clause) == 1 or not listed.AIMING.isdisjoint(before[-1:])
        )
        if not called and _is_literal(match, before, after, nearby, aimed=aimed):
            return 0
        return _CURSE + _AIMED * aimed
    # Name-calling ends its clause. "Sampah kamu sudah diambil" is about someone's rubbish.
    ends = all(word in listed.CLOSING or word in listed.YOU for word in after) or before == ["dasar"]
    if kind == "if aimed" and aimed and ends and match.how != MatchKind.INFLECTED:
        return _CURSE
    return _RUDE if match.entry in _ALWAYS_RUDE else 0


def _is_negated(before: list[str]) -> bool:
    earlier, nearest = ["", "", *(word for word in before if word not in listed.NEGATED_THROUGH)][-2:]
    return nearest in listed.NEGATIONS and earlier not in listed.BEFORE_A_TAG


def _is_self_blame(before: list[str], after: list[str]) -> bool:
    """Whether "I" is the subject. After a verb it is the object, and the insult is the listener's."""
    earlier, nearest = ["", "", *(word for word in before if word not in listed.LIKE)][-2:]
    is_subject = nearest in listed.ME and (not earlier or earlier in listed.APOLOGIES)
    return is_subject and listed.YOU.isdisjoint(after[:1])


def _is_aimed(before: list[str], after: list[str]) -> bool:
    nearest = next((word for word in reversed(before) if word not in listed.LIKE), None)
    return nearest in listed.YOU or nearest in listed.AIMING or not listed.YOU.isdisjoint(after[:1])


def _is_literal(match: Match, before: list[str], after: list[str], nearby: list[str], *, aimed: bool) -> bool:
    owned = match.said.endswith(("nya", "ku", "mu")) or not listed.OWNERS.isdisjoint(after[:1])
    owned = owned or not listed.POINTING.isdisjoint(before[-1:])
    cues = sum(not listed.LITERAL.isdisjoint((word, *indonesian_bases(word))) for word in nearby)
    return cues >= 2 if aimed and len(after) < 2 else owned or cues >= 1


@cache
def _indonesian() -> Matcher:
    return Matcher([entry for kind in _KINDS.values() for entry in kind], "id", allow=listed.HARMLESS)


@cache
def _borrowed() -> Matcher:
    return Matcher(listed.BORROWED, "en")


@cache
def _english() -> Matcher:
    return Matcher(listed.ENGLISH_SWEARING, "en")
