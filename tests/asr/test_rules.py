"""The decisions around the decoder that need no model."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper import hallucinations
from nadakata.asr.whisper.decoding import Hypothesis, loop_start
from nadakata.asr.whisper.hints import Hints, respell
from nadakata.asr.whisper.languages import Detection, candidate_languages, recording_language, weigh_languages
from nadakata.asr.whisper.omissions import adds_words, divide, fills_a_gap
from nadakata.asr.whisper.vocabulary import WhisperVocabulary
from nadakata.asr.whisper.word_times import monotonic_alignment, time_words
from nadakata.core.audio import Audio
from nadakata.core.transcript import Word
from nadakata.pretrained.checkpoint import find_checkpoint


@pytest.fixture(scope="module")
def vocabulary():
    return WhisperVocabulary(find_checkpoint("openai/whisper-tiny"))


def test_a_loop_is_cut_to_one_round_and_speech_that_repeats_is_not():
    assert loop_start([7, 8] + [1, 2, 3, 4] * 8) == 6
    assert loop_start([*range(40), *[1, 2] * 6]) is None
    assert loop_start([*range(20)] * 2) is None


def test_malay_counts_for_indonesian_only_when_ruled_out():
    heard = {"ms": 0.6, "en": 0.3, "id": 0.1}
    assert weigh_languages(heard, ("id", "en")) == pytest.approx({"id": 0.7, "en": 0.3})
    assert weigh_languages(heard, ("id", "ms", "en")) == pytest.approx(heard)


def detection(seconds, allowed=(), **heard):
    return Detection(dict.fromkeys(["id", "en", "ms", "ja"], 1e-4) | heard, seconds, allowed)


def test_only_sure_windows_tell_a_recordings_language_among_listed_ones():
    words = [detection(0.5, ("id", "en"), en=0.6, id=0.05)] * 20
    assert recording_language(words) is None
    assert recording_language([*words, detection(2, ("id", "en"), id=0.7, ms=0.25)]) == "id"
    assert recording_language([detection(0.5, ja=0.6)]) == "ja"


@pytest.mark.parametrize(
    ("window", "prior", "candidates"),
    [
        (detection(0.4, ("id", "en"), en=0.3, id=0.1), None, {"id"}),
        (detection(0.4, ("id", "en"), en=0.75, id=0.03), None, {"id", "en"}),
        (detection(0.4, ("en", "id"), en=0.75, id=0.03), None, {"en"}),
        (detection(0.4, ("id", "en"), en=0.75, id=0.03), "en", {"en"}),
        (detection(0.4, ("id", "en"), en=0.97, id=0.002), None, {"en"}),
        (detection(4, ("id", "en"), en=0.8, id=0.05), None, {"en"}),
        (detection(0.4, ("id",), en=0.75, id=0.03), "en", {"id"}),
        (detection(2, en=0.95), "id", {"en"}),
        (detection(5, ms=0.95), "id", {"id"}),
        (detection(0.4, ja=0.4, id=0.05), "id", {"id"}),
    ],
)
def test_a_close_call_is_read_twice_and_leans_to_the_recordings_language(window, prior, candidates):
    assert set(candidate_languages(window, prior)) == candidates


def window(*phrases):
    """Six seconds, with speech from each start to its end."""
    times = np.arange(188) * 0.032
    speech = np.any([(start <= times) & (times < end) for start, end in phrases], axis=0)
    return AsrRequest(Audio(np.zeros(188 * 512, np.float32)), speech=speech.astype(np.float32))


def starts_at(subwindow):
    return max(subwindow.request.audio.start, subwindow.request.earliest)


def written(request, *spans, text="word", confidence=0.9, language="en"):
    words = tuple(Word(text, start, end, confidence) for start, end in spans)
    return request.segment(" ".join(word.text for word in words), language, words)


@pytest.mark.parametrize(
    ("phrases", "words", "chances", "starts"),
    [
        ([(0, 2), (3, 6)], [(0, 2), (3, 6)], [0.99, 0.9], []),
        ([(0, 0.4), (1, 1.4), (3, 6)], [(3, 6)], [], [(0, True), (2.2, False)]),
        ([(0, 2), (3, 6)], [(0, 2), (3, 6)], [0.99, 0.1], [(0, False), (2.5, True)]),
        ([(0, 2), (3, 3.5)], [(0, 2), (3, 3.5)], [0.99, 0.1], []),
        ([(0, 6)], [(0, 3)], [], [(0, False), (3, True)]),
    ],
    ids=["all written", "digits dropped", "translated", "one clear word", "second voice without a pause"],
)
def test_a_window_is_cut_around_what_was_dropped_or_translated(phrases, words, chances, starts):
    request = window(*phrases)
    subwindows = divide(request, written(request, *words), [{"en": one} for one in chances], finely=False)
    found = [(starts_at(subwindow), subwindow.is_suspect) for subwindow in subwindows]
    assert found == [(pytest.approx(start, abs=0.3), suspect) for start, suspect in starts]
    assert all(starts_at(b) == pytest.approx(a.request.audio.end) for a, b in pairwise(subwindows))


def test_a_long_numeral_accounts_for_the_speech_around_it():
    request = window((0, 3))
    assert divide(request, written(request, (1, 2), text="money"), [], finely=False)
    assert not divide(request, written(request, (1, 2), text="$250,000"), [], finely=False)


def test_a_numeral_accounts_for_as_many_brief_phrases_as_it_has_digits():
    request = window((0, 0.4), (0.8, 1.2), (1.6, 2))
    assert not divide(request, written(request, (0.5, 1.5), text="001"), [], finely=False)
    assert divide(request, written(request, (0.4, 1.6), text="01"), [], finely=False)


def test_words_fill_a_gap_unless_they_may_be_what_was_written_beside_it():
    request = window((0, 2), (3, 4))

    def fills(before, found, **how):
        transcription = written(request, (0, 2), text=before)
        _, gap = divide(request, transcription, [], finely=False)
        return fills_a_gap([written(request, (3, 4), text=found, **how)], gap, transcription)

    assert fills("morning", "hello")
    assert not (fills("hello", "Hello.") or fills("7", "seven") or fills("morning", "halo", language="id"))


def test_a_subwindow_counts_only_if_it_adds_to_what_was_written():
    request = window((0, 2), (3, 6))
    transcription = written(request, (0, 2), (3, 6), confidence=0.6)
    _, subwindow = divide(request, transcription, [{"en": 0.99}, {"en": 0.1}], finely=False)

    def news(*spans, **how):
        return adds_words([written(request, *spans, **how)], subwindow, "en")

    assert news((3, 6), language="id") and news((3, 4), (4, 6)) and news((3, 6), text="five")
    assert not (news() or news((3, 6), text="ward") or news((3, 6), text="five", confidence=0.3))


def test_marks_alone_add_nothing_to_an_unwritten_subwindow():
    request = window((0, 2), (3, 4))
    _, gap = divide(request, written(request, (0, 2)), [], finely=False)
    found = [adds_words([written(request, (3, 4), text=text)], gap, "en") for text in ("...", "♪", "five")]
    assert found == [False, False, True]


@given(st.integers(1, 4), st.integers(0, 4), st.integers(0, 1000))
def test_frames_are_shared_out_as_the_best_of_all_ways(tokens, spare, seed):
    scores = np.random.default_rng(seed).normal(size=(tokens, tokens + spare))
    ways = [[0, *cuts, tokens + spare] for cuts in combinations(range(1, tokens + spare), tokens - 1)]
    best = max(
        ways, key=lambda way: sum(row[a:b].sum() for row, (a, b) in zip(scores, pairwise(way), strict=True))
    )
    assert monotonic_alignment(scores) == best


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
        Hypothesis({}, 0, tokens, [-1.0] * len(attention), attention), vocabulary, AsrRequest(audio)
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
    ],
    ids=["steady", "one stray token", "starts again"],
)
def test_losing_the_place_is_seen_in_the_attention(seconds, lost):
    attention = [np.arange(500) == round(second * 50) for second in [*seconds, 9.9]]
    assert hallucinations.lost_its_place(Hypothesis({}, 0, attention=attention)) == lost


def test_whisper_cannot_outvote_a_detector_that_stays_sure():
    scream = Hypothesis({}, no_speech=0.9, log_probs=[-2.0])
    assert hallucinations.is_speech(scream, window((1, 2)), has_no_speech_token=True)
    assert not hallucinations.is_speech(scream, window((1, 1.2)), has_no_speech_token=True)


def test_a_no_speech_token_that_never_fires_is_no_witness():
    guess = Hypothesis({}, no_speech=0.0, log_probs=[-1.2])
    request = AsrRequest(Audio(np.zeros(512, np.float32)), speech=np.array([0.85], np.float32))
    assert hallucinations.is_speech(guess, request, has_no_speech_token=True)
    assert not hallucinations.is_speech(guess, request, has_no_speech_token=False)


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
