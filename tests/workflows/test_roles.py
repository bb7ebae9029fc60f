"""Scoring and learning from one side of a call, in which a polite agent is insulted by the customer."""

import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.core.audio import RATE
from nadakata.core.row import Row, Span
from nadakata.extraction.request import PROSODY, ExtractionRequest
from nadakata.io.audio.decoding import decode
from tests.extracting import extract

TINY = {"asr": "openai/whisper-tiny", "language": "en", "jobs": 1, "progress": False}
WORDS = 'format_version = 1\n[branches.words]\nfeatures = "tfidf-word-1"\nhead = "logistic"\n'


@pytest.fixture(scope="module")
def calls(data):
    return lambda *names: [data.parent / "faults" / "calls" / f"{name}.flac" for name in names]


def test_echo_and_crosstalk_are_not_the_agents_words(calls):
    scores = nadakata.score(calls("echo20", "bleed"), channel=1, **TINY)
    assert scores.predicted.tolist() == ["clean", "clean"]
    assert not scores.text.str.contains("idiot").any()
    whole = nadakata.score(calls("bleed"), **TINY).iloc[0]
    assert (whole.predicted, whole.worst_channel, whole.text.count("idiot")) == ("toxic", 2, 1)


def test_a_channel_of_a_mono_call_is_never_said_to_have_spoken(calls, caplog):
    scores = nadakata.score(calls("mono", "dualmono"), channel=1, **TINY)
    assert scores.predicted.tolist() == ["toxic", "toxic"]
    assert scores.worst_channel.isna().all()
    assert not scores.reasons.str.contains("on channel").any()
    assert caplog.text.count("not one side of a call") == 2


def test_only_the_chosen_side_counts_also_in_the_groups(calls):
    sheet = pd.DataFrame({"file": calls("mono", "bleed"), "team": "A"})
    for role, verdict, flagged in ("agent", "clean", 0), ("customer", "toxic", 2):
        scores = nadakata.score(sheet, role=role, by="team", **TINY)
        assert scores.predicted.tolist() == [verdict, verdict]
        assert scores.reasons.str.contains(f"from the {role}").all()
        assert scores.attrs["by"][0]["flagged"] == flagged


def test_a_column_states_the_agents_channel_and_a_bad_cell_fails_only_where_it_is_used(calls):
    sheet = pd.DataFrame({"file": calls("bleed") * 3, "Agent Channel": ["left", "2", "middle"]})
    scores = nadakata.score(sheet, role="agent", **TINY)
    assert scores.predicted.tolist() == ["clean", "toxic", None]
    assert "'middle' is not a channel" in scores.error[2]
    assert nadakata.score(sheet, **TINY).error.isna().all()


def test_diarised_segments_have_one_speaker_and_the_reasons_say_who(calls):
    with nadakata.Pipeline(diarize=True, cache=True, asr=TINY["asr"], language="en", jobs=1) as pipeline:
        prediction = pipeline(calls("mono")[0])
    assert "from the customer" in prediction.reasons
    assert (prediction.worst.speaker, prediction.worst.role, prediction.role) == (2, "customer", None)
    for segment in prediction.segments:
        assert (segment.role == "customer") == (6 < (segment.start + segment.end) / 2 < 11.8)
    sheet = pd.DataFrame({"file": calls("mono"), "speaker": "Sam"})
    table = nadakata.score(sheet, diarize=True, segments=True, **TINY)
    assert table.role.tolist() == [one.role for one in prediction.segments]
    assert set(table.input_speaker) == {"Sam"}
    words = nadakata.transcribe(sheet, words=True, diarize=True, **TINY)
    assert words.role[words.word.str.contains("idiot|payment")].tolist() == ["agent", "customer", "agent"]


def test_the_labels_of_a_transcript_say_who_spoke(calls):
    text = "Customer: Good morning. Your payment is due today.\nAgent: You are a stupid idiot."
    row = nadakata.score(pd.DataFrame({"file": calls("mono"), "text": text}), role="agent", **TINY).iloc[0]
    assert (row.predicted, row.text) == ("toxic", "You are a stupid idiot.")
    sheet = pd.DataFrame({"file": [*calls("mono"), None], "text": ["Customer: You fool.", "You fool."]})
    scores = nadakata.score(sheet.assign(role="nasabah"), role="agent", **TINY)
    assert scores.predicted.isna().all()
    assert scores.reasons.str.contains("no speech").all()


