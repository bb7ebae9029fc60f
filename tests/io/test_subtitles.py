from itertools import pairwise

import av
import parselmouth
import pytest
from hypothesis import given
from hypothesis import strategies as st
from parselmouth.praat import call

from nadakata.core.row import Span
from nadakata.core.transcript import Segment, Transcript, Word
from nadakata.io.results.subtitles import cut_cues, format_subtitles
from nadakata.io.tables.transcript_files import read_transcript

MARKUP = '=1+1 <b>"é"</b> &amp; {\\an8} --> a\\N'


def segment(text, start=0.0, channel=None, pace=0.4):
    words = [Word(word, start + n * pace, start + (n + 1) * pace, 1.0) for n, word in enumerate(text.split())]
    return Segment(text, start, words[-1].end, channel, tuple(words))


def written(path, *segments, duration=20.0):
    transcript = Transcript(" ".join(part.text for part in segments), "en", segments)
    path.write_bytes(format_subtitles(transcript, duration, path.suffix).encode())
    return path


def shown(path):
    """The times and the text that FFmpeg would display."""
    with av.open(str(path)) as container:
        return [
            (
                packet.pts / 1000,
                (packet.pts + packet.duration) / 1000,
                cue.dialogue.decode().replace("\u2060", ""),
            )
            for packet in container.demux()
            if packet.size
            for cue in packet.decode()
        ]


def tiers(path):
    grid = parselmouth.read(str(path))
    return {
        call(grid, "Get tier name", tier): [
            (call(grid, "Get start time of interval", tier, n), label)
            for n in range(1, call(grid, "Get number of intervals", tier) + 1)
            if (label := call(grid, "Get label of interval", tier, n))
        ]
        for tier in range(1, call(grid, "Get number of tiers") + 1)
    }


@pytest.mark.parametrize("suffix", [".srt", ".vtt"])
def test_overlapping_sides_are_named(tmp_path, suffix):
    file = written(
        tmp_path / f"a{suffix}", segment("no thanks", 3601, 2), segment("pay me right now", 3600, 1)
    )
    assert shown(file) == [
        (3600, 3601.6, "[Channel 1] pay me right now"),
        (3601, 3601.8, "[Channel 2] no thanks"),
    ]
    assert read_transcript(file).during(Span(file, channel=2)) == "no thanks"


@pytest.mark.parametrize("suffix", [".srt", ".vtt"])
def test_markup_stays_text(tmp_path, suffix):
    file = written(tmp_path / f"a{suffix}", segment(MARKUP), segment('<b>x</b> <font color="red">', 5))
    assert shown(file)[1][2] == '<b>x</b> <font color="red">'
    assert read_transcript(file).cues[0].text == MARKUP


@pytest.mark.parametrize("suffix", [".srt", ".vtt"])
def test_silence_is_a_valid_file(tmp_path, suffix):
    file = written(tmp_path / f"a{suffix}")
    assert not any(text for _, _, text in shown(file))
    assert read_transcript(file).text == ""


def test_textgrid_has_tiers_for_each_side(tmp_path):
    file = written(tmp_path / "a.TextGrid", segment("pay now", 1, 1), Segment(MARKUP, 1.2, 25, 2))
    assert tiers(file) == {
        "channel 1": [(1, "pay now")],
        "channel 1 words": [(1, "pay"), (1.4, "now")],
        "channel 2": [(1.2, MARKUP)],
    }


def test_textgrid_keeps_words_without_length_and_may_be_empty(tmp_path):
    assert tiers(written(tmp_path / "a.TextGrid", segment("a b", pace=0)))["words"] == [
        (0, "a"),
        (0.001, "b"),
    ]
    assert tiers(written(tmp_path / "a.TextGrid", duration=0)) == {"speech": []}


@pytest.mark.parametrize("timed", [True, False])
def test_cues_end_with_sentences(timed):
    sentences = [
        "We have seen a problem with your account today.",
        "Please read me the code that we just sent you.",
    ]
    whole = segment(" ".join(sentences))
    cues = cut_cues(whole if timed else Segment(whole.text, whole.start, whole.end), 0)
    assert [cue.text.replace("\n", " ") for cue in cues] == sentences


def test_no_cue_spans_a_long_pause():
    words = segment("hello there").words + segment("anyone", 4).words
    assert [cue.text for cue in cut_cues(Segment("hello there anyone", 0, 4.4, None, words), 0)] == [
        "hello there",
        "anyone",
    ]


@given(
    st.lists(st.from_regex(r"[a-z]{1,14}[.,]?", fullmatch=True), min_size=1, max_size=50), st.floats(0.05, 2)
)
def test_cues_are_readable_and_lose_no_word(words, pace):
    cues = list(cut_cues(segment(" ".join(words), pace=pace), 0))
    assert [word for cue in cues for word in cue.text.split()] == words
    assert all(cue.end - cue.start <= 7 and cue.text.count("\n") <= 1 for cue in cues)
    assert max(len(line) for cue in cues for line in cue.text.split("\n")) <= 42
    assert all(before.end <= after.start for before, after in pairwise(cues))
