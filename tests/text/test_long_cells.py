"""Any string is read, and in linear time: in quadratic time, one of the long cells would take minutes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadakata.starters.abuse import abuse_in_other_language, judge_abuse, unmask_english
from nadakata.starters.scam import judge_scam
from nadakata.text import matching
from nadakata.text.language_id.for_starters import language_to_judge, without_addresses
from nadakata.text.tokens import tokenize

BITS = "a b4bi f*** kirim pin 1 0 . , ! * @ $ - ' ( rp juta half koma & amp; 2 \u0301 \u0316 ½ ٣ 笨 😀"


def read_every_way(text):
    for language in ("id", "en"):
        assert all(0 <= token.start < token.end <= len(text) for token in tokenize(text, language))
    words = without_addresses(text)
    assert language_to_judge(words, None) in ("id", "en", None)
    assert -3 <= judge_abuse(words).log_odds < 20
    assert all(name.partition(': "')[2] for name in judge_scam(text).attributions)


@given(st.text() | st.lists(st.sampled_from([*BITS.split(), " ", " ", "\n", "\0", "\ud800"])).map("".join))
def test_any_string_is_read(text):
    read_every_way(text)
    assert abuse_in_other_language(text, None).log_odds >= -3
    assert all(map(unmask_english, text.split()))


@pytest.mark.parametrize(
    ("run", "length"),
    [
        *((run, 1_000_000) for run in ("a", "ha")),
        *((run, 200_000) for run in (".", "*", "a#", "\u0301\u0316")),
        *((run, 30_000) for run in ("7", "1,", "satu koma ")),
    ],
)
def test_a_long_run_is_read(run, length):
    read_every_way(f"kamu a{run * (length // len(run))}b1 .")


def test_each_match_is_held_against_one_allowed_phrase(monkeypatch):
    calls, excuses = [], matching._excuses
    monkeypatch.setattr(matching, "_excuses", lambda *pair: calls.append(pair) or excuses(*pair))
    found = matching.Matcher(["tai"], "id", allow=["tai lalat"]).find(["tai", "lalat", "tai"] * 100)
    assert [match.first for match in found] == list(range(2, 300, 3))
    assert len(calls) == 200


def test_texts_without_spaces_are_not_remembered():
    before = matching._recent_parts.cache_info().misses
    assert len(matching.split_words("你这个笨蛋" * 20)) == 100
    assert matching._recent_parts.cache_info().misses == before
