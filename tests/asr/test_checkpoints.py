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
from nadakata.asr.whisper.omissions import merged
from nadakata.core.errors import UsageError
from nadakata.core.letters import letters_of
from nadakata.io.languages import ANY_OTHER
from nadakata.pretrained.checkpoint import find_checkpoint
from nadakata.pretrained.vad import SpeechDetector

TINY, CTC = "openai/whisper-tiny", "facebook/wav2vec2-base-960h"
SENTENCE = letters_of("No sound broke the stillness of the night")


@pytest.fixture(scope="module")
def clean(awkward):
    return awkward / "audio/clean.flac"


def test_the_tail_stays_close_to_full_padding_on_real_speech(tiny_engine, data, decoded):
    table, tail = pd.read_csv(data / "timit/manifest.csv")[::12], tails.trusted_tail(tiny_engine)
    assert tail is not None
    pairs = zip(table.file, table.text, strict=True)
    requests = [AsrRequest(decoded(data / "timit" / file), ("en",), text=text) for file, text in pairs]
    assert abs(tails.tail_loss(tiny_engine, tail, requests)) < 0.08


def test_a_tail_that_changes_the_text_is_not_trusted(tiny_engine, monkeypatch, caplog, tmp_path):
    measure = tiny_engine.encoder.measure_tail

    def wrong(sounds):
        tail = measure(sounds)
        return replace(tail, output=5 * torch.randn(tail.output.shape, generator=torch.manual_seed(0)))

    monkeypatch.setattr(tiny_engine.encoder, "measure_tail", wrong)
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", tmp_path)
    assert tails.trusted_tail(tiny_engine) is None
    assert "30 s of padding" in caplog.text


@pytest.mark.parametrize("repeats", [1, 3], ids=["padded in full", "read in halves"])
def test_a_decoding_that_loses_its_place_is_redone(tiny, tiny_engine, clean, decoded, monkeypatch, repeats):
    audio, decode, spoilt = decoded(clean), tiny_engine.decode, []
    audio = replace(audio, samples=np.tile(audio.samples, repeats))

    def spoil_once(requests, outputs, tail):
        found = decode(requests, outputs, tail)
        if not spoilt:
            spoilt.append(found[0])
            found[0].cut(2)
            found[0].ran_away = True
        return found

    monkeypatch.setattr(tiny_engine, "decode", spoil_once)
    request = AsrRequest(audio, ("en",), speech=SpeechDetector()(audio.samples))
    (encoding,) = tiny.encode([audio], pool=None, whole=True, on_clip=print)
    (written,) = tiny.transcribe([request], [encoding.output])
    (segment,) = merged([one.segment for one in written])
    assert letters_of(segment.text).count("stillness") >= min(repeats, 2)
    assert segment.words[-1].end > audio.duration - 1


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


def test_an_unexpected_language_is_added_for_its_recording_alone(
    tiny, tiny_engine, clean, data, decoded, monkeypatch
):
    clips = [decoded(clean), decoded(data / "emodb/audio/03a05Nd.flac")]
    outputs = [one.output for one in tiny.encode(clips, pool=None, whole=True, on_clip=print)]

    def transcribe(*languages):
        requests = [
            AsrRequest(clip, own, number, SpeechDetector()(clip.samples))
            for number, (clip, own) in enumerate(zip(clips, languages, strict=False))
        ]
        found = tiny.transcribe(requests, outputs[: len(requests)])
        return [(segment.language, segment.text) for ((segment, _),) in found]

    english, german = expected = transcribe(("en",), ("en", "de"))
    assert (english[0], german[0]) == ("en", "de")
    assert transcribe(("en", ANY_OTHER), ("en", ANY_OTHER)) == expected

    decoded_windows, decode = [], tiny_engine.decode
    monkeypatch.setattr(
        tiny_engine, "decode", lambda some, *rest: decoded_windows.extend(some) or decode(some, *rest)
    )
    assert transcribe(("en", ANY_OTHER)) == [english]
    assert len(decoded_windows) == 1
