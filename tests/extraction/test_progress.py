import io
import shutil
from threading import Event

import numpy as np
import pytest
from rich.console import Console

from nadakata.core import progress
from nadakata.core.clip import ClipFeatures
from nadakata.core.options import Options
from nadakata.core.row import Row, Span
from nadakata.extraction import progress as listening
from nadakata.extraction import workload
from nadakata.extraction.plan import Plan
from nadakata.extraction.request import PROSODY, ExtractionRequest
from tests.faults.causing import wait_for

PLAN = Plan(ExtractionRequest(features=frozenset({PROSODY})), Options(), None)


def test_a_few_headers_tell_the_hours_of_many_files(examples, decoded, write_wav, tmp_path, monkeypatch):
    opus = sorted((examples / "audio").glob("*.opus"))
    waves = [write_wav(tmp_path / f"{size}.wav", np.zeros(16_000 * size)) for size in range(1, 20)]
    rows = [Row(Span(file)) for file in [*opus, *waves, tmp_path / "missing.wav"]]
    rows += [Row(Span(waves[-1], start=2, end=5)), Row(Span(waves[-1], start=9)), Row(text="no audio")]
    monkeypatch.setattr(workload, "_HEADERS_READ", 10)
    seconds = workload.estimate_seconds(rows, lambda row: bool(row.span), Event())
    assert seconds[: len(opus)].sum() == pytest.approx(sum(decoded(f).duration for f in opus), rel=0.1)
    assert seconds[len(opus) :] == pytest.approx([*range(1, 20), 0, 3, 10, 0], abs=0.1)


@pytest.fixture
def hours(examples, tmp_path, monkeypatch):
    """Ten rows of an hour each, in a process that has heard others."""
    monkeypatch.setattr(listening.HEARD, "seconds", 1234.567)
    file = shutil.copy(examples / "new" / "new-1.opus", tmp_path / "call.opus")
    return [Row(Span(file, end=3600))] * 10


def test_the_time_left_follows_the_recent_pace(hours, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(listening, "monotonic", lambda: now[0])
    meter = listening._Meter(hours, PLAN)

    def after(seconds, rows):
        now[0] += seconds
        for _ in range(rows):
            meter.count_row()
        return meter.status(Event()).text

    assert after(1, 0) == "0 of 10 rows, 0 s of 10.0 h of audio"
    assert "left" not in after(1, 5)  # From the cache.
    assert after(900, 1) == "6 of 10 rows, 6.0 h of 10.0 h of audio, about 1.0 h left"
    monkeypatch.setattr(listening.HEARD, "seconds", listening.HEARD.seconds + 1800)
    assert after(450, 0) == "6 of 10 rows, 6.5 h of 10.0 h of audio, about 53 min left"


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_job_reports_in_a_terminal_and_in_a_log(hours, monkeypatch, terminal):
    written = io.StringIO()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "stderr", Console(file=written, force_terminal=terminal, width=80))
    monkeypatch.setattr(progress, "_POLL_SECONDS", 0.01)
    monkeypatch.setattr(listening, "_SETTLING_SECONDS", 0.01)
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0.01)
    shown = listening.with_progress([ClipFeatures()] * 10, hours, PLAN)
    next(shown)
    assert wait_for(lambda: "1 of 10 rows, 1.0 h of 10.0 h of audio, about" in written.getvalue())
    assert len(list(shown)) == 9
    assert ("Done in" in written.getvalue()) != terminal
