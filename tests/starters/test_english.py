"""The `toxic` starter on its real English classifier."""

import pytest

from nadakata.core.transcript import Transcript
from nadakata.starters.starter import ENGLISH_CLASSIFIER, Starter
from tests.starters.judging import judgements

FILLER = "The weather is fine and we walk to the market. " * 12


def judge(texts, language="en", classifier=None, **options):
    transcripts = [Transcript(text, language) for text in texts]
    return judgements(Starter(name="toxic", classifier=classifier), transcripts, **options)


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("You are a complete idiot.", "idiot"),
        ("F*** this bank!", "f***"),
        ("I know where you live and I will hurt your family", "hurt"),
        ("Thanks for nothing, goblok", "goblok"),
        (f"{FILLER} You worthless moron. {FILLER}", "moron"),
    ],
)
def test_abuse_is_flagged_with_its_word(text, word):
    (verdict,) = judge([text])
    assert verdict.flagged
    assert word in max(verdict.attributions, key=verdict.attributions.get)


def test_plain_talk_is_clean():
    rule = judge(["Thanks for calling, have a nice day.", "I do tai chi at ASU.", FILLER])
    assert [(verdict.log_odds < 0, verdict.attributions) for verdict in rule] == [(True, {})] * 3


def test_the_same_alone_in_a_batch_and_from_the_cache(monkeypatch):
    texts = ["Shut up and pay me", "Good morning to you", "What a load of crap this whole thing is"]
    together = judge(texts)
    alone = [judge([text], cache=False)[0].log_odds for text in texts]
    assert alone == pytest.approx([verdict.log_odds for verdict in together], abs=1e-3)
    monkeypatch.setattr("nadakata.starters.classifier._load", None)
    assert judge(texts) == together


def test_a_named_classifier_covers_other_languages():
    assert judge(["Du Idiot"], "de")[0].log_odds is None
    assert judge(["Du Idiot"], "de", ENGLISH_CLASSIFIER)[0].flagged
