"""The entries of README.md that no other test covers."""

import os
import shutil
import sys
import threading
from contextlib import suppress
from importlib.metadata import packages_distributions

import av
import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.asr.whisper.vocabulary import WhisperVocabulary
from nadakata.core.audio import RATE
from nadakata.core.errors import ClipError
from nadakata.core.transcript import Transcript
from nadakata.io.audio.container import open_media
from nadakata.pretrained import vad
from nadakata.text.ngrams import NgramFeatures

TINY = {"asr": "openai/whisper-tiny", "language": "en", "jobs": 1}


@pytest.mark.parametrize(("opener", "expected"), [(av.open, True), (open_media, False)])
def test_a_playlist_opens_no_other_file(awkward, tmp_path, opener, expected):
    """The neighbour is a pipe, whose writer learns when anybody opens it. Plain PyAV shows that it would."""
    playlist = shutil.copy(awkward / "audio/refuse/playlist.wav", tmp_path / "playlist.wav")
    os.mkfifo(pipe := tmp_path / "neighbour.flac")
    opened = threading.Event()

    def feed():
        with pipe.open("wb"):
            opened.set()

    (writer := threading.Thread(target=feed, daemon=True)).start()
    with suppress(ClipError, av.FFmpegError):
        opener(playlist).close()
    assert opened.is_set() == expected
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    writer.join()
    os.close(reader)


def test_torchaudio_works_beside_this_build_of_torch():
    import torch
    from torchaudio.functional import lfilter

    decayed = lfilter(torch.tensor([1.0, 0, 0]), torch.tensor([1, -0.5]), torch.tensor([1.0, 0]))
    assert decayed.tolist() == [1, 0.5, 0.25]


def test_the_voice_detector_runs_without_its_package_and_hears_no_speech_in_white_noise(
    awkward, decoded, monkeypatch
):
    monkeypatch.setitem(sys.modules, "silero_vad", None)  # Any import of it now fails.
    vad._session.cache_clear()
    noise = np.random.default_rng(0).normal(0, 0.2, 3 * RATE).astype(np.float32)
    assert (
        vad.SpeechDetector()(noise).max()
        < 0.5
        < np.median(vad.SpeechDetector()(decoded(awkward / "audio/clean.flac").samples))
    )


def test_the_stemmer_is_the_kept_up_port():
    assert set(packages_distributions()["Sastrawi"]) == {"PySastrawi"}


def test_character_ngrams_leave_out_stop_words_too():
    def terms(text, **settings):
        return set(NgramFeatures(unit="char", ngrams=(2, 3), **settings).fit([Transcript(text, "id")]).terms_)

    assert terms("kamu yang bodoh") == terms("kamu bodoh") < terms("kamu yang bodoh", stop_words=False)


def test_whisper_is_never_fed_its_previous_text(awkward, decoded, write_wav, tmp_path, monkeypatch):
    speech = decoded(awkward / "audio/clean.flac").samples
    file = write_wav(tmp_path / "a.wav", np.concatenate([speech, np.zeros(30 * RATE), speech]))
    contexts, prompt = [], WhisperVocabulary.prompt

    def spy(self, language, context=()):
        contexts.append(tuple(context))
        return prompt(self, language, context)

    monkeypatch.setattr(WhisperVocabulary, "prompt", spy)
    assert nadakata.transcribe(file, **TINY).text[0].count("night") == 2
    assert set(contexts) == {()}


def test_numerals_keep_their_times_when_aligned(data):
    name, truth = "audio/dr6-mbma1_sx234.flac", pd.read_csv(data / "timit/words.csv")
    truth = truth[truth.file == name].replace({"two": "2", "three": "3"})
    given = pd.DataFrame({"file": [data / "timit" / name], "text": [" ".join(truth.word)]})
    words = nadakata.transcribe(given, align=True, **TINY)
    found, true = (table[table.word.isin(["2", "3"])][["start", "end"]] for table in (words, truth))
    assert len(found) == 2
    np.testing.assert_allclose(found, true, atol=0.12)
