"""Speakers from real voices that the projection never heard, and from made-up tracks where size matters."""

import numpy as np
import pandas as pd
import pytest

from nadakata.core.audio import RATE, Audio
from nadakata.core.machine import Machine
from nadakata.core.transcript import KeywordHit, Segment, Transcript, Word
from nadakata.diarization.models import find_speaker_model, load_speaker_encoder
from nadakata.diarization.track import embed_window, join_windows
from nadakata.diarization.transcripts import apply_turns, diarize
from nadakata.io.rttm import NamedTurn
from nadakata.pretrained.networks import Networks
from nadakata.pretrained.vad import SpeechDetector, audible

MODEL = find_speaker_model(None)


@pytest.fixture(scope="module")
def speakers_of(decoded):
    """Gives the speaker of each of some recordings, which are played one after another as one word each."""
    encoder = load_speaker_encoder(Networks(Machine("cpu")), MODEL)

    def run(files, speakers=None):
        words, rows, now = [], [], 0.0
        for file in files:
            audio = Audio(decoded(file).samples, now)
            rows.append(embed_window(encoder, audio, SpeechDetector()(audible(audio.samples))))
            words.append(Word("Said.", float(rows[-1][0, 1]), float(rows[-1][-1, 2]), 1))
            now = audio.end + 0.3
        said = diarize(transcript_of(words), join_windows(rows), speakers, MODEL.chance)
        return speakers_by_word(said), said.speakers

    return run


@pytest.fixture(scope="module")
def files_of(data):
    def files(corpus, speaker, label=None):
        table = pd.read_csv(data / corpus / "manifest.csv", dtype=str).query("speaker == @speaker")
        return [data / corpus / file for file in (table[table.label == label] if label else table).file]

    return files


def transcript_of(words, channel=None):
    text = " ".join(word.text for word in words)
    return Transcript(text, "en", (Segment(text, words[0].start, words[-1].end, channel, tuple(words)),))


def speakers_by_word(said):
    return [segment.speaker for segment in said.segments for _ in segment.words]


def in_turns(*files):
    return [file for turn in zip(*files, strict=False) for file in turn]


def made_up(voices, texts=None, channel=None, start=0.0, pause=0.3):
    """A word of 0.4 s for each of `voices`, and its track. The voices are random directions with noise."""
    centres, noise = np.random.default_rng(0).normal(size=(9, 64)), np.random.default_rng(len(voices))
    starts = start + 0.4 * np.arange(len(voices)) + pause * np.cumsum(np.diff(voices, prepend=voices[0]) != 0)
    words = [
        Word(texts[at] if texts else "so", time, time + 0.4, 1) for at, time in enumerate(starts.tolist())
    ]
    times = (starts[:, None, None] + [[0, 0.2], [0.2, 0.4]]).reshape(-1, 2)
    vectors = centres[np.repeat(voices, 2)] + noise.normal(0, 1.5, (len(times), 64))
    rows = np.column_stack([np.full(len(times), channel or 0), times, np.zeros(len(times)), vectors])
    return transcript_of(words, channel), rows.astype(np.float32)


@pytest.mark.parametrize("pair", [("faem0", "fbcg1"), ("madc0", "mbma1")])
def test_two_of_one_sex_are_told_apart(speakers_of, files_of, pair):
    found, _ = speakers_of(in_turns(*(files_of("timit", name)[2:] for name in pair)))
    assert found == [1, 2] * 8


def test_one_voice_is_one_speaker_unless_more_are_asked_for(speakers_of, files_of):
    files = files_of("librispeech", "1089")[:6]
    assert set(speakers_of(files)[0]) == set(speakers_of(files, "auto")[0]) == {1}
    assert set(speakers_of(files, 2)[0]) == {1, 2}


def test_one_who_starts_shouting_stays_one_person(speakers_of, files_of):
    rising = files_of("emodb", "13", "neutral")[:5] + files_of("emodb", "13", "anger")[:5]
    assert set(speakers_of(rising)[0]) == {1}
    other = files_of("emodb", "09", "neutral")[:5] + files_of("emodb", "09", "boredom")[:4]
    assert speakers_of(in_turns(rising, other))[0] == [1, 2] * 9


