"""Which written words, and which guesses, become cuts."""

import pytest

from nadakata.censoring.cuts import widened
from nadakata.censoring.words import LANGUAGES, ListedWords, built_in
from nadakata.core.transcript import KeywordHit, Segment, Word


def cut(text, language="en", own=(), allow=(), keyword_hits=(), threshold=0.5):
    """What was heard at each cut. Word n lasts from second n to n + 1, and rivals are (phrase, n, odds)."""
    words = tuple(Word(word, at, at + 1, 0.9) for at, word in enumerate(text.split()))
    guesses = tuple(KeywordHit(phrase, words[at].text, at, at + 1, odds) for phrase, at, odds in keyword_hits)
    listed = ListedWords(own, allow, builtin=not own, threshold=threshold)
    cuts = listed.cuts(Segment(text, 0, len(words), None, words, language, guesses))
    return [one.heard for one in sorted({one.start: one for one in cuts}.values(), key=lambda one: one.start)]


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("What the f*** is this sh*t, you bastards?", "en", ["f***", "sh*t,", "bastards?"]),
        (
            "Abso-fucking-lutely a shitstorm, he's pissing me off",
            "en",
            ["Abso-fucking-lutely", "shitstorm,", "pissing"],
        ),
        ("Dasar bangsat, gobloknya kamu, fuck", "id", ["bangsat,", "gobloknya", "fuck"]),
        ("He shouted bangsat at me", "en", ["bangsat"]),
        ("You dick. Dick!", "en", ["dick.", "Dick!"]),
    ],
)
def test_inflected_masked_and_borrowed_swear_words_are_cut(text, language, expected):
    assert cut(text, language) == expected


@pytest.mark.parametrize(
    ("text", "language"),
    [
        (
            "I assume the class in Scunthorpe will pass, assess cocktails and read Dickens as Pissarro did",
            "en",
        ),
        ("Shiitake, shitake, a mishit, a peacock, titles, spices, Niger, hello, the dam, bass, scrap", "en"),
        ("We met Dick, who cocked his head, read Moby Dick and did tai chi at ASU", "en"),
        ("Tolong kontrol pantai, santai, bangsa, asuransi, memekik, bajing, anjing laut, daging babi", "id"),
        ("Adik mengintai partai, bang, asuh, titip, begitu, perekat, menjalang, sial", "id"),
    ],
)
def test_no_part_of_an_innocent_word_is_cut(text, language):
    assert cut(text, language) == []


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_built_in_entry_finds_itself_and_every_harmless_one_is_kept(language):
    assert [word for word in built_in(language).words if not cut(word, language)] == []
    assert [word for word in built_in(language).harmless if cut(word, language)] == []


def test_a_users_list_takes_phrases_and_replaces_the_built_in():
    assert cut("Shit, the Project Falcons left the project", own=["project falcon"]) == ["Project Falcons"]
    assert cut("Das ist Scheiße.", "de", own=["scheiße"]) == ["Scheiße."]


def test_allowed_words_are_neither_cut_nor_guessed():
    assert cut("damn this fucking shitstorm", allow=["damn", "shitstorm"]) == ["fucking"]
    assert cut("you bastards, wankers", allow=["bastards", "wanker"]) == []
    assert cut("a sheet", keyword_hits=[("shit", 1, 2)]) == ["sheet"]
    assert cut("a sheet", keyword_hits=[("shit", 1, 2)], allow=["sheet"]) == []
    assert cut("a sheet", keyword_hits=[("shit", 1, 2)], allow=["shit"]) == []


def test_a_guess_needs_its_own_language_and_enough_confidence():
    assert cut("a sheet", keyword_hits=[("shit", 1, -1)]) == []
    assert cut("a sheet", keyword_hits=[("shit", 1, -1)], threshold=0.2) == ["sheet"]
    assert cut("a sheet", keyword_hits=[("shit", 1, 50)], threshold=1) == []
    assert cut("in control", keyword_hits=[("kontol", 1, 4)]) == []
    assert cut("di kontrol", "id", keyword_hits=[("kontol", 1, 2)]) == []
    assert cut("dasar bangsaq", "id", keyword_hits=[("bangsat", 1, 2)]) == ["bangsaq"]


def test_a_cut_reaches_far_into_a_pause_and_little_into_a_word():
    words = [Word("a", 0.05, 1, 1), Word("b", 1, 2, 1), Word("c", 3, 4, 1)]
    start, end = widened(1, 2, words)
    assert 0.9 < start < 1 and 2.1 < end < 2.3
    assert widened(0.05, 1, words)[0] == 0
