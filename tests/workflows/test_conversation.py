"""The `conversation` feature set on real speech, corrected roles, and keeping the voice out of a score."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import nadakata
from nadakata.acoustic.conversation import DESCRIPTIONS
from nadakata.cli.app import app
from nadakata.core.audio import RATE
from nadakata.core.errors import UsageError
from nadakata.core.row import Row, Span
from nadakata.extraction.extractor import Extractor
from nadakata.extraction.request import CONVERSATION, ExtractionRequest, Segmentation
from tests.extracting import extract

TINY = {"asr": "openai/whisper-tiny", "language": "en", "jobs": 1, "progress": False}
BRANCHES = {"words": "tfidf-word-1", "talk": "conversation", "tone": "prosody"}


@pytest.fixture(scope="module")
def calls(data):
    """One call in stereo and in mono, in which the customer insults a polite agent from 6 to 12 s."""
    return [data.parent / "faults" / "calls" / f"{name}.flac" for name in ("stereo", "mono")]


@pytest.fixture
def recipe(tmp_path):
    def recipe(*names):
        tables = (f'[branches.{name}]\nfeatures = "{BRANCHES[name]}"\nhead = "logistic"\n' for name in names)
        (file := tmp_path / f"{'-'.join(names)}.toml").write_text("format_version = 1\n" + "".join(tables))
        return file

    return recipe


@pytest.fixture(scope="module")
def sheet(examples, decoded, write_wav, tmp_path_factory):
    """Eight sentences of agents, after every other one of which the line is silent for five seconds."""
    said, folder = (
        pd.read_csv(examples / "manifest.csv").query("language == 'en'"),
        tmp_path_factory.mktemp("held"),
    )
    files = [
        write_wav(
            folder / f"{place}.wav", np.pad(decoded(examples / file).samples, (0, place % 2 * 5 * RATE))
        )
        for place, file in enumerate(said.file[:8])
    ]
    return pd.DataFrame({"file": files, "label": ["prompt", "held"] * 4, "agent_at": 1.0})


@pytest.fixture
def read_sound(monkeypatch):
    """The sets that have been measured in any recording's sound."""
    families, original = set(), Extractor._extract_whole

    def spy(self, rows, request, *more):
        families.update(spec.family for spec in request.audio_features for row in rows if row.span)
        return original(self, rows, request, *more)

    monkeypatch.setattr(Extractor, "_extract_whole", spy)
    return families


def test_mono_gives_the_figures_of_stereo_and_what_is_not_heard_stays_empty(calls, write_wav, tmp_path):
    silent = write_wav(tmp_path / "silent.wav", np.zeros(2 * RATE))
    rows = {"file": [*calls, calls[0], silent, None], "channel": [None, None, 1, None, None]}
    table = nadakata.features(pd.DataFrame(rows).assign(text=[None] * 4 + ["hi"]), "conversation", **TINY)
    stereo, mono, one_side, silence, text = (row for _, row in table[list(DESCRIPTIONS)].iterrows())
    assert 4 < stereo.customer_talk_time_s < 6 < stereo.agent_talk_time_s
    assert 120 < stereo.agent_speaking_rate_words_per_min < 260
    # whisper-tiny may write a word or two more or fewer in mono, which moves a short side's rate.
    for name, share in {
        "talk_time_s": 0.1,
        "longest_monologue_s": 0.1,
        "speaking_rate_words_per_min": 0.2,
    }.items():
        sides = [f"agent_{name}", f"customer_{name}"]
        assert mono[sides].tolist() == pytest.approx(stereo[sides].tolist(), rel=share)
    assert stereo.call_overlap_s == 0 and np.isnan(mono.call_overlap_s)
    heard = ["agent_talk_time_s", "agent_speaking_rate_words_per_min", "call_duration_s"]
    assert one_side.dropna().to_dict() == pytest.approx(stereo[heard].to_dict(), rel=0.02)
    assert (silence.call_silence_fraction, silence.call_speakers) == (1, 0)
    assert text.isna().all()


def test_every_segment_of_one_side_has_the_figures_of_the_whole_call(calls):
    request, rows = ExtractionRequest(features=frozenset({CONVERSATION})), [Row(Span(one)) for one in calls]
    cut = ExtractionRequest(features=request.features, segmentation=Segmentation(seconds=2.0, longest=4.0))
    for whole, own in zip(
        extract(rows, request, TINY), extract(rows, cut.of_side("agent"), TINY), strict=True
    ):
        assert len(own.segments) > 1 and "idiot" not in own.transcript.text
        for segment in own.segments:
            np.testing.assert_array_equal(segment.features["conversation"], whole.features["conversation"])


def test_it_is_ranked_and_learnt_from(sheet, recipe, tmp_path):
    ranking = nadakata.rank(sheet, "conversation", folds=2, trees=10, **TINY)
    assert {"call_silence_s", "agent_talk_time_s"} <= set(ranking.features.feature)
    nadakata.train(sheet, recipe=recipe("talk"), folds=2, out=tmp_path / "model", **TINY)
    model = nadakata.load(tmp_path / "model")
    assert model.description.cutting is None
    scores = model.score(sheet, **TINY)
    assert scores.predicted.tolist() == sheet.label.tolist()
    assert "high share of silence" in scores.reasons[1]

    cut = recipe("talk", "words")
    cut.write_text(cut.read_text().replace("\n", "\nstretch_seconds = 1.0\n", 1))
    scores = nadakata.train(sheet, recipe=cut, folds=2, **TINY).score(sheet, segments=True, **TINY)
    assert len(scores) > len(sheet) and scores.talk_p_held.notna().all()


def test_an_agents_voice_is_not_read_unless_the_user_asks(calls, read_sound, tmp_path):
    assert "agitation" not in nadakata.score(calls[1:], role="agent", report=tmp_path / "a.html", **TINY)
    options = ["--no-voice", "--asr", TINY["asr"], "--language", "en", "--jobs", "1", "--diarize"]
    printed = CliRunner().invoke(app, ["score", str(calls[1]), *options, "--out", str(tmp_path / "s.csv")])
    assert printed.exit_code == 0 and "agitation" not in pd.read_csv(tmp_path / "s.csv")
    assert not read_sound
    assert "agitation" in nadakata.score(calls[1:], role="agent", voice=True, **TINY)
    assert read_sound == {"prosody"}


def test_a_model_scores_and_learns_agents_without_its_voice_branch(sheet, recipe, read_sound, caplog):
    both = nadakata.train(sheet, recipe=recipe("words", "tone"), folds=2, **TINY)
    tone = nadakata.train(sheet, recipe=recipe("tone"), folds=2, **TINY)
    assert both.score(sheet, role="customer", **TINY).error.isna().all()
    read_sound.clear()
    scores = both.score(sheet, role="agent", **TINY)
    assert scores.tone_p_held.isna().all()
    assert scores.p_held.tolist() == pytest.approx(both.score(scores[["text"]], **TINY).p_held.tolist())
    assert "goes without the branch 'tone'" in caplog.text
    agents = nadakata.train(sheet, recipe=recipe("words", "tone"), role="agent", folds=2, **TINY)
    assert list(agents.description.recipe.branches) == ["words"]
    assert not nadakata.Pipeline(agents, jobs=1).hears_voice
    with pytest.raises(UsageError, match=r"every branch of .* reads it"):
        tone.score(sheet, role="agent", **TINY)
    with pytest.raises(UsageError, match="read no sound"):
        nadakata.rank(sheet, "prosody", voice=False, folds=2, **TINY)
    assert not read_sound
    assert tone.score(sheet, role="agent", voice=True, **TINY).p_held.notna().all()