def test_a_voice_is_most_like_itself_in_another_recording(speakers_of, files_of):
    agent, first, second = (files_of("timit", name) for name in ("ftlg0", "falr0", "faem0"))
    one, other = speakers_of(in_turns(agent[:5], first), 2)[1], speakers_of(in_turns(second, agent[5:]), 2)[1]
    alike = np.array([[own.similarity(theirs) for theirs in other] for own in one])
    assert np.unravel_index(alike.argmax(), alike.shape) == (0, 1)
    assert one[0].similarity(one[0]) == pytest.approx(1, abs=1e-3)


def test_a_one_word_reply_is_kept_and_cuts_the_segment():
    voices = [0] * 20 + [1] * 20 + [0] * 10 + [1] + [0] * 10
    texts = ["so"] * 49 + ["right?", "Yes."] + ["so"] * 10
    transcript, rows = made_up(voices, texts)
    yes = transcript.segments[0].words[50]
    hit = KeywordHit("yeast", "Yes.", yes.start, yes.end, 0)
    transcript = Transcript(
        "", segments=(Segment(**vars(transcript.segments[0]) | {"keyword_hits": (hit,)}),)
    )
    said = diarize(transcript, rows, None, MODEL.chance)
    assert [(one.speaker, len(one.words)) for one in said.segments] == [
        (1, 20),
        (2, 20),
        (1, 10),
        (2, 1),
        (1, 10),
    ]
    assert [one.text for one in said.segments if one.keyword_hits] == ["Yes."]
    assert [turn.speaker for turn in said.turns] == [1, 2, 1, 2, 1]


def test_a_stated_third_speaker_who_cannot_be_heard_takes_few_words():
    voices = np.repeat([0, 1] * 20, 8)
    found = np.array(speakers_by_word(diarize(*made_up(voices), 3, MODEL.chance)))
    counts = np.sort(np.bincount(found)[1:])
    assert len(counts) == 3
    assert counts[0] <= 8


def test_auto_counts_the_speakers_of_a_long_meeting():
    voices = np.repeat(np.append(np.arange(5), np.random.default_rng(1).integers(5, size=120)), 12)
    said = diarize(*made_up(voices), "auto", MODEL.chance)
    assert speakers_by_word(said) == (voices + 1).tolist()


@pytest.mark.parametrize(
    ("speakers", "channels"), [(None, [1, 2]), (1, [1, 2]), (3, [1, 2, 2]), ("auto", [1, 2, 2])]
)
def test_each_channel_is_a_speaker_and_a_further_one_goes_where_voices_differ(speakers, channels):
    (left, left_rows), (right, right_rows) = (
        made_up([0] * 60, channel=1, start=5),
        made_up([1] * 30 + [2] * 30, channel=2),
    )
    both = Transcript.from_segments(left.segments + right.segments)
    said = diarize(both, np.concatenate([left_rows, right_rows]), speakers, MODEL.chance)
    assert [one.channel for one in said.speakers] == channels
    assert all(said.speakers[one.speaker - 1].channel == one.channel for one in (*said.segments, *said.turns))


def test_words_that_the_voice_detector_missed_and_too_few_words_still_get_a_speaker():
    transcript, rows = made_up([0])
    for track in (rows, join_windows([None])):
        said = diarize(transcript, track, 3, MODEL.chance)
        assert speakers_by_word(said) == [1]
        assert bool(said.speakers[0].embedding) == (track is rows)
    assert diarize(Transcript(""), rows, 2, MODEL.chance).speakers == ()


def test_a_word_goes_to_the_given_turn_that_it_overlaps_most_or_else_the_nearest():
    given = [
        NamedTurn("ani", 0.5, 4.1),
        NamedTurn("budi", 1.1, 1.3),
        NamedTurn("budi", 3.5, 5),
        NamedTurn("ani", 7, 7.1),
    ]
    said = apply_turns(*made_up([0] * 20), given)
    assert (
        "".join(said.label_of(number)[0] for number in speakers_by_word(said)) == "a" * 10 + "b" * 5 + "a" * 5
    )
    assert len(said.turns) == 4


def test_audio_too_short_for_a_phrase_has_no_track():
    assert embed_window(None, Audio(np.ones(RATE // 100, np.float32)), np.ones(1, np.float32)) is None
