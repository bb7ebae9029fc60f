"""Learnt words judge only the languages that they were learnt in, and all of those."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nadakata
from nadakata.core.clip import ClipFeatures
from nadakata.core.row import Span
from nadakata.core.transcript import Transcript
from nadakata.fusion.blend import Blend
from nadakata.fusion.late import LateFusion
from nadakata.model.coverage import CHOSEN, DETECTED, STATED, Coverage, inferred_languages
from nadakata.model.weights import pack, unpack
from nadakata.training.validation import train_and_test
from tests.made_up_clips import corpus, dataset, reloaded

FORMATS = Path(__file__).parents[1] / "formats"
SCAMS = {
    "en": "Your account is blocked, so please tell me the code that we sent you.",
    "id": "Rekening Anda diblokir, segera sebutkan kode yang kami kirim.",
    "de": "Ihr Konto ist gesperrt, bitte nennen Sie mir den Code.",
    "fr": "Votre compte est bloqué, merci de nous donner le code.",
    "zh": "您的账户已被冻结，请把验证码告诉我。",
    "ru": "Ваш счёт заблокирован, назовите код.",
    "pl": "Twoje konto zostało zablokowane, proszę podać kod który wysłaliśmy.",
}


def taught(language):
    """Rows in which the first half of a sentence is a scam, and the second is clean."""
    text = SCAMS[language]
    first, second = text.replace("，", ",").split(",")
    texts = [f"{text} {part * (1 + number % 3)} {number}" for number in range(12) for part in (first, second)]
    return pd.DataFrame({"text": texts, "label": ["scam", "clean"] * 12})


def as_released(model):
    """Without the record of what it learnt."""
    weights = pack({name: value for name, value in unpack(model._weights).items() if name != "coverage"})
    return nadakata.Model(model.description, weights)


@pytest.mark.parametrize("named_in_training", [False, True])
@pytest.mark.parametrize("language", SCAMS)
def test_a_model_of_texts_covers_its_own_language_alone(language, named_in_training):
    model = nadakata.train(taught(language), folds=2, language=language if named_in_training else None)
    texts = pd.DataFrame({"text": SCAMS.values()}, index=list(SCAMS))
    for one in (model, as_released(model)):
        for given in (texts, texts.assign(language=list(SCAMS))):
            scores = one.score(given)
            assert scores.index[scores.predicted != "not covered"].tolist() == [language]
            assert scores.filter(like="p_").drop(index=language).isna().all(axis=None)
            assert scores.error.isna().all()


@pytest.mark.parametrize(
    ("learnt", "text", "heard", "fewest_words", "foreign"),
    [
        ("id", "Saya tidak mau bayar hutang itu", "ms", DETECTED, None),
        ("id", "sorry ya aku lagi meeting, call me nanti", "en", CHOSEN, None),
        ("id", "wkwk anjir lu gaje bgt sih so annoying", None, DETECTED, None),
        ("id", "Damn.", "en", CHOSEN, None),
        ("id", "Kamu tídák pónya óták", "hu", DETECTED, None),
        ("id", "You are a useless idiot", "en", DETECTED, "en"),
        ("en", "是", "zh", DETECTED, None),
        ("en", "lol smh", None, DETECTED, None),
        ("en", "Hallo", "de", STATED, "de"),
        ("en", "Kamu tídák pónya óták", "hu", DETECTED, "hu"),
        ("en", SCAMS["id"], "en", DETECTED, "id"),
        ("en", SCAMS["id"], "en", STATED, None),
        ("ru", "Ваш рахунок заблоковано", "uk", STATED, "uk"),
    ],
)
def test_it_takes_evidence_to_call_speech_foreign(learnt, text, heard, fewest_words, foreign):
    assert Coverage((learnt,)).foreign(ClipFeatures(Transcript(text, heard)), (), fewest_words) == [foreign]


def test_a_language_that_was_listed_and_never_spoken_was_not_learnt():
    model = nadakata.train(taught("id"), folds=2, language="id,en")
    assert model.description.languages == ["id", "en"]
    for one in (model, as_released(model)):
        assert one.predictor.coverage.languages == ("id",)
    assert inferred_languages(["en", "id"], {}) == ("en", "id")


@pytest.mark.parametrize(
    ("commoner", "rarer", "given", "expected"),
    [("id", "en", None, ["id", "en"]), ("en", "id", None, ["en", "id"]), ("en", "id", "id,en", ["id", "en"])],
)
def test_the_language_listed_first_or_else_the_commonest_leads(commoner, rarer, given, expected):
    rows = pd.concat(
        [taught(rarer).head(4).assign(language=rarer), taught(commoner).assign(language=commoner)]
    )
    model = nadakata.train(rows.reset_index(drop=True), folds=2, language=given)
    assert list(model.request.languages[:2]) == expected


def in_indonesian(clip):
    return replace(clip, transcript=Transcript(SCAMS["id"], "id"))


def fitted(data):
    return reloaded(train_and_test(data, seed=0, progress=False).weights, data)


def test_only_branches_that_beat_the_baseline_stand_in():
    rows, clips = corpus()
    model = fitted(dataset(rows, clips))
    assert model.coverage == Coverage(("en",), ("prosody",))  # The voice is noise.
    own, foreign = model.predict(clips), model.predict(list(map(in_indonesian, clips)))
    np.testing.assert_array_equal(own.values, replace(model, coverage=None).predict(clips).values)
    np.testing.assert_allclose(foreign.values[0], own.values[2])
    assert np.isnan(foreign.values[[1, 3]]).all() and not foreign.uncovered.any()
    assert all("'id' was never learnt" in reason and '"' not in reason for reason in foreign.reasons)


def test_a_call_is_flagged_but_not_cleared_by_its_covered_segments(tmp_path):
    rows, clips = corpus()
    rude = ["Idiot" in clip.transcript.text for clip in clips]
    rows = [replace(row, label="toxic" if flag else "clean") for row, flag in zip(rows, rude, strict=True)]
    model = fitted(dataset(rows, clips))
    assert model.coverage.fallback == ()
    polite, insult, foreign = clips[rude.index(False)], clips[rude.index(True)], in_indonesian(clips[0])
    short = replace(insult, transcript=Transcript("Baik.", "id"))
    calls = [[polite, foreign], [insult, foreign], [polite] * 12 + [foreign], [foreign, foreign, short]]
    span = Span(tmp_path / "call.wav")
    found = model.assess(
        [ClipFeatures(segments=tuple(replace(one, span=span) for one in call)) for call in calls]
    )
    assert found.rows.uncovered.tolist() == [True, False, False, True]
    assert found.rows.decisive[0, 1:3].argmax(axis=1).tolist() == [1, 0]
    assert found.rows.reasons[1].endswith("the language 'id' is not covered by this model")
    assert np.flatnonzero(found.segments.uncovered).tolist() == [1, 3, 16, 17, 18, 19]


def test_branches_without_a_blend_of_their_own_are_averaged():
    fusion = LateFusion({(i,): Blend(np.array([i + 1.0]), np.array([i * 2.0])) for i in range(3)})
    scores = np.array([1.0, np.nan, 2.0]).reshape(3, 1, 1)
    assert fusion.fuse(scores)[0].item() == (1 + (6 + 4)) / 2


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_released_model_needs_no_metrics_to_refuse_a_language(version, tmp_path, caplog):
    for name in ("model.json", "weights.safetensors"):
        shutil.copy(FORMATS / version / name, tmp_path)
    texts = pd.DataFrame({"text": [SCAMS[code] for code in ("zh", "de", "en", "id")]})
    assert (nadakata.score(texts, model=tmp_path).predicted == "not covered").tolist() == [1, 1, 0, 0]
    assert not caplog.text
    nadakata.score(texts[:2], model=tmp_path)
    assert "No row was scored" in caplog.text and "It learnt en, id" in caplog.text


@pytest.mark.parametrize(
    ("heard", "expected", "language"),
    [
        ({"en": 0.8, "id": 0.1}, ["id"], "en"),
        ({"en": 0.5, "id": 0.01}, ["id"], None),
        ({"ms": 0.99, "id": 0.01}, ["id"], None),
        ({"pt": 0.9, "id": 0.001}, ["id"], None),
        ({"ms": 0.6, "id": 0.38, "de": 0.01}, ["de"], "id"),
        ({"zh": 0.98, "en": 0.01}, ["en", "id"], "zh"),
        ({"la": 0.3, "en": 0.05}, ["en"], "la"),
        ({"cy": 0.6, "en": 0.3}, ["en"], None),
    ],
)
def test_whisper_overrules_the_expected_languages_only_when_it_is_sure(heard, expected, language):
    from nadakata.asr.whisper.languages import unexpected_language

    assert unexpected_language(heard, expected) == language


def test_english_speech_is_not_forced_into_the_training_language(data, examples):
    rows = pd.read_csv(examples / "manifest.csv").query("language == 'id'").dropna()
    model = nadakata.train(rows.drop(columns="file"), folds=2)
    chapter = next(path for path in sorted((data / "long").rglob("*")) if path.suffix in (".opus", ".flac"))
    files = [examples / file for file in rows.file[:2]]
    given = pd.DataFrame({"file": [chapter, chapter, *files], "end": [5, 40, None, None]})
    scores = model.score(given, asr="openai/whisper-tiny")
    assert scores.predicted[:2].tolist() == ["not covered"] * 2 and " the " in scores.text[1]
    named = model.score(files, asr="openai/whisper-tiny", language="id")
    np.testing.assert_allclose(scores.p_toxic[2:], named.p_toxic)


def test_a_grid_of_words_corrects_no_score_in_another_language():
    class Grid:
        def fuse(self, timelines, logits):
            return logits[0] + 5 * np.array([[0, one is not None] for one in timelines])

    rows, clips = corpus(60)
    model = replace(fitted(dataset(rows, clips)), coverage=Coverage(("en",), ("prosody",)))
    gridded, pair = (
        replace(model, fusion=replace(model.fusion, grid=Grid())),
        [clips[0], in_indonesian(clips[0])],
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nadakata.model.predictor.timelines_of", lambda clips, _: ["words"] * len(clips))
        gained = gridded.predict(pair).values[0, :, 1] - model.predict(pair).values[0, :, 1]
    assert gained[0] > 0 and gained[1] == 0


def test_censoring_refuses_a_language_that_its_model_never_learnt(examples, tmp_path):
    model, clip = nadakata.train(taught("en"), folds=2), examples / "audio" / "call-02.opus"
    options = {"language": "id", "asr": "openai/whisper-tiny"}
    with pytest.raises(nadakata.RunError, match="'id' is not covered"):
        nadakata.censor(clip, model=model, positive="scam", out=tmp_path / "out.wav", **options)
    assert not (tmp_path / "out.wav").exists()


def test_a_model_of_numbers_gives_none_in_another_language(caplog):
    model = nadakata.train(taught("en").assign(label=np.linspace(0, 1, 24)), folds=2)
    scores = model.score(pd.DataFrame({"text": [SCAMS["id"]]}))
    assert scores.predicted.isna().all() and "'id' is not covered" in scores.reasons[0]
    assert "No row was scored" in caplog.text
