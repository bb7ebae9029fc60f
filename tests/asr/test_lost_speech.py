"""Speech that Whisper drops or translates when it reads a window whole. These need the default model."""

import re

import numpy as np
import pytest

import nadakata
from nadakata.core.letters import letters_of
from nadakata.core.machine import Machine
from nadakata.core.row import Span
from nadakata.core.transcript import Segment, Transcript, Word
from nadakata.extraction.long_calls import cut_at_sentences, share_words
from nadakata.io.cache import Cache
from nadakata.pretrained.networks import Networks
from nadakata.pretrained.pinned import Checkpoints
from nadakata.starters.routing import judge
from nadakata.starters.starter import Starter

QUALITY, CLOTHING = "kualitas(hp|hape)inicukupbagus", "inthelongrunitpaystobuyqualityclothing"
RIGHT = {
    "translated.flac": f"(the)?birthdaypartieshavecupcakesandicecream.*chlorine.*({QUALITY}){{2}}",
    "said-twice.flac": QUALITY * 2 + CLOTHING,
    "digits-8892.wav": "(8|eight){2}(9|nine)(2|two)" + CLOTHING,
    "digits-5962.wav": "(5|five)(9|nine)(6|six)(2|two)thewater.*hiseyes",
    "second-voice.mp3": "moviesneverhaveenoughvillains.{20,}",
}


@pytest.fixture(scope="module")
def speech(data):
    return data.parent / "faults" / "speech"


@pytest.fixture(scope="module", params=["id,en", None])
def segments(speech, request):
    return nadakata.transcribe([speech / name for name in RIGHT], language=request.param, segments=True)


@pytest.mark.parametrize("name", RIGHT)
def test_every_piece_is_written_in_its_own_language(segments, name):
    text = " ".join(segments.text[segments.file.str.endswith(name)])
    assert re.fullmatch(RIGHT[name], letters_of(text)), text


def test_segments_part_where_the_language_changes(segments):
    own = segments[segments.file.str.endswith("said-twice.flac")]
    assert own.language.tolist() == ["id", "en"]
    assert own.start.tolist() == pytest.approx([0, 5.1], abs=0.3)


def test_abuse_after_a_change_of_language_is_flagged_and_cut(speech, tmp_path):
    files = [speech / "en-then-id-abuse.flac", speech / "translated.flac"]
    assert nadakata.score(files, language="id,en").predicted.tolist() == ["toxic", "clean"]
    cuts = nadakata.censor(files[0], out=tmp_path / "out.flac", language="id,en")
    assert [letters_of(word) for word in cuts.word] == ["goblok"]


def test_a_short_phrase_on_a_telephone_stays_english(speech):
    files = sorted((speech.parent / "audio").glob("call.*"))
    texts = nadakata.transcribe(files, language="id,en").text
    assert texts.map(letters_of).tolist() == ["thankyouforcalling"] * 4


def test_a_lone_word_is_not_taken_for_english_and_english_stays(data, decoded, write_wav, tmp_path):
    spoken = sorted((data / "indowave" / "audio").iterdir())[::60]
    words = nadakata.transcribe(spoken, language="id", words=True).groupby("file").nth([0, 2, 3])
    cut = [
        write_wav(tmp_path / f"{at}.wav", decoded(file).samples[int(start * 16_000) : int(end * 16_000)])
        for at, (file, start, end) in enumerate(
            zip(map(type(data), words.file), words.start, words.end, strict=True)
        )
    ]
    english = sorted((data / "commands" / "audio").glob("[a-z]*/*"))[::300]
    for language, files in (("id", cut), ("en", english)):
        assert np.mean(nadakata.transcribe(files, language="id,en").language == language) >= 0.75


def test_speech_that_gets_no_words_is_named_by_its_times_from_the_cache_too(
    awkward, monkeypatch, caplog, tmp_path
):
    monkeypatch.setenv("NADAKATA_CACHE", str(tmp_path))
    monkeypatch.setattr("nadakata.asr.whisper.recognizer.Whisper._is_speech", lambda *_: False)
    for _ in range(2):
        caplog.clear()
        table = nadakata.transcribe(
            awkward / "audio" / "clean.flac", asr="openai/whisper-tiny", language="en"
        )
        assert table.text.tolist() == [""]
        assert re.search(
            r"clean.flac: speech was heard but could not be transcribed at 0\.\d–\d\.\d s", caplog.text
        )


def mixed(*parts):
    """A transcript of (language, text) parts, with a word a second."""
    segments, time = [], 0
    for language, text in parts:
        words = tuple(Word(word, time + at, time + at + 0.8, 1.0) for at, word in enumerate(text.split()))
        segments.append(Segment(text, time, words[-1].end, None, words, language))
        time += len(words)
    return Transcript(" ".join(text for _, text in parts), parts[0][0], tuple(segments))


def test_a_starter_judges_each_language_by_itself():
    polite = ("id", "selamat pagi bapak ini dari bagian penagihan apakah bisa bicara sebentar")
    transcripts = [
        mixed(polite, ("en", "shut up you stupid idiot")),
        mixed(polite, ("en", "thank you for calling")),
        mixed(polite, ("de", "ja")),
        mixed(polite, ("de", "der Lappen liegt auf dem Eisschrank")),
    ]
    insult, thanks, word, sentence = judge(
        Starter(name="toxic"), transcripts, Networks(Machine()), Checkpoints(), Cache(False), None
    )
    assert insult.flagged and thanks.log_odds < 0 and word.log_odds < 0
    assert (sentence.log_odds, sentence.language) == (None, "de")


def test_the_segments_of_a_long_row_keep_each_words_language(tmp_path):
    transcript, span = mixed(("en", "one two three"), ("id", "dasar goblok")), Span(tmp_path, None, 0, 5)
    ((_, cut),) = cut_at_sentences(span, transcript, 10, 5)
    assert cut == transcript == share_words(transcript, [span])[0]
