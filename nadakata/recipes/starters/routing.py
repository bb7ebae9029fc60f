"""Hand each transcript to the rules or the classifier of its language."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from nadakata.core.options import Options
from nadakata.core.transcript import Transcript
from nadakata.recipes.starters.abuse import abuse_in_other_language, judge_abuse, unmask_english
from nadakata.recipes.starters.judgement import Judgement
from nadakata.recipes.starters.languages import language_to_judge, without_addresses
from nadakata.recipes.starters.part import ENGLISH_CLASSIFIER, Starter
from nadakata.recipes.starters.scam import judge_scam

if TYPE_CHECKING:
    from nadakata.pretrained.checkpoint import Checkpoint

_NOTHING_SAID = -7.0


def judge(
    starter: Starter, transcripts: Sequence[Transcript], options: Options, pinned: "Mapping[str, Checkpoint]"
) -> list[Judgement]:
    distinct = list(dict.fromkeys((transcript.text, transcript.language) for transcript in transcripts))
    found: dict[tuple[str, str | None], Judgement] = {}
    waiting: dict[str, dict[tuple[str, str | None], str]] = defaultdict(dict)
    for key in distinct:
        text, stated = key
        words = without_addresses(text)
        language = language_to_judge(words, stated)
        if not _says_something(starter, text, words):
            found[key] = Judgement(_NOTHING_SAID, language)
            continue
        if starter.name == "scam-id":
            ruled = judge_scam(text)
        else:
            ruled = judge_abuse(words) if language == "id" else abuse_in_other_language(words, language)
        # Indonesian inside another language can flag a text, but its absence clears none.
        found[key] = ruled if language == "id" or ruled.flagged else Judgement(None, language)
        if name := _classifier(starter, language):
            waiting[name][key] = words
    for name, texts in waiting.items():
        from nadakata.recipes.starters.classified import classify

        respell = unmask_english if name == ENGLISH_CLASSIFIER else None
        verdicts = classify(name, list(texts.values()), options, respell, pinned.get(name))
        for key, verdict in zip(texts, verdicts, strict=True):
            found[key] = _joined(found[key], *verdict)
    return [found[transcript.text, transcript.language] for transcript in transcripts]


def classifiers(starter: Starter, transcripts: Sequence[Transcript]) -> set[str]:
    used: set[str] = set()
    for text, stated in {(transcript.text, transcript.language) for transcript in transcripts}:
        words = without_addresses(text)
        name = _classifier(starter, language_to_judge(words, stated))
        if name and _says_something(starter, text, words):
            used.add(name)
        if used.issuperset(starter.models):
            break
    return used


def _says_something(starter: Starter, text: str, words: str) -> bool:
    return any(map(str.isalpha, words if starter.name == "toxic" else text))


def _classifier(starter: Starter, language: str | None) -> str | None:
    if starter.name == "toxic" and language == "en":
        return ENGLISH_CLASSIFIER
    return starter.classifier if language != "id" else None


def _joined(ruled: Judgement, log_odds: float, effects: dict[str, float]) -> Judgement:
    if ruled.log_odds is not None:
        log_odds = max(log_odds, ruled.log_odds)
    return Judgement(log_odds, ruled.language, effects | ruled.effects)
