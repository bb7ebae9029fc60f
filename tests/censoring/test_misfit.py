"""A given text that is not what the recording says."""

import pandas as pd
import pytest

import nadakata
from nadakata.core.errors import log
from nadakata.core.row import Row, Span
from nadakata.extraction.alignment import MISFIT, misfit
from nadakata.extraction.request import ExtractionRequest
from tests.extracting import extract

TINY = {"asr": "openai/whisper-tiny", "jobs": 1}
AGENT = "Good morning, this is the billing office. I am calling about your account, which was due on Monday. "
CALLER = "Hello, yes, Maria speaking. I am sorry, I was in the hospital last week. I can pay half tomorrow. "


def test_only_a_long_row_with_another_text_is_a_misfit():
    assert "excerpt" in misfit("billing office", AGENT + CALLER, 30)
    assert "another channel" in misfit(AGENT + CALLER, CALLER, 30)
    assert "another recording" in misfit(AGENT * 2, CALLER * 2, 30)
    assert misfit(AGENT + CALLER, (AGENT + CALLER).replace("i", "e").replace("the", ""), 30) is None
    assert misfit("stop", AGENT, 3) is None


def test_an_excerpt_is_refused_left_untimed_or_warned_of(awkward, data, media, monkeypatch):
    parts = sorted((data / "timit" / "audio").glob("*_s[ix]*.flac"))[:4]
    sources = " ".join(f"-i {part}" for part in [awkward / "audio" / "clean.flac", *parts])
    file = media.make("long.wav", f"{sources} -filter_complex concat=n=5:v=0:a=1")
    given, warnings = pd.DataFrame({"file": [file], "text": ["the night"], "language": "en"}), []
    monkeypatch.setattr(log, "warning", warnings.append)
    with pytest.raises(nadakata.RunError, match="only an excerpt"):
        nadakata.censor(given, out=media.folder / "out.wav", align=True, **TINY)
    rows, needs = (
        [Row(Span(file), "the night", "en")],
        ExtractionRequest(transcript=True, alignment="optional"),
    )
    (clip,) = extract(rows, needs, TINY)
    assert (clip.transcript.text, clip.transcript.segments) == ("the night", ())
    assert nadakata.transcribe(given, align=True, **TINY).word.tolist() == ["the", "night"]
    assert [f"{file}: {MISFIT}" in warning for warning in (*clip.warnings, *warnings)] == [True, True]
