"""`transcribe --diarize` in every output, with given turns, and with an ONNX speaker model."""

import shutil

import numpy as np
import pandas as pd
import parselmouth
import pytest
import torch
from parselmouth.praat import call

import nadakata
from nadakata.core.errors import UsageError
from nadakata.core.row import Row, Span
from nadakata.diarization.wespeaker import _kaldi_filters, filter_banks
from nadakata.extraction import stages
from nadakata.extraction.request import ExtractionRequest
from nadakata.io.tables.transcript_files import read_transcript
from nadakata.model.items import read_items
from tests.extracting import extract

OPTIONS = {"asr": "openai/whisper-tiny", "language": "en", "progress": False}
TURNS = "SPEAKER mono 1 0 3.7 <NA> <NA> Pam <NA> <NA>\nSPEAKER mono 1 3.8 20 <NA> <NA> <Bo> <NA> <NA>\n"


@pytest.fixture(scope="module")
def calls(data):
    """An agent, then a customer from 6.7 to 11.3 s, then the agent again."""
    return data.parent / "faults" / "calls"


def transcribe(inputs, **keywords):
    return nadakata.transcribe(inputs, **OPTIONS, **keywords)


def onnx_model(path, shape=("batch", "frames", 80)):
    """Saves a network whose embedding is each band's mean magnitude, in ONNX's protobuf."""

    def field(number, value):
        if isinstance(value, int):
            return bytes([number << 3, value])
        body = value.encode() if isinstance(value, str) else value
        size = [len(body)] if len(body) < 128 else [len(body) & 127 | 128, len(body) >> 7]
        return bytes([number << 3 | 2, *size]) + body

    def tensor(name, sizes):
        axes = b"".join(field(1, field(1 if isinstance(size, int) else 2, size)) for size in sizes)
        return field(1, name) + field(2, field(1, field(1, 1) + field(2, axes)))

    over_time = field(5, field(1, "axes") + field(8, 1) + b"\xa0\x01\x07")  # Field 20 is its type: integers.
    nodes = field(1, field(1, "feats") + field(2, "sizes") + field(4, "Abs"))
    nodes += field(1, field(1, "sizes") + field(2, "embs") + field(4, "ReduceMean") + over_time)
    ends = field(11, tensor("feats", shape)) + field(12, tensor("embs", [shape[0], 1, *shape[2:]]))
    path.write_bytes(field(1, 8) + field(8, field(2, 13)) + field(7, nodes + field(2, "g") + ends))
    return path


@pytest.mark.parametrize("name", ["mono", "stereo"])
def test_each_word_has_its_speaker_and_the_sheets_own_column_comes_back(calls, name):
    sheet = pd.DataFrame({"file": [calls / f"{name}.flac"], "speaker": ["Pam"]})
    words = transcribe(sheet, diarize=True, words=True)
    assert words.speaker.tolist() == (1 + words.start.between(6, 12)).tolist()
    assert set(words.input_speaker) == {"Pam"}
    assert transcribe(sheet, diarize=True, segments=True).speaker.tolist() == [1, 2, 1]
    assert transcribe(sheet, diarize=True).turns[0].splitlines()[1].startswith("[speaker 2")
    assert set(transcribe(sheet, words=True).speaker) == {"Pam"}


def test_subtitles_and_textgrids_name_the_speakers(calls, tmp_path):
    for suffix in ("srt", "vtt"):
        table = transcribe(calls / "mono.flac", diarize=True, out=tmp_path / f"call.{suffix}")
        assert "\n[Speaker 2" in (tmp_path / f"call.{suffix}").read_text()
        assert read_transcript(tmp_path / f"call.{suffix}").text == table.text[0]
    transcribe(calls / "mono.flac", diarize=True, out=tmp_path / "call.TextGrid")
    grid = parselmouth.read(str(tmp_path / "call.TextGrid"))
    names = [call(grid, "Get tier name", tier) for tier in range(1, 5)]
    assert [name[:9] for name in names] == ["speaker 1"] * 2 + ["speaker 2"] * 2
    assert "idiot" in call(grid, "Get label of interval", 3, 2)


def test_one_rttm_holds_many_recordings_and_gives_the_same_speakers_back(calls, tmp_path):
    files, out = [calls / "mono.flac", calls / "stereo.flac"], tmp_path / "turns.rttm"
    words = transcribe(files, words=True, out=out)
    assert {tuple(line.split()[1:3]) for line in out.read_text().splitlines()} == {
        ("mono", "1"),
        ("stereo", "1"),
        ("stereo", "2"),
    }
    assert transcribe(files, words=True, rttm=out).speaker.tolist() == words.speaker.astype(str).tolist()
    with pytest.raises(UsageError, match="is an input"):
        transcribe(files, rttm=out, out=out)


