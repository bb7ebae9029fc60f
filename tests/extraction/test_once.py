"""A recording is transcribed once, whichever commands ask for it, and in whichever order."""

from itertools import count

import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.asr.whisper.recognizer import Whisper
from nadakata.core.row import Row, Span
from nadakata.extraction import batches, chunk, decoding
from nadakata.extraction.request import PROSODY, VOICE, ExtractionRequest
from nadakata.io.audio import decoding as audio
from nadakata.pretrained.networks import resident_networks
from nadakata.pretrained.vad import SpeechDetector
from tests.extracting import extract

TINY = {"asr": "openai/whisper-tiny", "progress": False, "jobs": 1}
CALL = "calls/audio/0002f70f7386445b.flac"


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NADAKATA_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def encoded(monkeypatch):
    """The windows that the ASR stage encodes during a test."""
    windows, encode = [], Whisper.encode
    monkeypatch.setattr(
        Whisper, "encode", lambda s, clips, **k: windows.extend(clips) or encode(s, clips, **k)
    )
    return windows


def test_the_commands_share_one_transcription_in_any_order(data, encoded, tmp_path, monkeypatch):
    call, outputs = pd.DataFrame({"file": [data / CALL], "label": ["clean"]}), count()
    own = {"greeting": {"phrases": ["thank you"]}}
    commands = [
        lambda: nadakata.transcribe(call, **TINY),
        lambda: nadakata.transcribe(call, words=True, **TINY),
        lambda: nadakata.transcribe(call, segments=True, diarize=True, **TINY),
        lambda: nadakata.score(call, model=["toxic", "scam"], categories=own, voice=False, **TINY),
        lambda: nadakata.evaluate(call, model="scam", voice=False, **TINY).predictions,
        lambda: nadakata.censor(call, out=f"{tmp_path}/{next(outputs)}/", list=["cart", "tank"], **TINY),
        lambda: nadakata.score(call, role="agent", agent_channel=1, **TINY),
    ]
    first = commands[0]()
    windows = len(encoded)
    forwards = [first, *(command() for command in commands[1:])]
    assert len(encoded) == windows > 0
    monkeypatch.setenv("NADAKATA_CACHE", str(tmp_path / "another"))
    for command, expected in zip(commands[::-1], forwards[::-1], strict=True):
        pd.testing.assert_frame_equal(command(), expected, check_exact=True)
    assert len(encoded) == 2 * windows


def test_keyword_hits_from_the_cache_are_those_of_a_fresh_run(data, encoded, tmp_path):
    files = sorted((data / "tapad/audio").glob("*/*"))[::120]
    nadakata.transcribe(files, language="en", **TINY)
    encoded.clear()
    resident_networks.cache_clear()  # As in a new process, which has loaded no decoder.
    cached = nadakata.censor(files, out=tmp_path / "cached", language="en", **TINY)
    assert not encoded
    assert cached.confidence.min() < 1
    fresh = nadakata.censor(files, out=tmp_path / "fresh", language="en", cache=False, **TINY)
    pd.testing.assert_frame_equal(cached, fresh, check_exact=True)


def test_a_call_is_searched_for_echo_once(data, decoded, write_wav, tmp_path, monkeypatch):
    one, other = (decoded(file).samples[: 8 * 16_000] for file in sorted((data / "long/audio").iterdir()))
    one, other = np.pad(one, (0, len(one))), np.pad(other, (len(one), 0))
    call = write_wav(tmp_path / "call.wav", np.column_stack([one, other + 0.1 * np.roll(one, 1600)]))
    request = ExtractionRequest(features=frozenset({PROSODY}))
    next(extract([Row(Span(call))], request, TINY))
    assert audio.sides_of(Span(call)).has_echo(1)
    part = [Row(Span(call, 2, 5, 12))]
    (fresh,) = extract(part, request, dict(TINY, cache=False))
    audio.remembered_sides.cache_clear()
    monkeypatch.setattr(audio, "find_sides", pytest.fail)
    assert next(extract(part, request, TINY)).fingerprint == fresh.fingerprint


def test_an_interrupted_recording_continues_where_it_was(data, encoded, monkeypatch):
    for module in (chunk, decoding):
        monkeypatch.setattr(module, "CHUNK_SECONDS", 10)
    monkeypatch.setattr(batches, "_BATCH_CHUNKS", 1)
    rows = [Row(Span(min((data / "long/audio").iterdir()), end=75))]
    request = ExtractionRequest(diarization=True, features=frozenset({PROSODY, VOICE}))
    (whole,) = extract(rows, request, dict(TINY, cache=False))
    starts, run_stages, runs = [window.start for window in encoded], batches.run_stages, count()

    def interrupted(*given):
        if next(runs) == 2:
            raise KeyboardInterrupt
        run_stages(*given)

    monkeypatch.setattr(batches, "run_stages", interrupted)
    encoded.clear()
    with pytest.raises(KeyboardInterrupt):
        list(extract(rows, request, TINY))
    detected, detect = [], SpeechDetector.__call__
    monkeypatch.setattr(
        SpeechDetector, "__call__", lambda s, one: detected.append(len(one)) or detect(s, one)
    )
    (continued,) = extract(rows, request, TINY)
    assert [window.start for window in encoded] == starts
    assert sum(detected) < 16_000
    assert continued.transcript == whole.transcript
    np.testing.assert_equal(dict(continued.features), dict(whole.features))