def test_the_voice_is_measured_on_one_side_alone(calls):
    def pitch(span, role=None):
        request = ExtractionRequest(features=frozenset({PROSODY})).of_side(role)
        (clip,) = extract([Row(span)], request, TINY)
        return clip.features[PROSODY.key][PROSODY.settings.columns.index("pitch_mean_hz")]

    mono, stereo = calls("mono", "stereo")
    sides = [pitch(Span(stereo, channel)) for channel in (1, 2)]
    assert abs(sides[0] - sides[1]) > 10
    assert [pitch(Span(mono), role) for role in ("agent", "customer")] == pytest.approx(sides, abs=3)


def test_a_call_whose_roles_cannot_be_told_gets_no_verdict_until_the_agent_is_named(
    calls, data, decoded, write_wav, tmp_path
):
    read = pd.read_csv(data / "librispeech/manifest.csv").query("duration > 6")
    reader = read.file[read.speaker == read.speaker.iloc[0]]
    first, second = (decoded(data / "librispeech" / file).samples[: 6 * RATE] for file in reader[:2])
    insult = decoded(calls("mono")[0]).samples[6 * RATE : 12 * RATE]
    files = [write_wav(tmp_path / "a.wav", np.r_[insult, first]), write_wav(tmp_path / "b.wav", second)]
    sheet = pd.DataFrame({"file": files, "who": "Sam"})
    row = nadakata.score(sheet, role="agent", **TINY).iloc[0]
    assert row.predicted is None
    assert "the agent cannot be told from the customer" in row.error
    assert nadakata.score(sheet, role="agent", agent_column="who", **TINY).predicted[0] == "clean"
    with nadakata.Pipeline(role="customer", cache=True, asr=TINY["asr"], language="en", jobs=1) as pipeline:
        assert pipeline(files, agent="Sam")[0].predicted == "toxic"


def test_a_model_keeps_the_side_that_it_learnt_from(tmp_path, calls):
    rude, polite = "you stupid idiot", "have a nice day"
    texts = [
        f"Agent: {a} {n}\nCustomer: {b} {n}" for n in range(6) for a, b in ((rude, polite), (polite, rude))
    ]
    sheet = pd.DataFrame({"text": texts, "label": ["toxic", "clean"] * 6, "speaker": np.arange(12) // 2})
    (tmp_path / "r.toml").write_text(WORDS)
    keywords = {"recipe": tmp_path / "r.toml", "folds": 2, "progress": False}
    nadakata.train(sheet, role="agent", out=tmp_path / "model", **keywords)
    model = nadakata.load(tmp_path / "model")
    assert model.description.role == "agent"
    assert model.score(sheet).predicted.tolist() == sheet.label.tolist()
    assert model.score(sheet, role="customer").predicted.tolist() == sheet.label[::-1].tolist()
    assert "idiot" not in model.score(calls("mono"), **TINY).text[0]
    assert "idiot" in model.score(calls("mono"), role="all", **TINY).text[0]
    bare = pd.DataFrame({"text": [rude]})
    assert model.score(bare).predicted[0] == "toxic"
    assert "in a text alone" in model.score(bare, role="agent").error[0]
    with pytest.raises(nadakata.UsageError, match="different sides"):
        nadakata.Pipeline([model, "toxic"])
    with pytest.raises(nadakata.UsageError, match="test rows"):
        nadakata.train(sheet, role="agent", agent_column="speaker", **keywords)


def test_a_cut_word_is_cut_from_its_echo_too(calls, tmp_path):
    cuts = nadakata.censor(calls("bleed")[0], out=tmp_path / "a.flac", list=["idiot"], **TINY)
    assert sorted(cuts.channel) == [1, 2]
    (block,) = decode(
        Span(tmp_path / "a.flac", start=cuts.start.max() + 0.03, end=cuts.end.min() - 0.03), pytest.fail
    )
    assert not block.samples.any()