def test_given_turns_come_from_a_column_a_folder_or_an_item_and_a_bad_one_fails_alone(calls, tmp_path):
    (tmp_path / "mono.rttm").write_text(TURNS)
    (tmp_path / "bad.rttm").write_text(TURNS + "Pam 3 4\n")
    file = shutil.copy(calls / "mono.flac", tmp_path)
    (sheet := tmp_path / "calls.csv").write_text("file,rttm\nmono.flac,mono.rttm\nmono.flac,bad.rttm\n")
    table = transcribe(sheet, diarize=True, segments=True)
    assert table.speaker.drop_duplicates().tolist() == ["Pam", "<Bo>", None]
    assert "bad.rttm, line 3" in table.error.iloc[-1]
    assert transcribe(sheet).error.isna().all()
    transcribe(file, rttm=tmp_path, out=tmp_path / "call.vtt")
    assert "&lt;Bo&gt;" in (tmp_path / "call.vtt").read_text()
    errors = transcribe([file, calls / "stereo.flac"], rttm=tmp_path / "mono.rttm").error
    assert errors[0] is None and "no turns for a recording called 'stereo'" in errors[1]
    item = {"audio": file, "rttm": tmp_path / "mono.rttm"}
    rows, _ = read_items(item, None, {"sample_rate": None, "channel": None}, ("en",))
    (clip,) = extract(rows, ExtractionRequest(diarization=True), OPTIONS)
    assert [speaker.name for speaker in clip.transcript.speakers] == ["Pam", "<Bo>"]


def test_an_empty_rttm_is_not_passed_over_in_silence(calls, tmp_path, caplog):
    (tmp_path / "empty.rttm").touch()
    assert set(transcribe(calls / "mono.flac", rttm=tmp_path / "empty.rttm", words=True).speaker) == {1, 2}
    assert "empty.rttm has no turn here" in caplog.text


def test_a_given_transcript_gets_speakers(calls):
    text = (
        "Good morning, this is Pam from the collections team. Your payment is due today. You are a "
        "stupid idiot, shut up and go to hell. I understand. We can offer you a payment plan. Thank you for "
        "your time."
    )
    sheet = pd.DataFrame({"file": [calls / "mono.flac"], "text": [text]})
    segments = transcribe(sheet, align=True, segments=True, diarize=True)
    assert segments.text[segments.speaker == 2].tolist() == [
        "You are a stupid idiot, shut up and go to hell."
    ]


def test_another_number_of_speakers_runs_no_network(calls, monkeypatch):
    transcribe(calls / "mono.flac", diarize=True)
    monkeypatch.setattr(stages, "embed_window", pytest.fail)
    monkeypatch.setattr(stages, "_encode", pytest.fail)
    assert set(transcribe(calls / "mono.flac", speakers=1, words=True).speaker) == {1}


def test_music_has_no_speakers(write_wav, tmp_path):
    notes = np.repeat([262, 330, 392, 523, 392, 330], 8000)
    file = write_wav(tmp_path / "hold.wav", 0.2 * np.sin(np.cumsum(2 * np.pi * notes / 16000)))
    table = transcribe(file, out=tmp_path / "hold.rttm")
    assert (table.text[0], table.turns[0], table.error[0]) == ("", None, None)
    assert (tmp_path / "hold.rttm").read_text() == ""


def test_an_onnx_model_embeds_the_voices_and_has_its_own_place_in_the_cache(calls, tmp_path):
    onnx_model(tmp_path / "tiny.onnx")
    rows, request = [Row(Span(calls / "stereo.flac"))], ExtractionRequest(diarization=True)
    for model, width in [(None, 0), (tmp_path, 80), (onnx_model(tmp_path / "b.bin", (1, 100, 40)), 40)]:
        (clip,) = extract(rows, request, OPTIONS | {"speaker_model": model})
        assert [len(speaker.embedding) for speaker in clip.transcript.speakers] == [width + 64] * 2


def test_the_filter_banks_are_kaldis(calls, decoded):
    from torchaudio.compliance.kaldi import fbank

    samples = decoded(calls / "mono.flac").samples[:16000]
    theirs = fbank(torch.tensor(samples)[None] * 2**15, num_mel_bins=80, window_type="hamming")
    np.testing.assert_allclose(filter_banks(samples, _kaldi_filters(80)), theirs, atol=0.02)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda folder: {"speakers": 0}, "auto or a number from 1 to 20"),
        (lambda folder: {"speakers": "two"}, "auto or a number"),
        (lambda folder: {"rttm": folder / "none.rttm"}, "no file or folder"),
        (lambda folder: {"speaker_model": folder}, "holds no .onnx file"),
        (lambda folder: {"speaker_model": folder / "none.onnx"}, "cannot be read"),
        (lambda folder: {"speaker_model": __file__}, "not a whole ONNX model"),
        (
            lambda folder: {"speaker_model": onnx_model(folder / "a.onnx", (1, "samples"))},
            "one input of shape",
        ),
    ],
)
def test_a_wrong_option_is_refused_with_its_cause(calls, tmp_path, make, cause):
    with pytest.raises(UsageError, match=cause):
        transcribe(calls / "mono.flac", **make(tmp_path))
