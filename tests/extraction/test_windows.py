from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from nadakata.core.audio import RATE, Audio
from nadakata.core.row import Span
from nadakata.core.transcript import Segment, Word
from nadakata.extraction.alignment import Reference
from nadakata.extraction.segmenter import Segmenter, cut_windows
from nadakata.io.audio.decoding import stream_audio


def blocks(samples, size, start=0.0):
    return (Audio(samples[n : n + size], start + n / RATE, 2) for n in range(0, len(samples), size))


@pytest.mark.parametrize("size", [7001, 60 * RATE])
def test_windows_hold_every_word_whole_and_once(data, decoded, size):
    words, samples, edges = pd.read_csv(data / "timit/words.csv"), [], []
    for file, own in list(words.groupby("file"))[:40]:
        edges += list(own[["start", "end"]].to_numpy() + 3 + sum(map(len, samples)) / RATE)
        samples.append(decoded(data / "timit" / file).samples)
    samples = np.concatenate(samples)
    windows = [window.audio for window in cut_windows(blocks(samples, size, start=3))]
    assert len(windows) >= 4
    assert all(window.duration < 30 and window.channel == 2 for window in windows)
    assert all(one.end <= other.start + 1e-9 for one, other in pairwise(windows))
    assert all(any(w.start <= start + 0.02 and end - 0.02 <= w.end for w in windows) for start, end in edges)
    for window in windows:
        first = round((window.start - 3) * RATE)
        assert np.array_equal(window.samples, samples[first : first + len(window.samples)])


def test_long_pauses_are_left_out(awkward, decoded):
    speech, pause = decoded(awkward / "audio/clean.flac").samples, np.zeros(100 * RATE, np.float32)
    windows = list(cut_windows(blocks(np.concatenate([pause, speech, pause, speech]), 60 * RATE)))
    assert [window.audio.start for window in windows] == pytest.approx([100, 203.3], abs=0.6)
    assert all(window.audio.duration < 4.5 for window in windows)


def test_a_side_without_speech_gives_its_beginning():
    (window,) = cut_windows(blocks(np.zeros(200 * RATE, np.float32), 60 * RATE))
    assert not window.speech.any()
    assert window.audio.start == 0
    assert 25 < window.audio.duration < 30


def test_the_first_window_comes_before_the_rest_is_decoded(data):
    stream = stream_audio(Span(next((data / "long/audio").iterdir())), pytest.fail)
    next(cut_windows(stream))
    assert next(stream).start <= 60


def said(text, start, channel=None):
    """A segment in which each word takes half a second."""
    words = tuple(Word(word, start + n / 2, start + n / 2 + 0.5, 1) for n, word in enumerate(text.split()))
    return Segment(text, start, words[-1].end, channel, words)


def window(start, end, channel=None):
    return Audio(np.zeros((end - start) * RATE, np.float32), start, channel)


def test_given_words_go_to_the_window_that_heard_them():
    heard = [said("Bayar 50 ribu hari ini.", 0), said("Uh.", 6), said("Saya tida punya", 9)]
    script = Reference("Halo, bayar lima puluh ribu hari ini! Saya tidak punya uang …", heard)
    shares = [script.said_in(window(*times)) for times in ((0, 3), (6, 7), (9, 12))]
    assert shares == ["Halo, bayar lima puluh ribu hari ini!", "", "Saya tidak punya uang …"]


def test_a_reply_inside_the_other_sides_window_goes_to_its_own_channel():
    script = Reference(
        "Halo pak. Iya. Kapan bayar?", [said("Halo pak. Kapan bayar?", 0, 1), said("Iya.", 0.8, 2)]
    )
    assert [script.said_in(window(0, 3, channel)) for channel in (1, 2)] == ["Halo pak. Kapan bayar?", "Iya."]


def test_a_misheard_first_word_goes_with_its_sentence():
    script = Reference(
        "Halo pak. Nggak bisa bayar", [said("Halo pak.", 0, 1), said("Enggak bisa bayar.", 1, 2)]
    )
    assert script.said_in(window(0, 3, 2)) == "Nggak bisa bayar"


def test_text_without_spaces_is_shared_out_too():
    script = Reference("你好吗？我明天还钱。", [said("你好 吗", 0), said("我 明天 还 钱", 5)])
    assert [script.said_in(window(*times)) for times in ((0, 2), (5, 8))] == ["你好吗？", "我明天还钱。"]


def test_the_segmenter_gives_a_window_once_it_is_complete_and_the_rest_when_flushed(awkward, decoded):
    speech = decoded(awkward / "audio/clean.flac").samples
    segmenter, samples = Segmenter(), np.r_[speech, np.zeros(30 * RATE, np.float32), speech]
    (first,) = [window for block in blocks(samples, RATE) for window in segmenter.push(block)]
    (second,) = segmenter.flush()
    assert first.audio.end < 4.5 < 32.5 < second.audio.start
    assert segmenter.flush() == []
