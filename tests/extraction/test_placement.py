"""Large machines: rows go to processes on many cores, and long recordings fill a GPU's batch."""

import numpy as np
import pytest

from nadakata.core.row import Row, Span
from nadakata.extraction import batches, decoding, placement
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.request import PROSODY, ExtractionRequest, Segmentation
from nadakata.io.options import read_options
from nadakata.workers import local
from tests.extracting import extract

TINY = {"asr": "openai/whisper-tiny", "cache": False}


@pytest.fixture
def workers_end():
    yield
    while local._lasting:
        local._lasting.popitem()[1][1].shutdown()


def test_many_cores_leave_no_audio_to_the_main_process(data, workers_end, monkeypatch):
    rows = [Row(Span(file, end=12)) for file in sorted((data / "calls/audio").glob("*-mono.flac"))[:2]]
    rule = Segmentation(seconds=4, longest=8)
    request = ExtractionRequest(transcript=True, features=frozenset({PROSODY}), segmentation=rule)
    here = list(extract(rows, request, dict(TINY, jobs=1, device="cpu")))
    monkeypatch.setattr(placement, "_CORES_A_PROCESS", 1)
    monkeypatch.setattr(placement, "_WORTH_PROCESSES_SECONDS", 1)
    monkeypatch.setattr("nadakata.io.audio.decoding.decode", pytest.fail)
    extractor = Extractor.for_command(read_options(dict(TINY, jobs=2, device="cpu")))
    for clip, expected in zip(extractor.extract(rows, request), here, strict=True):
        assert clip.transcript == expected.transcript
        np.testing.assert_equal(
            *([one.features["prosody"] for one in own.segments] for own in (clip, expected))
        )
    assert 0 < extractor.seconds_done <= 24
    assert [pool.is_open for _, pool in local._lasting.values()] == [True]


def test_long_recordings_fill_a_gpu_and_are_decoded_by_turns(data, monkeypatch):
    """At a hundredth of the true sizes."""
    monkeypatch.setattr(decoding, "CHUNK_SECONDS", 2.4)
    monkeypatch.setattr(batches, "_LONGEST_BATCH_SECONDS", 9)
    monkeypatch.setattr(batches, "_GPU_BATCH_SECONDS", 77)
    monkeypatch.setattr(batches, "prepare_for", lambda *_: None)
    rows = [Row(Span(file, end=120)) for file in sorted((data / "long/audio").iterdir())]

    def batches_on(gpu):
        seen = []
        monkeypatch.setattr(batches, "uses_gpu", lambda device: gpu)
        monkeypatch.setattr(batches, "run_stages", lambda chunks, *_: seen.append(chunks))
        clips = list(extract(rows, ExtractionRequest(transcript=True), dict(TINY, jobs=2)))
        assert [clip.span for clip in clips] == [row.span for row in rows]
        return seen

    assert max(map(len, batches_on(gpu=False))) <= 2
    fullest = max(batches_on(gpu=True), key=len)
    assert sum(chunk.seconds for chunk in fullest) >= 77
    assert len({chunk.job for chunk in fullest}) == 2
