import io
import shutil
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest
from rich.console import Console

from nadakata.core import progress
from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Row, Span
from nadakata.extraction import progress as showing
from nadakata.extraction import workload
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.request import ExtractionRequest, Segmentation
from nadakata.io.options import read_options
from tests.faults.causing import wait_for


def test_a_few_headers_tell_the_hours_of_many_files(examples, decoded, write_wav, tmp_path, monkeypatch):
    opus = sorted((examples / "audio").glob("*.opus"))
    waves = [write_wav(tmp_path / f"{size}.wav", np.zeros(16_000 * size)) for size in range(1, 20)]
    rows = [Row(Span(file)) for file in [*opus, *waves, tmp_path / "missing.wav"]]
    rows += [Row(Span(waves[-1], start=2, end=5)), Row(Span(waves[-1], start=9)), Row(text="no audio")]
    monkeypatch.setattr(workload, "_HEADERS_READ", 10)
    seconds = workload.estimate_seconds(rows, Event())
    assert seconds[: len(opus)].sum() == pytest.approx(sum(decoded(f).duration for f in opus), rel=0.1)
    assert seconds[len(opus) :] == pytest.approx([*range(1, 20), 0, 3, 10, 0], abs=0.1)


@pytest.fixture
def extractor():
    """One that has been through other audio."""
    return SimpleNamespace(seconds_done=1234.567, extract=lambda rows, _: (ClipFeatures() for _ in rows))


@pytest.fixture
def hours(examples, tmp_path):
    """Ten rows of an hour each."""
    file = shutil.copy(examples / "new" / "new-1.opus", tmp_path / "call.opus")
    return [Row(Span(file, end=3600))] * 10


def test_the_time_left_follows_the_recent_pace(hours, extractor, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(showing, "monotonic", lambda: now[0])
    meter = showing._Meter(hours, extractor)

    def after(seconds, rows):
        now[0] += seconds
        for _ in range(rows):
            meter.count_row()
        return meter.status(Event()).text

    assert after(1, 0) == "0 of 10 rows, 0 s of 10.0 h of audio"
    assert "left" not in after(1, 5)  # From the cache.
    assert after(900, 1) == "6 of 10 rows, 6.0 h of 10.0 h of audio, about 1.0 h left"
    extractor.seconds_done += 1800
    assert after(450, 0) == "6 of 10 rows, 6.5 h of 10.0 h of audio, about 53 min left"


def test_the_audio_counts_while_no_row_is_finished(hours, extractor):
    meter = showing._Meter(hours, extractor)
    extractor.seconds_done += 9000
    assert meter.status(Event()).text.startswith("0 of 10 rows, 2.5 h of 10.0 h")
    meter.count_row()
    assert meter.status(Event()).text.startswith("1 of 10 rows, 2.5 h of 10.0 h")


def test_a_call_is_counted_in_small_steps_and_only_once(data):
    class Watched(Extractor):
        def __setattr__(self, name, value):
            counts.extend([value] * (name == "seconds_done"))
            super().__setattr__(name, value)

    counts, file = [], data / "calls/audio/0002f70f7386445b.flac"
    request = ExtractionRequest(transcript=True, segmentation=Segmentation(seconds=4, longest=15))
    options = read_options({"asr": "openai/whisper-tiny", "cache": False, "jobs": 1})
    (clip,) = Watched.for_command(options).extract([Row(Span(file))], request)
    steps = np.diff(counts) / clip.duration
    assert steps.min() >= 0 and steps.max() < 0.25
    assert 0.8 < steps.sum() <= 1


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_job_reports_in_a_terminal_and_in_a_log(hours, extractor, monkeypatch, terminal):
    written = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "stderr", Console(file=written, force_terminal=terminal, width=80))
    monkeypatch.setattr(progress, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(showing, "_SETTLING_SECONDS", 0.01)
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0.01)
    shown = showing.extract_rows(extractor, hours, ExtractionRequest(), show=True)
    next(shown)
    assert wait_for(lambda: "1 of 10 rows, 1.0 h of 10.0 h of audio, about" in written.getvalue())
    assert len(list(shown)) == 9
    assert ("Done in" in written.getvalue()) != terminal
