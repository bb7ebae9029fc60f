"""Several models from one transcription."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.asr.whisper.recognizer import Whisper
from nadakata.core.audio import RATE

TINY = {"asr": "openai/whisper-tiny", "jobs": 1, "language": "en"}
BOTH = ["toxic", "scam-id"]
TEXTS = pd.DataFrame(
    {
        "text": [
            "Dasar bodoh, goblok kamu!",
            "Selamat, Anda menang hadiah undian. Sebutkan kode OTP yang kami kirim sekarang juga.",
            "Terima kasih, selamat pagi.",
            "Baik, saya bayar besok.",
        ],
        "team": ["a", "b", "b", "a"],
        "language": "id",
    }
)


@pytest.fixture(scope="module")
def timit(data):
    rows = pd.read_csv(data / "timit/manifest.csv")
    rows = rows[rows.duration < 3].drop_duplicates("text").head(12)
    return rows.assign(file=[data / "timit" / file for file in rows.file])


@pytest.fixture(scope="module")
def voice_model(timit):
    """It has words and a voice, so it cuts a long call at pauses, and not between sentences."""
    rows = timit[["file", "text"]].assign(label=["odd", "even"] * 6)
    return nadakata.train(rows, folds=2, **TINY)


@pytest.fixture(scope="module")
def recordings(timit, decoded):
    clips = [decoded(file).samples for file in timit.file[:6]]
    return [np.concatenate([np.pad(clip, (0, RATE // 2)) for clip in clips]), clips[0]]


def test_each_models_columns_are_what_it_gives_alone():
    both = nadakata.score(TEXTS, model=BOTH, by="team")
    groups = pd.DataFrame(both.attrs["by"]).set_index("team")
    for name in BOTH:
        alone = nadakata.score(TEXTS, model=[name], by="team")
        for column in alone.columns.difference([*TEXTS.columns, "error"]):
            pd.testing.assert_series_equal(both[f"{name}_{column}"], alone[column], check_names=False)
        own = pd.DataFrame(alone.attrs["by"]).set_index("team")
        assert groups[f"{name}_flagged"].to_dict() == own["flagged"].to_dict()
    assert both["toxic_predicted"][0] == "toxic"
    assert both["scam-id_predicted"][1] == "scam"
    assert "predicted" not in both
    assert both.columns[-1] == "error"


def test_models_that_cut_differently_share_one_transcription(recordings, voice_model, monkeypatch):
    transcribed, transcribe = [], Whisper.transcribe

    def spy(self, requests, *others, **keywords):
        transcribed.extend(request.audio.duration for request in requests)
        return transcribe(self, requests, *others, **keywords)

    monkeypatch.setattr(Whisper, "transcribe", spy)
    models = {"toxic": "toxic", "scam": "scam-id", "own": voice_model}
    table = nadakata.score(recordings, model=models, segments=True, sample_rate=RATE, cache=False, **TINY)
    seconds = sum(map(len, recordings)) / RATE
    assert 0.7 * seconds < sum(transcribed) < 1.05 * seconds
    call, short = table.iloc[:-1], table.iloc[-1]
    assert call["start"].is_monotonic_increasing
    said = {name: call.loc[call[f"{name}_predicted"].notna(), "text"] for name in models}
    assert len(said["toxic"]) > 1
    assert len(said["own"]) > 1
    assert len({" ".join(texts) for texts in said.values()}) == 1
    assert short[[f"{name}_predicted" for name in models]].notna().all()
    alone = voice_model.score(recordings[1:], sample_rate=RATE, **TINY)
    assert short["own_p_odd"] == pytest.approx(alone["p_odd"][0])


def test_a_pipeline_gives_each_models_prediction_by_name():
    with nadakata.Pipeline(BOTH, language="id", threshold={"scam-id": 0.999999}) as pipeline:
        one = pipeline(text=f"{TEXTS.text[0]} {TEXTS.text[1]}")
    assert {name: own.predicted for name, own in one.models.items()} == {"toxic": "toxic", "scam-id": "clean"}
    assert one.models["scam-id"].probabilities["scam"] > 0.5
    assert json.loads(json.dumps(one.to_dict()))["models"]["toxic"]["predicted"] == one.predicted


def test_each_model_gets_a_page_and_they_link_to_each_other(tmp_path):
    first, second = tmp_path / "review.html", tmp_path / "review.scam-id.html"
    for _ in range(2):
        nadakata.score(TEXTS, model=BOTH, report=first, by="team")
    assert 'href="review.scam-id.html"' in first.read_text("utf-8")
    assert 'href="review.html"' in second.read_text("utf-8")
    assert "1 of 4 texts is flagged as scam" in second.read_text("utf-8")
    second.write_text("mine")
    with pytest.raises(nadakata.UsageError, match="was edited"):
        nadakata.score(TEXTS, model=BOTH, report=first)


def test_models_that_cannot_go_together_are_refused(voice_model, tmp_path):
    voice_model.save(first := tmp_path / "a/model")
    shutil.copytree(first, second := tmp_path / "b/model")
    with pytest.raises(nadakata.UsageError, match=r"Two models are named 'model'.*new=DIR"):
        nadakata.score(TEXTS, model=[first, second])
    assert "new_predicted" in nadakata.score(TEXTS, model=[first, f"new={second}"])
    described = json.loads((second / "model.json").read_text())
    described["checkpoint"] |= {"name": "openai/whisper-base", "digest": "0" * 64}
    (second / "model.json").write_text(json.dumps(described))
    with pytest.raises(nadakata.UsageError, match=r"different speech checkpoints .*tiny and .*base"):
        nadakata.Pipeline({"old": first, "new": second})
    with pytest.raises(nadakata.UsageError, match="scma"):
        nadakata.score(TEXTS, model=BOTH, threshold="scma=0.7")
