"""Each kind of checkpoint, on real speech."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import safetensors.torch
import torch

import nadakata
from nadakata.asr.recognizer import AsrRequest
from nadakata.asr.whisper import probing as tails
from nadakata.asr.whisper.engine import WhisperEngine
from nadakata.asr.whisper.recognizer import Whisper
from nadakata.core.errors import UsageError
from nadakata.core.letters import letters_of
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.device import choose_device_config
from nadakata.pretrained.vad import SpeechDetector

TINY, CTC = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"
SENTENCE = letters_of("No sound broke the stillness of the night")


@pytest.fixture(scope="module")
def clean(awkward):
    return awkward / "audio/clean.flac"


@pytest.fixture(scope="module")
def engine():
    return WhisperEngine(find_checkpoint(TINY), choose_device_config("cpu", "float32"), 2)


def test_the_tail_stays_close_to_full_padding_on_real_speech(engine, data, decoded):
    table, tail = pd.read_csv(data / "timit/manifest.csv")[::12], tails.trusted_tail(engine)
    assert tail is not None
    pairs = zip(table.file, table.text, strict=True)
    requests = [AsrRequest(decoded(data / "timit" / file), ("en",), text=text) for file, text in pairs]
    assert abs(tails.tail_loss(engine, tail, requests)) < 0.08


def test_a_tail_that_changes_the_text_is_not_trusted(engine, monkeypatch, caplog, tmp_path):
    measure = engine.encoder.measure_tail

    def wrong(sounds):
        tail = measure(sounds)
        return replace(tail, output=5 * torch.randn(tail.output.shape, generator=torch.manual_seed(0)))

    monkeypatch.setattr(engine.encoder, "measure_tail", wrong)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path)
    assert tails.trusted_tail(engine) is None
    assert "30 s of padding" in caplog.text


@pytest.mark.parametrize("repeats", [1, 3], ids=["padded in full", "read in halves"])
def test_a_reading_that_loses_its_place_is_redone(engine, clean, decoded, monkeypatch, repeats):
    audio, decode, spoilt = decoded(clean), engine.decode, []
    audio = replace(audio, samples=np.tile(audio.samples, repeats))

    def spoil_once(requests, outputs, tail):
        found = decode(requests, outputs, tail)
        if not spoilt:
            spoilt.append(found[0])
            found[0].cut(2)
            found[0].ran_away = True
        return found

    whisper = Whisper(engine, tails.trusted_tail(engine))
    monkeypatch.setattr(engine, "decode", spoil_once)
    request = AsrRequest(audio, ("en",), speech=SpeechDetector()(audio.samples))
    ((reading,),) = whisper.read(
        [request], [whisper.encode([audio], pool=None, whole=True)[0].output], word_times=True
    )
    assert letters_of(reading.text).count("stillness") >= min(repeats, 2)
    assert reading.words[-1].end > audio.duration - 1


def test_a_fine_tuned_folder_without_the_optional_files(clean, tmp_path):
    folder = shutil.copytree(find_checkpoint(TINY).folder, tmp_path / "tuned")
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    safetensors.torch.save_file({k: v.half() for k, v in weights.items()}, tmp_path / "half")
    (tmp_path / "half").replace(folder / "model.safetensors")
    (folder / "generation_config.json").unlink()
    (folder / "tokenizer.json").unlink()
    words = nadakata.transcribe(clean, asr=folder, words=True)
    assert letters_of("".join(words.word)) == SENTENCE
    assert words.start[4] == pytest.approx(1.8, abs=0.15)


def test_a_folder_without_a_tokenizer_says_what_to_copy(random_whisper, clean):
    _, folder = random_whisper()
    (folder / "tokenizer.json").unlink()
    with pytest.raises(UsageError, match=r"Copy tokenizer\.json"):
        nadakata.transcribe(clean, asr=folder)


def test_an_english_only_model(clean):
    assert letters_of(nadakata.transcribe(clean, asr=f"{TINY}.en").text[0]) == SENTENCE
    with pytest.raises(UsageError, match="does not know the language 'id'"):
        nadakata.transcribe(clean, asr=f"{TINY}.en", language="id")


def test_a_ctc_model_gives_words_times_and_voice_features(clean, awkward):
    words = nadakata.transcribe([clean, awkward / "audio/special/20ms.wav"], asr=CTC, words=True)
    assert letters_of("".join(words.word)) == SENTENCE
    assert words.start[4] == pytest.approx(1.8, abs=0.15)
    given = pd.DataFrame({"file": [clean], "text": ["No sound broke the 42 of the night"]})
    number = nadakata.transcribe(given, asr=CTC, align=True).iloc[4]
    assert number.word == "42"
    assert number.start < number.end
    assert nadakata.features(clean, "voice", asr=CTC).shape == (1, 1 + 8 * 2 * 768)


def test_a_model_of_another_kind_is_refused(clean, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    safetensors.torch.save_file({"weight": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(UsageError, match="neither Whisper nor a CTC"):
        nadakata.transcribe(clean, asr=tmp_path)
