"""Phrases in speech, as a recognizer writes it."""

import pytest

from nadakata.categories.files import Category
from nadakata.categories.phrases import PhraseFinder
from nadakata.extraction.alignment import pieces_of

NOTICE = "this call may be recorded for quality and training purposes"


def found(phrase, text, language=None, **keys):
    words, finder = pieces_of(text), PhraseFinder({"one": Category(phrases=(phrase,), **keys)})
    matches = sorted((match for _, match in finder.find(words, language)), key=lambda match: -match.score)
    return "".join(words[matches[0].first : matches[0].end]).strip() if matches else None


@pytest.mark.parametrize(
    ("phrase", "heard"),
    [
        ("selamat pagi", "Selamat, PAGI!"),
        ("selamat pagi", "slamat pagi"),
        ("selamat pagi", "salamat bagi"),
        ("selamat pagi", "selamat eh pagi"),
        ("selamat siang", "selamat siyang"),
        ("terima kasih", "terimakasih"),
        ("terima kasih", "trima kasi"),
        ("assalamualaikum", "asalamu alaikum"),
        ("jatuh tempo", "jatoh temponya"),
        ("tidak bisa bayar", "nggak bisa bayar"),
        ("tiga puluh hari", "30 hari"),
        ("I will pay", "I'll pay"),
        ("late fee", "late fees"),
        ("good morning", "good mornin"),
        ("Harper Valley", "Harbor Valley"),
        ("thank you for calling", "thank you for caling"),
        (NOTICE, "this call maybe recorded for quality and trading purposes"),
        (NOTICE, "this call may be recorded for quality training purposes"),
    ],
)
def test_a_misheard_phrase_is_found_in_its_place(phrase, heard):
    assert found(phrase, f"Okay, {heard} Budi") == heard


@pytest.mark.parametrize(
    ("phrase", "said", "language"),
    [
        ("selamat pagi", "selamat siang pak", "id"),
        ("selamat pagi", "selamat lagi ya", "id"),
        ("selamat malam", "selamat makan", "id"),
        ("sudah bayar", "saya susah bayar", "id"),
        ("saya bisa bayar besok", "saya tak bisa bayar besok", "id"),
        ("bayar dalam dua hari kerja", "bayar dalam tiga hari kerja", "id"),
        ("halo", "kalau begitu hal itu", "id"),
        ("I can pay today", "I can't pay today", "en"),
        ("I will pay", "I will say that", "en"),
        ("good morning", "good evening", "en"),
        ("hi", "this is high", "en"),
    ],
)
def test_other_words_are_not_taken_for_it(phrase, said, language):
    assert found(phrase, said, language) is None


def test_a_phrase_inside_a_not_example_does_not_count():
    keys = {"not_examples": ("belum lunas",)}
    assert found("lunas", "itu belum lunas pak", **keys) is None
    assert found("lunas", "yang itu belum lunas, yang ini Lunas.", **keys) == "Lunas."


def test_a_script_without_spaces():
    assert found("早上好", "先生早上好吗", "zh") == "早上好"
