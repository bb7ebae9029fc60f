"""The decisions around the decoder that need no model."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadakata.asr import doubts
from nadakata.asr.hints import Hints, respell
from nadakata.asr.languages import settle_languages, weigh_languages
from nadakata.asr.loops import loop_start
from nadakata.asr.recognizer import Request
from nadakata.asr.search import Hypothesis
from nadakata.asr.token_times import share_frames
from nadakata.asr.vocabulary import Vocabulary
from nadakata.asr.word_times import time_words
from nadakata.core.audio import Audio
from nadakata.pretrained.checkpoint import find_checkpoint


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(find_checkpoint("openai/whisper-tiny"))


def test_a_loop_is_cut_to_one_round_and_speech_that_repeats_is_not():
    assert loop_start([7, 8] + [1, 2, 3, 4] * 8) == 6
    assert loop_start([*range(40), *[1, 2] * 6]) is None
    assert loop_start([*range(20)] * 2) is None


def test_malay_counts_for_indonesian_only_when_ruled_out():
    heard = {"ms": 0.6, "en": 0.3, "id": 0.1}
    assert weigh_languages(heard, ("id", "en")) == pytest.approx({"id": 0.7, "en": 0.3})
    assert weigh_languages(heard, ("id", "ms", "en")) == pytest.approx(heard)


def test_a_window_keeps_its_own_language_only_when_long_and_plain():
    windows = [
        ({"id": 0.99}, 28),
        ({"en": 0.95}, 1),
        ({"en": 0.6, "id": 0.4}, 9),
        ({"ms": 0.95}, 5),
        ({"en": 0.98}, 6),
    ]
    assert settle_languages(windows) == ["id", "id", "id", "id", "en"]


@given(st.integers(1, 4), st.integers(0, 4), st.integers(0, 1000))
def test_frames_are_shared_out_as_the_best_of_all_ways(tokens, spare, seed):
    scores = np.random.default_rng(seed).normal(size=(tokens, tokens + spare))
    ways = [[0, *cuts, tokens + spare] for cuts in combinations(range(1, tokens + spare), tokens - 1)]
    best = max(
        ways, key=lambda way: sum(row[a:b].sum() for row, (a, b) in zip(scores, pairwise(way), strict=True))
    )
    assert share_frames(scores) == best


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('He said, "pay Rp1.500.000 - now!"', ["He", "said,", '"pay', "Rp1.500.000", '- now!"']),
        ("Größe über 50 %", ["Größe", "über", "50 %"]),
        ("நான் வருகிறேன்", ["நான்", "வருகிறேன்"]),
        ("<|endoftext|> stays", ["<|endoftext|>", "stays"]),
    ],
)
def test_tokens_are_grouped_into_words(vocabulary, text, words):
    assert [word for word, _, _ in vocabulary.words(vocabulary.encode(text))] == words


def test_scripts_without_spaces_get_several_whole_words(vocabulary):
    words = [word for word, _, _ in vocabulary.words(vocabulary.encode("我明天还钱给你。"))]
    assert "".join(words) == "我明天还钱给你。"
    assert len(words) > 3


@given(st.text(max_size=40), st.integers(1, 30_000), st.integers(0, 1000))
def test_word_times_are_in_order_and_inside_the_clip_whatever_the_attention(vocabulary, text, length, seed):
    rng, tokens = np.random.default_rng(seed), vocabulary.encode(text)
    audio = Audio(rng.normal(size=length).astype(np.float32) * (seed % 2), start=5.0)
    attention = list(rng.random((len(tokens) + 1, -(-length // 320))) ** 9)
    words = time_words(
        Hypothesis({}, 0, tokens, [-1.0] * len(attention), attention), vocabulary, Request(audio)
    )
    assert "".join("".join(word.text for word in words).split()) == "".join(text.split())
    assert all(5 <= word.start < word.end <= audio.end + 1e-9 for word in words)
    assert all(one.end <= other.start + 1e-9 for one, other in pairwise(words))


@pytest.mark.parametrize(
    ("seconds", "lost"),
    [
        (np.arange(0.5, 10, 0.5), False),
        ([*np.arange(0.5, 5, 0.5), 0.1, *np.arange(5, 10, 0.5)], False),
        ([*np.arange(0.5, 10, 0.5), 0.5, 1, 1.5], True),
        (np.arange(0.5, 6, 0.5), True),
        (np.arange(4, 10, 0.5), True),
    ],
    ids=["steady", "one stray token", "starts again", "stops early", "starts late"],
)
def test_losing_the_place_is_seen_in_the_attention(seconds, lost):
    attention = [np.arange(500) == round(second * 50) for second in [*seconds, 9.9]]
    request = Request(Audio(np.zeros(160_000, np.float32)), speech=np.ones(312, np.float32))
    assert doubts.lost_its_place(Hypothesis({}, 0, attention=attention), request) == lost


def test_a_no_speech_token_that_never_fires_is_no_witness():
    guess = Hypothesis({}, no_speech=0.0, log_probs=[-1.2])
    request = Request(Audio(np.zeros(512, np.float32)), speech=np.array([0.85], np.float32))
    assert doubts.is_speech(guess, request, hears_silence=True)
    assert not doubts.is_speech(guess, request, hears_silence=False)


@pytest.mark.parametrize(
    ("heard", "hinted", "kept"),
    [
        ("Bayar ke kredit vo, ya.", "bayar ke Kredivo ya", "Bayar ke Kredivo, ya."),
        ("Pakai ada kami.", "Pakai AdaKami.", "Pakai AdaKami."),
        ("What the f***!", "What the fuck", "What the fuck!"),
        ("Selamat pagi.", "Selamat pagi Kredivo.", "Selamat pagi."),
        ("Selamat pagi.", "Selamat Kredivo.", "Selamat pagi."),
        ("Ke kredivu atau ada kamu sekarang.", "Kredivo, AdaKami.", "Ke Kredivo atau AdaKami sekarang."),
        ("Ini dari bank central pak.", "Ini dari Bank Sentral pak.", "Ini dari Bank Sentral pak."),
        ("Selamat pagi.", "Selamat padi.", "Selamat pagi."),
    ],
)
def test_hints_respell_but_never_add(vocabulary, heard, hinted, kept):
    assert (
        respell(
            heard,
            Hints(["Kredivo", "AdaKami", "Bank Sentral", "fuck"], vocabulary).respellings(heard, hinted),
        )
        == kept
    )


def test_of_thousands_of_hints_the_likest_ends_the_context(vocabulary):
    hints = Hints([*(f"name{n}" for n in range(3000)), "Kredivo"], vocabulary)
    assert vocabulary.decode(hints.context("bayar kredit vo")).endswith(" Kredivo,")
    assert hints.context("zzz") == ()
